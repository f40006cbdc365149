package staging

import (
	"context"
	"errors"
	"strings"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/vfs"
)

// leases lock a directory on a cluster by keeping an empty file beside it open
// for writing. The NameNode lets another writer in only once the first has not
// renewed its lease for a minute.
//
// An owner that was merely stalled for that long cannot go on to publish part
// of its output: a directory is deleted in one step, and none of the owner's
// later calls creates a missing parent.
type leases struct{ vfs.Cluster }

const lockSuffix = ".lock"

type lease struct {
	client *blockstore.Client
	name   string
	file   *blockstore.Writer
}

// release keeps the file for as long as the directory, for a sweep to find.
func (l lease) release(ctx context.Context, gone bool) error {
	if l.file.Abort(); !gone {
		return nil
	}
	return l.client.RemoveAll(ctx, l.name)
}

func (l leases) create(ctx context.Context, dir vfs.Path) (lock, error) {
	name := dir.Name + lockSuffix
	// Calls that were abandoned halfway would leave the two behind.
	ctx = context.WithoutCancel(ctx)
	file, err := l.Client.Create(ctx, name, blockstore.CreateOptions{})
	if err != nil {
		return nil, err
	}
	held := lease{l.Client, name, file}
	if err := l.MkdirAll(ctx, dir.Name); err != nil {
		return nil, errors.Join(err, (&Locked{dir, held}).Close())
	}
	return held, nil
}

func (l leases) candidates(ctx context.Context, parent vfs.Path, prefix string) (dirs []vfs.Path) {
	for info, err := range l.List(ctx, parent.Name) {
		if name, isLock := strings.CutSuffix(info.Name, lockSuffix); err == nil && isLock && strings.HasPrefix(name, prefix) {
			dirs = append(dirs, parent.Join(name))
		} else if info.Name > prefix && !strings.HasPrefix(info.Name, prefix) {
			break // the rest of a large directory need not be fetched
		}
	}
	return dirs
}

func (l leases) seize(ctx context.Context, dir vfs.Path) (lock, error) {
	name := dir.Name + lockSuffix
	file, err := l.Client.Append(ctx, name)
	return lease{l.Client, name, file}, err
}
