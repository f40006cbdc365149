package staging

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/sluice/sluice/blockstore/vfs"
)

// A Locked directory is spared by [Sweep] for as long as its owner lives.
type Locked struct {
	Path vfs.Path
	lock lock
}

// A lock is held by one process at a time, and is lost when that dies.
type lock interface {
	// release gives the lock up. gone says that its directory no longer exists.
	release(ctx context.Context, gone bool) error
}

// A locker keeps the locks of one kind of file system.
type locker interface {
	// create makes a directory that is locked from the start.
	create(ctx context.Context, dir vfs.Path) (lock, error)

	// candidates returns the directories with a prefix that may be locked.
	candidates(ctx context.Context, parent vfs.Path, prefix string) []vfs.Path

	// seize takes a directory's lock if its owner is gone, and fails if not.
	seize(ctx context.Context, dir vfs.Path) (lock, error)
}

func lockerOf(path vfs.Path) locker {
	if cluster, ok := path.FS.(vfs.Cluster); ok {
		return leases{cluster}
	}
	return flocks{}
}

// errSwept means that another run's sweep took a directory before its owner could.
var errSwept = errors.New("the directory was swept")

// MakeLocked creates a directory in parent whose name starts with prefix.
func MakeLocked(ctx context.Context, parent vfs.Path, prefix string) (*Locked, error) {
	for {
		dir := parent.Join(prefix + rand.Text())
		if lock, err := lockerOf(dir).create(ctx, dir); err == nil {
			return &Locked{dir, lock}, nil
		} else if !errors.Is(err, errSwept) {
			return nil, err
		}
	}
}

// Sweep removes the directories of [MakeLocked] whose owners have died. What
// it cannot lock or remove, it leaves.
func Sweep(ctx context.Context, parent vfs.Path, prefix string) {
	locker := lockerOf(parent)
	for _, dir := range locker.candidates(ctx, parent, prefix) {
		if lock, err := locker.seize(ctx, dir); err == nil {
			_ = (&Locked{dir, lock}).Close()
		}
	}
}

// Close removes the directory, if it is still there, and unlocks it.
func (l *Locked) Close() error {
	ctx, cancel := cleanupContext()
	defer cancel()
	err := l.Path.FS.RemoveAll(ctx, l.Path.Name)
	return errors.Join(err, l.lock.release(ctx, err == nil))
}

// cleanupContext outlives a canceled job, but does not wait long for a cluster
// that has gone away: a later sweep finishes the work.
func cleanupContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), 10*time.Second)
}
