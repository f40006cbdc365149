package expr

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

// The outcomes of a comparison, as a set: the order -1, 0 or 1 has the bit 1<<(order+1).
const (
	less = 1 << iota
	equal
	greater
)

func init() {
	define(map[string]binder{
		"=": comparison(equal), "<>": comparison(less | greater),
		"<": comparison(less), "<=": comparison(less | equal),
		">": comparison(greater), ">=": comparison(greater | equal),
		"<=>":      lenient(comparison(equal)),
		"in":       bindIn,
		"greatest": extreme(1),
		"least":    extreme(-1),
	})
}

// comparedAs is [common], except that a string gives way to the other type.
func comparedAs(a, b column.Type) (column.Type, bool) {
	if b.Kind == column.String {
		a, b = b, a
	}
	switch {
	case a.Kind == column.String && b.Numeric():
		return double, true
	case a.Kind == column.String && isMoment(b):
		return b, true
	}
	return common(a, b)
}

// align converts the arguments as far as comparing them needs. They end with one scale,
// unless 38 digits would not hold them so.
func (c *call) align() error {
	types := make([]column.Type, len(c.args))
	for i, arg := range c.args {
		types[i] = arg.Type
	}
	to, err := merge(types, comparedAs, "cannot be compared")
	if err != nil {
		return err
	}
	rounds := slices.ContainsFunc(types, func(t column.Type) bool { return t.Scale > to.Scale }) && to.Kind == column.Decimal
	for i := 0; i < len(types) && err == nil; i++ {
		switch t := types[i]; {
		case rounds && isExact(t):
			err = c.convert(i, asDecimal(t))
		case t.Kind != to.Kind || t.Scale != to.Scale:
			written := c.args[i]
			if err = c.convert(i, to); err == nil && isMoment(to) && written.Op == OpLiteral && !written.isNull() && c.args[i].isNull() {
				err = fmt.Errorf("'%.40s' is not a %v, so it would match no row; write a real one, such as '2013-01-31'", written.Value.Bytes, to)
			}
		}
	}
	return err
}

func comparison(wanted int64) binder {
	return func(c *call) error {
		if err := c.takes("any, any -> boolean"); err != nil {
			return err
		}
		c.run = func(out *column.Vector, args []*column.Vector) error {
			a, b := args[0], args[1]
			compare(out.Ints, a, b, wanted)
			for i := 0; c.lenient && len(a.Nulls)+len(b.Nulls) > 0 && i < len(out.Ints); i++ {
				out.Ints[i] &= bit(a.IsNull(i) == b.IsNull(i)) // two NULLs have equal values
			}
			return nil
		}
		return c.align()
	}
}

// compare says for each row whether the outcome is one of those wanted.
func compare(out []int64, a, b *column.Vector, wanted int64) {
	switch {
	case len(a.Ints) > 0 && len(a.High)+len(b.High) == 0 && a.Type.Scale == b.Type.Scale:
		xs, ys := a.Ints[:len(out)], b.Ints[:len(out)]
		for i := range out {
			out[i] = wanted >> ((bit(xs[i] >= ys[i]) + bit(xs[i] > ys[i])) & 3) & 1
		}
	case len(a.Bytes) > 0 && (wanted == equal || wanted == less|greater):
		xs, ys := a.Bytes[:len(out)], b.Bytes[:len(out)]
		for i := range out {
			out[i] = bit(bytes.Equal(xs[i], ys[i])) ^ wanted&less
		}
	default:
		for i := range out {
			out[i] = wanted >> (order(a, b, i) + 1) & 1
		}
	}
}

// order compares a row of two vectors of one kind.
func order(a, b *column.Vector, row int) int {
	switch {
	case len(a.Doubles) > 0:
		return cmp.Compare(-b.Doubles[row], -a.Doubles[row]) // Go has NaN least, and Hive greatest
	case len(a.Bytes) > 0:
		return bytes.Compare(a.Bytes[row], b.Bytes[row])
	default:
		return decimal.Compare(wide(a, row), a.Type.Scale, wide(b, row), b.Type.Scale)
	}
}

