package staging

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore/vfs"
)

// flocks are the kernel's locks on the directories themselves.
type flocks struct{}

type flock struct{ dir *os.File }

func (l flock) release(context.Context, bool) error { return l.dir.Close() }

func (l flock) try() error { return unix.Flock(int(l.dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

func (flocks) create(_ context.Context, path vfs.Path) (lock, error) {
	if err := os.Mkdir(path.Name, 0o777); err != nil {
		return nil, err
	}
	dir, err := os.Open(path.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errSwept
	} else if err != nil {
		return nil, err
	}
	// Where there are no locks, no sweep can take one either.
	if err := (flock{dir}).try(); !errors.Is(err, unix.EWOULDBLOCK) {
		if _, err := os.Lstat(path.Name); err == nil {
			return flock{dir}, nil
		}
	}
	_ = dir.Close()
	return nil, errSwept
}

func (flocks) candidates(_ context.Context, parent vfs.Path, prefix string) (dirs []vfs.Path) {
	entries, _ := os.ReadDir(parent.Name)
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
			dirs = append(dirs, parent.Join(entry.Name()))
		}
	}
	return dirs
}

func (flocks) seize(_ context.Context, path vfs.Path) (lock, error) {
	dir, err := os.Open(path.Name)
	if err != nil {
		return nil, err
	}
	if err := (flock{dir}).try(); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return flock{dir}, nil
}
