package engine

import (
	"cmp"
	"iter"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

// Within a stage, rows go from step to step in batches. Between stages they are encoded as records.
type (
	rows       = mapreduce.Dataset[mapreduce.None, *column.Batch]
	rowsOut    = mapreduce.Emitter[mapreduce.None, *column.Batch]
	records    = mapreduce.Dataset[[]byte, []byte]
	recordsOut = mapreduce.Emitter[[]byte, []byte]
	shuffle    = mapreduce.Shuffle[[]byte, []byte]
)

// batchBytes ends a batch of wide rows early.
const batchBytes = 256 << 10

func emit(out *rowsOut, b *column.Batch) {
	if b.Rows > 0 {
		out.Emit(mapreduce.None{}, b)
	}
}

// step calls fn for each task. What fn returns is an error in the data or the query, which a retry would repeat.
func step[K, V, OutK, OutV any](in mapreduce.Dataset[K, V], fn func(iter.Seq2[K, V], *mapreduce.Emitter[OutK, OutV]) error) mapreduce.Dataset[OutK, OutV] {
	return mapreduce.MapAll(in, func(all iter.Seq2[K, V], out *mapreduce.Emitter[OutK, OutV]) error {
		return mapreduce.Permanent(fn(all, out))
	})
}

// evaluated yields each batch with the values that some expressions have for its rows.
type evaluated = iter.Seq2[*column.Batch, *column.Batch]

// evaluate is a [step] that needs the values of expressions.
func evaluate[K, V any](in rows, exprs []*expr.Expr, fn func(evaluated, *mapreduce.Emitter[K, V]) error) mapreduce.Dataset[K, V] {
	return step(in, func(batches iter.Seq2[mapreduce.None, *column.Batch], out *mapreduce.Emitter[K, V]) error {
		program, err := expr.Compile(exprs...)
		if err != nil {
			return err
		}
		program.CountIn(out)
		failure := fn(func(yield func(b, values *column.Batch) bool) {
			var values column.Batch
			for _, b := range batches {
				values.Rows = b.Rows
				if values.Columns, err = program.Eval(b); err != nil || !yield(b, &values) {
					return
				}
			}
		}, out)
		return cmp.Or(err, failure)
	})
}

func typesOf(exprs []*expr.Expr) []column.Type {
	types := make([]column.Type, len(exprs))
	for i, e := range exprs {
		types[i] = e.Type
	}
	return types
}

// A decoder gathers encoded rows into a batch.
type decoder struct {
	*column.Batch
	bytes int
}

func newDecoder(types []column.Type) *decoder { return &decoder{Batch: column.NewBatch(types)} }

// add takes the row that src starts with, and returns what follows it.
func (d *decoder) add(src []byte) []byte {
	rest := d.Decode(src)
	d.bytes += len(src) - len(rest)
	return rest
}

func (d *decoder) full() bool { return d.Rows >= column.BatchRows || d.bytes >= batchBytes }

func (d *decoder) clear() {
	d.Clear()
	d.bytes = 0
}

func (d *decoder) flush(out *rowsOut) {
	emit(out, d.Batch)
	d.clear()
}

// gather makes to the given rows of from. Both may lack the same columns.
func gather(to, from *column.Batch, picked []int32) *column.Batch {
	if to.Rows = len(picked); to.Columns == nil {
		to.Columns = make([]*column.Vector, len(from.Columns))
	}
	for i, v := range from.Columns {
		if v != nil {
			if to.Columns[i] == nil {
				to.Columns[i] = new(column.Vector)
			}
			to.Columns[i].Gather(v, picked)
		}
	}
	return to
}

// valueBatches yields the rows that a plan holds.
func valueBatches(n *plan.Values) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		b := column.NewBatch(column.Types(n.Schema))
		for i, row := range n.Rows {
			for j, value := range row {
				b.Columns[j].Append(value)
			}
			if b.Rows++; b.Rows == column.BatchRows || i == len(n.Rows)-1 {
				if !yield(b, nil) {
					return
				}
				b.Clear()
			}
		}
	}
}

func values(n *plan.Values) rows {
	return mapreduce.Generate(1, 1, func(_, _ int64, out *rowsOut) error {
		for b, err := range valueBatches(n) {
			if err != nil {
				return err
			}
			emit(out, b)
		}
		return nil
	})
}

func project(in rows, exprs []*expr.Expr) rows {
	return evaluate(in, exprs, func(batches evaluated, out *rowsOut) error {
		for _, values := range batches {
			emit(out, values)
		}
		return nil
	})
}

func filter(in rows, condition *expr.Expr) rows {
	return step(in, func(batches iter.Seq2[mapreduce.None, *column.Batch], out *rowsOut) error {
		test, err := expr.NewFilter(condition)
		if err != nil {
			return err
		}
		test.CountIn(out)
		var kept column.Batch
		for _, b := range batches {
			picked, err := test.Select(b)
			if err != nil {
				return err
			} else if len(picked) < b.Rows {
				b = gather(&kept, b, picked)
			}
			emit(out, b)
		}
		return nil
	})
}

func flatten(in rows, n *plan.Flatten) rows {
	types := column.Types(n.Input.Fields()[n.Column].Type.Fields)
	nulls := nullRows(column.NewBatch(types), 1).Encode(nil, 0)
	return step(in, func(batches iter.Seq2[mapreduce.None, *column.Batch], out *rowsOut) error {
		tuples := newDecoder(types)
		var from []int32
		var repeated, flat column.Batch
		flush := func(b *column.Batch) {
			others := gather(&repeated, b, from).Columns
			flat.Columns = append(append(append(flat.Columns[:0], others[:n.Column]...), tuples.Columns...), others[n.Column+1:]...)
			flat.Rows, from = len(from), from[:0]
			emit(out, &flat)
			tuples.clear()
		}
		for _, b := range batches {
			bags := b.Columns[n.Column]
			for row, rest := range bags.Bytes {
				if bags.IsNull(row) {
					rest = nulls
				}
				for len(rest) > 0 {
					if rest, from = tuples.add(rest), append(from, int32(row)); tuples.full() {
						flush(b)
					}
				}
			}
			flush(b)
		}
		return nil
	})
}

// nullRows makes b n rows of NULLs.
func nullRows(b *column.Batch, n int) *column.Batch {
	b.Rows = n
	for _, v := range b.Columns {
		v.Resize(n)
		for row := range n {
			v.SetNull(row)
		}
	}
	return b
}
