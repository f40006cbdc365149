package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/blockstore/vfs"
)

// Create makes a table, or returns [ErrExists]. If produce is not nil, the table appears
// with the rows that it makes from source, which may be nil, and its directory must have no others.
func (c *Catalog) Create(ctx context.Context, t Table, source *Reading, produce Producer) error {
	e, err := c.entry(ctx, t.Name)
	if err != nil {
		return err
	}
	v := version{record: record{Table: define(t)}}
	if t.Location != "" {
		dir, err := e.location(ctx, t.Location)
		if err != nil {
			return err
		}
		v.Table.Location = e.place(dir)
	}
	if err := e.interpret(ctx, &v); err != nil {
		return fmt.Errorf("create table %s: %w", e.name, err)
	}

	e.sweepCreates(ctx)
	d := &draft{entry: e}
	defer func() {
		if d.close(ctx); !d.kept && t.Location == "" && produce != nil {
			e.files.prune(context.WithoutCancel(ctx), v.root)
		}
	}()
	var files []newFile
	next := func(present version) (_ version, err error) {
		if present.Table != nil {
			return v, e.is(ErrExists)
		}
		infos, err := e.files.list(ctx, v.root)
		empty := missing(err) || err == nil && !slices.ContainsFunc(infos, func(info vfs.Info) bool {
			return !hidden(info.Name) || info.IsDir() && info.Name[0] == '_' // which may be a partition
		})
		if !empty && produce != nil {
			return v, fmt.Errorf("create table %s: %s is not an empty directory; remove it, or choose another name or location", e.name, v.root)
		}
		v.Table.OwnsData = empty && !t.External && t.Location == ""
		if err := e.files.makeDir(ctx, v.root); err != nil {
			return v, fmt.Errorf("create table %s: %w; choose a place that you can write to", e.name, err)
		}
		v.Change.Add, err = d.additions(ctx, v, files)
		return v, err
	}
	if produce != nil {
		// What would be refused in the end is refused before the work.
		err := e.retry(ctx, func() error {
			_, _, err := e.propose(ctx, next)
			return err
		})
		if err == nil {
			files, err = d.produce(ctx, v, nil, source, produce)
		}
		if err != nil {
			return err
		}
	}
	return d.commit(ctx, next)
}

// location resolves the LOCATION of a table or a partition.
func (e entry) location(ctx context.Context, text string) (vfs.Path, error) {
	dir, err := e.resolve(ctx, text)
	if err != nil {
		return dir, err
	}
	if _, err := e.files.lstat(ctx, dir); missing(err) && vfs.IsPattern(text) {
		return dir, fmt.Errorf("the location %s is a pattern, which is not supported; name a directory", text)
	}
	return dir, nil
}
