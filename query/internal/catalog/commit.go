package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/scheduler/staging"
)

// New files wait in a hidden directory in the table's. It must outlive a writer that dies
// after its commit, so the lock is on a second one, whose name ends in the same way.
const (
	rowsPrefix   = ".sluice-rows-"
	writerPrefix = ".sluice-writer-"
)

// A draft is one statement's change of a table, from before it is committed.
type draft struct {
	entry
	writer   *staging.Locked // nil if no file is to move
	home     *staging.Locked // in the warehouse, for a table that does not exist yet
	rows     vfs.Path
	prepared map[vfs.Path]bool // directories that files can be moved in and out of
	made     []vfs.Path        // those of new partitions, and their new parents

	// kept is set once the rows may be the table's.
	kept bool
}

// tag sets apart the drafts of tables that share a directory. That in the warehouse is
// a name's own, so it needs none, and a table sweeps up after a CREATE that died.
func (v version) tag() string {
	if v.Table.Location == "" {
		return "0-"
	}
	return v.Table.ID + "-"
}

// stage gives the draft its directories.
func (d *draft) stage(ctx context.Context, v version) (err error) {
	if err = d.files.makeDir(ctx, v.root); err == nil {
		d.writer, err = staging.MakeLocked(ctx, v.root, writerPrefix+v.tag())
	}
	if err == nil {
		d.prepared = map[vfs.Path]bool{v.root: true}
		d.rows = v.root.Join(rowsPrefix + strings.TrimPrefix(d.writer.Path.Base(), writerPrefix))
		err = d.files(d.rows).MkdirAll(ctx, d.rows.Name)
	}
	if err != nil {
		return fmt.Errorf("write to table %s in %s: %w; its location must be a directory that you can write to", d.name, v.root, err)
	}
	return nil
}

// close removes a draft's directories, but not rows that the table may need.
func (d *draft) close(ctx context.Context) {
	if home := d.home; home != nil {
		d.home = nil
		defer home.Close() //nolint:errcheck // the next CREATE or DROP sweeps up what is left
	}
	if d.writer == nil {
		return
	}
	if !d.kept {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = d.files(d.rows).RemoveAll(ctx, d.rows.Name)
		slices.SortFunc(d.made, func(a, b vfs.Path) int { return len(b.Name) - len(a.Name) })
		for _, dir := range d.made {
			d.files.prune(ctx, dir)
		}
	}
	_ = d.writer.Close() // the next change sweeps up what is left
	d.writer = nil
}

// commit makes the version that next derives from the present one. It may call next
// again, with a later version, if another statement commits first.
func (d *draft) commit(ctx context.Context, next func(present version) (version, error)) error {
	var v version
	var orphans []vfs.Path
	err := d.retry(ctx, func() (err error) {
		var present version
		if present, v, err = d.propose(ctx, next); err != nil {
			return err
		}
		v.id, v.state = newID(), pending
		if present.Table != nil {
			orphans = d.orphans(ctx, present)
		} else {
			orphans = d.orphans(ctx, v)
		}
		if d.writer != nil {
			v.Change.Rows = d.place(d.rows)
			if _, err := d.files.lstat(ctx, d.writer.Path); err != nil {
				return fmt.Errorf("table %s is unchanged, as this statement lost its lock: %w; run it again", d.name, err)
			} else if err := syncDirs(d.rows, d.rows.Dir()); err != nil {
				return err
			}
		}
		if present.Table == nil {
			return d.found(ctx, present, v)
		}
		return d.advance(ctx, present, v)
	})
	if err != nil {
		return err
	}
	d.close(ctx)
	ctx = context.WithoutCancel(ctx)
	for _, orphan := range orphans {
		_ = d.files(orphan).RemoveAll(ctx, orphan.Name)
	}
	if err := d.finish(ctx, v); err != nil && !d.moved(ctx, v) {
		return fmt.Errorf("the change of table %s is committed, but not finished: %w; do not repeat it: the next statement on the table finishes it", d.name, err)
	}
	return nil
}

