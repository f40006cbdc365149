package main

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// No command could find them again, and they would keep the disks' space.
func TestDaemonsEndWhenTheirDirectoryIsDeleted(t *testing.T) {
	t.Parallel()
	status := startCluster(t, "--nodes 1").status()
	var ends []unix.PollFd
	for _, daemon := range status.daemons() {
		fd, err := unix.PidfdOpen(daemon.PID, 0)
		check(t, err)
		t.Cleanup(func() {
			_ = unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0)
			_ = unix.Close(fd)
		})
		ends = append(ends, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	check(t, os.RemoveAll(status.Dir))
	eventually(t, "the daemons' end", func() bool {
		ended, _ := unix.Poll(ends, 0)
		return ended == len(ends)
	})
}
