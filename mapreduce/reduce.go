package mapreduce

import (
	"iter"
	"math"
	"slices"

	"github.com/sluice/sluice/mapreduce/internal/codec"
	"github.com/sluice/sluice/shuffle"
)

// Reduce brings the records of in together by key, and calls fn for each key
// with its values. A task sees its keys in order. The values come in no order,
// can be ranged over once, and need not fit in memory.
func Reduce[K, V, OutK, OutV any](in Dataset[K, V], how Shuffle[K, V], fn func(key K, values iter.Seq[V], out *Emitter[OutK, OutV]) error) Dataset[OutK, OutV] {
	return Dataset[OutK, OutV]{func(p *planner, d demand) (pipeline[OutK, OutV], error) {
		src, err := planShuffle(p, d, in, how)
		src.exact = false
		return pipeline[OutK, OutV]{src.stage, func(a *attempt, emit func(OutK, OutV)) {
			keys, out := codec.New[K](), &Emitter[OutK, OutV]{emit, a}
			src.read(a, func(m *merged) {
				used := false
				values := groupValues[V](m, &used)
				for key, ok := m.NextGroup(); ok && m.wanted(); key, ok = m.NextGroup() {
					used = false
					a.check(fn(keys.Decode(key), values, out))
				}
			})
		}}, err
	}}
}

// groupValues returns an iterator over whichever group is current.
func groupValues[V any](m *merged, used *bool) iter.Seq[V] {
	values := codec.New[V]()
	return func(yield func(V) bool) {
		m.attempt.once(used)
		for {
			m.attempt.unreturned++ // Compare or Group may panic
			value, ok := m.NextValue()
			if m.attempt.unreturned--; !ok {
				m.attempt.check(m.Err())
				return
			}
			if m.count(); !yield(values.Decode(value)) {
				return
			}
		}
	}
}

// Sort puts the records of in in total order: each task's are sorted, and come
// before the next task's. A nil compare is the keys' own order. Records with
// equal keys come in no order.
func Sort[K, V any](in Dataset[K, V], compare func(a, b K) int) Dataset[K, V] {
	return Dataset[K, V]{func(p *planner, d demand) (pipeline[K, V], error) {
		src, err := planShuffle(p, d, in, Shuffle[K, V]{Compare: compare, TotalOrder: true})
		return pipeline[K, V]{src.stage, func(a *attempt, emit func(K, V)) {
			decode := codec.Decoding(emit)
			src.read(a, func(m *merged) {
				for key, value, ok := m.Next(); ok && m.wanted(); key, value, ok = m.Next() {
					m.count()
					decode(slices.Clip(key), value)
				}
			})
		}}, err
	}}
}

// A shuffleSource is the start of a stage that reads a shuffle.
type shuffleSource struct {
	stage
	order  func() shuffle.Order
	ranged bool // each partition is one of several ranges of the keys
}

// merged is one partition being read by an attempt.
type merged struct {
	*shuffle.Merger
	attempt *attempt
	quota   int
}

// wanted reports whether to go on to another key.
func (m *merged) wanted() bool {
	m.quota--
	return m.quota >= 0 && !m.attempt.stop.Load()
}

func (m *merged) count() {
	if m.attempt.InputRecords++; m.attempt.InputRecords%(16<<10) == 0 {
		m.checkIn()
	}
}

func (m *merged) checkIn() {
	m.attempt.Progress.Set(m.Progress())
	m.attempt.confirm()
}

// read passes consume the attempt's partition or, for a sample, part of several.
func (src *shuffleSource) read(a *attempt, consume func(*merged)) {
	const all, glimpses, keysPerGlimpse = math.MaxInt, 16, 256
	switch wanted := a.samples * keysPerGlimpse; {
	case wanted == 0:
		src.readPartition(a, a.Attempt.Task, all, consume)
	case src.ranged:
		for partition := 0; partition < src.Tasks; partition += max(src.Tasks/glimpses, 1) {
			src.readPartition(a, partition, wanted/min(src.Tasks, glimpses), consume)
		}
	default:
		// Each partition spans all the keys, and starts with the least of them.
		for partition := 0; partition < src.Tasks && wanted > 0; partition++ {
			wanted -= src.readPartition(a, partition, all, consume)
		}
	}
}

// readPartition returns about how many keys it read, of at most quota.
func (src *shuffleSource) readPartition(a *attempt, partition, quota int, consume func(*merged)) int {
	merger, err := a.Node.Merge(a.ctx, a.Shuffles[src.Inputs[0].From], partition, src.order(), a.Arena)
	a.check(err)
	defer merger.Close()
	m := &merged{merger, a, quota}
	consume(m)
	a.check(merger.Err())
	return quota - m.quota
}
