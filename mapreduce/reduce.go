package mapreduce

import (
	"iter"
	"slices"

	"github.com/sluice/sluice/mapreduce/internal/codec"
)

// Reduce brings the records of in together by key, and calls fn for each key
// with its values. A task sees its keys in order.
func Reduce[K, V, OutK, OutV any](in Dataset[K, V], how Shuffle[K, V], fn func(key K, values Values[V], out *Emitter[OutK, OutV]) error) Dataset[OutK, OutV] {
	return newDataset(func(p *planner, d demand) (pipeline[OutK, OutV], error) {
		src, err := planShuffle(p, d, in, how)
		src.exact = false
		return pipeline[OutK, OutV]{src.stage, func(a *attempt, emit func(OutK, OutV)) {
			keys, out := codec.New[K](), &Emitter[OutK, OutV]{emit, a}
			src.read(a, func(m *merged) {
				values := &group[V]{merged: m, codec: codec.New[V]()}
				for key, ok := m.NextGroup(); ok && m.wanted(); key, ok = m.NextGroup() {
					values.used = false
					a.check(fn(keys.Decode(key), Values[V]{values}, out))
				}
			})
		}}, err
	})
}

// Values are those of one key, valid until the function returns. They are a
// stream, so they need not fit in memory. They are not simply an [iter.Seq]
// because ranging over an unknown function would allocate for every key.
type Values[V any] struct{ group *group[V] }

// All yields the values, in no order. It can be ranged over once.
func (v Values[V]) All() iter.Seq[V] {
	return func(yield func(V) bool) {
		v.group.attempt.once(&v.group.used)
		for {
			if value, ok := v.group.next(); !ok || !yield(value) {
				return
			}
		}
	}
}

// A group reads whichever of a partition's groups is current.
type group[V any] struct {
	*merged
	codec *codec.Codec[V]
	used  bool
	empty bool // the key is only on the other side of a [CoGroup]
}

func (g *group[V]) next() (value V, ok bool) {
	if encoded, ok := g.nextEncoded(); ok {
		return g.codec.Decode(encoded), true
	}
	return value, false
}

func (g *group[V]) nextEncoded() ([]byte, bool) {
	if g.empty {
		return nil, false
	}
	g.attempt.unreturned++ // Compare or Group may panic
	encoded, ok := g.NextValue()
	if g.attempt.unreturned--; !ok {
		g.attempt.check(g.Err())
		return nil, false
	}
	g.count()
	return encoded, true
}

// Sort puts the records of in in total order: each task's are sorted, and come
// before the next task's. A nil compare is the keys' own order. Records with
// equal keys come in no order.
func Sort[K, V any](in Dataset[K, V], compare func(a, b K) int) Dataset[K, V] {
	return Shuffled(in, Shuffle[K, V]{Compare: compare, TotalOrder: true})
}

// Shuffled returns the records of in as they reach the tasks of a [Reduce], each task's
// in the order of their keys. With [MapAll], it lets a reducer carry state from key to key.
func Shuffled[K, V any](in Dataset[K, V], how Shuffle[K, V]) Dataset[K, V] {
	return newDataset(func(p *planner, d demand) (pipeline[K, V], error) {
		src, err := planShuffle(p, d, in, how)
		return pipeline[K, V]{src.stage, func(a *attempt, emit func(K, V)) {
			decode := codec.Decoding(emit)
			src.read(a, func(m *merged) {
				for key, value, ok := m.Next(); ok && m.wanted(); key, value, ok = m.Next() {
					m.count()
					decode(slices.Clip(key), value)
				}
			})
		}}, err
	})
}
