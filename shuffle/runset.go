package shuffle

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/sluice/sluice/blockstore/direct"
)

// compactWidth is how many small runs are merged at a time. Only runs that
// have been merged equally often are merged together, so a record is rewritten
// a logarithmic number of times, and the number of segments follows the size
// of the data instead of maps times reducers.
const compactWidth = 32

// With very many partitions, fewer runs are merged at a time, so that their
// indexes, which are on the heap, have no more entries than this.
const compactSegments = 128 << 10

// A runSet keeps its runs few by merging the small ones.
type runSet struct {
	mu   sync.Mutex
	runs []*run
}

func (s *runSet) add(runs ...*run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = append(s.runs, runs...)
}

func (s *runSet) takeAll() (runs []*run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs, s.runs = s.runs, nil
	return runs
}

func (s *runSet) list() []*run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.runs)
}

// compact merges small runs for as long as there are many.
func (s *runSet) compact(ctx context.Context, w *runWriter, arena direct.Arena) error {
	for batch := s.takeSmall(arena.Len()); batch != nil; batch = s.takeSmall(arena.Len()) {
		if err := s.replace(ctx, batch, w, arena); err != nil {
			return err
		}
	}
	return nil
}

// takeSmall removes a batch that is due to be merged, and can be in the given
// memory. It returns nil if there is none.
func (s *runSet) takeSmall(memory int) []*run {
	s.mu.Lock()
	defer s.mu.Unlock()
	alike, segments := map[int][]*run{}, map[int]int{} // by number of merges
	for _, r := range s.runs {
		if !r.small() {
			continue
		}
		alike[r.merges] = append(alike[r.merges], r)
		batch := alike[r.merges]
		segments[r.merges] += len(r.index)
		if len(batch) < compactWidth && (len(batch) < 4 || segments[r.merges] < compactSegments) {
			continue
		}
		if batch = batch[:fitting(wholes(batch), memory)]; len(batch) < 2 {
			return nil
		}
		s.runs = slices.DeleteFunc(s.runs, func(r *run) bool { return slices.Contains(batch, r) })
		return batch
	}
	return nil
}

func wholes(runs []*run) []Segment {
	segments := make([]Segment, len(runs))
	for i, r := range runs {
		segments[i] = r.whole()
	}
	return segments
}

// replace merges a batch and adds the result to the set. If that fails or
// panics, it puts the batch back instead.
func (s *runSet) replace(ctx context.Context, batch []*run, w *runWriter, arena direct.Arena) error {
	survivors := batch
	defer func() { s.add(survivors...) }()

	var bound contents
	for _, r := range batch {
		bound.rawSize += r.contents.rawSize
		bound.partitions += r.contents.partitions
		bound.largest = max(bound.largest, r.contents.largest)
	}
	merged, err := w.write(bound, forecast{}, func() error { return w.mergeRuns(ctx, batch, arena) })
	if err != nil {
		return err
	}
	merged.merges = batch[0].merges + 1
	survivors = []*run{merged}
	release(batch)
	return nil
}

// mergeRuns reads each run once from start to end, a partition at a time.
func (w *runWriter) mergeRuns(ctx context.Context, runs []*run, arena direct.Arena) error {
	in := w.node.open(wholes(runs), arena)
	defer in.close()
	unread := make([][]boundary, len(runs))
	for i, r := range runs {
		unread[i] = r.index
	}
	for {
		partition := math.MaxInt
		for _, index := range unread {
			if len(index) > 0 {
				partition = min(partition, index[0].partition)
			}
		}
		if partition == math.MaxInt {
			return nil
		}
		for i, index := range unread {
			if len(index) > 0 && index[0].partition == partition {
				in.readers[i].ReadUntil(index[0].end)
				unread[i] = index[1:]
			}
		}
		if err := w.copyPartition(ctx, in, partition); err != nil {
			return err
		}
	}
}

// copyPartition writes all that the readers may read as one partition.
func (w *runWriter) copyPartition(ctx context.Context, in *readers, partition int) error {
	tree := in.merge(w.order)
	for n := 0; ; n++ {
		if n%4096 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		key, value, ok := tree.Next()
		if !ok {
			break
		}
		w.append(key, value)
	}
	if err := tree.Err(); err != nil {
		return w.node.readFailed(err)
	}
	return w.endPartition(partition)
}
