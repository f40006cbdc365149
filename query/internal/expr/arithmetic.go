package expr

import (
	"errors"
	"math"
	"math/bits"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

func init() {
	define(map[string]binder{
		"+ - * / % div pmod": shorthand("number, number", bindArithmetic),
		"mod":                shorthand("number, number", func(c *call) error { return c.become("%", c.args...) }),
		"&":                  bitwise(func(r *row) { r.setInt(r.int(0) & r.int(1)) }),
		"|":                  bitwise(func(r *row) { r.setInt(r.int(0) | r.int(1)) }),
		"^":                  bitwise(func(r *row) { r.setInt(r.int(0) ^ r.int(1)) }),
		"~": shorthand("int", func(c *call) error {
			return c.become("^", c.args[0], Literal(c.args[0].Type, column.Value{Int: -1}))
		}),
	})
}

func bitwise(f func(r *row)) binder {
	return shorthand("int, int", func(c *call) error {
		c.result, c.run = column.IntOf(max(c.args[0].Type.Bits, c.args[1].Type.Bits)), perRow(f)
		return nil
	})
}

func bindArithmetic(c *call) error {
	a, b := c.args[0].Type, c.args[1].Type
	integers := a.Kind == column.Int && b.Kind == column.Int
	switch {
	case c.name == "div" && (!isExact(a) || !isExact(b)):
		return errors.New("DIV takes integers or decimals; use floor and / for doubles")
	case !isExact(a) || !isExact(b) || integers && c.name == "/":
		c.run = doubleArithmetic(c.name)
		return c.takes("double, double -> double")
	case c.name == "div":
		c.result, c.mayFail = bigint, !integers || a.Bits == 64
	case integers && (c.name == "%" || c.name == "pmod"):
		c.result = column.IntOf(max(a.Bits, b.Bits))
	case integers:
		c.result, c.mayFail = bigint, max(a.Bits, b.Bits) == 64
	default:
		for i, arg := range c.args {
			to := asDecimal(arg.Type)
			if arg.Type.Kind == column.Int && !arg.varies() {
				to.Precision = decimal.Of(arg.Value.Int).Digits()
			}
			if err := c.convert(i, to); err != nil {
				return err
			}
		}
		c.result, c.mayFail = decimalResult(c.name, c.args[0].Type, c.args[1].Type)
	}
	c.run = exactArithmetic(c.name, a.Scale, b.Scale, c.result.Scale)
	return nil
}

// decimalResult applies Hive's formulas, and reports whether 38 digits may be too few.
func decimalResult(op string, a, b column.Type) (_ column.Type, mayOverflow bool) {
	aWhole, bWhole := a.Precision-a.Scale, b.Precision-b.Scale
	whole, scale := max(aWhole, bWhole)+1, max(a.Scale, b.Scale)
	switch op {
	case "*":
		whole, scale = aWhole+bWhole+1, a.Scale+b.Scale
	case "/":
		whole, scale = aWhole+b.Scale, max(6, a.Scale+b.Precision+1)
	case "%":
		whole = min(aWhole, bWhole)
	case "pmod":
		whole = bWhole
	}
	if whole+scale <= column.MaxPrecision {
		return column.DecimalOf(whole+scale, scale), false
	}
	scale = max(column.MaxPrecision-whole, min(scale, 6))
	return column.DecimalOf(column.MaxPrecision, scale), true
}

// exactArithmetic computes with integers and decimals alike.
func exactArithmetic(op string, aScale, bScale, scale int) kernel {
	divides := func(f func(a, b decimal.Int) (decimal.Int, bool)) kernel {
		return perRow(func(r *row) {
			if b := r.wide(1); b == (decimal.Int{}) {
				r.setNull()
			} else {
				r.setOrFail(f(r.wide(0), b))
			}
		})
	}
	switch op {
	case "+":
		return quickSum(aScale, bScale, scale, 1,
			perRow(func(r *row) { r.setOrFail(decimal.Sum(r.wide(0), aScale, r.wide(1), bScale, scale)) }))
	case "-":
		return quickSum(aScale, bScale, scale, -1,
			perRow(func(r *row) { r.setOrFail(decimal.Sum(r.wide(0), aScale, r.wide(1).Neg(), bScale, scale)) }))
	case "*":
		exactly := perRow(func(r *row) { r.setOrFail(decimal.Product(r.wide(0), aScale, r.wide(1), bScale, scale)) })
		if scale < aScale+bScale {
			return exactly
		}
		return quickProduct(exactly)
	case "/":
		return divides(func(a, b decimal.Int) (decimal.Int, bool) { return decimal.Quotient(a, aScale, b, bScale, scale) })
	case "div":
		return divides(func(a, b decimal.Int) (decimal.Int, bool) { return decimal.WholeQuotient(a, aScale, b, bScale) })
	case "%":
		return divides(func(a, b decimal.Int) (decimal.Int, bool) { return decimal.Remainder(a, aScale, b, bScale) })
	default:
		return divides(func(a, b decimal.Int) (decimal.Int, bool) {
			rest, _ := decimal.Remainder(a, aScale, b, bScale)
			if rest.Sign() != -b.Sign() {
				b = decimal.Int{}
			}
			return decimal.Sum(rest, max(aScale, bScale), b, bScale, scale)
		})
	}
}

// quickSum adds in 64 bits, and leaves a batch to another kernel if the sizes
// of its operands show that this may not have been enough.
func quickSum(aScale, bScale, scale int, sign int64, exactly kernel) kernel {
	aFactor, aOK := powerOfTen(scale - aScale)
	bFactor, bOK := powerOfTen(scale - bScale)
	if !aOK || !bOK {
		return exactly
	}
	aRoom, bRoom := 61-bits.Len64(uint64(aFactor-1)), 61-bits.Len64(uint64(bFactor-1))
	return func(out *column.Vector, args []*column.Vector) error {
		var aSeen, bSeen int64
		sums, aFactor, bFactor := out.Ints, aFactor, sign*bFactor
		xs, ys := args[0].Ints[:len(sums)], args[1].Ints[:len(sums)]
		for i := range sums {
			x, y := xs[i], ys[i]
			sums[i], aSeen, bSeen = x*aFactor+y*bFactor, aSeen|magnitudeBits(x), bSeen|magnitudeBits(y)
		}
		if len(args[0].High)+len(args[1].High) == 0 && aSeen>>aRoom|bSeen>>bRoom == 0 {
			return nil
		}
		return exactly(out, args)
	}
}

// quickProduct is to multiplication what [quickSum] is to addition.
func quickProduct(exactly kernel) kernel {
	return func(out *column.Vector, args []*column.Vector) error {
		var aSeen, bSeen int64
		products := out.Ints
		xs, ys := args[0].Ints[:len(products)], args[1].Ints[:len(products)]
		for i := range products {
			x, y := xs[i], ys[i]
			products[i], aSeen, bSeen = x*y, aSeen|magnitudeBits(x), bSeen|magnitudeBits(y)
		}
		if len(args[0].High)+len(args[1].High) == 0 && bits.Len64(uint64(aSeen))+bits.Len64(uint64(bSeen)) <= 62 {
			return nil
		}
		return exactly(out, args)
	}
}

func doubleArithmetic(op string) kernel {
	return func(out *column.Vector, args []*column.Vector) error {
		results := out.Doubles
		xs, ys := args[0].Doubles[:len(results)], args[1].Doubles[:len(results)]
		switch op {
		case "+":
			for i := range results {
				results[i] = xs[i] + ys[i]
			}
		case "-":
			for i := range results {
				results[i] = xs[i] - ys[i]
			}
		case "*":
			for i := range results {
				results[i] = xs[i] * ys[i]
			}
		default:
			for i, y := range ys {
				switch {
				case y == 0:
					out.SetNull(i)
				case op == "/":
					results[i] = xs[i] / y
				case op == "%":
					results[i] = math.Mod(xs[i], y)
				default:
					results[i] = math.Mod(math.Mod(xs[i], y)+y, y)
				}
			}
		}
		return nil
	}
}
