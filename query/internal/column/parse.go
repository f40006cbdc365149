package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/sluice/sluice/query/internal/decimal"
)

// Parse makes v a row for each text, and returns how many are NULL because they are no
// value of its type. A text that is nil is NULL, and so is a blank one unless v holds
// strings, which borrow their bytes. Blanks around other values are dropped.
//
// The commonest forms are read a word at a time, if a text's capacity is eight bytes or more.
func (v *Vector) Parse(texts [][]byte) (bad int) {
	v.Resize(len(texts))
	for row := v.parseCommon(texts, 0); row < len(texts); row = v.parseCommon(texts, row+1) {
		if text := trimBlanks(texts[row]); len(text) == 0 {
			v.SetNull(row)
		} else if !v.parse(row, text) {
			v.SetNull(row)
			bad++
		}
	}
	return bad
}

// parseCommon sets rows for as long as their texts have the commonest form, and returns the next.
func (v *Vector) parseCommon(texts [][]byte, row int) int {
	switch t := &v.Type; {
	case t.Kind == String:
		for to := v.Bytes[:len(texts)]; row < len(texts) && texts[row] != nil; row++ {
			to[row] = slices.Clip(texts[row])
		}
	case t.Kind == Int:
		row += parseShortNumbers(v.Ints[row:], texts[row:], 0, 1<<(t.Bits-1))
	case t.Kind == Decimal && t.Scale < 8 && len(v.High) == 0:
		row += parseShortNumbers(v.Ints[row:], texts[row:], t.Scale, powersOfTen[min(t.Precision, len(powersOfTen)-1)])
	case t.Kind == Date:
		row += parsePlainDates(v.Ints[row:], texts[row:])
	}
	return row
}

func (v *Vector) parse(row int, text []byte) (ok bool) {
	switch v.Type.Kind {
	case Bool:
		v.Ints[row], ok = parseBool(text)
	case Int:
		v.Ints[row], ok = parseInt(text, v.Type.Bits)
	case Double:
		v.Doubles[row], ok = parseDouble(text)
	case Decimal:
		var n decimal.Int
		if n, ok = decimal.Parse(text, v.Type.Precision, v.Type.Scale); ok {
			v.SetWide(row, n.High, n.Low)
		}
	case Date:
		v.Ints[row], _, ok = parseMoment(text) // as it is written, whatever its offset
	case Timestamp:
		var days, micros int64
		days, micros, ok = parseMoment(text)
		v.Ints[row] = days*MicrosPerDay + micros
		ok = ok && v.Ints[row] >= MinDate*MicrosPerDay && v.Ints[row] < (MaxDate+1)*MicrosPerDay
	}
	return ok
}

func trimBlanks(text []byte) []byte {
	if len(text) > 0 && text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return bytes.Trim(text, " \t\r\n")
}

const (
	eachByte = 0x0101010101010101
	zeros    = '0' * eachByte
)

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// allDigits reports whether each byte of a word is from 0 to 9.
func allDigits(word uint64) bool { return (word|(word+(0x80-10)*eachByte))&(0x80*eachByte) == 0 }

// pairDigits turns eight digits, the first in the low byte, into four numbers of 16 bits.
func pairDigits(word uint64) uint64 { return word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff }

