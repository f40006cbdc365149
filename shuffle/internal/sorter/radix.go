package sorter

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/sluice/sluice/shuffle/internal/prefix"
)

const (
	wordBytes = 7             // key bytes in a word; its low byte says how many are real
	keyGoesOn = wordBytes + 1 // in the low byte: the key is longer than this word

	// More buckets than these overflow the first-level cache or, for entries that
	// are not in the second, the number of streams that the processor follows.
	maxDigitBits         = 11
	maxUncachedDigitBits = 8
	cachedEntries        = 16 << 10

	// The keys of this many records stay in the second-level cache once they are read.
	cachedRecords = 2 << 10

	smallBucket = 24 // insertion sort takes over here
)

// keyWord orders keys by their first seven bytes, a prefix before a longer key.
func keyWord(key []byte) uint64 {
	return prefix.Word(key)&^0xff | uint64(min(len(key), keyGoesOn))
}

func (b *Buffer) loadWords(entries []Entry, depth int) {
	for i, e := range entries {
		if len(entries) > cachedRecords && i+distance < len(entries) {
			b.prefetchKey(entries[i+distance], depth)
		}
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
	b.sortWords(entries, spare)
	asked := len(entries) // how far the records of ties have been asked for
	if depth == 0 || len(entries) > cachedRecords {
		asked = 0
	}
	for i := 0; i+1 < len(entries); i++ {
		if !goOnTied(entries[i], entries[i+1]) {
			continue
		}
		tied := entries[i : i+ties(entries[i:])]
		for asked = max(asked, i); asked < min(i+min(len(tied), cachedRecords)+distance, len(entries)); asked++ {
			if goOnTied(entries[asked], entries[max(asked, 1)-1]) || goOnTied(entries[asked], entries[min(asked+1, len(entries)-1)]) {
				b.prefetchKey(entries[asked], depth+wordBytes)
			}
		}
		i += len(tied) - 1
		b.sortTied(tied, spare, depth+wordBytes)
	}
}

func goOnTied(a, b Entry) bool { return a.word == b.word && byte(a.word) == keyGoesOn }

// sortTied sorts entries whose keys share their first depth bytes.
func (b *Buffer) sortTied(entries, spare []Entry, depth int) {
	if len(entries) == 2 {
		if bytes.Compare(b.key(entries[0])[depth:], b.key(entries[1])[depth:]) > 0 {
			entries[0], entries[1] = entries[1], entries[0]
		}
		return
	}
	if common, equal := b.commonPrefix(entries, depth); !equal {
		b.loadWords(entries, depth+common)
		b.sortKeys(entries, spare[:len(entries)], depth+common)
	}
}

// commonPrefix returns how many more bytes than depth all keys share, unless
// that is too few to matter, and whether the keys are all the same.
func (b *Buffer) commonPrefix(entries []Entry, depth int) (length int, equal bool) {
	// Keys that came in order differ most at the two ends. Without this start, nested
	// ones would all be read in full at every depth.
	first, last := b.key(entries[0])[depth:], b.key(entries[len(entries)-1])[depth:]
	common := first[:prefix.Common(first, last)]
	equal = len(common) == max(len(first), len(last))
	for i := 1; i < len(entries); i++ {
		if len(entries) > cachedRecords {
			b.Prefetch(entries, i)
		}
		key := b.key(entries[i])[depth:]
		if bytes.HasPrefix(key, common) {
			equal = equal && len(key) == len(common)
		} else {
			common, equal = common[:prefix.Common(common, key)], false
		}
		if !equal && len(common) < wordBytes/2 {
			return 0, false
		}
	}
	return len(common), equal
}

// sortWords sorts entries by their words.
func (b *Buffer) sortWords(entries, spare []Entry) {
	b.radix(entries, spare[:len(entries)], entries, 0)
}

// radix is a most-significant-digit radix sort whose digit starts at the first
// bit in which the words differ. Entries move from src to other and back, and
// end in dst, which is one of the two. Its counters are b.counts[base:].
func (b *Buffer) radix(src, other, dst []Entry, base int) {
	var differ uint64
	for _, e := range src {
		differ |= e.word ^ src[0].word
	}
	if differ == 0 || len(src) <= smallBucket {
		insertionSort(dst, src)
		return
	}
	width := min(bits.Len(uint(len(src))), maxDigitBits, bits.Len64(differ))
	if len(src) > cachedEntries {
		width = min(width, maxUncachedDigitBits)
	}
	b.counts = slices.Grow(b.counts[:base], 1<<width)[:base+1<<width]
	ends := b.counts[base:]
	fullest := scatter(other, src, ends, uint(bits.Len64(differ)-width))

	// Each stretch of small buckets is finished in one pass.
	var sorted, start uint32
	for i := 0; fullest > smallBucket && i < len(ends); i++ {
		end := ends[i]
		if end-start > smallBucket {
			insertionSort(dst[sorted:start], other[sorted:start])
			b.radix(other[start:end], src[start:end], dst[start:end], base+len(ends))
			sorted = end
		}
		start = end
	}
	insertionSort(dst[sorted:], other[sorted:])
}

// scatter copies src to dst in the order of one digit, which has a value for
// each of ends. It leaves there where each bucket ends.
func scatter(dst, src []Entry, ends []uint32, shift uint) (fullest uint32) {
	shift, mask := shift&63, uint64(len(ends)-1)
	clear(ends)
	for _, e := range src {
		ends[e.word>>shift&mask]++
	}
	var total uint32
	for digit, count := range ends {
		ends[digit] = total
		total += count
		fullest = max(fullest, count)
	}
	for _, e := range src {
		end := &ends[e.word>>shift&mask]
		dst[*end] = e
		*end++
	}
	return fullest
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
