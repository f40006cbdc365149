package shuffle

import (
	"context"
	"slices"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/frame"
	"github.com/sluice/sluice/shuffle/internal/merge"
)

const (
	minReadAhead = 2 * frame.Size
	maxReadAhead = 4 << 20

	// More read-ahead than this in all gains nothing, unless requests would
	// become too small for a disk.
	ampleReadAhead = 16 << 20
	fairReadAhead  = 1 << 20

	// Another process's memory has no seeks to spread, and a buffer is dear to touch first.
	memoryReadAhead = 256 << 10
)

// buffers returns the sizes of what a reader of s needs besides read-ahead.
func (s Segment) buffers() (joined, unpacked, large int) {
	if s.Memory == nil {
		joined = frame.Size
	}
	if s.Compressed {
		unpacked = frame.Size
	}
	if s.LargestRecord > frame.Size {
		large = direct.RoundUp(s.LargestRecord)
	}
	return joined, unpacked, large
}

// A demand is the least memory in which some segments can be merged.
type demand struct {
	buffers, streams, largest int
}

func (d *demand) add(s Segment) {
	joined, unpacked, large := s.buffers()
	d.buffers += joined + unpacked + large
	d.largest = max(d.largest, s.LargestRecord)
	if s.Memory == nil {
		d.streams++
	}
}

// total includes two spare keys: one for the merge, and one for grouping.
func (d *demand) total() int { return d.buffers + d.streams*minReadAhead + 2*direct.RoundUp(d.largest) }

// fitting returns how many of the first segments one merge can take.
func fitting(segments []Segment, memory int) int {
	var d demand
	for i, s := range segments {
		if d.add(s); d.total() > memory || i == merge.MaxRuns {
			return i
		}
	}
	return len(segments)
}

// readers are segments that are open for merging.
type readers struct {
	segments           []Segment
	readers            []*frame.Reader
	ahead              []Stream
	mergeKey, groupKey []byte
}

// open starts reading segments, which must be [fitting] in arena. No reader
// yields a record before it is told how far to go.
func (n *Node) open(ctx context.Context, segments []Segment, arena direct.Arena) *readers {
	var d demand
	for _, s := range segments {
		d.add(s)
	}
	share := 0
	if d.streams > 0 {
		share = minReadAhead + (arena.Len()-d.total())/d.streams
		share = direct.RoundDown(min(share, maxReadAhead, max(fairReadAhead, ampleReadAhead/d.streams)))
	}
	in := &readers{segments: segments, mergeKey: arena.Take(d.largest), groupKey: arena.Take(d.largest)}
	for _, s := range segments {
		joined, unpacked, large := s.buffers()
		stored := direct.Cutter{Rest: s.Memory, Spare: arena.Take(joined)}
		if s.Memory == nil {
			// Twice the aligned span lets a small segment arrive in one request.
			span := direct.RoundUp(s.End) - direct.RoundDown(s.Start)
			size := min(int64(share), 2*span)
			if !s.Spilled {
				size = min(size, span+frame.Size, int64(max(memoryReadAhead, direct.RoundDown(ampleReadAhead/d.streams))))
			}
			ahead := s.Source.Open(ctx, direct.Range{Start: s.Start, End: s.End}, n.config.Queue, arena.Take(int(size)))
			in.ahead = append(in.ahead, ahead)
			stored.Source = ahead
		}
		at := frame.Position{Run: s.Run, Offset: s.Start}
		in.readers = append(in.readers, frame.NewReader(stored, at, arena.Take(unpacked), arena.Take(large)))
	}
	return in
}

// openAll is open for segments that are each read to their end.
func (n *Node) openAll(ctx context.Context, segments []Segment, arena direct.Arena) *readers {
	in := n.open(ctx, segments, arena)
	for i, s := range segments {
		in.readers[i].ReadUntil(s.End)
	}
	return in
}

func (in *readers) merge(order Order) *merge.Tree {
	return merge.New(in.readers, order.slots(), in.mergeKey)
}

func (in *readers) close() {
	for _, ahead := range in.ahead {
		ahead.Drain()
	}
}

// failure returns the error that ended a merge of the readers early, if any.
func (in *readers) failure(tree *merge.Tree) error {
	failed, err := tree.Failure()
	if err == nil {
		return nil
	}
	return in.segments[slices.Index(in.readers, failed)].Explain(err)
}
