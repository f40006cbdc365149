package daemon

import (
	"os"
	"os/exec"
)

// handoverVariable tells a daemon that it was started by [Launch].
const handoverVariable = "SLUICE_HANDOVER"

// Launch starts cmd, a daemon, and gives it a socket for each of its ports. So
// nothing can take a port between choosing it and using it, and peers may
// connect at once: they wait in the socket's queue until the daemon is ready.
//
// The daemon keeps lock open until it has locked its pid file. Whoever gets that
// lock next therefore sees the daemon, even if its launcher was killed.
func Launch(cmd *exec.Cmd, sockets []Socket, lock *os.File) error {
	cmd.Env = append(cmd.Environ(), handoverVariable+"=1")
	cmd.ExtraFiles = []*os.File{lock}
	defer func() {
		for _, file := range cmd.ExtraFiles[1:] {
			_ = file.Close()
		}
	}()
	for _, socket := range sockets {
		files, err := socket.files()
		cmd.ExtraFiles = append(cmd.ExtraFiles, files...)
		if err != nil {
			return err
		}
	}
	return cmd.Start()
}

// occupy takes the pid file and the ports, which the process then keeps.
func occupy(pidFile string, ports []Port) (sockets []Socket, err error) {
	if err := lockPIDFile(pidFile); err != nil {
		return nil, err
	}
	open := Port.Bind
	if os.Getenv(handoverVariable) != "" {
		fd := uintptr(2)
		next := func() *os.File { fd++; return os.NewFile(fd, "inherited socket") }
		lock := next()
		defer func() { _ = lock.Close() }()
		open = func(p Port) (Socket, error) { return inheritSocket(p, next) }
	}
	for _, port := range ports {
		socket, err := open(port)
		if err != nil {
			return nil, err
		}
		sockets = append(sockets, socket)
	}
	return sockets, os.Unsetenv(handoverVariable)
}
