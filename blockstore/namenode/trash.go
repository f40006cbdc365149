package namenode

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/blockstore/trash"
)

// emptyTrash goes by the wall clock, so that restarts do not put it off.
func (n *NameNode) emptyTrash(ctx context.Context) {
	period := min(n.options.TrashInterval, time.Hour)
	for period > 0 && clock.Sleep(ctx, time.Until(time.Now().Truncate(period).Add(period))) {
		if n.safeMode.on.Load() || n.holding() {
			continue
		}
		for home := range n.entriesOf(homes) {
			if err := n.turnTrash(home.Name, time.Now); err != nil {
				n.log.Warn("cannot empty a trash", "user", home.Name, "error", err)
			}
		}
	}
}

// turnTrash makes a checkpoint of Current, dates the new checkpoints, whoever
// made them, and deletes the expired ones. It acts as the user, who could
// otherwise have anything deleted by moving it there.
func (n *NameNode) turnTrash(user string, now func() time.Time) (failures error) {
	dir := homes + "/" + user + "/" + trash.Dir + "/"
	do := func(command namespace.Command) {
		if _, err := n.execute(&namespace.Entry{Caller: n.callerNamed(user), Command: command}); !errors.Is(err, namespace.ErrExists) && failures == nil {
			failures = err
		}
	}
	for entry := range n.entriesOf(dir) {
		if entry.Name == trash.Current {
			do(&namespace.Rename2{Source: dir + entry.Name, Target: dir + trash.NameAt(now())})
		}
	}
	for entry := range n.entriesOf(dir) {
		switch checkpoint, ok := trash.Parse(entry.Name, time.UnixMilli(entry.AccessTime)); {
		case ok && !checkpoint.Dated:
			do(&namespace.SetTimes{Path: dir + entry.Name, ModTime: -1, AccessTime: now().UnixMilli()})
		case ok && checkpoint.Expired(now(), n.options.TrashInterval):
			do(&namespace.Delete{Path: dir + entry.Name, Recursive: true})
		}
	}
	return failures
}

// entriesOf yields nothing unless dir is a directory. It yields without the lock.
func (n *NameNode) entriesOf(dir string) iter.Seq[namespace.DirEntry] {
	return func(yield func(namespace.DirEntry) bool) {
		for after, more := "", true; more; {
			n.mu.RLock()
			page, _ := n.state.List(system, dir, after, listingPage, false)
			n.mu.RUnlock()
			for _, entry := range page.Entries {
				if after = entry.Name; after == "" || !yield(entry) {
					return
				}
			}
			more = page.More
		}
	}
}
