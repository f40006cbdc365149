package shuffle

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/frame"
)

// A run is records sorted by partition and key, in frames. It lies wholly in
// memory or wholly in scratch, and never changes.
type run struct {
	node      *Node
	id        uint64
	region    *direct.Region
	extent    Extent
	allocated int64 // of the extent

	index      []boundary // of the partitions that have records
	contents   contents
	compressed bool
	merges     int // how many its records have been through
}

// A boundary is where a partition ends, as stored and before compression.
type boundary struct {
	partition   int
	end, rawEnd int64
}

// contents describes a run's records, or bounds those of a run to be written.
type contents struct {
	rawSize    int64
	largest    int
	partitions int
}

func (r *run) size() int64 { return r.index[len(r.index)-1].end }

// whole returns the run as one segment.
func (r *run) whole() Segment {
	s := Segment{
		Run: r.id, End: r.size(), RawSize: r.contents.rawSize,
		LargestRecord: r.contents.largest, Compressed: r.compressed,
	}
	if r.region != nil {
		s.Memory = r.region.Bytes()
	} else {
		s.Source = r.extent
	}
	return s
}

func (r *run) segment(partition int) (Segment, bool) {
	i, found := slices.BinarySearchFunc(r.index, partition, func(b boundary, partition int) int {
		return cmp.Compare(b.partition, partition)
	})
	if !found {
		return Segment{}, false
	}
	s := r.whole()
	var before boundary
	if i > 0 {
		before = r.index[i-1]
	}
	s.Start, s.End, s.RawSize = before.end, r.index[i].end, r.index[i].rawEnd-before.rawEnd
	return s, true
}

// small reports whether fetching the run's segments would cost more than
// merging it with its like first.
func (r *run) small() bool {
	const smallRun, smallInScratch, smallInMemory = 1 << 20, 256 << 10, frame.Size / 4
	segment := r.size() / int64(len(r.index))
	return r.size() < smallRun || segment < smallInMemory || segment < smallInScratch && r.region == nil
}

// trim frees all but the first size bytes of the run's space.
func (r *run) trim(size int64) {
	size = direct.RoundUp(size)
	if r.region != nil {
		r.node.trim(r.region, size)
	} else if r.allocated-size > size/8 { // a small surplus is not worth holding up I/O for
		r.extent.Discard(size, r.allocated)
		r.allocated = size
	}
}

// discard frees the scratch space of a partition that will not be read again.
func (r *run) discard(partition int) {
	const worthDiscarding = 512 << 10
	if s, ok := r.segment(partition); ok && r.region == nil && s.size() >= worthDiscarding {
		r.extent.Discard(direct.RoundUp(s.Start), direct.RoundDown(s.End))
	}
}

func release(runs []*run) {
	for _, r := range runs {
		r.trim(0)
	}
}
