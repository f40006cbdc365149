// Package decimal is exact arithmetic on numbers of up to 38 digits, without allocation.
//
// A number is an [Int] and a scale, which its holder keeps: 1.50 is 150 at scale 2.
// Scales are from 0 to [MaxDigits], unless a function says otherwise. A result that
// needs more digits is reported by false. Halves round away from zero, as in Hive.
package decimal

import (
	"cmp"
	"math/bits"
)

// MaxDigits is the most digits that a number has.
const MaxDigits = 38

// An Int is an integer of 128 bits in two's complement.
type Int struct{ High, Low int64 }

// Of widens n.
func Of(n int64) Int { return Int{n >> 63, n} }

// Wide joins two halves.
func Wide(high, low int64) Int { return Int{high, low} }

// Small reports whether a.Low alone is a.
func (a Int) Small() bool { return a.High == a.Low>>63 }

// Sign returns -1, 0 or 1.
func (a Int) Sign() int { return a.Cmp(Int{}) }

// Cmp returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Int) Cmp(b Int) int {
	if a.High != b.High {
		return cmp.Compare(a.High, b.High)
	}
	return cmp.Compare(uint64(a.Low), uint64(b.Low))
}

// Neg returns -a.
func (a Int) Neg() Int {
	low, borrow := bits.Sub64(0, uint64(a.Low), 0)
	return Int{-a.High - int64(borrow), int64(low)}
}

// Abs returns a without its sign.
func (a Int) Abs() Int {
	if a.High < 0 {
		return a.Neg()
	}
	return a
}

// Fits reports whether a has at most so many digits.
func (a Int) Fits(digits int) bool {
	a, limit := a.Abs(), &powers[digits]
	return uint64(a.High) < limit[1] || uint64(a.High) == limit[1] && uint64(a.Low) < limit[0]
}

// Add returns a+b, which have one scale. A sum that passes 128 bits wraps to more than 38 digits.
func (a Int) Add(b Int) (Int, bool) {
	low, carry := bits.Add64(uint64(a.Low), uint64(b.Low), 0)
	sum := Int{a.High + b.High + int64(carry), int64(low)}
	return sum, sum.Fits(MaxDigits)
}

// A Rounding says what becomes of digits that are dropped.
type Rounding uint8

// The roundings.
const (
	HalfUp   Rounding = iota // to the nearest, and away from zero between two
	HalfEven                 // to the nearest, and to the even one between two
	Down                     // toward zero
	Floor
	Ceiling
)

// Rescale returns a, which has the scale from, at the scale to.
func (a Int) Rescale(from, to int) (Int, bool) { return a.Round(from, to, HalfUp) }

// Round is Rescale with a choice of rounding. Here a scale may be as low as -38.
func (a Int) Round(from, to int, how Rounding) (Int, bool) {
	return a.magnitude().round(a.High < 0, from, to, how)
}

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b.
func Compare(a Int, aScale int, b Int, bScale int) int {
	if aScale == bScale || (a.High < 0) != (b.High < 0) {
		return a.Cmp(b)
	}
	x, y := align(a, aScale, b, bScale)
	return x.cmp(y) * int(a.High>>63|1)
}

// Sum returns a+b at the given scale.
func Sum(a Int, aScale int, b Int, bScale, scale int) (Int, bool) {
	x, y := align(a, aScale, b, bScale)
	negative := a.High < 0
	switch {
	case negative == (b.High < 0):
		x = x.add(y)
	case x.cmp(y) >= 0:
		x = x.sub(y)
	default:
		x, negative = y.sub(x), !negative
	}
	return x.round(negative, max(aScale, bScale), scale, HalfUp)
}

// Product returns a×b at the given scale.
func Product(a Int, aScale int, b Int, bScale, scale int) (Int, bool) {
	x, _ := a.magnitude().mul(b.magnitude())
	return x.round(a.High^b.High < 0, aScale+bScale, scale, HalfUp)
}

// Quotient returns a/b at the given scale, and false also if b is zero.
func Quotient(a Int, aScale int, b Int, bScale, scale int) (Int, bool) {
	return divide(a, b, scale+bScale-aScale, HalfUp)
}

// WholeQuotient returns a/b without its fraction, and false also if b is zero.
func WholeQuotient(a Int, aScale int, b Int, bScale int) (Int, bool) {
	if a.Small() && b.Small() && b.Low > 0 && aScale == bScale {
		return Of(a.Low / b.Low), true
	}
	return divide(a, b, bScale-aScale, Down)
}

// Remainder returns what is left of a, with its sign, when b is taken from it as often
// as it goes. The result has the greater of their scales. It is false if b is zero.
func Remainder(a Int, aScale int, b Int, bScale int) (Int, bool) {
	if b == (Int{}) {
		return Int{}, false
	}
	if a.Small() && b.Small() && aScale == bScale {
		return Of(a.Low % b.Low), true
	}
	x, y := align(a, aScale, b, bScale)
	_, rest := x.divide(y)
	return rest.signed(a.High < 0)
}

// divide returns a×10^shift/b.
func divide(a, b Int, shift int, how Rounding) (Int, bool) {
	x, ok := a.magnitude().mul(powers[max(shift, 0)])
	y, _ := b.magnitude().mul(powers[max(-shift, 0)])
	if !ok || b == (Int{}) {
		return Int{}, false
	}
	return x.over(y, a.High^b.High < 0, how)
}

// align returns two magnitudes at the greater of their scales.
func align(a Int, aScale int, b Int, bScale int) (x, y magnitude) {
	x, _ = a.magnitude().mul(powers[max(bScale-aScale, 0)])
	y, _ = b.magnitude().mul(powers[max(aScale-bScale, 0)])
	return x, y
}