func extreme(direction int) binder {
	return shorthand("any, any...", func(c *call) error {
		c.run = perRow(func(r *row) {
			best := r.args[0]
			for _, v := range r.args[1:] {
				if order(v, best, r.i) == direction {
					best = v
				}
			}
			copyRow(r.out, r.i, best, r.i)
		})
		if err := c.align(); err != nil {
			return err
		}
		return c.unify(func(int) bool { return true })
	})
}

// bindIn looks values up in a set, if the items are constants that all compare alike.
func bindIn(c *call) error {
	if err := c.count(2, MaxSize); err != nil {
		return err
	}
	written := slices.Clone(c.args)
	isString := func(e *Expr) bool { return e.Type.Kind == column.String }
	isOther := func(e *Expr) bool { return !isString(e) && !e.isNull() }
	if items := written[1:]; !slices.ContainsFunc(items, (*Expr).varies) && (!slices.ContainsFunc(items, isString) || !slices.ContainsFunc(items, isOther)) {
		if err := c.align(); err != nil {
			return err
		}
		if !slices.ContainsFunc(c.args, func(e *Expr) bool { return e.Type.Scale != c.args[0].Type.Scale }) {
			c.result, c.run, c.known = boolean, membership(c.args[1:]), len(items)
			return nil
		}
	}
	tests := make([]*Expr, len(written)-1)
	for i, item := range written[1:] {
		var err error
		if tests[i], err = Call("=", written[0], item); err != nil {
			return err
		}
	}
	return c.become("or", tests...)
}

func membership(items []*Expr) kernel {
	var texts set[string]
	var numbers set[decimal.Int]
	hasNull := false
	for _, item := range items {
		switch v := item.Value; {
		case v.Null:
			hasNull = true
		case item.Type.InBytes():
			texts.add(string(v.Bytes))
		case item.Type.Kind == column.Double:
			numbers.add(doubleKey(v.Double))
		case item.Type.Kind == column.Decimal:
			numbers.add(decimal.Wide(v.High, v.Int))
		default:
			numbers.add(decimal.Of(v.Int))
		}
	}
	return func(out *column.Vector, args []*column.Vector) error {
		v := args[0]
		for i, s := range v.Bytes {
			out.Ints[i] = bit(hasText(&texts, s))
		}
		for i, f := range v.Doubles {
			out.Ints[i] = bit(numbers.has(doubleKey(f)))
		}
		for i := range v.Ints {
			out.Ints[i] = bit(numbers.has(wide(v, i)))
		}
		for i := 0; hasNull && i < len(out.Ints); i++ {
			if out.Ints[i] == 0 {
				out.SetNull(i)
			}
		}
		return nil
	}
}

// doubleKey is the same for doubles that compare as equal.
func doubleKey(f float64) decimal.Int {
	if f == 0 || math.IsNaN(f) {
		return decimal.Wide(1, bit(f == 0))
	}
	return decimal.Wide(0, int64(math.Float64bits(f)))
}

// A set is searched in order as far as that is quicker than hashing.
type set[K comparable] struct {
	few  []K
	many map[K]bool
}

func (s *set[K]) add(key K) {
	const few = 8
	switch {
	case s.many == nil && len(s.few) < few:
		s.few = append(s.few, key)
		return
	case s.many == nil:
		s.many = map[K]bool{}
		for _, known := range s.few {
			s.many[known] = true
		}
	}
	s.many[key] = true
}

func (s *set[K]) has(key K) bool {
	if s.many != nil {
		return s.many[key]
	}
	return slices.Contains(s.few, key)
}

// hasText is has without making a string.
func hasText(s *set[string], key []byte) bool {
	if s.many != nil {
		return s.many[string(key)]
	}
	return slices.ContainsFunc(s.few, func(known string) bool { return known == string(key) })
}
