package aggregate

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

func appendBytes(dst, text []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

func cutBytes(src []byte) (text, rest []byte) {
	n, src := cutInt(src)
	return src[:n], src[n:]
}

// An extreme is the least value or the greatest.
type extreme struct {
	states[candidate]
	greatest bool
	kind     column.Kind
	text     *int
}

// A candidate is a value of any type, in fields that compare as it does.
type candidate struct {
	found  bool
	number decimal.Int
	double float64
	bytes  []byte
}

func (e *extreme) offer(group int, c *candidate) {
	best := &e.of[group]
	var order int
	switch e.kind {
	case column.Double:
		order = cmp.Compare(-best.double, -c.double) // which makes NaN the greatest
	case column.String, column.Tuple, column.Bag:
		order = bytes.Compare(c.bytes, best.bytes)
	default:
		order = c.number.Cmp(best.number)
	}
	if !best.found || order != 0 && order > 0 == e.greatest {
		*e.text -= cap(best.bytes)
		*best = candidate{true, c.number, c.double + 0, append(best.bytes[:0], c.bytes...)} // -0.0 + 0 is 0.0
		*e.text += cap(best.bytes)
	}
}

func (e *extreme) add(groups []int32, args []*column.Vector) {
	v := args[0]
	var c candidate
	for row, group := range groups {
		switch {
		case v.IsNull(row):
			continue
		case len(v.Ints) > 0:
			c.number = decimal.Wide(v.Wide(row))
		case len(v.Bytes) > 0:
			c.bytes = v.Bytes[row]
		default:
			c.double = v.Doubles[row]
		}
		e.offer(int(group), &c)
	}
}

func (e *extreme) appendPartial(dst []byte, group int) []byte {
	c := &e.of[group]
	if !c.found {
		return append(dst, 0)
	}
	if dst = append(dst, 1); e.kind == column.Double {
		return appendDouble(dst, c.double)
	}
	return appendBytes(binary.AppendVarint(binary.AppendVarint(dst, c.number.High), c.number.Low), c.bytes)
}

func (e *extreme) merge(group int, partial []byte) []byte {
	var c candidate
	switch c.found, partial = partial[0] != 0, partial[1:]; {
	case !c.found:
		return partial
	case e.kind == column.Double:
		c.double, partial = cutDouble(partial)
	default:
		c.number.High, partial = cutInt(partial)
		c.number.Low, partial = cutInt(partial)
		c.bytes, partial = cutBytes(partial)
	}
	e.offer(group, &c)
	return partial
}

func (e *extreme) result(group int) (column.Value, error) {
	c := &e.of[group]
	return column.Value{Null: !c.found, High: c.number.High, Int: c.number.Low, Double: c.double, Bytes: c.bytes}, nil
}

// A bag gathers the encoded rows themselves.
type bag struct {
	states[[]byte]
	text *int
}

func (b *bag) add(groups []int32, args []*column.Vector) {
	tuples := column.Batch{Columns: args}
	for row, group := range groups {
		*b.text -= len(b.of[group])
		b.of[group] = tuples.Encode(b.of[group], row)
		*b.text += len(b.of[group])
	}
}

func (b *bag) appendPartial(dst []byte, group int) []byte { return appendBytes(dst, b.of[group]) }

func (b *bag) merge(group int, partial []byte) []byte {
	tuples, rest := cutBytes(partial)
	b.of[group] = append(b.of[group], tuples...)
	*b.text += len(tuples)
	return rest
}

func (b *bag) result(group int) (column.Value, error) { return column.Value{Bytes: b.of[group]}, nil }
