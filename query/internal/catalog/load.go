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
// originals are removed once their copies have been committed.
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
	err = c.Insert(ctx, into, nil, func(text string) (files []File, err error) {
		dir, err := c.resolve(ctx, text)
		if err == nil {
			err = c.files(dir).Mkdir(ctx, dir.Name)
		}
		for i := 0; i < len(sources) && err == nil; i++ {
			files = append(files, File{Name: fmt.Sprint(i) + escape(path.Ext(sources[i].Name), special)})
			err = c.copyIn(ctx, into.Table, sources[i], dir.Join(files[i].Name))
		}
		for i := 0; i < len(sources) && err == nil && !local; i++ {
			if _, err = c.files.lstat(ctx, sources[i]); missing(err) {
				err = fmt.Errorf("load %s: another program has moved it meanwhile, so nothing was loaded", sources[i])
			}
		}
		return files, err
	})
	for i := 0; i < len(sources) && err == nil && !local; i++ {
		if err = c.files(sources[i]).Remove(context.WithoutCancel(ctx), sources[i].Name); missing(err) {
			err = fmt.Errorf("the files are in table %s, but another program took %s meanwhile; if that was a LOAD DATA, it has the same rows", into.Table.Name, sources[i])
		} else if err != nil {
			err = fmt.Errorf("the files are in table %s, but the originals remain: %w; remove them yourself, and do not load them again", into.Table.Name, err)
		}
	}
	return len(sources), err
}

func (c *Catalog) sources(ctx context.Context, pattern vfs.Path) (files []vfs.Path, err error) {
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
			files = append(files, file)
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
func (c *Catalog) checkOutside(ctx context.Context, table string, sources []vfs.Path) error {
	return c.view(ctx, table, func(e entry, v version) error {
		partitions, _ := e.partitions(ctx, v) // without a location, it has no files
		dirs := map[string]bool{}
		for _, p := range partitions {
			dirs[p.dir.FS.URI()+realName(p.dir)] = true
		}
		for _, source := range sources {
			if dirs[source.FS.URI()+realName(source.Dir())] {
				return fmt.Errorf("load %s: it is already a file of table %s", source, e.name)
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
