package query

import (
	"iter"
	"strings"
	"time"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/engine"
)

// A Handler takes what statements produce. A field that is nil discards its part, and an
// error ends the script.
type Handler struct {
	// Rows takes a result, of any size. It may range over rows once, and may stop early.
	Rows func(columns []Column, rows Rows) error

	// Text takes an explanation or a description, as whole lines.
	Text func(text string) error

	// Ran is called after each job, and after Rows if the job has a result.
	Ran func(Outcome)
}

// An Outcome describes a job that succeeded: its Summary, the Rows that it made, and
// as BadFields how many fields did not parse and were read as NULL, by "table.column".
type Outcome = engine.Outcome

// A Column describes one value of each row.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"` // as HiveQL writes it, such as "bigint" or "decimal(15,2)"

	Numeric bool `json:"-"`
}

// Rows are those of a result, in its order. An error is the last that they yield.
type Rows = iter.Seq2[Row, error]

// A Row is valid until the next. Its columns are numbered from 0.
type Row struct {
	batch *column.Batch
	index int
}

// A Decimal is an exact number with all the digits of its scale, such as "12.50".
// [math/big.Rat.SetString] and [strconv.ParseFloat] read it.
type Decimal string

// IsNull reports whether a value is NULL.
func (r Row) IsNull(i int) bool { return r.batch.Columns[i].IsNull(r.index) }

// AppendText appends a value as Hive and Pig print it, and NULL as that word.
func (r Row) AppendText(dst []byte, i int) []byte {
	if r.IsNull(i) {
		return append(dst, "NULL"...)
	}
	return r.batch.Columns[i].AppendText(dst, r.index)
}

// Value returns a copy of a value: nil for NULL, or a bool, int64, float64, [Decimal] or
// string. A date or a timestamp is a [time.Time] in UTC. Pig's tuple is a []any, and its bag a [][]any.
func (r Row) Value(i int) any {
	if r.IsNull(i) {
		return nil
	}
	switch v := r.batch.Columns[i]; v.Type.Kind {
	case column.Bool:
		return v.Ints[r.index] != 0
	case column.Int:
		return v.Ints[r.index]
	case column.Double:
		return v.Doubles[r.index]
	case column.Decimal:
		return Decimal(r.AppendText(nil, i))
	case column.Date:
		return time.Unix(v.Ints[r.index]*24*60*60, 0).UTC()
	case column.Timestamp:
		return time.UnixMicro(v.Ints[r.index]).UTC()
	case column.Tuple:
		tuple, _ := nextTuple(v.Type, v.Bytes[r.index])
		return tuple
	case column.Bag:
		bag := [][]any{}
		for rest := v.Bytes[r.index]; len(rest) > 0; {
			var tuple []any
			tuple, rest = nextTuple(v.Type, rest)
			bag = append(bag, tuple)
		}
		return bag
	default:
		return string(v.Bytes[r.index])
	}
}

func nextTuple(t column.Type, encoded []byte) (tuple []any, rest []byte) {
	fields := column.NewBatch(column.Types(t.Fields))
	rest = fields.Decode(encoded)
	return Row{batch: fields}.Values(), rest
}

// Values returns a copy of each value.
func (r Row) Values() []any {
	values := make([]any, len(r.batch.Columns))
	for i := range values {
		values[i] = r.Value(i)
	}
	return values
}

// A listener passes what the engine says to a handler.
type listener struct{ handler Handler }

func (l listener) Rows(fields []column.Field, batches iter.Seq2[*column.Batch, error]) error {
	if l.handler.Rows == nil {
		return nil
	}
	columns := make([]Column, len(fields))
	for i, field := range fields {
		columns[i] = Column{Name: field.Name, Type: field.Type.String(), Numeric: field.Type.Numeric()}
	}
	return l.handler.Rows(columns, func(yield func(Row, error) bool) {
		for batch, err := range batches {
			if err != nil {
				yield(Row{}, err)
				return
			}
			for index := range batch.Rows {
				if !yield(Row{batch, index}, nil) {
					return
				}
			}
		}
	})
}

func (l listener) Text(text string) error {
	if l.handler.Text == nil {
		return nil
	}
	return l.handler.Text(strings.TrimSuffix(text, "\n") + "\n")
}

func (l listener) Ran(outcome Outcome) {
	if l.handler.Ran != nil {
		l.handler.Ran(outcome)
	}
}
