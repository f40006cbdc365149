package decimal

import (
	"bytes"
	"math"
	"strconv"
)

// Parse reads a number such as -12.5, .5 or 1e3, without blanks, and rounds it to the
// scale. It is false if the text is no number, or the result has more digits than precision.
func Parse(text []byte, precision, scale int) (Int, bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	var small uint64
	point, end := -1, 0
	for ; end < len(text); end++ {
		if digit := text[end] - '0'; digit <= 9 {
			small = small*10 + uint64(digit)
		} else if text[end] == '.' && point < 0 {
			point = end
		} else {
			break
		}
	}
	digits, whole := end, end
	if point >= 0 {
		digits, whole = end-1, point
	}
	if digits == 0 {
		return Int{}, false
	}
	kept := whole + scale // how many of the digits, and then of zeros, make the result
	if end == len(text) && digits <= kept && kept <= 18 {
		n := int64(small * powers[kept-digits][0])
		if negative {
			n = -n
		}
		return Of(n), kept <= precision || Of(n).Fits(precision)
	}
	if end < len(text) {
		exponent, err := strconv.ParseInt(string(text[end+1:]), 10, 32)
		if err != nil || text[end]|0x20 != 'e' {
			return Int{}, false
		}
		kept += int(exponent)
	}
	x, ok := readDigits(text[:end], kept)
	a, fits := x.signed(negative)
	return a, ok && fits && a.Fits(precision)
}

// readDigits returns the number that the first digits of text make, rounded by the next one.
func readDigits(text []byte, digits int) (x magnitude, ok bool) {
	for _, c := range text {
		switch {
		case c == '.':
			continue
		case digits == 0 && c >= '5':
			return x.add(magnitude{1}), true
		case digits <= 0 || x[2] != 0:
			return x, true
		}
		x, _ = x.mul(magnitude{10})
		x, digits = x.add(magnitude{uint64(c - '0')}), digits-1
	}
	return x.mul(powers[min(digits, MaxDigits)])
}

// Literal reads digits with an optional sign and point, and returns the least precision
// and the scale that hold them all. It is false if those are more than [MaxDigits].
func Literal(text string) (a Int, precision, scale int, ok bool) {
	number := []byte(text)
	_, fraction, _ := bytes.Cut(number, []byte("."))
	if scale = len(fraction); scale > MaxDigits || bytes.ContainsAny(number, "eE") {
		return Int{}, 0, 0, false
	}
	a, ok = Parse(number, MaxDigits, scale)
	return a, max(a.Digits(), scale), scale, ok
}

// Digits returns how many digits a has, which is 1 for zero.
func (a Int) Digits() int {
	digits := 1
	for !a.Fits(digits) && digits <= MaxDigits {
		digits++
	}
	return digits
}

// Append appends a's text, with all the digits of its scale.
func (a Int) Append(dst []byte, scale int) []byte {
	if a.High < 0 {
		dst = append(dst, '-')
	}
	const wordDigits = 19
	upper, lower := a.magnitude().divide(powers[wordDigits])
	var room [MaxDigits + 2]byte
	start := len(room)
	for word, next := lower[0], upper[0]; word|next != 0 || len(room)-start <= scale; {
		start--
		room[start], word = byte('0'+word%10), word/10
		if len(room)-start == wordDigits {
			word, next = next, 0
		}
	}
	point := len(room) - scale
	if dst = append(dst, room[start:point]...); scale > 0 {
		dst = append(append(dst, '.'), room[point:]...)
	}
	return dst
}

// Float returns the double that is nearest to a.
func (a Int) Float(scale int) float64 {
	if a.Small() && -1<<53 <= a.Low && a.Low <= 1<<53 && scale <= 22 {
		return float64(a.Low) / math.Pow10(scale) // both are exact, so this rounds once
	}
	var room [MaxDigits + 4]byte
	f, _ := strconv.ParseFloat(string(a.Append(room[:0], scale)), 64)
	return f
}

// FromFloat returns the number that f prints as, as [Parse] would read it.
func FromFloat(f float64, precision, scale int) (Int, bool) {
	var room [32]byte
	return Parse(strconv.AppendFloat(room[:0], f, 'e', -1, 64), precision, scale)
}
