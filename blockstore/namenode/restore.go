package namenode

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/blockstore/backup"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/namespace"
)

// Restore makes dir the only member of a backup's cluster, with all deletions held
// and all earlier tokens void. It drops the records whose keys have one of the
// given prefixes. What dir held is moved to the path that it returns, which is
// empty if there was nothing, and is not touched until the new directory is whole.
func Restore(dir string, from *backup.File, dropped ...string) (aside string, err error) {
	if aside, err = restore(dir, from, dropped); err != nil {
		err = fmt.Errorf("restore the NameNode directory %s: %w", dir, err)
	}
	return aside, err
}

func restore(dir string, from *backup.File, dropped []string) (aside string, err error) {
	state, err := namespace.Load(from.Snapshot())
	if err != nil {
		return "", err
	}
	if err := amend(state, from.Taken, time.Now(), dropped); err != nil {
		return "", err
	}
	dir = resolve(dir)
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), filepath.Base(dir)+".restoring-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(draft) }() // gone already if it was renamed
	if err := FormatFrom(draft, state); err != nil {
		return "", err
	}
	if aside, err = SetAside(dir); err != nil {
		return "", err
	}
	if err := os.Rename(draft, dir); err != nil {
		return aside, err
	}
	return aside, direct.SyncDir(filepath.Dir(dir))
}

// resolve follows links, so that a directory stays on the disk that was chosen for it.
func resolve(dir string) string {
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		return target
	}
	return filepath.Clean(dir)
}

// SetAside gives the directory of a stopped NameNode a new name, which it returns.
// That is empty if there is no such directory.
func SetAside(dir string) (string, error) {
	dir = resolve(dir)
	lock, err := lockDirectory(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer func() { _ = unlockDirectory(lock) }()
	aside := dir + ".before-" + time.Now().UTC().Format("20060102T150405.000Z")
	if err := os.Rename(dir, aside); err != nil {
		return "", fmt.Errorf("%w; if it is a mount point, set the NameNode's dir to a new directory within it", err)
	}
	return aside, nil
}

// amend keeps a namespace from acting on what may since have changed.
func amend(state *namespace.State, taken, now time.Time, dropped []string) error {
	// A generation that the lost history used must not come to stand for other
	// bytes. No cluster uses one a microsecond, so the clock is ahead of them all.
	state.SkipGenerations(uint64(now.UnixMicro()))

	var changes []*namespace.PutValue
	for _, prefix := range append([]string{tokenPrefix}, dropped...) {
		for key := range state.Values(prefix) {
			changes = append(changes, &namespace.PutValue{Key: key, Delete: true})
		}
	}
	voidKey, void := voidTokens()
	hold := holdRecord{Reason: "the metadata was restored from a backup of " + taken.Format(time.RFC3339)}
	changes = append(changes,
		&namespace.PutValue{Key: voidKey, Value: string(void)},
		&namespace.PutValue{Key: holdKey, Value: string(hold.encode())})
	for _, change := range changes {
		if _, err := state.Apply(&namespace.Entry{Time: now.UnixMilli(), Caller: system, Command: change}); err != nil {
			return err
		}
	}
	return nil
}
