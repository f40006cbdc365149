package catalog

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/query/internal/format"
)

// LoadData adds a file, a directory's files or those that match a pattern to a table,
// and returns how many. Local files are copied. Others are moved, as in Hive: the
// change that commits the copies also removes the originals.
func (c *Catalog) LoadData(ctx context.Context, into Target, source string, local bool) (int, error) {
	resolve := c.resolver.Reach
	if local {
		resolve = c.resolver.ResolveLocal
	}
	pattern, err := resolve(ctx, source)
	if err != nil {
		return 0, err
	}
	if len(into.Static) != into.Table.PartitionFields {
		return 0, fmt.Errorf("table %s is partitioned; name the partition to load into, as in PARTITION (%s = ...)", into.Table.Name, into.Table.keys()[len(into.Static)].Name)
	}
	sources, err := c.sources(ctx, pattern)
	if err == nil && !local {
		err = c.checkOutside(ctx, into.Table.Name, sources)
	}
	if err != nil {
		return 0, err
	}
	var originals []vfs.Match
	if !local {
		originals = sources
	}
	err = c.insert(ctx, into, nil, originals, func(text string) (files []File, err error) {
		dir, err := c.resolve(ctx, text)
		if err == nil {
			err = c.files(dir).Mkdir(ctx, dir.Name)
		}
		for i := 0; i < len(sources) && err == nil; i++ {
			files = append(files, File{Name: fmt.Sprint(i) + escape(path.Ext(sources[i].Path.Name), special)})
			err = c.copyIn(ctx, into.Table, sources[i].Path, dir.Join(files[i].Name))
		}
		return files, err
	})
	for i := 0; i < len(originals) && err == nil; i++ {
		if c.files.has(context.WithoutCancel(ctx), originals[i].Path, stampOf(originals[i].Info)) {
			err = fmt.Errorf("the files are in table %s, but the original %s could not be removed; check its permissions, and do not load it again", into.Table.Name, originals[i].Path)
		}
	}
	return len(sources), err
}

// claim lists the originals for a change to remove, if they still hold just what was copied.
func (e entry) claim(ctx context.Context, originals []vfs.Match) (claimed []removal, err error) {
	for _, file := range originals {
		closed := true
		info, err := e.files.lstat(ctx, file.Path)
		if cluster, ok := file.Path.FS.(vfs.Cluster); ok && err == nil {
			closed, err = cluster.Client.IsClosed(ctx, file.Path.Name)
		}
		switch {
		case missing(err):
			return nil, fmt.Errorf("load %s: another statement or program has moved it meanwhile, so nothing was loaded", file.Path)
		case err != nil:
			return nil, fmt.Errorf("load %s: %w", file.Path, err)
		case !closed || stampOf(info) != stampOf(file.Info):
			return nil, fmt.Errorf("load %s: it is being written, so nothing was loaded; try again once it is complete", file.Path)
		}
		claimed = append(claimed, e.removal(file))
	}
	return claimed, nil
}

func (c *Catalog) sources(ctx context.Context, pattern vfs.Path) (files []vfs.Match, err error) {
	info, err := c.files.lstat(ctx, pattern)
	matches := []vfs.Match{{Path: pattern, Info: info}}
	if missing(err) {
		matches, err = vfs.Glob(ctx, pattern, hidden)
	}
	for i := 0; i < len(matches) && err == nil; i++ {
		dir, infos := matches[i].Path.Dir(), []vfs.Info{matches[i].Info}
		if c.files.isDir(ctx, dir, infos[0]) {
			dir = matches[i].Path
			infos, err = c.files.list(ctx, dir)
			infos = slices.DeleteFunc(infos, func(info vfs.Info) bool { return hidden(info.Name) })
		}
		for _, info := range infos {
			file := dir.Join(info.Name)
			if target, err := c.files(file).Stat(ctx, file.Name); err == nil && !target.Mode.IsRegular() {
				return nil, fmt.Errorf("load %s: %s is not a plain file; name only the files to load", pattern, file)
			}
			file.Name = file.FS.Abs(file.Name)
			files = append(files, vfs.Match{Path: file, Info: info})
		}
	}
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", pattern, err)
	} else if len(files) == 0 {
		return nil, fmt.Errorf("load %s: there is no file at %s; check the path, and write LOCAL for one on this machine", pattern, pattern.URI())
	}
	return files, nil
}

// checkOutside refuses to move a table's files into itself, which could not be atomic.
func (c *Catalog) checkOutside(ctx context.Context, table string, sources []vfs.Match) error {
	return c.view(ctx, table, func(e entry, v version) error {
		partitions, _ := e.partitions(ctx, v) // without a location, it has no files
		dirs := map[string]bool{}
		for _, p := range partitions {
			dirs[p.dir.FS.URI()+realName(p.dir)] = true
		}
		for _, source := range sources {
			if dirs[source.Path.FS.URI()+realName(source.Path.Dir())] {
				return fmt.Errorf("load %s: it is already a file of table %s", source.Path, e.name)
			}
		}
		return nil
	})
}

func (c *Catalog) copyIn(ctx context.Context, t *Table, from, to vfs.Path) error {
	file, err := c.files(from).Open(ctx, from.Name)
	if err != nil {
		return fmt.Errorf("load %s: %w", from, err)
	}
	defer file.Close() //nolint:errcheck // it was only read
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()

	var magic [5]byte // Parquet's, and the start of a structure, which text does not have
	_, _ = file.ReadAt(magic[:], 0)
	if parquet := string(magic[:4]) == "PAR1" && magic[4] < 0x20; parquet != (t.Format.Kind == format.Parquet) {
		return fmt.Errorf("load %s: it is not in the format of table %s, which is %s; make a table for it, and INSERT from that", from, t.Name, t.Format.Kind)
	}
	if err := c.files.write(ctx, to, file); err != nil {
		return fmt.Errorf("load %s: %w", from, err)
	}
	return nil
}
