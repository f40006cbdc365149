package disk

import (
	"math/bits"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

const (
	// Only runs of longRun units or more are indexed, which bounds the index.
	// Shorter ones are used last, so that most can merge with a neighbour first.
	longRun = 32

	// maxRuns is how many short runs a search looks at before it settles.
	maxRuns = 64
)

// freeSpace finds runs of free units by their length. A request is served from the
// shortest that will do, so that a disk which stays nearly full keeps some long ones.
type freeSpace struct {
	units roaring64.Bitmap

	// These hold the long runs. Those of class n have from 2ⁿ to 2ⁿ⁺¹-1 units.
	endOf, startOf map[int64]int64
	classes        [64]roaring64.Bitmap // starts

	cursor uint64 // where the last search of short runs ended
}

func newFreeSpace(list extents) *freeSpace {
	f := &freeSpace{endOf: map[int64]int64{}, startOf: map[int64]int64{}}
	f.add(list)
	f.units.RunOptimize()
	return f
}

func classOf(count int64) int { return bits.Len64(uint64(count)) - 1 }

func (f *freeSpace) index(start, end int64) {
	if end-start >= longRun {
		f.endOf[start], f.startOf[end] = end, start
		f.classes[classOf(end-start)].Add(uint64(start))
	}
}

func (f *freeSpace) unindex(start, end int64) {
	delete(f.endOf, start)
	delete(f.startOf, end)
	f.classes[classOf(end-start)].Remove(uint64(start))
}

// add merges each extent with the runs on both sides.
func (f *freeSpace) add(list extents) {
	for _, e := range list {
		if e.count == 0 {
			continue
		}
		start, end := e.start, e.end()
		if before, ok := f.startOf[start]; ok {
			f.unindex(before, start)
			start = before
		}
		if after, ok := f.endOf[end]; ok {
			f.unindex(end, after)
			end = after
		}
		for f.units.Contains(uint64(start - 1)) {
			start--
		}
		for f.units.Contains(uint64(end)) {
			end++
		}
		f.index(start, end)
		if e.count > smallRequest {
			f.units.AddRange(uint64(e.start), uint64(e.end()))
			continue
		}
		for at := e.start; at < e.end(); at++ { // AddRange would copy a whole container
			f.units.Add(uint64(at))
		}
	}
}

// take removes the first units of a run that fit returned.
func (f *freeSpace) take(e extent) {
	if end, ok := f.endOf[e.start]; ok {
		f.unindex(e.start, end)
		f.index(e.end(), end)
	}
	f.units.RemoveRange(uint64(e.start), uint64(e.end()))
}

// hasLong reports whether a run has count units, which is a power of two.
func (f *freeSpace) hasLong(count int64) bool {
	for class := classOf(count); class < len(f.classes); class++ {
		if !f.classes[class].IsEmpty() {
			return true
		}
	}
	return false
}

// fit returns the first run of the shortest class that is sure to have want
// units, or else one of the longest runs.
func (f *freeSpace) fit(want int64) extent {
	var best *roaring64.Bitmap
	for class := range f.classes {
		if starts := &f.classes[class]; !starts.IsEmpty() {
			if best = starts; int64(1)<<class >= want {
				break
			}
		}
	}
	if best == nil {
		return f.fitShort(want)
	}
	start := int64(best.Minimum())
	return extent{start: start, count: f.endOf[start] - start}
}

// fitShort returns the next run of want units, or the longest of those it saw.
func (f *freeSpace) fitShort(want int64) (best extent) {
	units := f.units.Iterator()
	if units.AdvanceIfNeeded(f.cursor); !units.HasNext() {
		units = f.units.Iterator()
	}
	for runs := 0; runs < maxRuns && best.count < want && units.HasNext(); runs++ {
		run := extent{start: int64(units.Next()), count: 1}
		for units.HasNext() && units.PeekNext() == uint64(run.end()) {
			units.Next()
			run.count++
		}
		if run.count > best.count {
			best = run
		}
		f.cursor = uint64(run.end())
	}
	return best
}
