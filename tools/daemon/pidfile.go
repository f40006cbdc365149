package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore/clock"
)

// lockPIDFile locks a file until the process ends. The number in the file is for
// people. Programs ask the kernel who holds the lock, which is never out of date.
func lockPIDFile(path string) error {
	if path == "" {
		return nil
	}
	// A bare descriptor, as the garbage collector would close an os.File.
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0o644)
	if err != nil {
		return fmt.Errorf("open the pid_file %s: %w", path, err)
	}
	err = unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		pid, err := RunningPID(path)
		return cmp.Or(err, fmt.Errorf("this daemon is running already, as process %d, which holds %s", pid, path))
	} else if err != nil {
		return fmt.Errorf("lock the pid_file %s: %w", path, err)
	}
	// A daemon must start on a full file system, so that files can be deleted.
	if unix.Ftruncate(fd, 0) == nil {
		_, _ = unix.Write(fd, []byte(strconv.Itoa(os.Getpid())+"\n"))
	}
	return nil
}

// awaitRemoval reports true once all of the files have been deleted, and false if
// ctx ends first. No command could find such a daemon, and it would go on storing
// data in files that no longer have names.
func awaitRemoval(ctx context.Context, paths ...string) bool {
	// O_PATH follows a file that is moved, and closing it does not end a lock.
	var files []int
	for _, path := range paths {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return false
		}
		defer unix.Close(fd) //nolint:errcheck // nothing was written
		files = append(files, fd)
	}
	remains := func(fd int) bool {
		var stat unix.Stat_t
		return unix.Fstat(fd, &stat) != nil || stat.Nlink > 0
	}
	for slices.ContainsFunc(files, remains) {
		if !clock.AwaitBeat(ctx, time.Second) {
			return false
		}
	}
	return true
}

// RunningPID returns the process that holds a pid file, or 0 if none does. That
// process must not call it, as closing the file would end its lock.
func RunningPID(pidFile string) (int, error) {
	file, err := os.Open(pidFile)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	switch err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock); {
	case err != nil:
		return 0, fmt.Errorf("examine the lock on %s: %w", pidFile, err)
	case lock.Type == unix.F_UNLCK:
		return 0, nil
	case lock.Pid <= 0:
		return 0, fmt.Errorf("%s is held by a process in another container; run this command there", pidFile)
	}
	return int(lock.Pid), nil
}