// joinDigits returns the number that eight digits make.
func joinDigits(word uint64) uint64 {
	return (pairDigits(word) * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32
}

// parseShortNumbers reads numbers below limit that have up to eight digits and no sign,
// and either no point or as many digits after it as the scale. It returns how many.
func parseShortNumbers(to []int64, texts [][]byte, scale int, limit uint64) int {
	to = to[:len(texts)]
	point, pointMask := uint64('.'^'0')<<56>>(8*scale), uint64(0xff)<<56>>(8*scale)
	fraction, whole := ^uint64(0)<<(64-8*scale), powersOfTen[scale]
	if scale == 0 {
		pointMask = 0 // which no word matches
	}
	for row, text := range texts {
		// The word ends with the last character. Before the first it has zeros.
		var word, ninth uint64
		switch n := uint(len(text)); {
		case n-1 < 8 && cap(text) >= 8:
			word = (binary.LittleEndian.Uint64(text[:8]) ^ zeros) << ((64 - 8*n) & 63)
		case n == 9:
			word, ninth = binary.LittleEndian.Uint64(text[1:])^zeros, uint64(text[0]^'0')
		default:
			return row
		}
		factor := whole
		if word&pointMask == point {
			word, factor, ninth = word&fraction|word<<8&^fraction|ninth, 1, 0
		}
		value := joinDigits(word) * factor
		if !allDigits(word) || ninth != 0 || value >= limit {
			return row
		}
		to[row] = int64(value)
	}
	return len(texts)
}

// parsePlainDates reads dates like 2013-01-31 but for leap days, and returns how many.
func parsePlainDates(to []int64, texts [][]byte) int {
	const dashes, dashMask = ('-'^'0')<<32 | ('-'^'0')<<56, 0xff<<32 | 0xff<<56
	to = to[:len(texts)]
	for row, text := range texts {
		if len(text) != 10 {
			return row
		}
		head, tail := binary.LittleEndian.Uint64(text)^zeros, binary.LittleEndian.Uint64(text[2:])^zeros
		word := head&0xffffffff | head>>8&(0xffff<<32) | tail&(0xffff<<48)
		pairs := pairDigits(word)
		month, day := uint8(pairs>>32), uint8(pairs>>48)
		if head&dashMask != dashes || !allDigits(word) || day-1 >= usualDays[month] {
			return row
		}
		to[row] = Days(100*int(uint8(pairs))+int(uint8(pairs>>16)), int(month), int(day))
	}
	return len(texts)
}

// readDigits returns the number that text starts with, its length up to most, and the rest.
func readDigits(text []byte, most int) (value uint64, length int, rest []byte) {
	for ; length < min(len(text), most) && text[length]-'0' <= 9; length++ {
		value = value*10 + uint64(text[length]-'0')
	}
	return value, length, text[length:]
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if text[0] == '-' || text[0] == '+' {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func parseBool(text []byte) (int64, bool) {
	for i, word := range [...]string{"false", "true", "f", "t", "0", "1"} {
		if len(text) == len(word) && bytes.EqualFold(text, []byte(word)) {
			return int64(i % 2), true
		}
	}
	return 0, false
}

// parseInt drops a fraction, as Hive and Pig do.
func parseInt(text []byte, bits int) (int64, bool) {
	text, negative := cutSign(text)
	for len(text) > 1 && text[0] == '0' && text[1]-'0' <= 9 {
		text = text[1:]
	}
	value, digits, rest := readDigits(text, 19)
	if len(rest) > 0 && rest[0] == '.' {
		_, fraction, after := readDigits(rest[1:], len(rest))
		digits, rest = digits+fraction, after
	}
	ok, limit := digits > 0 && len(rest) == 0, uint64(1)<<(bits-1)
	if negative {
		return -int64(value), ok && value <= limit
	}
	return int64(value), ok && value < limit
}

func parseDouble(text []byte) (float64, bool) {
	const exactDigits = 15 // such a number and a power of ten are doubles, so that their quotient rounds once
	number, negative := cutSign(text)
	whole, digits, rest := readDigits(number, exactDigits)
	fraction, scale := uint64(0), 0
	if len(rest) > 0 && rest[0] == '.' {
		fraction, scale, rest = readDigits(rest[1:], exactDigits-digits)
	}
	if len(rest) == 0 && digits+scale > 0 {
		f := float64(int64(whole*powersOfTen[scale]+fraction)) / math.Pow10(scale)
		if negative {
			f = -f
		}
		return f, true
	}
	f, err := strconv.ParseFloat(string(text), 64)
	return f, err == nil && !bytes.ContainsAny(text, "xX_") // which only Go's syntax has
}

// parseMoment reads a date like 2013-1-31, and after a blank or a T perhaps a time like
// 9:05, 09:05:30 or 09:05:30.123456789+02:00. It drops digits beyond the microsecond, and takes
// away the offset, which may leave micros outside the day.
func parseMoment(text []byte) (days, micros int64, ok bool) {
	ok = true
	next := func(marks string, least, most int) int {
		if marks != "" {
			if len(text) == 0 || text[0] != marks[0] && text[0] != marks[len(marks)-1] {
				ok = false
				return 0
			}
			text = text[1:]
		}
		value, length, rest := readDigits(text, most)
		text, ok = rest, ok && length >= least
		return int(value)
	}
	year, month, day := next("", 4, 4), next("-", 1, 2), next("-", 1, 2)
	if !ok || day < 1 || day > DaysIn(year, month) {
		return 0, 0, false
	}
	if days = Days(year, month, day); len(text) == 0 {
		return days, 0, true
	}
	offset := 0
	if zone := bytes.IndexAny(text[1:], "+-ZU ") + 1; zone > 0 {
		var rest []byte
		offset, rest, ok = CutOffset(bytes.TrimPrefix(text[zone:], []byte{' '}))
		text, ok = text[:zone], ok && len(rest) == 0
	}
	hour, minute, second, nanos := next(" T", 1, 2), next(":", 1, 2), 0, 0
	if len(text) > 0 {
		second = next(":", 1, 2)
	}
	if digits := len(text) - 1; digits >= 0 && digits <= 9 {
		nanos = next(".", 1, 9) * int(powersOfTen[9-digits])
	}
	return days, int64(((hour*60+minute-offset)*60+second)*1e6 + nanos/1e3), ok && len(text) == 0 && hour < 24 && minute < 60 && second < 60
}

// CutOffset reads the minutes by which a time is ahead of UTC, written as Z, UTC, +02, -0700 or +05:30.
func CutOffset(text []byte) (minutes int, rest []byte, ok bool) {
	for _, name := range [...]string{"Z", "UTC"} {
		if rest, ok = bytes.CutPrefix(text, []byte(name)); ok {
			return 0, rest, true
		}
	}
	if len(text) == 0 || text[0] != '+' && text[0] != '-' {
		return 0, text, false
	}
	hours, digits, rest := readDigits(text[1:], 2)
	past, more, after := readDigits(bytes.TrimPrefix(rest, []byte{':'}), 2)
	if more > 0 {
		rest = after
	}
	if minutes = int(60*hours + past); text[0] == '-' {
		minutes = -minutes
	}
	return minutes, rest, digits == 2 && more != 1 && hours <= 18 && past < 60
}
