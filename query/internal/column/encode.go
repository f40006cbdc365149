package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// An Order says how a column sorts. The zero value is Hive's ascending order.
type Order struct{ Descending, NullsLast bool }

// Encoded values compare as bytes as the values do, and none is the start of another.
// The first byte says what follows:
//
//	0x00, 0xff  NULL, first or last
//	integers    0x01-0x10  the low 16 to 1 bytes of a negative one, big-endian
//	            0x11-0xee  nothing: it stands for -21 to 200
//	            0xef-0xfe  the low 1 to 16 bytes of a positive one
//	doubles     0x80       8 bytes, with the sign flipped, or every bit of a negative one
//	bytes       their own first byte, unless that could be taken for NULL: then 0x01 or 0xfe
//	            precedes it. Zero ends them, and 0 and 1 are written as 1 1 and 1 2
//
// A descending order flips every bit of what is not NULL. The encoding is never stored.
const (
	nullFirst, nullLast = 0x00, 0xff

	firstSmall, lastSmall = 0x11, 0xee
	smallZero             = firstSmall + 21

	doubleMark = 0x80

	lowMark, highMark = 0x01, 0xfe
	endMark, escape   = 0x00, 0x01

	signBit = 1 << 63
)

func (o Order) null() byte {
	if o.NullsLast {
		return nullLast
	}
	return nullFirst
}

// Encode appends a row as bytes that sort in the given order. Values that are equal have
// the same bytes, so -0.0 is encoded as 0.0, and every NaN as one that is greatest.
func (v *Vector) Encode(dst []byte, row int, o Order) []byte {
	start := len(dst)
	switch {
	case v.IsNull(row):
		return append(dst, o.null())
	case len(v.Ints) > 0:
		high, low := v.Wide(row)
		dst = appendInt(dst, high, low)
	case len(v.Bytes) > 0:
		dst = appendBytes(dst, v.Bytes[row])
	default:
		dst = appendDouble(dst, v.Doubles[row])
	}
	if o.Descending {
		flip(dst[start:])
	}
	return dst
}

func flip(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

func appendInt(dst []byte, high, low int64) []byte {
	var n int
	sign := high >> 63
	switch {
	case high != sign:
		n = 8 + byteLength(high^sign)
	case high == low>>63 && low >= firstSmall-smallZero && low <= lastSmall-smallZero:
		return append(dst, byte(smallZero+low))
	default:
		n = byteLength(low ^ sign)
	}
	if sign < 0 {
		dst = append(dst, byte(firstSmall-n))
	} else {
		dst = append(dst, byte(lastSmall+n))
	}
	if n > 8 {
		dst, n = appendLow(dst, high, n-8), 8
	}
	return appendLow(dst, low, n)
}

func byteLength(n int64) int { return (bits.Len64(uint64(n)) + 7) / 8 }

// appendLow appends the low n bytes of a word.
func appendLow(dst []byte, word int64, n int) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(word)<<(uint(64-8*n)&63))[:len(dst)+n]
}

func appendDouble(dst []byte, f float64) []byte {
	word := math.Float64bits(f)
	switch {
	case f < 0:
		word = ^word
	case math.IsNaN(f):
		word = math.Float64bits(math.NaN()) | signBit
	default:
		word |= signBit
	}
	return binary.BigEndian.AppendUint64(append(dst, doubleMark), word)
}

func appendBytes(dst, text []byte) []byte {
	if len(text) == 0 || text[0] <= lowMark {
		dst = append(dst, lowMark)
	} else if text[0] >= highMark {
		dst = append(dst, highMark)
	}
	for i := special(text); i < len(text); i = special(text) {
		dst, text = append(append(dst, text[:i]...), escape, text[i]+1), text[i+1:]
	}
	return append(append(dst, text...), endMark)
}

// special returns the index of the first end mark or escape, or the length.
func special(text []byte) (i int) {
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		if found := (word - (escape+1)*eachByte) &^ word & (0x80 * eachByte); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] > escape {
		i++
	}
	return i
}

// Decode appends to v the value that src starts with, and returns what follows that.
func (v *Vector) Decode(src []byte, o Order) (rest []byte) {
	if src[0] == o.null() {
		v.Append(Value{Null: true})
		return src[1:]
	}
	var mask byte
	if o.Descending {
		mask = 0xff
	}
	switch {
	case v.Type.Kind == Double:
		word := binary.BigEndian.Uint64(src[1:]) ^ uint64(mask)*eachByte
		if word&signBit == 0 {
			word = ^word
		} else {
			word &^= signBit
		}
		v.Doubles, rest = append(v.Doubles, math.Float64frombits(word)), src[9:]
	case v.Type.InBytes():
		rest = v.decodeBytes(src, mask)
	default:
		rest = v.decodeInt(src, mask)
	}
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, false)
	}
	return rest
}

func (v *Vector) decodeInt(src []byte, mask byte) (rest []byte) {
	var high, low int64
	first, n := int(src[0]^mask), 0
	switch {
	case first > lastSmall:
		n = first - lastSmall
	case first < firstSmall:
		high, low, n = -1, -1, firstSmall-first
	default:
		low = int64(first - smallZero)
		high = low >> 63
	}
	for _, b := range src[1 : 1+n] {
		high, low = high<<8|int64(uint64(low)>>56), low<<8|int64(b^mask)
	}
	if len(v.High) > 0 {
		v.High = append(v.High, high)
	}
	if v.Ints = append(v.Ints, low); high != low>>63 {
		v.SetWide(len(v.Ints)-1, high, low)
	}
	return src[1+n:]
}

func (v *Vector) decodeBytes(src []byte, mask byte) (rest []byte) {
	if first := src[0] ^ mask; first == lowMark || first == highMark {
		src = src[1:]
	}
	end := bytes.IndexByte(src, endMark^mask)
	text := v.Keep(src[:end])
	if mask != 0 {
		flip(text)
	}
	n := special(text)
	for i := n; i < len(text); i, n = i+1, n+1 {
		if text[n] = text[i]; text[i] == escape {
			i++
			text[n] = text[i] - 1
		}
	}
	v.Bytes = append(v.Bytes, slices.Clip(text[:n]))
	return src[end+1:]
}

// Encode appends a row's values in the zero [Order]. A row without columns takes
// one byte, so that rows which follow each other can be counted.
func (b *Batch) Encode(dst []byte, row int) []byte {
	if len(b.Columns) == 0 {
		return append(dst, nullFirst)
	}
	for _, v := range b.Columns {
		dst = v.Encode(dst, row, Order{})
	}
	return dst
}

// Decode appends to b the row that src starts with, and returns what follows that.
func (b *Batch) Decode(src []byte) (rest []byte) {
	if b.Rows++; len(b.Columns) == 0 {
		return src[1:]
	}
	for _, v := range b.Columns {
		src = v.Decode(src, Order{})
	}
	return src
}
