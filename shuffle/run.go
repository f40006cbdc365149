package shuffle

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/frame"
)

// A Run is records sorted by partition and key, in frames. It lies wholly in
// memory or wholly in scratch, and never changes once it is written.
type Run struct {
	ID      uint64 // random; it seeds the frames' checksums
	Space   Space
	Spilled bool

	Index         []Boundary // of the partitions that have records
	LargestRecord int
	Compressed    bool
	Merges        int // how many its records have been through
}

// A Boundary is where a partition ends, as stored and before compression.
type Boundary struct {
	Partition   int
	End, RawEnd int64
}

// A Space holds the bytes of one run.
type Space interface {
	// Fill stores what fill writes, and gives up the rest of the space. Writes
	// may wait in buffer, which is aligned and at least two blocks long.
	Fill(ctx context.Context, queue *direct.Queue, buffer []byte, fill func(io.Writer) error) error

	// Bytes returns the run if it is in this process's memory. If not, it
	// returns nil, and Open reads the run.
	Bytes() []byte
	Source

	// Explain is [Segment.Explain].
	Explain(error) error

	Free()
}

// Size returns the run's length as stored.
func (r *Run) Size() int64 { return r.Index[len(r.Index)-1].End }

// Segment returns a partition's part of the run, if it has one.
func (r *Run) Segment(partition int) (Segment, bool) {
	i, found := slices.BinarySearchFunc(r.Index, partition, func(b Boundary, partition int) int {
		return cmp.Compare(b.Partition, partition)
	})
	if !found {
		return Segment{}, false
	}
	var before Boundary
	if i > 0 {
		before = r.Index[i-1]
	}
	return r.between(before, r.Index[i]), true
}

// whole returns the run as one segment.
func (r *Run) whole() Segment { return r.between(Boundary{}, r.Index[len(r.Index)-1]) }

func (r *Run) between(from, to Boundary) Segment {
	s := Segment{
		Run: r.ID, Start: from.End, End: to.End, RawSize: to.RawEnd - from.RawEnd,
		LargestRecord: r.LargestRecord, Compressed: r.Compressed, Spilled: r.Spilled, Explain: r.Space.Explain,
	}
	if memory := r.Space.Bytes(); memory != nil {
		s.Memory = memory[s.Start:s.End]
	} else {
		s.Source = r.Space
	}
	return s
}

// small reports whether fetching the run's segments would cost more than
// merging it with its like first.
func (r *Run) small() bool {
	const smallRun, smallInScratch, smallInMemory = 1 << 20, 256 << 10, frame.Size / 4
	segment := r.Size() / int64(len(r.Index))
	return r.Size() < smallRun || segment < smallInMemory || segment < smallInScratch && r.Spilled
}

func release(runs []*Run) {
	for _, r := range runs {
		r.Space.Free()
	}
}
