package format

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
)

// parquetStart is the magic number, and the start of the first page's header.
const parquetStart = "PAR1\x15"

// readParquet reads the row groups whose middles are in the part.
func (s *scanner) readParquet(part *mapreduce.Part) error {
	stored := &watchedReader{ReaderAt: part}
	file, err := openParquet(stored, part.Size)
	if err == nil {
		err = s.readGroups(file)
	}
	switch {
	case stored.err != nil:
		return stored.err
	case errors.Is(err, errDamaged) || errors.Is(err, errMismatch):
		return s.refuse(err)
	}
	return err
}

// A watchedReader remembers a failure, which tells a bad disk from a bad file.
type watchedReader struct {
	io.ReaderAt
	err error
}

func (r *watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := r.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

var (
	errDamaged  = errors.New("it is damaged, or is not Parquet")
	errMismatch = errors.New("it does not match the table")
)

// guard calls the library, which meets some damage with a panic.
func guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%w (%s); replace it, or check the table's format", errDamaged, err.Error())
		}
	}()
	return call()
}

func openParquet(r io.ReaderAt, size int64) (file *parquet.File, err error) {
	err = guard(func() error {
		file, err = parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(256<<10))
		return err
	})
	return file, err
}

// findColumn prefers the name in the same case. It returns nil if there is none in any.
func findColumn(file *parquet.File, name string) (found *parquet.Column) {
	for _, c := range file.Root().Columns() {
		if c.Name() == name || found == nil && strings.EqualFold(c.Name(), name) {
			found = c
		}
	}
	return found
}

func (s *scanner) readGroups(file *parquet.File) (err error) {
	readers := make([]*columnReader, len(s.table.stored()))
	var needed []*columnReader
	for i, field := range s.table.stored() {
		if s.needs(i) {
			if readers[i], err = newColumnReader(findColumn(file, field.Name), field); err != nil {
				return err
			}
			needed = append(needed, readers[i])
			defer readers[i].close()
		}
	}
	load := func(v *column.Vector, field int, rows []int32) int { return readers[field].load(v, rows) }
	rows := make([]int32, column.BatchRows)
	// Writers disagree on a group's offset, so each gets a share of the file by its rows.
	var before, total float64
	for _, group := range file.RowGroups() {
		total += float64(max(group.NumRows(), 0))
	}
	for _, group := range file.RowGroups() {
		left := max(group.NumRows(), 0)
		middle := min(int64((before+float64(left)/2)/max(total, 1)*float64(s.part.Size)), s.part.Size-1)
		if before += float64(left); middle < s.part.Start || middle >= s.part.End {
			continue
		} else if s.part.Sample {
			left = min(left, column.BatchRows)
		}
		for _, r := range needed {
			r.close()
			r.group = group
		}
		for ; left > 0 && s.part.Wanted(); left -= column.BatchRows {
			rows = rows[:min(left, column.BatchRows)]
			for i := range rows {
				rows[i] = int32(i)
			}
			for _, r := range needed {
				if err := r.read(len(rows)); err != nil {
					return err
				}
			}
			if err := s.scan(rows, load); err != nil {
				return err
			}
		}
	}
	return nil
}

// A columnReader reads a column of one row group after another.
type columnReader struct {
	source *parquet.Column // nil if the file lacks it
	set    setter
	cast   *expr.Program // to the table's type, if the file has another

	group  parquet.RowGroup
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
	buffer []parquet.Value

	stored column.Vector  // in the file's type
	result *column.Vector // in the table's
	valued []bool         // which rows are bad if the result is NULL
}

func newColumnReader(source *parquet.Column, field column.Field) (*columnReader, error) {
	r := &columnReader{source: source, stored: column.Vector{Type: field.Type}, buffer: make([]parquet.Value, column.BatchRows)}
	if r.result = &r.stored; source == nil {
		return r, nil
	}
	if !source.Leaf() || source.Repeated() {
		return nil, fmt.Errorf("%w: column %s is a list, a map or a struct, which are not supported; leave it out of the query", errMismatch, field.Name)
	}
	from, set := interpret(source.Type(), field.Type)
	if set == nil {
		return nil, fmt.Errorf("%w: column %s has the type %s, which is not supported; leave it out of the query", errMismatch, field.Name, source.Type())
	}
	if r.stored.Type, r.set = from, set; from.Equal(field.Type) {
		return r, nil
	}
	isTime := func(t column.Type) bool { return t.Kind == column.Date || t.Kind == column.Timestamp }
	cast, err := expr.Cast(expr.Ref(0, from), field.Type)
	if to := field.Type; err != nil || from.Kind != column.String && to.Kind != column.String && (from.Numeric() != to.Numeric() || isTime(from) != isTime(to)) {
		return nil, fmt.Errorf("%w: column %s is %s there and %s in the table; declare it as %[3]s", errMismatch, field.Name, from, to)
	}
	r.cast, err = expr.Compile(cast)
	return r, err
}

func (r *columnReader) close() {
	if r.pages != nil {
		parquet.Release(r.page)
		_ = r.pages.Close() // it was only read
	}
	r.pages, r.page, r.values = nil, nil, nil
}

// read decodes the next rows.
func (r *columnReader) read(rows int) error {
	r.stored.Resize(rows)
	if r.valued = r.valued[:0]; r.source == nil {
		for row := range rows {
			r.stored.SetNull(row)
			r.valued = append(r.valued, true)
		}
		return nil
	}
	if err := guard(func() error { return r.decode(rows) }); err != nil || r.cast == nil {
		return err
	}
	cast, err := r.cast.Eval(&column.Batch{Rows: rows, Columns: []*column.Vector{&r.stored}})
	if err == nil {
		r.result = cast[0]
	}
	return permanent(err)
}

func (r *columnReader) decode(rows int) (err error) {
	if r.pages == nil {
		r.pages = r.group.ColumnChunks()[r.source.Index()].Pages()
	}
	for len(r.valued) < rows {
		if r.values == nil {
			parquet.Release(r.page)
			if r.page, err = r.pages.ReadPage(); err != nil {
				return err
			}
			r.values = r.page.Values()
		}
		n, err := r.values.ReadValues(r.buffer[:rows-len(r.valued)])
		if errors.Is(err, io.EOF) || err == nil && n == 0 {
			r.values = nil
		} else if err != nil {
			return err
		}
		for i := range n {
			value, row := &r.buffer[i], len(r.valued)
			if r.valued = append(r.valued, !value.IsNull()); value.IsNull() || !r.set(&r.stored, row, value) {
				r.stored.SetNull(row)
			}
		}
	}
	return nil
}

func (r *columnReader) load(v *column.Vector, rows []int32) (bad int) {
	v.Gather(r.result, rows)
	for i, null := range v.Nulls {
		if null && r.valued[rows[i]] {
			bad++
		}
	}
	return bad
}
