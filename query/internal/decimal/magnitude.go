package decimal

import (
	"cmp"
	"math/bits"
)

// A magnitude is an unsigned integer, lowest word first, with room for the product of two numbers.
type magnitude [4]uint64

var powers = func() (ten [2*MaxDigits + 1]magnitude) {
	ten[0][0] = 1
	for i := 1; i < len(ten); i++ {
		ten[i], _ = ten[i-1].mul(magnitude{10})
	}
	return ten
}()

func (a Int) magnitude() magnitude {
	a = a.Abs()
	return magnitude{uint64(a.Low), uint64(a.High)}
}

func (x magnitude) signed(negative bool) (Int, bool) {
	if x.cmp(powers[MaxDigits]) >= 0 {
		return Int{}, false
	}
	a := Int{int64(x[1]), int64(x[0])}
	if negative {
		a = a.Neg()
	}
	return a, true
}

func (x magnitude) cmp(y magnitude) int {
	i := len(x) - 1
	for i > 0 && x[i] == y[i] {
		i--
	}
	return cmp.Compare(x[i], y[i])
}

func (x magnitude) add(y magnitude) magnitude {
	var carry uint64
	for i := range x {
		x[i], carry = bits.Add64(x[i], y[i], carry)
	}
	return x
}

func (x magnitude) sub(y magnitude) magnitude {
	var borrow uint64
	for i := range x {
		x[i], borrow = bits.Sub64(x[i], y[i], borrow)
	}
	return x
}

// mul returns x×y, and whether there was room for it.
func (x magnitude) mul(y magnitude) (magnitude, bool) {
	var z [2 * len(x)]uint64
	for j, factor := range y {
		if factor == 0 {
			continue
		}
		for i, word := range x {
			high, low := bits.Mul64(word, factor)
			low, first := bits.Add64(low, z[j+len(x)], 0)
			low, second := bits.Add64(low, z[i+j], 0)
			z[i+j], z[j+len(x)] = low, high+first+second
		}
	}
	return magnitude(z[:len(x)]), magnitude(z[len(x):]) == magnitude{}
}

// divide returns x/y and what is left. The divisor is neither zero nor above 10^76.
func (x magnitude) divide(y magnitude) (quotient, rest magnitude) {
	for i := len(x) - 1; i >= 0; i-- {
		switch {
		case x[i] == 0 && rest == magnitude{}:
		case y == magnitude{y[0]}:
			quotient[i], rest[0] = bits.Div64(rest[0], x[i], y[0])
		default: // divisors of 20 digits are rare enough to go bit by bit
			for bit := 63; bit >= 0; bit-- {
				rest = rest.add(rest)
				if rest[0] |= x[i] >> bit & 1; rest.cmp(y) >= 0 {
					rest = rest.sub(y)
					quotient[i] |= 1 << bit
				}
			}
		}
	}
	return quotient, rest
}

// over returns x/y, rounded, with a sign.
func (x magnitude) over(y magnitude, negative bool, how Rounding) (Int, bool) {
	quotient, rest := x.divide(y)
	half, away := rest.cmp(y.sub(rest)), false
	switch how {
	case HalfUp:
		away = half >= 0
	case HalfEven:
		away = half > 0 || half == 0 && quotient[0]&1 == 1
	case Floor, Ceiling:
		away = rest != magnitude{} && negative == (how == Floor)
	}
	if away {
		quotient = quotient.add(magnitude{1})
	}
	return quotient.signed(negative)
}

func (x magnitude) round(negative bool, from, to int, how Rounding) (Int, bool) {
	if to < from {
		return x.over(powers[from-to], negative, how)
	}
	if x, ok := x.mul(powers[to-from]); ok {
		return x.signed(negative)
	}
	return Int{}, false
}
