package mapreduce

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/sluice/sluice/mapreduce/internal/codec"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/protocol"
)

// A Shared is a value that is made from a whole, small dataset, for the tasks
// of later stages to read.
type Shared[T any] struct{ recipe *sharedRecipe }

// A Sharer is a [Shared] of any type.
type Sharer interface{ shared() *sharedRecipe }

func (s Shared[T]) shared() *sharedRecipe { return s.recipe }

// A Running is an [Emitter] of any type.
type Running interface{ running() *attempt }

func (e *Emitter[K, V]) running() *attempt { return e.attempt }

// A sharedRecipe's address is its broadcast's identity.
type sharedRecipe struct {
	plan  func(*planner) (stage int, err error)
	build func(payloads [][]byte) (any, error)
}

type sharedValue struct {
	recipe *sharedRecipe
	value  any
}

// Broadcast sends all the records of in, up to 128 MiB of them, to every worker
// that runs a dataset [Dataset.With] the result. There build turns them into a
// value, once for all the worker's tasks, which must only read it. It is held
// beside the job's memory.
//
// The records come task after task. They may be ranged over again, and kept,
// even if they are []byte.
func Broadcast[K, V, T any](in Dataset[K, V], build func(records iter.Seq2[K, V]) (T, error)) Shared[T] {
	return sizedBroadcast(in, build, 0)
}

// sizedBroadcast is [Broadcast] for a value that takes a known multiple of the size of its records.
func sizedBroadcast[K, V, T any](in Dataset[K, V], build func(records iter.Seq2[K, V]) (T, error), multiple int64) Shared[T] {
	return Shared[T]{&sharedRecipe{
		plan: func(p *planner) (int, error) {
			if err := cmp.Or(codec.Check[K](), codec.Check[V]()); err != nil {
				return 0, err
			}
			last, err := in.plan(p, demand{})
			if err != nil {
				return 0, err
			}
			p.broadcastHeap += multiple * min(last.bytes, protocol.MaxPayloads)
			return p.add(last.Stage, p.operator(last.stage, gather(last.each, "broadcast", "join it without a broadcast"))), nil
		},
		build: func(payloads [][]byte) (any, error) { return build(gathered[K, V](payloads)) },
	}}
}

// Value returns the value, to a function whose dataset is [Dataset.With] it.
// out is that function's [Emitter].
func (s Shared[T]) Value(out Running) T {
	a := out.running()
	i := slices.IndexFunc(a.shared, func(v sharedValue) bool { return v.recipe == s.recipe })
	if i < 0 {
		a.fail(dag.Permanent(errors.New("a function asked for a broadcast that its stage does not have; pass it to With on that function's dataset")))
	}
	value, _ := a.shared[i].value.(T) // a nil interface has no type
	return value
}

// With returns the same records, but lets the function that makes them call
// [Shared.Value] on the given broadcasts.
func (d Dataset[K, V]) With(broadcasts ...Sharer) Dataset[K, V] {
	broadcasts = slices.Clone(broadcasts)
	with := newDataset(func(p *planner, wanted demand) (none pipeline[K, V], err error) {
		upstream, err := d.plan(p, wanted)
		if err != nil {
			return none, err
		}
		planned := make([]*broadcast, len(broadcasts))
		for i, s := range broadcasts {
			if planned[i], err = p.planBroadcast(s.shared()); err != nil {
				return none, err
			}
			upstream.addInputs(planned[i].edge)
		}
		return pipeline[K, V]{upstream.stage, func(a *attempt, emit func(K, V)) {
			p.dropBroadcasts(a.Broadcasts)
			for _, b := range planned {
				a.shared = append(a.shared, sharedValue{b.recipe, b.load(a)})
			}
			upstream.each(a, emit)
		}}, nil
	})
	if d.recipe != nil {
		with.combine = d.combine
	}
	return with
}

// A broadcast is a [Shared] in one plan, and so in one worker or embedded job.
type broadcast struct {
	recipe *sharedRecipe
	edge   dag.Edge

	mu    sync.Mutex
	built bool
	value any
}

func (p *planner) planBroadcast(recipe *sharedRecipe) (*broadcast, error) {
	if recipe == nil {
		return nil, errors.New("the job uses a Shared that was never assigned")
	}
	return planOnce(p, recipe, func() (*broadcast, error) {
		from, err := recipe.plan(p)
		b := &broadcast{recipe: recipe, edge: dag.Edge{From: from, Kind: dag.Broadcast}}
		p.broadcasts = append(p.broadcasts, b)
		return b, err
	})
}

// load builds the value, unless an earlier attempt has.
func (b *broadcast) load(a *attempt) any {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.built {
		value, err := b.recipe.build(a.Broadcasts[b.edge.From])
		a.check(err)
		b.value, b.built = value, true
	}
	return b.value
}

// dropBroadcasts forgets the values whose payloads the scheduler has let go of,
// so that they do not pile up over iterations.
func (p *planner) dropBroadcasts(kept map[int][][]byte) {
	for _, b := range p.broadcasts {
		if !b.mu.TryLock() {
			continue // it is wanted
		}
		if _, needed := kept[b.edge.From]; !needed {
			b.value, b.built = nil, false
		}
		b.mu.Unlock()
	}
}
