package format

import (
	"math"
	"slices"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
)

type emitter = mapreduce.Emitter[mapreduce.None, *column.Batch]

// Scan returns some columns of the table's rows for which filter is true, or of all of them
// if it is nil. Both refer to the table's fields. A field is parsed, and so may be counted
// as bad, only if it is needed and the filter has not yet rejected its row.
func Scan(t Table, columns []int, filter *expr.Expr) mapreduce.Dataset[mapreduce.None, *column.Batch] {
	paths, partitions := t.paths()
	if len(paths) == 0 {
		return mapreduce.Generate(0, 1, func(_, _ int64, _ *emitter) error { return nil })
	}
	source := mapreduce.Source{Paths: paths, Heap: 1 << 20}
	switch {
	case t.Format.Kind == Parquet:
		source.Heap *= int64(min(1+len(columns), 16)) // a page of each
	case t.Format.quote() != 0 && t.Format.Multiline:
		source.WholeUpTo = math.MaxInt64
	case t.Format.quote() != 0:
		source.WholeUpTo = MaxWholeCSV
	}
	return mapreduce.ReadParts(source, func(out *emitter) (func(*mapreduce.Part) error, error) {
		s, err := newScanner(&t, columns, filter, out)
		if err != nil {
			return nil, mapreduce.Permanent(err)
		}
		read := newTextReader(s).read
		if t.Format.Kind == Parquet {
			read = s.readParquet
		}
		return func(part *mapreduce.Part) error {
			s.enter(part, t.Partitions[partitions[part.Path]])
			return read(part)
		}, nil
	})
}

// A loader makes v some rows of a stored field, and returns how many of them did not parse.
type loader func(v *column.Vector, field int, rows []int32) (bad int)

// A scanner filters one task's rows, and loads each field as late as it can.
type scanner struct {
	table *Table
	out   *emitter
	part  *mapreduce.Part

	steps     []step
	all       *column.Batch // has every field of the table, of which few are loaded
	result    column.Batch  // shares all's vectors
	partition *column.Batch // one row of the partition fields
}

// A step loads some fields of the rows that are left, and then may reject more rows.
type step struct {
	fields []int
	filter *expr.Filter
	kept   []int // the fields that are loaded by now, and needed later
}

func newScanner(t *Table, columns []int, filter *expr.Expr, out *emitter) (*scanner, error) {
	types := column.Types(t.Fields)
	s := &scanner{table: t, out: out, all: column.NewBatch(types), partition: column.NewBatch(types[len(t.stored()):])}
	loadedIn, lastUse := map[int]int{}, map[int]int{}
	var fresh []int
	need := func(field int) {
		if _, ok := loadedIn[field]; !ok {
			loadedIn[field], fresh = len(s.steps), append(fresh, field)
		}
		lastUse[field] = len(s.steps)
	}
	for rest := expr.Conjuncts(filter); len(rest) > 0; {
		rest[0].Refs(need)
		n := 1 // the conditions that need nothing more share the step
		for ; n < len(rest) && onlyUses(rest[n], loadedIn); n++ {
			rest[n].Refs(need)
		}
		condition, err := expr.NewFilter(expr.And(rest[:n]...))
		if err != nil {
			return nil, err
		}
		condition.CountIn(out)
		s.steps, fresh, rest = append(s.steps, step{fields: fresh, filter: condition}), nil, rest[n:]
	}
	for _, field := range columns {
		need(field)
		s.result.Columns = append(s.result.Columns, s.all.Columns[field])
	}
	s.steps = append(s.steps, step{fields: fresh})
	for field, first := range loadedIn {
		for i := first; i < lastUse[field]; i++ {
			s.steps[i].kept = append(s.steps[i].kept, field)
		}
	}
	return s, t.Format.Check()
}

func onlyUses(e *expr.Expr, fields map[int]int) bool {
	only := true
	e.Refs(func(field int) {
		_, ok := fields[field]
		only = only && ok
	})
	return only
}

// needs reports whether a field is ever loaded.
func (s *scanner) needs(field int) bool {
	return slices.ContainsFunc(s.steps, func(step step) bool { return slices.Contains(step.fields, field) })
}

func (s *scanner) enter(part *mapreduce.Part, partition Partition) {
	s.part = part
	s.partition.Clear()
	for i, v := range s.partition.Columns {
		v.Append(partition.Values[i])
	}
}

var firstRow [column.BatchRows]int32

// scan emits those of up to [column.BatchRows] rows that pass the filter. It overwrites rows.
func (s *scanner) scan(rows []int32, load loader) error {
	s.part.CountRecords(len(rows))
	stored := len(s.table.stored())
	for _, step := range s.steps {
		for _, field := range step.fields {
			if v := s.all.Columns[field]; field >= stored {
				v.Gather(s.partition.Columns[field-stored], firstRow[:len(rows)])
			} else if bad := load(v, field, rows); bad > 0 {
				s.out.Count(expr.BadFields+s.table.Name+"."+s.table.Fields[field].Name, int64(bad))
			}
		}
		if s.all.Rows = len(rows); step.filter == nil {
			break
		}
		passed, err := step.filter.Select(s.all)
		if err != nil || len(passed) == 0 {
			return mapreduce.Permanent(err)
		} else if len(passed) == len(rows) {
			continue
		}
		// Rows only move towards the start, so they can be gathered in place.
		for i, row := range passed {
			rows[i] = rows[row]
		}
		rows = rows[:len(passed)]
		for _, field := range step.kept {
			s.all.Columns[field].Gather(s.all.Columns[field], passed)
		}
	}
	s.result.Rows = len(rows)
	s.out.Emit(mapreduce.None{}, &s.result)
	return nil
}
