package sorter

import (
	"math/bits"
	"slices"

	"github.com/sluice/sluice/shuffle/internal/prefix"
)

const (
	wordBytes = 7             // key bytes in a word; its low byte says how many are real
	keyGoesOn = wordBytes + 1 // in the low byte: the key is longer than this word

	maxDigitBits = 11 // more buckets than this overflow the first-level cache
	smallBucket  = 24 // insertion sort takes over here
)

// keyWord orders keys by their first seven bytes, a prefix before a longer key.
func keyWord(key []byte) uint64 {
	return prefix.Word(key)&^0xff | uint64(min(len(key), keyGoesOn))
}

func (b *Buffer) loadWords(entries []Entry, depth int) {
	for i, e := range entries {
		entries[i].word = keyWord(b.key(e)[depth:])
	}
}

// ties returns how many entries at the front have the same word.
func ties(entries []Entry) int {
	n := 1
	for n < len(entries) && entries[n].word == entries[0].word {
		n++
	}
	return n
}

// sortKeys sorts entries whose keys share their first depth bytes, and whose
// words hold the bytes after those.
func (b *Buffer) sortKeys(entries, spare []Entry, depth int) {
	b.sortWords(entries, spare, 0)
	for i := 0; i+1 < len(entries); i++ {
		if entries[i].word != entries[i+1].word {
			continue
		}
		tied := entries[i : i+ties(entries[i:])]
		i += len(tied) - 1
		if byte(tied[0].word) != keyGoesOn {
			continue
		}
		next := depth + wordBytes
		if len(tied) == len(entries) {
			next += b.commonPrefix(tied, next)
		}
		b.loadWords(tied, next)
		b.sortKeys(tied, spare[:len(tied)], next)
	}
}

// commonPrefix returns how many bytes after the first depth all keys share.
func (b *Buffer) commonPrefix(entries []Entry, depth int) int {
	common := b.key(entries[0])[depth:]
	for i := 1; i < len(entries) && len(common) > 0; i++ {
		common = common[:prefix.Common(common, b.key(entries[i])[depth:])]
	}
	return len(common)
}

// sortWords is a most-significant-digit radix sort whose digit starts at the
// first bit in which the words differ. Its counters are b.counts[base:].
func (b *Buffer) sortWords(entries, spare []Entry, base int) {
	if len(entries) <= smallBucket {
		insertionSort(entries, entries)
		return
	}
	var differ uint64
	first := entries[0].word
	for _, e := range entries {
		differ |= e.word ^ first
	}
	if differ == 0 {
		return
	}
	width := min(bits.Len(uint(len(entries))), maxDigitBits, bits.Len64(differ))
	shift, mask := uint(bits.Len64(differ)-width)&63, uint64(1)<<width-1

	b.counts = slices.Grow(b.counts[:base], 1<<width)[:base+1<<width]
	ends := b.counts[base:]
	clear(ends)
	for _, e := range entries {
		ends[e.word>>shift&mask]++
	}
	var total, fullest uint32
	for digit, count := range ends {
		ends[digit] = total
		total += count
		fullest = max(fullest, count)
	}
	for _, e := range entries {
		end := &ends[e.word>>shift&mask]
		spare[*end] = e
		*end++
	}

	if fullest > smallBucket {
		var start uint32
		for _, end := range ends {
			if end-start > smallBucket {
				b.sortWords(spare[start:end], entries[start:end], base+len(ends))
			}
			start = end
		}
	}
	insertionSort(entries, spare[:len(entries)]) // the small buckets, all in one pass
}

// insertionSort copies src to dst in the order of their words. They may be the
// same slice.
func insertionSort(dst, src []Entry) {
	dst = dst[:len(src)]
	for i, e := range src {
		for ; i > 0 && dst[i-1].word > e.word; i-- {
			dst[i] = dst[i-1]
		}
		dst[i] = e
	}
}
