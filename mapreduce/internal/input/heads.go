package input

import (
	"iter"
	"sync"

	"github.com/sluice/sluice/blockstore/direct"
)

// The heads of up to maxLanes pieces are fetched at once.
const maxLanes, headSize = 16, 32 << 10

// A head is the start of a piece, read before its turn.
type head struct {
	offset int64
	bytes  []byte
}

// A lane reads the heads of some neighbouring pieces, one at a time.
type lane struct {
	Reader
	pieces   Split
	memory   []byte
	fetching sync.WaitGroup
}

// Each yields the pieces, each with the reader for it. If spare has room for several
// heads, it fetches them at once and from places far apart, so that a sample waits for
// all disks together. The order depends on nothing but sizes. It closes the readers.
func (r *Reader) Each(pieces Split, spare []byte) iter.Seq2[*Reader, Piece] {
	return func(yield func(*Reader, Piece) bool) {
		lanes := make([]lane, max(min(len(spare)/headSize, len(pieces), maxLanes), 1))
		for i := range lanes {
			l := &lanes[i]
			l.Reader, l.pieces = *r, pieces[i*len(pieces)/len(lanes):(i+1)*len(pieces)/len(lanes)]
			if len(lanes) > 1 {
				l.memory = spare[i*headSize:][:headSize]
			}
			defer l.Close()
			defer l.fetching.Wait()
			l.fetch()
		}
		for i, left := 0, len(pieces); left > 0; i++ {
			l := &lanes[i%len(lanes)]
			if l.fetching.Wait(); len(l.pieces) == 0 {
				continue
			} else if !yield(&l.Reader, l.pieces[0]) {
				return
			}
			l.pieces, left = l.pieces[1:], left-1
			l.fetch()
		}
	}
}

// fetch starts to read the next head. A failure is left for the piece's turn.
func (l *lane) fetch() {
	if l.head = (head{}); l.memory == nil || len(l.pieces) == 0 || l.pieces[0].Compressed() {
		return
	}
	l.fetching.Go(func() {
		piece := l.pieces[0]
		if offset := direct.RoundDown(piece.Start); piece.Size-offset > int64(len(l.memory)) && l.open(piece.File) == nil {
			if _, err := l.opened.ReadAt(l.memory, offset); err == nil {
				l.head = head{offset, l.memory}
			}
		}
	})
}

// take returns what the head has of the start of a range, and leaves the range the rest.
func (h head) take(want *direct.Range) []byte {
	end := min(want.End, h.offset+int64(len(h.bytes)))
	if want.Start < h.offset || want.Start >= end {
		return nil
	}
	taken := h.bytes[want.Start-h.offset : end-h.offset]
	want.Start, want.Likely = end, max(want.Expected(), end)
	return taken
}
