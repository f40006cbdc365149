package mount

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

const device = "/dev/fuse"

// Available returns why this process cannot mount anything, or nil if it may try.
func Available() error {
	if err := checkDevice(device); err != nil {
		return err
	}
	if fusermount() == "" && os.Geteuid() != 0 {
		return errors.New("fusermount3 is missing, and only root can mount without it; install the package fuse3")
	}
	return nil
}

func checkDevice(name string) error {
	f, err := os.OpenFile(name, os.O_RDWR, 0)
	switch {
	case err == nil:
		return f.Close()
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%w; give it mode 0666, or start the container with --device %s", err, name)
	}
	return fmt.Errorf("%w; run 'modprobe fuse' as root, or start the container with --device %s --cap-add SYS_ADMIN", err, name)
}

// fusermount returns the set-uid program that go-fuse mounts with, or "".
func fusermount() string {
	for _, name := range [...]string{"fusermount3", "/bin/fusermount3", "fusermount", "/bin/fusermount"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func checkMountPoint(dir string) error {
	var host unix.Statfs_t
	switch err := unix.Statfs(dir, &host); { // which, unlike stat, is never answered from a cache
	case errors.Is(err, unix.ENOTCONN):
		return fmt.Errorf("%s is still mounted by a process that has died; run 'fusermount3 -uz %[1]s' first", dir)
	case errors.Is(err, unix.ENOENT):
		return fmt.Errorf("%s does not exist; make it with mkdir first", dir)
	case err != nil:
		return fmt.Errorf("mount on %s: %w", dir, err)
	case host.Type == unix.FUSE_SUPER_MAGIC && isMountPoint(dir):
		return fmt.Errorf("%s is mounted already; run 'fusermount3 -u %[1]s' first, or choose another directory", dir)
	}
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // it was only read
	if _, err = f.Readdirnames(1); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	return fmt.Errorf("%s is not empty, and a mount would hide its files; choose an empty directory", dir)
}

func isMountPoint(dir string) bool {
	var self, parent unix.Stat_t
	return unix.Stat(dir, &self) == nil && unix.Stat(dir+"/..", &parent) == nil && self.Dev != parent.Dev
}

func mountError(dir string, err error) error {
	return fmt.Errorf("mount on %s: %s; you must be able to write to it, and a container needs --cap-add SYS_ADMIN",
		dir, strings.TrimSpace(err.Error()))
}

// deviceOf tells which file system a directory leads to, without asking that. It is 0 if none.
func deviceOf(dir string) uint64 {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, dir, unix.AT_STATX_DONT_SYNC, 0, &stat) != nil {
		return 0
	}
	return unix.Mkdev(stat.Dev_major, stat.Dev_minor)
}

// detach unmounts a file system even if it is in use. Somebody may have detached it
// already, and be using it still, and may have mounted another in its place.
func detach(dir string, mounted uint64) error {
	if deviceOf(dir) != mounted {
		return nil
	} else if fusermount() == "" {
		return os.NewSyscallError("unmount "+dir, unix.Unmount(dir, unix.MNT_DETACH))
	}
	if output, err := exec.Command(fusermount(), "-uz", dir).CombinedOutput(); err != nil && deviceOf(dir) == mounted {
		return fmt.Errorf("unmount %s: %w: %s", dir, err, bytes.TrimSpace(output))
	}
	return nil
}
