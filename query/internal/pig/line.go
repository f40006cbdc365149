package pig

import (
	"bytes"
	"iter"
	"slices"
	"strconv"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/engine"
	"github.com/sluice/sluice/query/internal/expr"
)

// Rows without a schema may each have any number of fields. They are kept as one string,
// from which $n is cut when it is used.

// lineEnd separates the fields of rows that are put together, since no field of a line has one.
const lineEnd = "\n"

// position returns $n of some columns.
func (s *script) position(columns []value, n int) value {
	whole := columns[0]
	if whole.kind != line {
		return columns[n]
	}
	piece := s.call("split_part", whole.expr, text(whole.separator), integer(n+1))
	if whole.strings {
		return typed(piece)
	}
	return value{field: field{kind: bytearray}, expr: s.call("nullif", piece, text(""))}
}

// width returns the number of a line's fields.
func (s *script) width(whole value) *expr.Expr {
	return s.call("+", s.call("-", s.call("octet_length", whole.expr), s.call("octet_length", s.separatedBy(whole, ""))), integer(1))
}

// row returns values as the fields of one row, which has no schema if a part of it has none.
func (s *script) row(values []value) []value {
	if len(values) > 1 && slices.ContainsFunc(values, func(v value) bool { return v.kind == line }) {
		return []value{s.line(values)}
	}
	return values
}

// line returns values as a row without a schema.
func (s *script) line(values []value) value {
	var pieces []*expr.Expr
	for _, v := range values {
		piece := s.text(v)
		if v.kind == line {
			piece = s.separatedBy(v, lineEnd)
		}
		pieces = append(pieces, text(lineEnd), s.call("coalesce", piece, text("")))
	}
	whole := value{field: field{kind: line, separator: lineEnd}, expr: pieces[1]}
	if len(values) > 1 {
		whole.expr = s.call("concat", pieces[1:]...)
	}
	return whole
}

func (s *script) separatedBy(whole value, separator string) *expr.Expr {
	if whole.separator == separator {
		return whole.expr
	}
	return s.call("replace", whole.expr, text(whole.separator), text(separator))
}

// text returns a value as it is printed.
func (s *script) text(v value) *expr.Expr {
	e, err := expr.Cast(s.expr(v), simpleTypes[chararray])
	s.Check(s.blame, err)
	for _, separator := range innerSeparators(v.fields) {
		e = s.call("replace", e, text(separator), text(","))
	}
	return e
}

// innerSeparators returns those of the lines within fields.
func innerSeparators(fields []field) (separators []string) {
	for _, f := range fields {
		if separators = append(separators, innerSeparators(f.fields)...); f.kind == line {
			separators = append(separators, f.separator)
		}
	}
	slices.Sort(separators)
	return slices.Compact(separators)
}

// A splitter gives its listener lines as columns, of which there are as many as the longest line needs.
type splitter struct {
	engine.Listener
	separator []byte
}

func (p splitter) Rows(_ []column.Field, batches iter.Seq2[*column.Batch, error]) error {
	width := 1
	for batch, err := range batches {
		if err != nil {
			return err
		}
		for _, whole := range batch.Columns[0].Bytes {
			width = max(width, bytes.Count(whole, p.separator)+1)
		}
	}
	fields := make([]column.Field, width)
	for i := range fields {
		fields[i] = column.Field{Name: "$" + strconv.Itoa(i), Type: simpleTypes[bytearray]}
	}
	return p.Listener.Rows(fields, func(yield func(*column.Batch, error) bool) {
		out := column.NewBatch(column.Types(fields))
		for batch, err := range batches {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, rest := range batch.Columns[0].Bytes { // a row at a time, as one may be very wide
				out.Clear()
				for _, v := range out.Columns {
					var piece []byte
					piece, rest, _ = bytes.Cut(rest, p.separator)
					v.Append(column.Value{Bytes: piece, Null: len(piece) == 0})
				}
				if out.Rows = 1; !yield(out, nil) {
					return
				}
			}
		}
	})
}
