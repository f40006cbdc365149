package namenode

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/blockstore/namespace"
)

// checkpointLayout is how Hadoop names a trash checkpoint, in local time. Its
// shell may append "-1" and so on.
const checkpointLayout = "060102150405"

// emptyTrash goes by the wall clock, so that restarts do not put it off.
func (n *NameNode) emptyTrash(ctx context.Context) {
	period := min(n.options.TrashInterval, time.Hour)
	for period > 0 && sleep(ctx, time.Until(time.Now().Truncate(period).Add(period))) {
		if n.safeMode.on.Load() {
			continue
		}
		for _, user := range n.namesIn(homes) {
			if err := n.turnTrash(homes+"/"+user+"/.Trash", time.Now()); err != nil {
				n.log.Warn("cannot empty a trash", "user", user, "error", err)
			}
		}
	}
}

// turnTrash deletes the expired checkpoints, and makes a new one of Current.
func (n *NameNode) turnTrash(trash string, now time.Time) (failures error) {
	for _, name := range n.namesIn(trash) {
		var command namespace.Command
		made, err := time.ParseInLocation(checkpointLayout, name[:min(len(name), len(checkpointLayout))], time.Local)
		switch {
		case name == "Current":
			command = &namespace.Rename2{Source: trash + "/Current", Target: trash + "/" + now.Format(checkpointLayout)}
		case err == nil && now.Sub(made) >= n.options.TrashInterval+time.Second: // the name drops the fraction
			command = &namespace.Delete{Path: trash + "/" + name, Recursive: true}
		default:
			continue
		}
		if _, err := n.execute(&namespace.Entry{Caller: system, Command: command}); !errors.Is(err, namespace.ErrExists) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// namesIn returns nothing unless dir is a directory.
func (n *NameNode) namesIn(dir string) (names []string) {
	for after := ""; ; after = names[len(names)-1] {
		n.mu.RLock()
		page, _ := n.state.List(system, dir, after, listingPage, false)
		n.mu.RUnlock()
		for _, entry := range page.Entries {
			if entry.Name != "" {
				names = append(names, entry.Name)
			}
		}
		if !page.More {
			return names
		}
	}
}
