package expr

import (
	"math"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

func init() {
	anywhere := func(float64) bool { return true }
	positive := func(x float64) bool { return !(x <= 0) }
	define(map[string]binder{
		"negate negative": signChange(decimal.Int.Neg, func(x float64) float64 { return -x }),
		"abs":             signChange(decimal.Int.Abs, math.Abs),
		"positive": shorthand("number", func(c *call) error {
			c.instead = c.args[0]
			return nil
		}),
		"sign":         shorthand("number", bindSign),
		"round":        rounding(decimal.HalfUp),
		"bround":       rounding(decimal.HalfEven),
		"floor":        toWhole(decimal.Floor, math.Floor),
		"ceil ceiling": toWhole(decimal.Ceiling, math.Ceil),

		"sqrt":    ofDouble(math.Sqrt, func(x float64) bool { return !(x < 0) }),
		"cbrt":    ofDouble(math.Cbrt, anywhere),
		"exp":     ofDouble(math.Exp, anywhere),
		"ln":      ofDouble(math.Log, positive),
		"log2":    ofDouble(math.Log2, positive),
		"log10":   ofDouble(log10, positive),
		"sin":     ofDouble(math.Sin, anywhere),
		"cos":     ofDouble(math.Cos, anywhere),
		"tan":     ofDouble(math.Tan, anywhere),
		"asin":    ofDouble(math.Asin, anywhere),
		"acos":    ofDouble(math.Acos, anywhere),
		"atan":    ofDouble(math.Atan, anywhere),
		"degrees": ofDouble(func(x float64) float64 { return x * (180 / math.Pi) }, anywhere),
		"radians": ofDouble(func(x float64) float64 { return x * (math.Pi / 180) }, anywhere),

		"log":       each("double, double? -> double", logarithm),
		"pow power": each("double, double -> double", func(r *row) { r.setDouble(math.Pow(r.double(0), r.double(1))) }),
		"pi":        each("-> double", func(r *row) { r.setDouble(math.Pi) }),
		"e":         each("-> double", func(r *row) { r.setDouble(math.E) }),
	})
}

// ofDouble defines a function that is NULL outside its domain.
func ofDouble(f func(float64) float64, inDomain func(float64) bool) binder {
	return each("double -> double", func(r *row) {
		if x := r.double(0); inDomain(x) {
			r.setDouble(f(x))
		} else {
			r.setNull()
		}
	})
}

// log10 is exact for powers of ten, as Java's is and Go's is not.
func log10(x float64) float64 {
	y := math.Log10(x)
	if whole := math.Round(y); math.Abs(whole) < 309 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

func logarithm(r *row) {
	switch x := r.double(len(r.args) - 1); {
	case x <= 0 || len(r.args) == 2 && r.double(0) <= 1:
		r.setNull()
	case len(r.args) == 2:
		r.setDouble(math.Log(x) / math.Log(r.double(0)))
	default:
		r.setDouble(math.Log(x))
	}
}

func signChange(exact func(decimal.Int) decimal.Int, inexact func(float64) float64) binder {
	return shorthand("number", func(c *call) error {
		c.result, c.run = c.args[0].Type, perRow(func(r *row) { r.setOrFail(exact(r.wide(0)), true) })
		switch c.result.Kind {
		case column.Double:
			c.run = perRow(func(r *row) { r.setDouble(inexact(r.double(0))) })
		case column.Int:
			c.result, c.mayFail = bigint, c.result.Bits == 64
		}
		return nil
	})
}

func bindSign(c *call) error {
	if c.args[0].Type.Kind == column.Decimal {
		return each("any -> int", func(r *row) { r.setInt(int64(r.wide(0).Sign())) })(c)
	}
	return each("double -> double", func(r *row) { r.setDouble(float64(bit(r.double(0) > 0) - bit(r.double(0) < 0))) })(c)
}

func rounding(how decimal.Rounding) binder {
	return shorthand("number, int?", func(c *call) (err error) {
		from, digits := c.args[0].Type, 0
		if len(c.args) == 2 {
			if digits, err = c.constant(1, -column.MaxPrecision, column.MaxPrecision); err != nil {
				return err
			}
		}
		switch {
		case from.Kind == column.Double:
			c.result, c.run = double, perRow(func(r *row) { r.setDouble(roundDouble(r.double(0), digits, how)) })
		case from.Kind == column.Int && digits >= 0:
			c.instead = c.args[0]
		default:
			c.roundExactly(digits, how)
		}
		return nil
	})
}

func (c *call) roundExactly(digits int, how decimal.Rounding) {
	from := c.args[0].Type
	c.result, c.mayFail = bigint, from.Bits == 64
	if from.Kind == column.Decimal {
		whole := from.Precision - from.Scale + int(bit(digits < from.Scale))
		scale := max(min(digits, column.MaxPrecision-whole), 0) // only zeros are left out
		c.result, c.mayFail = column.DecimalOf(min(whole+scale, column.MaxPrecision), scale), whole > column.MaxPrecision
	}
	digits = min(digits, c.result.Scale)
	c.run = perRow(func(r *row) {
		n, _ := r.wide(0).Round(from.Scale, digits, how)
		r.setOrFail(n.Rescale(digits, c.result.Scale))
	})
}

// roundDouble rounds the number that f prints as, as Hive does: 2.675 becomes 2.68.
func roundDouble(f float64, digits int, how decimal.Rounding) float64 {
	const significant = 17 // a double has no more digits
	n, ok := decimal.FromFloat(f, column.MaxPrecision, digits+significant)
	if !ok {
		return f // too large to have a digit there
	}
	n, _ = n.Round(significant, 0, how)
	return n.Float(max(digits, 0)) * math.Pow10(max(-digits, 0))
}

func toWhole(how decimal.Rounding, inexact func(float64) float64) binder {
	return shorthand("number", func(c *call) (err error) {
		switch c.args[0].Type.Kind {
		case column.Int:
			c.instead, err = Cast(c.args[0], bigint)
		case column.Decimal:
			c.roundExactly(0, how)
		default:
			c.result, c.mayFail = bigint, true
			c.run = perRow(func(r *row) { r.setOrFail(wholeOf(inexact(r.double(0)))) })
		}
		return err
	})
}
