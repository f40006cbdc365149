package catalog

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/blockstore/vfs"
)

// finish carries out a pending version. Any number may do so at once, or late, for every
// step either renames from a name that is never used again, or into one.
func (e entry) finish(ctx context.Context, v version) error {
	// No file may move for a commit that a loss of power could still undo.
	if err := syncDirs(e.dir(), e.warehouse); err != nil {
		return err
	}
	if err := e.apply(ctx, v.Change); err != nil {
		return err
	}
	head, state := e.head(v.id, pending), done
	if v.Table == nil {
		state = dropped
	}
	// Nobody adds a record to a pending head, so all the others are old or have lost.
	records, _ := e.files.list(ctx, head)
	for _, info := range records {
		if info.Name != v.id+".json" {
			_ = e.files(head).Remove(ctx, head.Join(info.Name).Name)
		}
	}
	if err := e.files.rename(ctx, head, e.head(v.id, state)); err != nil && !missing(err) {
		return err
	}
	if state == dropped {
		e.clear(ctx, v)
	}
	return nil
}

// clear removes the entry of a table that was dropped in version v, and no later one.
func (e entry) clear(ctx context.Context, v version) {
	if head := e.head(v.id, dropped); v.id != "" {
		_ = e.files(head).RemoveAll(ctx, head.Name) // what is left makes CREATE fail, and say so
	}
	e.files.prune(ctx, e.dir())
}

// apply moves the new files in, and only then the old ones out.
func (e entry) apply(ctx context.Context, c change) error {
	if c.Rows == "" {
		return nil
	}
	rows, err := e.path(ctx, c.Rows)
	if err != nil {
		return err
	} else if !strings.HasPrefix(rows.Base(), rowsPrefix) {
		return fmt.Errorf("the record is damaged: %s is not a directory of new rows", rows)
	}
	var dirs []vfs.Path
	for _, a := range c.Add {
		to, err := e.path(ctx, a.To)
		if err == nil && !filepath.IsLocal(string(a.From)) {
			err = fmt.Errorf("the record is damaged: %s is not among the new rows", a.From)
		}
		if err == nil {
			err = e.moveIn(ctx, rows.Join(string(a.From)), to)
		}
		if err != nil {
			return err
		}
		dirs = append(dirs, to.Dir())
	}
	for i, r := range c.Remove {
		from, err := e.path(ctx, r.Path)
		if err == nil {
			err = e.moveOut(ctx, from, r, rows.Join(fmt.Sprint("replaced-", i)))
		}
		if err != nil {
			return err
		}
		dirs = append(dirs, from.Dir())
	}
	if err := syncDirs(dirs...); err != nil {
		return err
	}
	e.removeOriginals(ctx, c.Originals, rows)
	if err := e.files(rows).RemoveAll(ctx, rows.Name); err != nil {
		return err
	}
	for _, at := range c.Prune {
		if dir, err := e.path(ctx, at); err == nil {
			e.files.prune(ctx, dir)
		}
	}
	return nil
}

func (e entry) moveIn(ctx context.Context, from, to vfs.Path) error {
	if e.files.rename(ctx, from, to) == nil {
		return nil
	}
	if _, err := e.files.lstat(ctx, from); missing(err) {
		return nil // it has been moved
	}
	err := e.files.makeDir(ctx, to.Dir()) // someone may have removed it while it was empty
	if err == nil {
		err = e.files.rename(ctx, from, to)
	}
	if _, gone := e.files.lstat(ctx, from); missing(gone) {
		return nil
	}
	return err
}

// moveOut renames rather than removes: once the change is over, there is nowhere to rename to.
func (e entry) moveOut(ctx context.Context, from vfs.Path, r removal, to vfs.Path) error {
	info, err := e.files.lstat(ctx, from)
	if err == nil && !info.IsDir() && stampOf(info) == r.stamp {
		err = e.files.rename(ctx, from, to)
	}
	if missing(err) || taken(err) {
		return nil
	}
	return err
}

// removeOriginals leaves a file that cannot be removed, which must not keep a table from being read.
func (e entry) removeOriginals(ctx context.Context, originals []removal, rows vfs.Path) {
	var dirs []vfs.Path
	for i, r := range originals {
		from, err := e.path(ctx, r.Path)
		if err != nil {
			continue
		}
		if from.FS != rows.FS || e.moveOut(ctx, from, r, rows.Join(fmt.Sprint("original-", i))) != nil {
			// Like a rename into rows, this is not done once the change is over.
			if _, err := e.files.lstat(ctx, rows); err == nil && e.files.has(ctx, from, r.stamp) {
				_ = e.files(from).Remove(ctx, from.Name)
			}
		}
		dirs = append(dirs, from.Dir())
	}
	_ = syncDirs(dirs...)
}
