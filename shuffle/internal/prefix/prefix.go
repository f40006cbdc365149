// Package prefix turns the start of a key into an integer, so that most
// comparisons of keys become comparisons of words.
package prefix

import (
	"encoding/binary"
	"math/bits"
)

// Word returns the first eight bytes of key, padded with zeros, as a number
// that orders as they do. It is fastest when key has the capacity for eight.
func Word(key []byte) uint64 {
	if cap(key) < 8 {
		var padded [8]byte
		copy(padded[:], key)
		key = padded[:]
	}
	return binary.BigEndian.Uint64(key[:8]) &^ (^uint64(0) >> (8 * uint(len(key))))
}

// Common returns the length of the longest prefix that a and b share.
func Common(a, b []byte) int {
	limit, n := min(len(a), len(b)), 0
	for ; n+32 <= limit; n += 32 {
		x, y, word := a[n:n+32], b[n:n+32], binary.LittleEndian
		if word.Uint64(x)^word.Uint64(y)|(word.Uint64(x[8:])^word.Uint64(y[8:]))|
			(word.Uint64(x[16:])^word.Uint64(y[16:]))|(word.Uint64(x[24:])^word.Uint64(y[24:])) != 0 {
			break
		}
	}
	for ; n+8 <= limit; n += 8 {
		if diff := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); diff != 0 {
			return n + bits.TrailingZeros64(diff)/8
		}
	}
	return min(limit, n+bits.LeadingZeros64(Word(a[n:])^Word(b[n:]))/8)
}
