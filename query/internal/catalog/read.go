package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/query/internal/format"
)

// maxPinned is the most files of a table that a plan names one by one. Such a plan cannot
// see a later version: it reads its own, or fails for want of a file.
const maxPinned = 500

// A Reading is the tables that one statement reads, each at one version. It is not safe for concurrent use.
type Reading struct {
	catalog *Catalog
	tables  map[string]snapshot
}

type snapshot struct {
	entry   entry
	version version
	table   format.Table
	pinned  bool
}

// Read begins a statement.
func (c *Catalog) Read() *Reading { return &Reading{c, map[string]snapshot{}} }

// Table returns a table with its files, which are the same each time, or [ErrNoTable].
func (r *Reading) Table(ctx context.Context, name string) (format.Table, error) {
	s, known := r.tables[strings.ToLower(name)]
	if known {
		return s.table, nil
	}
	err := r.catalog.view(ctx, name, func(e entry, v version) (err error) {
		s, err = e.snapshot(ctx, v)
		return err
	})
	if err == nil {
		r.tables[s.entry.name] = s
	}
	return s.table, err
}

// Verify is given the outcome of reading the tables' files. If that is nil, it returns
// [ErrChanged] unless the rows were those of one version of each. If it is an error, it
// returns that, with ErrChanged if a change may be the cause.
func (r *Reading) Verify(ctx context.Context, outcome error) error {
	if r == nil || errors.Is(outcome, ErrChanged) {
		return outcome
	}
	for _, s := range r.tables {
		if s.pinned && outcome == nil {
			continue
		}
		switch id, _, err := s.entry.peek(ctx); {
		case err != nil && outcome == nil:
			return err
		case err == nil && id != s.version.id:
			return errors.Join(s.entry.is(ErrChanged), outcome)
		}
	}
	return outcome
}

// outdated reports whether the statement has read an earlier version of a table.
func (r *Reading) outdated(present version) bool {
	if r == nil {
		return false
	}
	s, read := r.tables[present.table.Name]
	return read && s.version.id != present.id
}

// view calls look until the table's files have stood still while it ran.
func (c *Catalog) view(ctx context.Context, name string, look func(entry, version) error) error {
	return entry{name: name}.retry(ctx, func() error {
		e, v, err := c.open(ctx, name)
		if err != nil {
			return err
		}
		err = look(e, v)
		id, _, failed := e.peek(ctx)
		if failed == nil && id != v.id {
			return errAgain
		}
		return errors.Join(err, failed)
	})
}

func (e entry) snapshot(ctx context.Context, v version) (snapshot, error) {
	t := v.table
	s := snapshot{e, v, format.Table{Name: t.Name, Format: t.Format, Fields: t.Fields, PartitionFields: t.PartitionFields}, true}
	partitions, err := e.partitions(ctx, v)
	if err != nil {
		return s, err
	}
	s.table.Partitions = make([]format.Partition, len(partitions))
	count := 0
	for i := 0; i < len(partitions) && s.pinned; i++ {
		files, err := e.rowFiles(ctx, v, partitions[i].dir)
		if err != nil {
			return s, err
		}
		for _, file := range files {
			s.table.Partitions[i].Paths = append(s.table.Partitions[i].Paths, e.text(ctx, file.Path))
		}
		count += len(files)
		s.pinned = count <= maxPinned
	}
	for i, p := range partitions {
		if s.table.Partitions[i].Values = p.values; !s.pinned {
			s.table.Partitions[i].Paths = []string{e.text(ctx, p.dir)}
		}
	}
	return s, nil
}

// rowFiles returns the files of a partition, whose location may be that of a single one.
func (e entry) rowFiles(ctx context.Context, v version, dir vfs.Path) (files []vfs.Match, err error) {
	infos, err := e.listRows(ctx, v, dir)
	if err != nil {
		if info, failed := e.files(dir).Stat(ctx, dir.Name); failed == nil && !info.IsDir() {
			return []vfs.Match{{Path: dir, Info: info}}, nil
		}
		return nil, err
	}
	for _, info := range infos {
		switch {
		case hidden(info.Name):
		case e.files.isDir(ctx, dir, info):
			return nil, fmt.Errorf("table %s has the directory %s among its files; move that away, or give the table a location that holds only its rows", e.name, dir.Join(info.Name))
		default:
			files = append(files, vfs.Match{Path: dir.Join(info.Name), Info: info})
		}
	}
	return files, nil
}
