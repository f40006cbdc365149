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
	"errors"
	"io"
	"math/bits"

	"github.com/sluice/sluice/shuffle/internal/frame"
	"github.com/sluice/sluice/shuffle/internal/prefix"
)

// MaxRuns is the most runs that one tree merges.
const MaxRuns = 1 << runBits

const (
	runBits    = 11
	runMask    = MaxRuns - 1
	chunkBytes = 5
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
	value := prefix.Word(chunk)>>(64-8*chunkBytes)<<3 | uint64(min(len(chunk), chunkBytes))
	return uint64(firstChunk-index)<<indexShift | value<<runBits
}

// A Tree yields the records of its runs in order.
type Tree struct {
	runs     []*frame.Reader
	compare  func(a, b []byte) int
	losers   []uint64 // a binary heap's shape, with run i as leaf len(losers)+i
	winner   uint64
	started  bool
	previous []byte
	err      error
}

// New returns a tree over runs that are sorted by compare, or as bytes if that
// is nil. spare must have room for any one key.
func New(runs []*frame.Reader, compare func(a, b []byte) int, spare []byte) *Tree {
	leaves := 1 << bits.Len(uint(max(len(runs), 1)-1))
	return &Tree{runs: runs, compare: compare, losers: make([]uint64, leaves), previous: spare}
}

// Err returns the error that ended the merge early, if any.
func (t *Tree) Err() error { return t.err }

// Repeats reports whether the current key is known to equal the one before.
// In byte order that is always known.
func (t *Tree) Repeats() bool { return t.winner&^runMask == codeEqual }

// Next returns the run whose current record is next, or nil at the end.
func (t *Tree) Next() *frame.Reader {
	if !t.started || t.winner >= codeExhausted {
		return t.start()
	}
	index := t.winner & runMask
	run := t.runs[index]
	previous := run.Key
	contestant := index
	if !run.Step() {
		previous = append(t.previous[:0], previous...)
		if !t.load(run) {
			contestant |= codeExhausted
		}
	}
	switch key := run.Key; {
	case contestant >= codeExhausted:
	case t.compare != nil:
		contestant |= codeUnknown
	default:
		common := prefix.Common(previous, key)
		if common == len(key) {
			t.winner = codeEqual | index // it would win every match that its twin won
			return run
		}
		contestant |= codeAt(key, common)
	}

	losers := t.losers
	for node := (uint64(len(losers)) + index) / 2; node > 0; node /= 2 {
		rival := losers[node]
		if rival^contestant <= runMask {
			contestant, losers[node] = t.breakTie(contestant, rival)
			continue
		}
		// Arithmetic instead of a branch, which would be mispredicted half the time.
		_, less := bits.Sub64(rival, contestant, 0)
		swap := (rival ^ contestant) & -less
		losers[node] = rival ^ swap
		contestant ^= swap
	}
	t.winner = contestant
	return t.current()
}

func (t *Tree) current() *frame.Reader {
	if t.winner >= codeExhausted || t.err != nil {
		t.winner = codeExhausted
		return nil
	}
	return t.runs[t.winner&runMask]
}

func (t *Tree) start() *frame.Reader {
	if !t.started {
		t.started = true
		t.winner = t.play(1)
	}
	return t.current()
}

func (t *Tree) load(run *frame.Reader) bool {
	err := run.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		t.err = err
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
		case t.compare != nil:
			return codeUnknown | uint64(index)
		}
		return codeAt(t.runs[index].Key, 0) | uint64(index)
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
	keyA, keyB := t.runs[a&runMask].Key, t.runs[b&runMask].Key
	if t.compare != nil {
		if t.compare(keyA, keyB) > 0 {
			return b, a
		}
		return a, b
	}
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
