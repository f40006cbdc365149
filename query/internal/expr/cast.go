package expr

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

func init() { builtin[OpCast], builtin[OpParse] = bindCast, bindParse }

// Cast converts e to a type. A value that the type cannot hold becomes NULL.
func Cast(e *Expr, to column.Type) (*Expr, error) {
	if e.Type.Equal(to) {
		return e, nil
	}
	return build(OpCast, to, []*Expr{e})
}

// Common returns the type that values of all the given types take in one column.
func Common(types ...column.Type) (column.Type, error) {
	return merge(types, common, "have no common type")
}

func merge(types []column.Type, pair func(a, b column.Type) (column.Type, bool), complaint string) (merged column.Type, _ error) {
	for _, t := range types {
		next, ok := pair(merged, t)
		if !ok {
			return merged, fmt.Errorf("%v and %v %s; cast one of them", merged, t, complaint)
		}
		merged = next
	}
	return merged, nil
}

func common(a, b column.Type) (column.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Equal(b):
		return a, true
	case a.Kind == column.Null:
		return b, true
	case a.Kind == column.Int && b.Kind == column.Int:
		return column.IntOf(max(a.Bits, b.Bits)), true
	case isExact(a) && isExact(b):
		a, b = asDecimal(a), asDecimal(b)
		whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
		scale := min(max(a.Scale, b.Scale), column.MaxPrecision-whole)
		return column.DecimalOf(whole+scale, scale), true
	case a.Numeric() && b.Numeric():
		return double, true
	case a.Numeric() && b.Kind == column.String, a.Kind == column.String && isMoment(b):
		return text, true
	default:
		return timestamp, isMoment(a) && isMoment(b)
	}
}

func isExact(t column.Type) bool { return t.Kind == column.Int || t.Kind == column.Decimal }

// asDecimal returns the decimal type that holds every value of an exact one.
func asDecimal(t column.Type) column.Type {
	if t.Kind == column.Decimal {
		return t
	}
	return column.DecimalOf(decimal.Of(math.MaxInt64>>(64-t.Bits)).Digits(), 0)
}

// checkType refuses a type that no front end would make.
func checkType(t column.Type, depth int) error {
	switch {
	case t.Kind == column.Decimal && (t.Precision < max(t.Scale, 1) || t.Precision > column.MaxPrecision || t.Scale < 0):
		return fmt.Errorf("%v is no type: a decimal has 1 to %d digits, which include its scale", t, column.MaxPrecision)
	case t.Kind > column.Bag || depth > MaxDepth || t.Kind != column.Decimal && t.Scale != 0,
		t.Kind == column.Int && !slices.Contains([]int{8, 16, 32, 64}, t.Bits):
		return errMalformed
	}
	for _, field := range t.Fields {
		if err := checkType(field.Type, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func bindCast(c *call) error {
	if err := c.takes("any"); err != nil {
		return err
	}
	from, to := c.args[0].Type, c.result
	if err := checkType(to, 0); err != nil {
		return err
	}
	isNumber := func(t column.Type) bool { return t.Numeric() || t.Kind == column.Bool }
	switch {
	case from.Equal(to):
		c.instead = c.args[0]
	case from.Kind == column.Null:
		c.instead = null(to)
	case to.Kind == column.String:
		c.run = perRow(func(r *row) { r.out.Text = r.args[0].AppendText(r.out.Text, r.i) })
	case from.Kind == column.String && (isNumber(to) || isMoment(to)):
		c.run = func(out *column.Vector, args []*column.Vector) error {
			out.Parse(args[0].Bytes)
			return nil
		}
	case isNumber(from) && isNumber(to):
		c.run = numberCast(from, to)
	case from.Kind == column.Date && to.Kind == column.Timestamp:
		c.run = perRow(func(r *row) { r.setInt(r.int(0) * column.MicrosPerDay) })
	case from.Kind == column.Timestamp && to.Kind == column.Date:
		c.run = perRow(func(r *row) { r.setInt(floorDiv(r.int(0), column.MicrosPerDay)) })
	case isMoment(from) && to.Numeric(), from.Numeric() && isMoment(to):
		return fmt.Errorf("%v cannot be cast to %v; use unix_timestamp or from_unixtime", from, to)
	default:
		return fmt.Errorf("%v cannot be cast to %v", from, to)
	}
	return nil
}

// numberCast converts between booleans, integers, decimals and doubles.
func numberCast(from, to column.Type) kernel {
	switch {
	case to.Kind == column.Double:
		return perRow(func(r *row) { r.setDouble(r.wide(0).Float(from.Scale)) })
	case to.Kind == column.Bool && from.Kind == column.Double:
		return perRow(func(r *row) { r.setInt(bit(r.double(0) != 0)) })
	case to.Kind == column.Bool:
		return perRow(func(r *row) { r.setInt(bit(r.wide(0) != decimal.Int{})) })
	case to.Kind == column.Int && from.Kind == column.Double:
		return perRow(func(r *row) { r.setOrNull(wholeOf(r.double(0))) })
	case from.Kind == column.Double:
		return perRow(func(r *row) { r.setOrNull(decimal.FromFloat(r.double(0), to.Precision, to.Scale)) })
	}
	how, room := decimal.HalfUp, 3*to.Precision // bits that so many digits surely hold
	if to.Kind == column.Int {
		how, room = decimal.Down, to.Bits-2
	}
	exactly := perRow(func(r *row) { r.setOrNull(r.wide(0).Round(from.Scale, to.Scale, how)) })
	factor, quick := powerOfTen(to.Scale - from.Scale)
	room = min(room, 62) - bits.Len64(uint64(factor-1))
	return func(out *column.Vector, args []*column.Vector) error {
		var seen int64
		results := out.Ints[:len(args[0].Ints)]
		for i, n := range args[0].Ints {
			results[i], seen = n*factor, seen|magnitudeBits(n)
		}
		if quick && len(args[0].High) == 0 && bits.Len64(uint64(seen)) <= room {
			return nil
		}
		return exactly(out, args)
	}
}

// wholeOf drops a fraction, and reports whether a bigint holds the rest.
func wholeOf(f float64) (decimal.Int, bool) { return decimal.Of(int64(f)), -0x1p63 <= f && f < 0x1p63 }

// powerOfTen is false if an int64 cannot hold the result.
func powerOfTen(exponent int) (int64, bool) {
	if exponent < 0 || exponent > 18 {
		return 1, false
	}
	return int64(math.Pow10(exponent)), true
}

// magnitudeBits returns a number of b bits such that -2^b <= n < 2^b.
func magnitudeBits(n int64) int64 { return n ^ n>>63 }

// holds reports whether n is a value of an exact type.
func holds(t *column.Type, n decimal.Int) bool {
	if t.Kind == column.Decimal {
		return n.Fits(t.Precision)
	}
	return n.Small() && magnitudeBits(n.Low)>>(t.Bits-1) == 0
}
