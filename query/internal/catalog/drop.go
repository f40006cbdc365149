package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/blockstore/vfs"
)

// Drop removes a table, or returns [ErrNoTable]. If the table owns its data, it deletes
// the files that the table reads, but none that lies in the location of a table or a partition.
func (c *Catalog) Drop(ctx context.Context, name string) error {
	e, err := c.entry(ctx, name)
	if err != nil {
		return err
	}
	e.sweepCreates(ctx)
	d := &draft{entry: e}
	defer d.close(ctx)
	return d.commit(ctx, func(present version) (v version, err error) {
		if present.Table == nil {
			return v, e.is(ErrNoTable)
		} else if !present.Table.OwnsData || present.Table.Location != "" {
			return v, nil
		}
		spared, err := e.locationsIn(ctx, realName(present.root))
		if err == nil && d.writer == nil {
			err = d.stage(ctx, present)
		}
		if err == nil {
			err = d.empty(ctx, present, present.root, 0, spared, &v.Change)
		}
		return v, err
	})
}

// locationsIn returns the real names of the locations within root that any table has been given.
// It disregards their file systems, as a cluster has many names.
func (e entry) locationsIn(ctx context.Context, root string) (names []string, err error) {
	entries, err := e.entries(ctx)
	if err != nil {
		return nil, err
	}
	for _, other := range entries {
		v, err := other.current(ctx)
		if err != nil && !refused(err) {
			return nil, fmt.Errorf("drop table %s: its directory may hold the rows of another: %w", e.name, err)
		} else if v.Table == nil {
			continue
		}
		for _, at := range append(slices.Collect(maps.Values(v.Table.Located)), v.Table.Location) {
			if at == "" {
				continue
			}
			// A location that cannot be resolved is on a cluster other than the warehouse's.
			if p, err := e.path(ctx, at); err == nil && within(realName(p), root) {
				names = append(names, realName(p))
			}
		}
	}
	return names, nil
}

// empty adds the removal of dir, which is depth levels of partitions down, to a change. It follows no link.
func (d *draft) empty(ctx context.Context, v version, dir vfs.Path, depth int, spared []string, c *change) error {
	resolved, keys := realName(dir), v.table.keys()
	if slices.Contains(spared, resolved) {
		return nil
	}
	infos, err := d.listRows(ctx, v, dir)
	if err == nil {
		err = d.prepare(ctx, dir)
	}
	if err != nil {
		return err
	}
	for _, info := range infos {
		if depth < len(keys) {
			if _, isKey, _ := parseValue(keys[depth], info.Name); isKey && info.IsDir() {
				if err := d.empty(ctx, v, dir.Join(info.Name), depth+1, spared, c); err != nil {
					return err
				}
			}
		} else if !info.IsDir() && !hidden(info.Name) && !slices.Contains(spared, resolved+"/"+info.Name) {
			c.Remove = append(c.Remove, d.removal(vfs.Match{Path: dir.Join(info.Name), Info: info}))
		}
	}
	c.Prune = append(c.Prune, d.place(dir))
	return nil
}
