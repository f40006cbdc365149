package catalog

import (
	"context"
	"strings"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/scheduler/staging"
)

// A CREATE that dies before its commit leaves rows that no table would ever sweep up. So its
// lock in the warehouse holds a note of where they are: NAME.json, a record without a table.

func (d *draft) leaveNote(ctx context.Context, v version) error {
	if err := d.lockHome(ctx); err != nil {
		return err
	}
	note := version{id: d.name, record: record{Change: change{Rows: d.place(d.rows)}}}
	if v.Table.Location == "" {
		note.Change.Prune = []place{d.place(v.root)}
	}
	if err := d.writeRecord(ctx, d.home.Path, note); err != nil {
		return d.cannotCreate(err)
	}
	return nil
}

// sweepCreates removes what this user's dead CREATEs have left, as far as it can.
func (e entry) sweepCreates(ctx context.Context) {
	notes := e.notes(ctx)
	staging.Sweep(ctx, e.warehouse, writerPrefix)
	for name, left := range notes {
		if _, err := e.files.lstat(ctx, name.Dir()); missing(err) {
			entry{e.Catalog, strings.TrimSuffix(name.Base(), ".json"), e.warehouse}.discard(ctx, left)
		}
	}
}

// notes returns this user's notes, of live CREATEs and of dead ones, by their paths.
func (e entry) notes(ctx context.Context) map[vfs.Path]change {
	notes := map[vfs.Path]change{}
	locks, _ := e.files.list(ctx, e.warehouse)
	for _, lock := range locks {
		if !lock.IsDir() || !strings.HasPrefix(lock.Name, writerPrefix) {
			continue
		}
		infos, _ := e.files.list(ctx, e.warehouse.Join(lock.Name))
		for _, info := range infos {
			name := e.warehouse.Join(lock.Name).Join(info.Name)
			if _, own, _ := e.owner(ctx, name); own && info.Mode.IsRegular() {
				if note, err := e.readRecord(ctx, name); err == nil {
					notes[name] = note.Change
				}
			}
		}
	}
	return notes
}

// discard removes the rows of a CREATE whose lock in the warehouse is gone. Once its other
// lock is too, it cannot commit; and if it has, settling the table puts the rows in place.
func (e entry) discard(ctx context.Context, left change) {
	rows, err := e.path(ctx, left.Rows)
	if err != nil || !strings.HasPrefix(rows.Base(), rowsPrefix) {
		return
	}
	staging.Sweep(ctx, rows.Dir(), writerPrefix)
	if !e.writerGone(ctx, rows) {
		return
	}
	if v, err := e.settle(ctx); err == nil {
		_ = e.files(rows).RemoveAll(ctx, rows.Name)
		if v.table == nil && len(left.Prune) > 0 {
			e.files.prune(ctx, rows.Dir())
		}
	}
}
