package disk

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/blockstore/direct"
)

func TestFreeSpaceIndexesExactlyItsLongRuns(t *testing.T) {
	const size = 1000
	rapid.Check(t, func(t *rapid.T) {
		f, taken := newFreeSpace(nil), extents{{count: size}}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				from := rapid.Int64Range(0, taken.units()).Draw(t, "from")
				part := taken.slice(from, from+rapid.Int64Range(1, 3*longRun).Draw(t, "count"))
				f.add(part)
				taken = taken.minus(part)
			},
			"take": func(t *rapid.T) {
				want := rapid.Int64Range(1, 4*longRun).Draw(t, "want")
				e := f.fit(want)
				if e.count == 0 != (taken.units() == size) || (extents{e}).minus(taken).units() != e.count {
					t.Fatalf("%v was offered, while %v are taken", e, taken)
				}
				e.count = min(e.count, want)
				f.take(e)
				taken = taken.plus(e)
			},
			"": func(t *rapid.T) {
				want, indexed := map[int64]int64{}, 0
				for _, e := range (extents{{count: size}}).minus(taken) {
					if e.count >= longRun {
						want[e.start] = e.end()
					}
				}
				for class := range f.classes {
					indexed += int(f.classes[class].GetCardinality())
				}
				if !maps.Equal(f.endOf, want) || len(f.startOf) != len(want) || indexed != len(want) {
					t.Fatalf("the index has %v, %v and %d starts, want %v", f.endOf, f.startOf, indexed, want)
				}
			},
		})
	})
}

// unwritten is as much of a block device as an allocator needs.
type unwritten struct{ direct.Device }

func (unwritten) Reserve(_, _ int64) error { return nil }
func (unwritten) Discard(_, _ int64)       {}
func (unwritten) Available() int64         { return math.MaxInt64 }
func (unwritten) Sparse() bool             { return false }

// Four writers cycle a disk at 90% full, with the sizes of bench/peers/aging.
func TestAnAgedDiskKeepsLongExtents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // so that no timer tidies
		const capacity, largest, piece = 2 << 30 / unit, 64 << 20 / unit, 1 << 20 / unit
		a, random := newAllocator(unwritten{}, capacity, extents{{count: capacity}}), rand.New(rand.NewPCG(1, 1))
		defer a.close()
		var writers [4]struct {
			stream
			at, size int64
		}
		var replicas []extents
		var promised, written int64
		for written < 15*capacity {
			w := &writers[random.IntN(len(writers))]
			if w.size == 0 {
				w.size = int64(math.Pow(piece, random.Float64()))
				if random.IntN(10) == 0 {
					w.size = int64(piece * math.Pow(largest/piece, random.Float64()))
				}
				for promised += w.size; promised > capacity*9/10; {
					i := random.IntN(len(replicas))
					a.release(replicas[i])
					promised, replicas = promised-replicas[i].units(), slices.Delete(replicas, i, i+1)
				}
			}
			w.at = min(w.at+piece, w.size)
			if check(t, w.grow(a, w.at)); w.at == w.size {
				a.release(w.extents.slice(w.size, w.capacity))
				replicas, written = append(replicas, w.extents.slice(0, w.size)), written+w.size
				w.stream, w.at, w.size = stream{}, 0, 0
			}
		}
		var inLarge, inShort int64
		for _, list := range replicas {
			for _, e := range list {
				if list.units() >= 8*piece {
					if inLarge += e.count; e.count < piece {
						inShort += e.count
					}
				}
			}
		}
		if share := 100 * inShort / inLarge; share > 20 {
			t.Errorf("%d%% of the large replicas lie in extents of under a MiB", share)
		}
	})
}
