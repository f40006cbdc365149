// Package sorter sorts a buffer of records by partition and key.
//
// The records never move. Each has a 16-byte index entry holding a few bytes
// of its key, and a radix sort orders the entries. Entries that tie are given
// the next bytes of their keys and sorted again, so the cost follows the
// length of the prefix that tells keys apart, whatever their distribution.
package sorter

import (
	"iter"
	"sort"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/frame"
	"github.com/sluice/sluice/shuffle/internal/prefetch"
	"github.com/sluice/sluice/shuffle/internal/slots"
)

// MaxMemory is the most memory that a [Buffer] can address.
const MaxMemory = 1 << 31

// An Entry stands for one record of a [Buffer].
type Entry struct {
	word         uint64 // what the entry is being sorted by
	offset, size uint32
}

const entrySize = 16

// A Buffer holds records at the front of its memory and their entries at the
// back, with enough of a gap between them for a second copy of the entries.
type Buffer struct {
	memory  []byte
	slots   []Entry // the same memory
	used    int
	count   int
	largest int
	counts  []uint32 // a stack of bucket counters for the radix sort
}

// New returns an empty buffer over aligned memory.
func New(memory []byte) *Buffer {
	slots := direct.View[Entry](memory)
	return &Buffer{memory: memory[:len(slots)*entrySize], slots: slots} // both must end at the same byte
}

// Len returns the number of records.
func (b *Buffer) Len() int { return b.count }

// Size returns the encoded size of all records, and of the largest.
func (b *Buffer) Size() (total, largest int) { return b.used, b.largest }

// Reset empties the buffer.
func (b *Buffer) Reset() { b.used, b.count, b.largest = 0, 0, 0 }

// Unassigned is the partition of a record that [Buffer.SortByKey] will place.
const Unassigned = -1

// Add copies a record into the buffer, or reports that there is no room.
func (b *Buffer) Add(partition int, key, value []byte) bool {
	size := frame.RecordSize(len(key), len(value))
	if b.used+size+2*entrySize*(b.count+1) > len(b.memory) {
		return false
	}
	word := uint64(partition)
	if partition == Unassigned {
		word = keyWord(key)
	}
	frame.PutRecord(b.memory[b.used:], key, value)
	b.count++
	b.slots[len(b.slots)-b.count] = Entry{word, uint32(b.used), uint32(size)}
	b.used += size
	b.largest = max(b.largest, size)
	return true
}

// Record returns an entry's record, encoded.
func (b *Buffer) Record(e Entry) []byte { return b.memory[e.offset : e.offset+e.size] }

func (b *Buffer) key(e Entry) []byte {
	key, _ := frame.SplitRecord(b.Record(e))
	return key
}

// WriteTo appends the entries' records to w.
func (b *Buffer) WriteTo(w *frame.Writer, entries []Entry) {
	for i, e := range entries {
		b.Prefetch(entries, i)
		w.AppendEncoded(b.Record(e))
	}
}

// distance is how many entries ahead of a loop their records are asked for.
const distance = 24

// Prefetch asks for the record that a loop, now at entries[i], will soon reach.
func (b *Buffer) Prefetch(entries []Entry, i int) {
	if i += distance; i < len(entries) {
		prefetch.Span(b.memory, int(entries[i].offset), int(entries[i].size))
	}
}

// prefetchKey asks for a record's lengths, and for its key's bytes after depth.
func (b *Buffer) prefetchKey(e Entry, depth int) {
	prefetch.Span(b.memory, int(e.offset), min(int(e.size), depth+32))
}

func (b *Buffer) index() (entries, spare []Entry) {
	start := len(b.slots) - b.count
	return b.slots[start:], b.slots[start-b.count : start]
}

// SortByPartition yields each partition that was given to Add, with its
// entries in the given order. Nil is that of the bytes.
func (b *Buffer) SortByPartition(order slots.Slots) iter.Seq2[int, []Entry] {
	return func(yield func(int, []Entry) bool) {
		entries, spare := b.index()
		b.sortWords(entries, spare)
		for len(entries) > 0 {
			partition, n := int(entries[0].word), ties(entries)
			if order == nil {
				b.loadWords(entries[:n], 0)
			}
			b.sort(entries[:n], spare[:n], order)
			if !yield(partition, entries[:n]) {
				return
			}
			entries = entries[n:]
		}
	}
}

// SortByKey is SortByPartition for [Unassigned] records. partitionOf must
// never fall as keys rise, so that only a few keys need to be asked about.
func (b *Buffer) SortByKey(order slots.Slots, partitionOf func(key []byte) int) iter.Seq2[int, []Entry] {
	return func(yield func(int, []Entry) bool) {
		entries, spare := b.index()
		b.sort(entries, spare, order)
		for len(entries) > 0 {
			partition := partitionOf(b.key(entries[0]))
			n := 1 + sort.Search(len(entries)-1, func(i int) bool {
				return partitionOf(b.key(entries[i+1])) > partition
			})
			if !yield(partition, entries[:n]) {
				return
			}
			entries = entries[n:]
		}
	}
}

func (b *Buffer) sort(entries, spare []Entry, order slots.Slots) {
	if order == nil {
		b.sortKeys(entries, spare, 0)
	} else {
		b.sortCustom(entries, spare, order)
	}
}
