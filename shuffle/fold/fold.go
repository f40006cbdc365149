// Package fold combines the values of equal keys in a hash table, before they
// cost a place in a sort buffer.
//
// Most of such a table is in no cache. A record therefore waits in a short
// queue while the processor fetches its slot, and is folded in when its turn
// comes. A [Table] belongs to one task.
package fold

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/prefetch"
)

const (
	queueLength = 32
	minSlots    = 512

	// A key of up to 15 bytes lies in its slot, and the last byte is its length
	// plus one. A longer key's slot has its hash, and then longMark (8 bits), its
	// length (24) and its offset among the long keys (32). Longer ones still are
	// not worth a table.
	maxInline   = 15
	maxLong     = 512
	markShift   = 56
	longMark    = 0xff << markShift
	lengthShift = 32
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

	space []slot[V] // slots lies at one end, so it can grow into the other
	slots []slot[V]
	used  int
	long  []byte

	seed maphash.Seed
	mix  [2]uint64

	turn       uint
	queue      [queueLength]slot[V]
	homes      [queueLength]uint64 // hashes, which outlast a change of size
	queuedLong [queueLength][maxLong]byte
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

// AddBytes is Add for a key in bytes.
func (t *Table[V]) AddBytes(key []byte, value V) {
	t.Add(unsafe.String(unsafe.SliceData(key), len(key)), value)
}

// Add folds a record into the table. It does not keep key.
func (t *Table[V]) Add(key string, value V) {
	turn := t.turn % queueLength
	t.turn++
	record := &t.queue[turn]
	at := scale(t.homes[turn], len(t.slots))
	if s := &t.slots[at]; s.head == record.head && s.tail == record.tail && 0 < s.tail && s.tail < longMark {
		s.value = t.fold(s.value, record.value)
	} else {
		t.settle(turn)
	}

	var head, tail uint64
	switch {
	case canLoad16(key):
		head, tail = load16(key)
	case len(key) <= maxLong:
		head, tail = t.describe(key, turn)
	default:
		record.tail = 0
		t.spill(unsafe.Slice(unsafe.StringData(key), len(key)), value)
		return
	}
	hash := t.hash(head, tail)
	record.head, record.tail, record.value, t.homes[turn] = head, tail, value, hash
	prefetch.Span(t.slots, scale(hash, len(t.slots)), 1)
}

// describe returns the words of a key that cannot be loaded in place.
func (t *Table[V]) describe(key string, turn uint) (head, tail uint64) {
	if len(key) > maxInline {
		copy(t.queuedLong[turn][:], key)
		return maphash.String(t.seed, key), longMark | uint64(len(key))<<lengthShift
	}
	var padded [16]byte
	copy(padded[:], key)
	padded[maxInline] = byte(len(key) + 1)
	return binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
}

func (t *Table[V]) hash(head, tail uint64) uint64 {
	hi, lo := bits.Mul64(head^t.mix[0], tail^t.mix[1])
	return (hi ^ lo) * 0x9e3779b97f4a7c15
}

// scale maps a hash to one of n slots, where the search for its key starts.
func scale(hash uint64, n int) int {
	at, _ := bits.Mul64(hash, uint64(n))
	return int(at)
}

// withoutOffset returns a slot's tail as it was in the queue.
func withoutOffset(tail uint64) uint64 {
	if tail >= longMark {
		return tail >> lengthShift << lengthShift
	}
	return tail
}

func longLength(tail uint64) uint64 { return tail &^ longMark >> lengthShift }

func (t *Table[V]) longKey(tail uint64) []byte { return t.long[uint32(tail):][:longLength(tail)] }

// settle moves a queued record, if there is one, into the slots.
func (t *Table[V]) settle(turn uint) {
	record := &t.queue[turn]
	if record.tail == 0 {
		return
	}
	var long []byte
	if record.tail >= longMark {
		long = t.queuedLong[turn][:longLength(record.tail)]
	}
	at := scale(t.homes[turn], len(t.slots))
	for ; t.slots[at].tail != 0; at = t.after(at) {
		s := &t.slots[at]
		if s.head == record.head && withoutOffset(s.tail) == record.tail && (long == nil || string(t.longKey(s.tail)) == string(long)) {
			s.value = t.fold(s.value, record.value)
			return
		}
	}
	t.slots[at] = *record
	if long != nil {
		t.slots[at].tail |= uint64(len(t.long))
		t.long = append(t.long, long...)
	}
	if t.used++; len(t.long)+maxLong > cap(t.long) || t.used > len(t.slots)/2 && !t.grow() {
		t.empty()
	}
}

func (t *Table[V]) after(at int) int {
	if at++; at == len(t.slots) {
		return 0
	}
	return at
}

// grow moves the slots to a larger table at the other end of the space.
func (t *Table[V]) grow() bool {
	old := t.slots
	size := min(4*len(old), len(t.space)-len(old))
	if size < len(old)*5/4 {
		return false
	}
	if t.slots = t.space[:size]; &old[0] == &t.space[0] {
		t.slots = t.space[len(t.space)-size:]
	}
	clear(t.slots)
	for i := range old {
		if s := &old[i]; s.tail != 0 {
			at := scale(t.hash(s.head, withoutOffset(s.tail)), size)
			for t.slots[at].tail != 0 {
				at = t.after(at)
			}
			t.slots[at] = *s
		}
	}
	return true
}

// Flush spills every record.
func (t *Table[V]) Flush() {
	for turn := range uint(queueLength) {
		t.settle(turn)
		t.queue[turn].tail = 0
	}
	t.empty()
}

func (t *Table[V]) empty() {
	inline := make([]byte, 16)
	for i := range t.slots {
		const distance = 64
		if i+distance < len(t.slots) && t.slots[i+distance].tail >= longMark {
			tail := t.slots[i+distance].tail
			prefetch.Span(t.long, int(uint32(tail)), int(longLength(tail)))
		}
		switch s := &t.slots[i]; {
		case s.tail >= longMark:
			t.spill(t.longKey(s.tail), s.value)
		case s.tail != 0:
			binary.LittleEndian.PutUint64(inline, s.head)
			binary.LittleEndian.PutUint64(inline[8:], s.tail)
			t.spill(inline[:inline[maxInline]-1], s.value)
		}
	}
	clear(t.slots)
	t.used, t.long = 0, t.long[:0]
}