// propose returns the settled version and the one that next derives from it, or errAgain.
func (e entry) propose(ctx context.Context, next func(present version) (version, error)) (present, v version, err error) {
	if present, err = e.settle(ctx); err != nil {
		return present, v, err
	}
	v, err = next(present)
	return present, v, e.unless(ctx, present, err)
}

// orphans returns the rows of dead writers. They are garbage once a successor of the settled
// version v has been committed: that ends the attempts that their writers had begun, and a
// writer that was only stalled finds its lock gone before it makes another.
func (d *draft) orphans(ctx context.Context, v version) (orphans []vfs.Path) {
	staging.Sweep(ctx, v.root, writerPrefix)
	infos, _ := d.files.list(ctx, v.root)
	for _, info := range infos {
		if rows := v.root.Join(info.Name); strings.HasPrefix(info.Name, rowsPrefix+v.tag()) && d.writerGone(ctx, rows) {
			orphans = append(orphans, rows)
		}
	}
	return orphans
}

// writerGone reports whether the lock beside a directory of new rows has been removed.
func (e entry) writerGone(ctx context.Context, rows vfs.Path) bool {
	_, err := e.files.lstat(ctx, rows.Dir().Join(writerPrefix+strings.TrimPrefix(rows.Base(), rowsPrefix)))
	return missing(err)
}

// advance commits v, if the head is still present.
func (d *draft) advance(ctx context.Context, present, v version) error {
	head := d.head(present.id, done)
	if err := d.writeRecord(ctx, head, v); err != nil {
		return d.unless(ctx, present, fmt.Errorf("change table %s: %w", d.name, err))
	}
	return d.swap(ctx, head, d.head(v.id, pending))
}

// found commits a table's first version, if there is still none.
func (d *draft) found(ctx context.Context, absent, v version) error {
	// Nothing has a version to say that it has come and gone. So the new entry
	// waits in a lock that is swept before its rows are.
	home := d.writer
	if home == nil || v.Table.Location != "" {
		if err := d.lockHome(ctx); err != nil {
			return err
		}
		home = d.home
	}
	dir := home.Path.Join(v.id)
	head := dir.Join(v.id + pending)
	for _, p := range []vfs.Path{dir, head} {
		if err := d.files(p).Mkdir(ctx, p.Name); err != nil {
			return d.cannotCreate(err)
		}
	}
	if err := errors.Join(d.writeRecord(ctx, head, v), dir.SyncDir()); err != nil {
		return d.cannotCreate(err)
	}
	d.clear(ctx, absent)
	if _, err := d.files.lstat(ctx, d.dir()); err == nil {
		return d.unless(ctx, absent, fmt.Errorf("create table %s: %s is in the way; remove it, or choose another name", d.name, d.dir()))
	}
	return d.swap(ctx, dir, d.dir())
}

func (d *draft) lockHome(ctx context.Context) (err error) {
	if d.home != nil {
		return nil
	}
	if err = d.files.makeDir(ctx, d.warehouse); err == nil {
		d.home, err = staging.MakeLocked(ctx, d.warehouse, writerPrefix)
	}
	if err != nil {
		return d.cannotCreate(err)
	}
	return nil
}

func (e entry) cannotCreate(err error) error {
	return fmt.Errorf("create table %s: %w; choose a warehouse that you can write to", e.name, err)
}

// swap is the rename that commits.
func (d *draft) swap(ctx context.Context, from, to vfs.Path) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// A rename that was abandoned might have happened all the same.
	err := d.files.rename(context.WithoutCancel(ctx), from, to)
	switch {
	case missing(err) || taken(err):
		return errAgain
	case refused(err):
		return fmt.Errorf("change table %s: %w; it is unchanged", d.name, err)
	case err != nil:
		err = fmt.Errorf("change table %s: %w; the change was made wholly or not at all, so look before you repeat it", d.name, err)
	}
	d.kept = true
	return err
}
