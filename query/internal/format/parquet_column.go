package format

import (
	"errors"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
)

// A columnReader reads a column of one row group after another. It converts a dictionary
// once, and looks up only the rows that a filter has kept.
type columnReader struct {
	source *parquet.Column // nil if the file lacks it
	fill   filler
	cast   *expr.Program // to the table's type, if the file has another

	group      parquet.RowGroup
	pages      parquet.Pages
	page       parquet.Page
	dictionary parquet.Dictionary // of the page, or nil

	// What is left of the page: its rows, their levels if any is NULL, and the data from next on.
	left, next int
	levels     []byte
	data       encoding.Values // of the rows that are not NULL: values, or their places in the dictionary

	stored column.Vector  // the dictionary, or else the batch's values, in the file's type
	values *column.Vector // the same in the table's
	places []int32        // of each of the batch's rows in values, or nowhere
	picked []int32
}

// nowhere is the place of a NULL.
const nowhere = -1

func newColumnReader(source *parquet.Column, field column.Field) (*columnReader, error) {
	r := &columnReader{source: source, stored: column.Vector{Type: field.Type}}
	if r.values = &r.stored; source == nil {
		return r, nil
	}
	if !source.Leaf() || source.Repeated() {
		return nil, fmt.Errorf("%w: column %s is a list, a map or a struct, which are not supported; leave it out of the query", errMismatch, field.Name)
	}
	from, fill := interpret(source.Type(), field.Type)
	if fill == nil {
		return nil, fmt.Errorf("%w: column %s has the type %s, which is not supported; leave it out of the query", errMismatch, field.Name, source.Type())
	}
	if r.stored.Type, r.fill = from, fill; from.Equal(field.Type) {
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
	r.pages, r.page, r.dictionary, r.left = nil, nil, nil, 0
}

// turnPage goes on to a page that has rows left.
func (r *columnReader) turnPage() (err error) {
	if r.source == nil {
		r.left = math.MaxInt
	} else if r.pages == nil {
		r.pages = r.group.ColumnChunks()[r.source.Index()].Pages()
	}
	for r.left <= 0 && err == nil {
		parquet.Release(r.page)
		if r.page, err = r.pages.ReadPage(); err != nil {
			return err
		}
		if r.left, r.next, r.levels, r.data = int(r.page.NumValues()), 0, nil, r.page.Data(); r.page.NumNulls() > 0 {
			r.levels = r.page.DefinitionLevels()
		}
		if dictionary := r.page.Dictionary(); dictionary != r.dictionary {
			if r.dictionary = dictionary; dictionary != nil {
				err = r.convert(dictionary.Page().Data(), 0, dictionary.Len())
			}
		}
	}
	return err
}

func (r *columnReader) convert(data encoding.Values, from, n int) error {
	r.stored.Resize(n)
	if r.values = &r.stored; n == 0 {
		return nil
	}
	if r.fill(&r.stored, &data, from); r.cast == nil {
		return nil
	}
	cast, err := r.cast.Eval(&column.Batch{Rows: n, Columns: []*column.Vector{&r.stored}})
	if err == nil {
		r.values = cast[0]
	}
	return err
}

// read makes the next rows of the page the batch.
func (r *columnReader) read(rows int) error {
	if r.source == nil {
		return nil
	}
	if r.places == nil {
		r.places, r.picked = make([]int32, column.BatchRows), make([]int32, column.BatchRows)
	}
	places, first, n := r.places[:rows], r.next, 0
	for row := range places {
		if places[row] = nowhere; r.levels == nil || r.levels[row] != 0 {
			places[row] = int32(n)
			n++
		}
	}
	if r.left, r.next = r.left-rows, first+n; r.levels != nil {
		r.levels = r.levels[rows:]
	}
	if r.dictionary == nil {
		return r.convert(r.data, first, n)
	}
	indexes, size := r.data.Int32()[first:], uint32(r.values.Len())
	for row, place := range places {
		if place == nowhere {
			continue
		} else if places[row] = indexes[place]; uint32(indexes[place]) >= size {
			return errors.New("a value is not in its dictionary")
		}
	}
	return nil
}

// load is a [loader] for the batch. A column that the file lacks counts as bad.
func (r *columnReader) load(v *column.Vector, rows []int32) (bad int) {
	if r.source == nil || r.values.Len() == 0 {
		v.Resize(len(rows))
		for i := range rows {
			v.SetNull(i)
		}
		if r.source == nil {
			return len(rows)
		}
		return 0
	}
	picked := r.picked[:len(rows)]
	for i, row := range rows {
		picked[i] = max(r.places[row], 0)
	}
	v.Gather(r.values, picked)
	for i := 0; (r.levels != nil || len(v.Nulls) > 0) && i < len(rows); i++ {
		if r.places[rows[i]] == nowhere {
			v.SetNull(i)
		} else if v.IsNull(i) {
			bad++
		}
	}
	return bad
}
