// Package staging makes a local output directory appear whole or not at all.
//
// Files are written to a hidden directory beside the target, which one rename
// publishes. Its owner holds a lock on it that the kernel drops when the owner
// dies, so a later run can tell leftovers from work in progress.
package staging

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore/direct"
)

const prefix = ".sluice-staging-"

// A Dir is an output directory that has not been published.
type Dir struct {
	target, path string
	lock         *os.File
}

// Check returns an error that matches [fs.ErrExist] if target exists.
func Check(target string) error {
	if _, err := os.Lstat(filepath.Clean(target)); err == nil {
		return existsError(target)
	}
	return nil
}

type existsError string

func (e existsError) Error() string {
	return fmt.Sprintf("output %s already exists; remove it or choose another name", string(e))
}

func (existsError) Unwrap() error { return fs.ErrExist }

// Begin stages target, after removing what dead runs left beside it.
func Begin(target string) (*Dir, error) {
	if err := Check(target); err != nil {
		return nil, err
	}
	target = filepath.Clean(target)
	parent := filepath.Dir(target)
	err := os.MkdirAll(parent, 0o777)
	if err == nil {
		Sweep(parent, prefix)
		var lock *os.File
		if lock, err = MakeLocked(parent, prefix); err == nil {
			return &Dir{target: target, path: lock.Name(), lock: lock}, nil
		}
	}
	return nil, fmt.Errorf("create output %s: %w; choose a place that you can write to", target, direct.Cause(err))
}

// MakeLocked creates a directory in parent whose name starts with prefix.
// [Sweep] spares it until the returned file is closed.
func MakeLocked(parent, prefix string) (*os.File, error) {
	for {
		path := filepath.Join(parent, prefix+rand.Text())
		if err := os.Mkdir(path, 0o777); err != nil {
			return nil, err
		}
		// Another run's sweep may remove the directory before it is locked.
		dir, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if err := tryLock(dir); !errors.Is(err, unix.EWOULDBLOCK) {
			if _, err := os.Lstat(path); err == nil {
				return dir, nil
			}
		}
		_ = dir.Close()
	}
}

func tryLock(dir *os.File) error { return unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// Sweep removes the directories of [MakeLocked] whose owners have died. What
// it cannot lock or remove, it leaves.
func Sweep(parent, prefix string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if dir, err := os.Open(filepath.Join(parent, entry.Name())); err == nil {
			if tryLock(dir) == nil {
				_ = os.RemoveAll(dir.Name())
			}
			_ = dir.Close()
		}
	}
}

// Path returns where the files go until they are published.
func (d *Dir) Path() string { return d.path }

// Publish adds Hadoop's _SUCCESS marker and renames the directory to its
// target, durably. Its files must have been synced.
func (d *Dir) Publish() error {
	if err := os.WriteFile(filepath.Join(d.path, "_SUCCESS"), nil, 0o666); err != nil {
		return err
	}
	if err := syncDir(d.path); err != nil {
		return err
	}
	err := unix.Renameat2(unix.AT_FDCWD, d.path, unix.AT_FDCWD, d.target, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOSYS) {
		err = os.Rename(d.path, d.target) // which also refuses an existing directory
	}
	if errors.Is(err, fs.ErrExist) {
		return existsError(d.target)
	} else if err != nil {
		return fmt.Errorf("publish output %s: %w", d.target, err)
	}
	return syncDir(filepath.Dir(d.target))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a drop box cannot be opened, so it cannot be synced
	} else if err != nil {
		return err
	}
	if err = dir.Sync(); errors.Is(err, unix.EINVAL) {
		err = nil // this file system has no such thing
	}
	return errors.Join(err, dir.Close())
}

// Close removes the directory, unless it was published.
func (d *Dir) Close() error { return errors.Join(os.RemoveAll(d.path), d.lock.Close()) }
