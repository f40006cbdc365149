// Package fold combines the values of equal keys in a hash table, before they
// cost a place in a sort buffer.
//
// Most of such a table is in no cache. A [Table] therefore queues a batch of
// records, touches all their slots so that the processor waits for them
// together, and only then updates them. A Table belongs to one task.
package fold

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/sluice/sluice/blockstore/direct"
)

const (
	batchSize = 128
	minSlots  = 4 * batchSize

	// A key of up to 15 bytes lies in its slot, and the last byte is its length
	// plus one. A longer key's slot has its hash, and then its place among the
	// long keys: offset (32 bits), length (24) and longMark (8).
	maxInline = 15
	maxLong   = 4 << 10
	longMark  = 0xff
	markShift = 56
)

// A slot is empty if its tail is zero.
type slot[V any] struct {
	head, tail uint64
	value      V
}

// A Table folds values of type V, which must hold no pointers.
type Table[V any] struct {
	fold  func(a, b V) V
	spill func(key []byte, value V)

	queued int
	queue  [batchSize]slot[V]

	space []slot[V] // slots lies at one end, so it can grow into the other
	slots []slot[V]
	used  int
	long  []byte // keys too long for a slot: those of slots, then those of queue
	kept  int    // where those of queue start

	seed    maphash.Seed
	mix     [2]uint64
	touched uint64
}

// MinMemory returns the least memory that a table of V can work in.
func MinMemory[V any]() int { return 4 * (minSlots*int(unsafe.Sizeof(slot[V]{})) + 2*direct.Align) }

// New returns an empty table in arena, which holds at least [MinMemory].
// Records leave through spill, in no order, when it is full or flushed.
func New[V any](arena direct.Arena, fold func(a, b V) V, spill func(key []byte, value V)) *Table[V] {
	const maxMemory = 2 << 30
	size := min(arena.Len(), maxMemory)
	t := &Table[V]{fold: fold, spill: spill, seed: maphash.MakeSeed(), mix: [2]uint64{rand.Uint64(), rand.Uint64()}}
	t.space = direct.View[slot[V]](arena.Take(size * 3 / 4))
	t.long = arena.Take(direct.RoundDown(size / 4))[:0]
	t.slots = t.space[:minSlots]
	clear(t.slots)
	return t
}

// Add folds a record into the table. It does not keep key.
func (t *Table[V]) Add(key []byte, value V) {
	if len(key) > maxInline {
		t.addLong(key, value)
		return
	}
	head, tail := load16(key)
	t.enqueue(slot[V]{head, tail | uint64(len(key)+1)<<markShift, value})
}

func (t *Table[V]) enqueue(record slot[V]) {
	t.queue[t.queued%batchSize] = record
	if t.queued++; t.queued == batchSize {
		t.drain()
	}
}

func (t *Table[V]) addLong(key []byte, value V) {
	if len(key) > min(maxLong, cap(t.long)) {
		t.spill(key, value)
		return
	}
	if len(t.long)+len(key) > cap(t.long) {
		t.Flush()
	}
	place := longMark<<markShift | uint64(len(key))<<32 | uint64(len(t.long))
	t.long = append(t.long, key...)
	t.enqueue(slot[V]{maphash.Bytes(t.seed, key), place, value})
}

func isLong(tail uint64) bool { return tail>>markShift == longMark }

func (t *Table[V]) longKey(tail uint64) []byte { return t.long[uint32(tail):][:tail>>32&0xffffff] }

// home returns the slot, of n, where the search for a key starts.
func (t *Table[V]) home(head, tail uint64, n int) int {
	if isLong(tail) {
		tail = 0
	}
	hi, lo := bits.Mul64(head^t.mix[0], tail^t.mix[1])
	index, _ := bits.Mul64((hi^lo)*0x9e3779b97f4a7c15, uint64(n))
	return int(index)
}

// drain moves the queue into the slots.
func (t *Table[V]) drain() {
	slots, queue := t.slots, t.queue[:t.queued]
	var homes [batchSize]int
	for i := range queue {
		homes[i] = t.home(queue[i].head, queue[i].tail, len(slots))
	}
	var sum uint64
	for _, home := range homes[:len(queue)] {
		sum += slots[home].head + slots[min(home+1, len(slots)-1)].tail
	}
	t.touched = sum

	for i := range queue {
		record := &queue[i]
		for at := homes[i]; ; {
			s := &slots[at]
			if s.head == record.head && (s.tail == record.tail || t.sameLong(s.tail, record.tail)) {
				s.value = t.fold(s.value, record.value)
				break
			}
			if s.tail == 0 {
				*s = *record
				t.keepLong(s)
				t.used++
				break
			}
			if at++; at == len(slots) {
				at = 0
			}
		}
	}
	t.queued, t.long = 0, t.long[:t.kept]
	if t.used > len(slots)/2 && !t.grow() {
		t.empty()
	}
}

func (t *Table[V]) sameLong(a, b uint64) bool {
	return isLong(a) && isLong(b) && bytes.Equal(t.longKey(a), t.longKey(b))
}

// keepLong moves a new slot's long key out of the queue's part of t.long.
func (t *Table[V]) keepLong(s *slot[V]) {
	if isLong(s.tail) {
		n := copy(t.long[t.kept:], t.longKey(s.tail))
		s.tail = s.tail>>32<<32 | uint64(t.kept)
		t.kept += n
	}
}

// grow moves the slots to a larger table at the other end of the space.
func (t *Table[V]) grow() bool {
	old := t.slots
	size := min(2*len(old), len(t.space)-len(old))
	if size < len(old)*5/4 {
		return false
	}
	if t.slots = t.space[:size]; &old[0] == &t.space[0] {
		t.slots = t.space[len(t.space)-size:]
	}
	clear(t.slots)
	for i := range old {
		if s := &old[i]; s.tail != 0 {
			at := t.home(s.head, s.tail, size)
			for t.slots[at].tail != 0 {
				if at++; at == size {
					at = 0
				}
			}
			t.slots[at] = *s
		}
	}
	return true
}

// Flush spills every record.
func (t *Table[V]) Flush() {
	t.drain()
	t.empty()
}

func (t *Table[V]) empty() {
	inline := make([]byte, 16)
	for i := range t.slots {
		switch s := &t.slots[i]; {
		case isLong(s.tail):
			t.spill(t.longKey(s.tail), s.value)
		case s.tail != 0:
			binary.LittleEndian.PutUint64(inline, s.head)
			binary.LittleEndian.PutUint64(inline[8:], s.tail)
			t.spill(inline[:inline[maxInline]-1], s.value)
		}
	}
	clear(t.slots)
	t.used, t.kept, t.long = 0, 0, t.long[:0]
}
