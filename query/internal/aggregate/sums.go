package aggregate

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

var null = column.Value{Null: true}

func cutInt(src []byte) (int64, []byte) {
	value, n := binary.Varint(src)
	return value, src[n:]
}

func appendDouble(dst []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

func cutDouble(src []byte) (float64, []byte) {
	return math.Float64frombits(binary.LittleEndian.Uint64(src)), src[8:]
}

type count struct{ states[int64] }

func (c *count) add(groups []int32, args []*column.Vector) {
rows:
	for row, group := range groups {
		for _, arg := range args {
			if arg.IsNull(row) {
				continue rows
			}
		}
		c.of[group]++
	}
}

func (c *count) appendPartial(dst []byte, group int) []byte {
	return binary.AppendVarint(dst, c.of[group])
}

func (c *count) merge(group int, partial []byte) []byte {
	n, rest := cutInt(partial)
	c.of[group] += n
	return rest
}

func (c *count) result(group int) (column.Value, error) { return column.Value{Int: c.of[group]}, nil }

// An exactSum is the sum or the mean of integers or decimals.
type exactSum struct {
	states[total]
	call Call
}

// A total has 192 bits, so that whether a sum overflows does not depend on the order of its rows.
type total struct{ top, high, low, rows int64 }

func (t *total) add(top, high, low, rows int64) {
	l, carry := bits.Add64(uint64(t.low), uint64(low), 0)
	h, carry := bits.Add64(uint64(t.high), uint64(high), carry)
	t.top, t.high, t.low, t.rows = t.top+top+int64(carry), int64(h), int64(l), t.rows+rows
}

func (s *exactSum) add(groups []int32, args []*column.Vector) {
	v, totals := args[0], s.of
	if len(v.Nulls) == 0 && len(v.High) == 0 {
		for row, n := range v.Ints[:len(groups)] {
			totals[groups[row]].add(n>>63, n>>63, n, 1)
		}
		return
	}
	for row, group := range groups {
		if !v.IsNull(row) {
			high, low := v.Wide(row)
			totals[group].add(high>>63, high, low, 1)
		}
	}
}

func (s *exactSum) appendPartial(dst []byte, group int) []byte {
	t := &s.of[group]
	for _, n := range [...]int64{t.top, t.high, t.low, t.rows} {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func (s *exactSum) merge(group int, partial []byte) []byte {
	var n [4]int64
	for i := range n {
		n[i], partial = cutInt(partial)
	}
	s.of[group].add(n[0], n[1], n[2], n[3])
	return partial
}

func (s *exactSum) result(group int) (column.Value, error) {
	t, to := &s.of[group], s.call.Type
	sum, fits := decimal.Wide(t.high, t.low), t.top == t.high>>63
	switch {
	case t.rows == 0:
		return null, nil
	case to.Kind == column.Double:
		return column.Value{Double: sum.Float(0) / float64(t.rows)}, nil
	case to.Kind == column.Int && !sum.Small():
		return null, fmt.Errorf("a sum overflows %s; cast its argument to decimal(38,0) or double", to)
	case to.Kind == column.Int:
		return column.Value{Int: sum.Low}, nil
	}
	if fits = fits && sum.Fits(decimal.MaxDigits); fits && s.call.Name == "avg" {
		sum, fits = decimal.Quotient(sum, s.call.Args[0].Type.Scale, decimal.Of(t.rows), 0, to.Scale)
	}
	if !fits || !sum.Fits(to.Precision) {
		return null, fmt.Errorf("a sum overflows %s; cast its argument to double", to)
	}
	return column.Value{High: sum.High, Int: sum.Low}, nil
}

// A doubleSum is the sum or the mean of doubles.
type doubleSum struct {
	states[struct {
		sum  float64
		rows int64
	}]
	mean bool
}

func (s *doubleSum) add(groups []int32, args []*column.Vector) {
	for row, group := range groups {
		if t := &s.of[group]; !args[0].IsNull(row) {
			t.sum, t.rows = t.sum+args[0].Doubles[row], t.rows+1
		}
	}
}

func (s *doubleSum) appendPartial(dst []byte, group int) []byte {
	return binary.AppendVarint(appendDouble(dst, s.of[group].sum), s.of[group].rows)
}

func (s *doubleSum) merge(group int, partial []byte) []byte {
	sum, partial := cutDouble(partial)
	rows, partial := cutInt(partial)
	s.of[group].sum += sum
	s.of[group].rows += rows
	return partial
}

func (s *doubleSum) result(group int) (column.Value, error) {
	t := s.of[group]
	if t.rows == 0 {
		return null, nil
	} else if s.mean {
		t.sum /= float64(t.rows)
	}
	return column.Value{Double: t.sum}, nil
}

// A spread is a variance or its root.
type spread struct {
	states[moments]
	sample, root bool
}

// moments keeps the squares of distances from the mean, as those of the values would cancel.
type moments struct{ rows, mean, squares float64 }

func (m *moments) add(other moments) {
	if m.rows == 0 {
		*m = other
	} else if other.rows > 0 {
		rows, distance := m.rows+other.rows, other.mean-m.mean
		step := distance * other.rows / rows
		*m = moments{rows, m.mean + step, m.squares + other.squares + distance*step*m.rows}
	}
}

func (s *spread) add(groups []int32, args []*column.Vector) {
	for row, group := range groups {
		if f := args[0].Doubles[row]; !args[0].IsNull(row) {
			s.of[group].add(moments{1, f, 0 * f}) // an infinity makes it NaN, in any order
		}
	}
}

func (s *spread) appendPartial(dst []byte, group int) []byte {
	m := s.of[group]
	return appendDouble(appendDouble(appendDouble(dst, m.rows), m.mean), m.squares)
}

func (s *spread) merge(group int, partial []byte) []byte {
	var m moments
	m.rows, partial = cutDouble(partial)
	m.mean, partial = cutDouble(partial)
	m.squares, partial = cutDouble(partial)
	s.of[group].add(m)
	return partial
}

func (s *spread) result(group int) (column.Value, error) {
	m := s.of[group]
	if s.sample {
		m.rows--
	}
	switch {
	case m.rows <= 0:
		return null, nil
	case s.root:
		return column.Value{Double: math.Sqrt(m.squares / m.rows)}, nil
	}
	return column.Value{Double: m.squares / m.rows}, nil
}
