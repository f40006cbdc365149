package engine

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
)

// A keyTable numbers the distinct values of some columns from zero, in the order that they come.
//
// Most keys are a few small integers or letters. Those are packed into a word, column
// by column, and compared as that. For any other, the word is a hash of its encoding.
type keyTable struct {
	salt uint64
	seed maphash.Seed

	slots []int32 // a key's number and one; a power of two of them, at most half in use

	words   []uint64
	ends    []int // of each key in encoded
	encoded []byte
}

const (
	hashed = 1 << 63 // marks a word that is not the key itself
	none   = -1      // in place of a key's or a row's number

	cachedBytes = 512 << 10 // a smaller table stays in a core's cache
)

func newKeyTable(room int) *keyTable {
	return &keyTable{
		salt: rand.Uint64(), seed: maphash.MakeSeed(), slots: make([]int32, 2<<bits.Len(uint(max(room, 32)))),
		words: make([]uint64, 0, room), ends: make([]int, 1, room+1),
	}
}

func (t *keyTable) len() int { return len(t.words) }

func (t *keyTable) size() int { return 4*len(t.slots) + 16*len(t.words) + len(t.encoded) }

func (t *keyTable) key(number int) []byte { return t.encoded[t.ends[number]:t.ends[number+1]] }

func (t *keyTable) clear() {
	clear(t.slots)
	t.words, t.ends, t.encoded = t.words[:0], t.ends[:1], t.encoded[:0]
}

func (t *keyTable) home(word uint64) int {
	high, low := bits.Mul64(word^t.salt, 0x9e3779b97f4a7c15)
	return int((high ^ low) * 0xbf58476d1ce4e5b9 >> 32)
}

// add puts a new key in a free slot, and returns its number.
func (t *keyTable) add(slot int, word uint64, key []byte) int32 {
	t.words, t.encoded = append(t.words, word), append(t.encoded, key...)
	t.ends, t.slots[slot] = append(t.ends, len(t.encoded)), int32(t.len())
	if 2*t.len() > len(t.slots) {
		// Left to append, these would grow by quarters, and so be copied five times over.
		t.words, t.ends, t.encoded = slices.Grow(t.words, t.len()), slices.Grow(t.ends, t.len()), slices.Grow(t.encoded, len(t.encoded))
		t.slots = make([]int32, 2*len(t.slots))
		mask := len(t.slots) - 1
		for number, word := range t.words {
			for slot = t.home(word); t.slots[slot&mask] != 0; slot++ { //nolint:revive // it only searches
			}
			t.slots[slot&mask] = int32(number + 1)
		}
	}
	return int32(t.len() - 1)
}

// A finder looks batches of keys up for one task. Several may share a table that they do not add to.
type finder struct {
	table *keyTable
	adds  bool

	words   []uint64
	numbers []int32
	key     []byte

	// The encodings of the batch's keys that do not fit in a word.
	encoded []byte
	ends    []int

	touched uint64 // keeps the loads of warm from being optimized away
}

// find returns the number of each row's key, or none.
func (f *finder) find(keys *column.Batch) []int32 {
	f.words, f.numbers = zeroed(f.words, keys.Rows), zeroed(f.numbers, keys.Rows)
	for i, v := range keys.Columns {
		width := uint(63 / len(keys.Columns))
		pack(f.words, v, uint(i)*width, width)
	}
	t, encoded, ends := f.table, f.encoded[:0], zeroed(f.ends, 1)
	for row, word := range f.words {
		if start := len(encoded); word >= hashed {
			encoded = keys.Encode(encoded, row)
			f.words[row], ends = maphash.Bytes(t.seed, encoded[start:])|hashed, append(ends, len(encoded))
		}
	}
	if f.encoded, f.ends = encoded, ends; t.size() > cachedBytes && t.len() > 0 {
		f.warm()
	}
	for row, word := range f.words {
		var key []byte
		if word >= hashed {
			key, ends = encoded[ends[0]:ends[1]], ends[1:]
		}
		mask := len(t.slots) - 1
		slot := t.home(word) & mask
		number := t.slots[slot] - 1
		for number != none && (t.words[number] != word || word >= hashed && !bytes.Equal(t.key(int(number)), key)) {
			slot = (slot + 1) & mask
			number = t.slots[slot] - 1
		}
		if number == none && f.adds {
			if word < hashed {
				f.key = keys.Encode(f.key[:0], row)
				key = f.key
			}
			number = t.add(slot, word, key)
		}
		f.numbers[row] = number
	}
	return f.numbers
}

// warm fetches what a batch's searches will look at first. These loops have no branch that
// waits for memory, so their cache misses overlap.
func (f *finder) warm() {
	t, numbers, sum := f.table, f.numbers[:len(f.words)], uint64(0)
	for row, word := range f.words {
		numbers[row] = t.slots[t.home(word)&(len(t.slots)-1)]
	}
	for row, number := range numbers {
		numbers[row] = number - 1 - (number-1)>>31 // an empty slot gives the first key
		sum += t.words[numbers[row]]
	}
	if len(f.encoded) > 0 {
		for _, number := range numbers {
			sum += uint64(t.encoded[t.ends[number]])
		}
	}
	f.touched = sum
}

// pack gives each value a code of width bits in its row's word, where zero is NULL,
// and marks the words of those that do not fit.
func pack(words []uint64, v *column.Vector, shift, width uint) {
	shift, width = shift&63, width&63
	most := uint64(1)<<width - 1
	for row, n := range v.Ints {
		if code := uint64(n<<1 ^ n>>63); code < most {
			words[row] |= (code + 1) << shift
		} else {
			words[row] |= hashed
		}
	}
	for row, high := range v.High {
		if high != v.Ints[row]>>63 {
			words[row] |= hashed
		}
	}
	for row, text := range v.Bytes {
		if 8*uint(len(text)) >= width {
			words[row] |= hashed
			continue
		}
		code := uint64(1)
		for _, b := range text {
			code = code<<8 | uint64(b)
		}
		words[row] |= code << shift
	}
	for row := range v.Doubles {
		words[row] |= hashed
	}
	for row, null := range v.Nulls {
		if null {
			words[row] &^= most << shift
		}
	}
}

// zeroed returns n zeros, in the memory of s if it has enough.
func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}
