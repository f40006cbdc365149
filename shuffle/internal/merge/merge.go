// Package merge merges sorted runs with a tree of losers.
//
// Keys in byte order are compared by offset-value coding. Each contestant is
// one integer that says where its key first differs from the key that last
// beat it, and what it has there:
//
//	| 1022 - chunk index (10) | chunk (40) | chunk's length (3) | run (11) |
//
// Contestants coded against the same key order as their integers do, and the
// loser's code holds against the winner as well. Keys are read only on a tie,
// so a long common prefix costs nothing, and equal keys are recognised free.
package merge

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"github.com/sluice/sluice/shuffle/internal/frame"
	"github.com/sluice/sluice/shuffle/internal/prefix"
	"github.com/sluice/sluice/shuffle/internal/slots"
)

// MaxRuns is the most runs that one tree merges.
const MaxRuns = 1 << runBits

const (
	runBits    = 11
	runMask    = MaxRuns - 1
	chunkBytes = 5
	chunkShift = 64 - 8*chunkBytes
	indexShift = 54
	firstChunk = 1022
	lastChunk  = firstChunk - 1 // stands for every later one too

	codeEqual     uint64 = 0
	codeUnknown   uint64 = 1 << indexShift // always ties, so the keys decide
	codeExhausted uint64 = (firstChunk + 1) << indexShift
)

// codeAt codes a key that first differs from a smaller one at the given offset.
func codeAt(key []byte, offset int) uint64 {
	index := uint(offset) / chunkBytes
	if index >= lastChunk {
		return codeUnknown
	}
	chunk := key[index*chunkBytes:]
	return code(index, prefix.Word(chunk), min(len(chunk), chunkBytes))
}

// code codes a chunk, given a word that starts with it.
func code(index uint, word uint64, length int) uint64 {
	return uint64(firstChunk-index)<<indexShift | (word>>chunkShift<<3|uint64(length))<<runBits
}

func word(key []byte) uint64 { return binary.BigEndian.Uint64(key) }

// A Tree yields the records of its runs in order.
type Tree struct {
	runs     []*frame.Reader
	order    slots.Slots // each run has the slot of its index
	losers   []uint64    // a binary heap's shape, with run i as leaf len(losers)+i
	winner   uint64
	started  bool
	previous []byte
	failed   *frame.Reader
	err      error
}

// New returns a tree over runs that are sorted in the given order, or as bytes if
// that is nil. spare must have room for any one key.
func New(runs []*frame.Reader, order slots.Slots, spare []byte) *Tree {
	leaves := 1 << bits.Len(uint(max(len(runs), 1)-1))
	return &Tree{runs: runs, order: order, losers: make([]uint64, leaves), previous: spare}
}

// Failure returns the run and the error that ended the merge early, if any.
func (t *Tree) Failure() (*frame.Reader, error) { return t.failed, t.err }

// Repeats reports whether the current key is known to equal the one before.
// In byte order that is always known.
func (t *Tree) Repeats() bool { return t.winner&^runMask == codeEqual }

// Next returns the next record, which is valid until the next call.
func (t *Tree) Next() (key, value []byte, ok bool) {
	if !t.started {
		t.started, t.winner = true, t.play(1)
	} else if t.winner < codeExhausted {
		t.winner = t.advance(t.winner & runMask)
	}
	if t.winner >= codeExhausted || t.err != nil {
		t.winner = codeExhausted
		return nil, nil, false
	}
	run := t.runs[t.winner&runMask]
	return run.Key(), run.Value(), true
}

// advance moves the last winner's run to its next record, and returns the new
// winner.
func (t *Tree) advance(index uint64) uint64 {
	run := t.runs[index]
	previous := run.Key()
	contestant := codeUnknown
	if !run.Step() {
		previous = append(t.previous[:0], previous...)
		if !t.load(run) {
			contestant = codeExhausted
		}
	}
	if key := run.Key(); contestant != codeExhausted {
		if t.order != nil {
			t.order.Load(int(index), key)
		} else if len(key) >= 8 && len(previous) >= 8 && (word(key)^word(previous))>>chunkShift != 0 {
			contestant = code(0, word(key), chunkBytes)
		} else if common := prefix.Common(previous, key); common < len(key) {
			contestant = codeAt(key, common)
		} else {
			return codeEqual | index // it would win every match that its twin won
		}
	}

	contestant |= index
	for node := (uint64(len(t.losers)) + index) / 2; ; node /= 2 {
		if contestant, node = climb(t.losers, contestant, node); node == 0 {
			return contestant
		}
		contestant, t.losers[node] = t.breakTie(contestant, t.losers[node])
	}
}

// climb plays the matches from node upwards, and returns their winner and the
// node of a tie, or zero at the top. In a function of its own, its choices
// compile to conditional moves, where branches would be mispredicted by half.
//
//go:noinline
func climb(losers []uint64, contestant, node uint64) (winner, tie uint64) {
	for ; node > 0 && node < uint64(len(losers)); node /= 2 {
		rival := losers[node]
		if rival^contestant <= runMask {
			break
		}
		losers[node], contestant = max(rival, contestant), min(rival, contestant)
	}
	return contestant, node
}

func (t *Tree) load(run *frame.Reader) bool {
	err := run.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		t.failed, t.err = run, err
	}
	return err == nil
}

// play fills the subtree under node with each run's first record, and returns
// its winner.
func (t *Tree) play(node int) uint64 {
	if index := node - len(t.losers); index >= 0 {
		switch {
		case index >= len(t.runs) || !t.load(t.runs[index]):
			return codeExhausted
		case t.order != nil:
			t.order.Load(index, t.runs[index].Key())
			return codeUnknown | uint64(index)
		}
		return codeAt(t.runs[index].Key(), 0) | uint64(index)
	}
	a, b := t.play(2*node), t.play(2*node+1)
	winner, loser := min(a, b), max(a, b)
	if a^b <= runMask {
		winner, loser = t.breakTie(a, b)
	}
	t.losers[node] = loser
	return winner
}

// breakTie decides between equal codes, and codes the loser against the winner.
func (t *Tree) breakTie(a, b uint64) (winner, loser uint64) {
	if a >= codeExhausted || a&^runMask == codeEqual {
		return a, b
	}
	if t.order != nil {
		if t.order.Compare(int(a&runMask), int(b&runMask)) > 0 {
			return b, a
		}
		return a, b
	}
	keyA, keyB := t.runs[a&runMask].Key(), t.runs[b&runMask].Key()
	common := int(firstChunk-a>>indexShift) * chunkBytes
	common += prefix.Common(keyA[common:], keyB[common:])
	switch {
	case common == len(keyA) && common == len(keyB):
		return a, codeEqual | b&runMask
	case common == len(keyA) || common < len(keyB) && keyA[common] < keyB[common]:
		return a, codeAt(keyB, common) | b&runMask
	}
	return b, codeAt(keyA, common) | a&runMask
}
