package catalog

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/format"
)

// A Producer makes the directory dir, and durable files of rows in it.
type Producer func(dir string) ([]File, error)

// A File is one that a [Producer] has made.
type File struct {
	Name      string         // within the directory
	Partition []column.Value // of the partition fields that are not static
}

// A Target says where new rows go.
type Target struct {
	Table  *Table         // from [Catalog.Get]
	Static []column.Value // of the first partition fields, in their types

	// Overwrite replaces the rows of the partitions that get files. If Static names
	// one in full, or the table has none, its rows go even if there are no new ones.
	Overwrite bool
}

// Insert changes a table's rows, wholly or not at all. source is what produce reads, and
// may be nil. Insert verifies it, and returns [ErrChanged] rather than overwrite a table
// with rows that were made from an earlier version of itself.
func (c *Catalog) Insert(ctx context.Context, into Target, source *Reading, produce Producer) error {
	return c.insert(ctx, into, source, nil, produce)
}

// insert also removes originals, which the new files are copies of.
func (c *Catalog) insert(ctx context.Context, into Target, source *Reading, originals []vfs.Match, produce Producer) error {
	e, first, err := c.open(ctx, into.Table.Name)
	if err != nil {
		return err
	}
	d := &draft{entry: e}
	defer d.close(ctx)
	var files []newFile
	next := func(present version) (version, error) {
		v, err := e.successor(present, into.Table)
		if err == nil && into.Overwrite {
			if source.outdated(present) {
				return v, e.is(ErrChanged)
			}
			v.Change.Remove, err = d.removals(ctx, v, into.Static, files)
		}
		if err == nil {
			v.Change.Originals, err = e.claim(ctx, originals)
		}
		if err == nil {
			v.Change.Add, err = d.additions(ctx, v, files)
		}
		return v, err
	}
	// What would be refused in the end is refused before the work.
	if _, err := next(first); err != nil && !e.moved(ctx, first) {
		return err
	} else if first.Table.ID != into.Table.id {
		return e.is(ErrChanged)
	}
	if files, err = d.produce(ctx, first, into.Static, source, produce); err != nil {
		return err
	}
	return d.commit(ctx, next)
}

// successor returns a version that changes nothing, if the table is still t.
func (e entry) successor(present version, t *Table) (version, error) {
	if present.Table == nil || present.Table.ID != t.id {
		return present, e.is(ErrChanged)
	}
	present.Change = change{}
	return present, nil
}

// A newFile waits among a draft's rows.
type newFile struct{ from, partition, name string }

// produce stages the draft, and fills it.
func (d *draft) produce(ctx context.Context, v version, static []column.Value, source *Reading, produce Producer) (files []newFile, err error) {
	if err := d.stage(ctx, v); err != nil {
		return nil, err
	}
	if v.id == "" {
		if err := d.leaveNote(ctx, v); err != nil {
			return nil, err
		}
	}
	const subdir = "new"
	made, err := produce(d.text(ctx, d.rows.Join(subdir)))
	if err := source.Verify(ctx, err); err != nil {
		return nil, err
	}
	// The names are never used again, and sort in the order in which rows were added.
	stem := "part-" + strings.Replace(time.Now().UTC().Format("20060102T150405.000000"), ".", "", 1) + "-" + newID()[:12]
	var dirs []vfs.Path
	for i, file := range made {
		values := slices.Concat(static, file.Partition)
		if len(values) != v.table.PartitionFields {
			return nil, fmt.Errorf("table %s has %d partition columns, and new rows need a value for each", d.name, v.table.PartitionFields)
		}
		extension := path.Ext(file.Name) // which says how a file is packed
		if v.table.Format.Kind == format.Parquet {
			extension = ".parquet"
		} else if len(extension) > 10 || escape(extension, special) != extension {
			extension = ""
		}
		from := path.Join(subdir, file.Name)
		files = append(files, newFile{from, partitionName(v.table.keys(), values), fmt.Sprintf("%s-%06d%s", stem, i, extension)})
		dirs = append(dirs, d.rows.Join(from).Dir())
	}
	return files, syncDirs(dirs...)
}

// additions prepares the directories of new files.
func (d *draft) additions(ctx context.Context, v version, files []newFile) (add []addition, err error) {
	for _, file := range files {
		dir, err := d.directory(ctx, v, file.partition)
		if err == nil {
			err = d.prepare(ctx, dir)
		}
		if err != nil {
			return nil, err
		}
		add = append(add, addition{escaped(file.from), d.place(dir.Join(file.name))})
	}
	return add, nil
}

// prepare makes a directory, and tries out the renames that a commit will promise.
func (d *draft) prepare(ctx context.Context, dir vfs.Path) error {
	if d.writer == nil || d.prepared[dir] {
		return nil
	} else if dir.FS != d.rows.FS {
		return fmt.Errorf("write to table %s: the partition in %s is on another file system than the table; put files there yourself", d.name, dir)
	}
	for above := dir; above.Name != "/"; above = above.Dir() {
		if _, err := d.files.lstat(ctx, above); err == nil {
			break
		}
		d.made = append(d.made, above)
	}
	probe, there := d.rows.Join("probe"), dir.Join(".sluice-probe-"+newID())
	err := d.files.makeDir(ctx, dir)
	if err == nil {
		if err = d.files.write(ctx, probe, nil); taken(err) {
			err = nil
		}
	}
	if err == nil {
		err = d.files.rename(ctx, probe, there)
	}
	if err == nil {
		err = d.files.rename(ctx, there, probe)
	}
	if err != nil {
		return fmt.Errorf("write to table %s in %s: %w; a partition must be a directory that you can write to, on the table's file system", d.name, dir, err)
	}
	d.prepared[dir] = true
	return nil
}

// removals lists the files that new ones replace.
func (d *draft) removals(ctx context.Context, v version, static []column.Value, files []newFile) (remove []removal, err error) {
	replaced := map[string]bool{}
	if len(static) == v.table.PartitionFields {
		replaced[partitionName(v.table.keys(), static)] = true
	}
	for _, file := range files {
		replaced[file.partition] = true
	}
	if _, err := d.files.lstat(ctx, v.root); missing(err) && d.writer == nil {
		return nil, nil // it will be made
	}
	partitions, err := d.partitions(ctx, v)
	if err != nil {
		return nil, err
	}
	for _, p := range partitions {
		if !replaced[p.name] {
			continue
		}
		old, err := d.rowFiles(ctx, v, p.dir)
		if err != nil {
			return nil, err
		} else if len(old) > 0 && isPersonal(p.dir) && !v.Table.OwnsData {
			return nil, fmt.Errorf("overwriting table %s would delete every file in %s, your home or working directory; give the table a directory of its own", d.name, p.dir)
		} else if err := d.prepare(ctx, p.dir); err != nil {
			return nil, err
		}
		for _, file := range old {
			remove = append(remove, d.removal(file))
		}
	}
	return remove, nil
}

func (e entry) removal(file vfs.Match) removal {
	return removal{e.place(file.Path), stampOf(file.Info)}
}
