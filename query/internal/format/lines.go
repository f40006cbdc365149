package format

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
)

// lines finds the fields of some lines of text, so that they can be parsed a column at a time.
type lines struct {
	format    Format
	multiline bool   // a quoted field may hold line ends
	text      []byte // each line ends with LF

	// Field k is data[marks[k]+1:marks[k+1]], and line n has the fields from firsts[n] up to
	// firsts[n+1]. The data is the text, or else is rewritten without quotes and escapes.
	data          []byte
	marks, firsts []uint32
	rows          []int32 // the lines that are not blank
	undivided     int     // how many of those have one field

	rewritten []byte // empty if the text needed no rewriting
	texts     [][]byte
}

// add appends lines that have an LF between them, and returns the length of the text.
func (l *lines) add(text []byte) int {
	l.text = append(append(l.text, text...), '\n')
	return len(l.text)
}

// divide finds the rows, and returns how much of the text they take.
func (l *lines) divide() (used int, err error) {
	l.marks, l.firsts, l.rewritten = append(l.marks[:0], math.MaxUint32), append(l.firsts[:0], 0), l.rewritten[:0]
	if l.contains(l.format.quote()) || l.contains(l.format.escape()) {
		used, err = l.rewrite()
		l.data = l.rewritten
	} else {
		l.index()
		l.data, used = l.text, len(l.text)
	}
	l.rows, l.undivided = l.rows[:0], 0
	for line, end := range l.firsts[1:] {
		if first := l.firsts[line]; end-first > 1 {
			l.rows = append(l.rows, int32(line))
		} else if l.format.BlankRows || !l.blank(l.marks[first]+1, l.marks[end]) {
			l.rows, l.undivided = append(l.rows, int32(line)), l.undivided+1
		}
	}
	return used, err
}

func (l *lines) contains(c byte) bool { return c != 0 && bytes.IndexByte(l.text, c) >= 0 }

func (l *lines) blank(start, end uint32) bool { return isBlank(l.data[start:end]) && !l.literal(end) }

func isBlank(line []byte) bool {
	return len(line) == 0 || line[0] == ' ' && len(bytes.TrimLeft(line, " ")) == 0
}

// load is a [loader]. A line that is too short for the field gives NULL.
func (l *lines) load(v *column.Vector, field int, rows []int32) (bad int) {
	l.texts = slices.Grow(l.texts[:0], len(rows))[:len(rows)]
	texts, data, marks, firsts, null := l.texts, l.data, l.marks, l.firsts, l.format.Null
	var nullStart byte // tested before the length, which the processor could not predict
	if null != "" {
		nullStart = null[0]
	}
	for i, row := range rows {
		k := int(firsts[row]) + field
		if k >= int(firsts[row+1]) {
			texts[i] = nil
			continue
		}
		start, end := marks[k]+1, marks[k+1]
		if texts[i] = data[start:end]; (start == end || data[start] == nullStart) && string(texts[i]) == null && !l.literal(end) {
			texts[i] = nil
		}
	}
	return v.Parse(texts)
}

// block is how many bytes are searched at once.
const block = 64

// index marks every separator and line end.
func (l *lines) index() {
	const stretch = 128 * block // any byte of it may need a mark
	size, filler := len(l.text), byte('x')
	if l.format.Separator == filler {
		filler++
	}
	for len(l.text) < size+8 || len(l.text)%block != 0 {
		l.text = append(l.text, filler)
	}
	for from := 0; from < len(l.text); from += stretch {
		l.marks, l.firsts = slices.Grow(l.marks, stretch+block), slices.Grow(l.firsts, stretch+block)
		l.marks, l.firsts = markBlocks(l.marks, l.firsts, l.text[from:min(from+stretch, len(l.text))], uint32(from), l.format.Separator)
	}
	l.text = l.text[:size]
}

// markWords appends to marks the place of each separator and line end in blocks of text,
// which start at offset, and to firsts the index in marks of each line end.
func markWords(marks, firsts []uint32, text []byte, offset uint32, separator byte) (_, _ []uint32) {
	const eachByte, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	// equal has a bit for each of the word's bytes that is c.
	equal := func(word uint64, c byte) uint64 {
		word ^= uint64(c) * eachByte
		return ^(word&low + low | word | low) * 0x0002040810204081 >> 56
	}
	for ; len(text) >= block; text, offset = text[block:], offset+block {
		var ends, all uint64
		for i := 0; i < block; i += 8 {
			word := binary.LittleEndian.Uint64(text[i:])
			ends, all = ends|equal(word, '\n')<<i, all|equal(word, separator)<<i
		}
		for all |= ends; ends != 0; ends &= ends - 1 {
			firsts = append(firsts, uint32(len(marks)+bits.OnesCount64(all&(ends-1)&^ends)))
		}
		for ; all != 0; all &= all - 1 {
			marks = append(marks, offset+uint32(bits.TrailingZeros64(all)))
		}
	}
	return marks, firsts
}
