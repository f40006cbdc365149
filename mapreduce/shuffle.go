package mapreduce

import (
	"cmp"
	"errors"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/mapreduce/internal/codec"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/task"
	"github.com/sluice/sluice/scheduler/timeline"
	"github.com/sluice/sluice/shuffle"
	"github.com/sluice/sluice/shuffle/fold"
)

// A Shuffle says how records reach a [Reduce]. The zero value groups equal
// keys, and spreads them over the reducers by the hash that Hadoop uses for
// strings, bytes and integers.
type Shuffle[K, V any] struct {
	// Combine folds two values of a key into one, as early as the engine can. It
	// may be applied in any order, any number of times, or not at all.
	Combine func(a, b V) V

	// Compare replaces the keys' own order. Keys that it calls equal are one key.
	Compare func(a, b K) int

	// Group makes one call to the reducer for keys that differ. They must be
	// neighbours in the order. The reducer gets the first key, and the values in
	// the order of their keys: this is Hadoop's secondary sort.
	Group func(a, b K) bool

	// Partition returns a key's reducer, from zero. It must keep a group together.
	Partition func(key K, reducers int) int

	// TotalOrder gives each reducer a range of the keys, chosen from a sample.
	// Compare and Group imply it, unless Partition is set, because a hash would
	// part the keys that they join.
	TotalOrder bool

	// Reducers is the number of tasks that reduce. Zero means [Options.Reducers].
	Reducers int
}

// Combine returns the records of in, with leave to fold the values of a key by
// fn, as [Shuffle.Combine] does, in whichever [Reduce], [CoGroup] or [Join]
// takes them next. Those share one shuffle, which they cannot with a Combine each.
func Combine[K, V any](in Dataset[K, V], fn func(a, b V) V) Dataset[K, V] {
	combined := newDataset(in.plan)
	combined.combine = fn
	return combined
}

// plain reports whether the shuffle is one that any reader by key can share.
func (s Shuffle[K, V]) plain() bool {
	return s.Combine == nil && s.Compare == nil && s.Group == nil && s.Partition == nil && !s.TotalOrder
}

// order returns the shuffle's functions over bytes, for one goroutine.
func (s Shuffle[K, V]) order() shuffle.Order {
	order := shuffle.Order{Compare: overBytes(s.Compare), Group: overBytes(s.Group)}
	if s.Compare != nil {
		order.NewSlots = func() shuffle.Slots { return codec.NewSlots(s.Compare) }
	}
	if combine := overBytes(s.Combine); combine != nil {
		values := codec.New[V]()
		order.Combine = func(a, b []byte) []byte { return values.Encode(combine(a, b)) }
	}
	return order
}

// ranged reports whether the keys are divided into ranges.
func (s Shuffle[K, V]) ranged(reducers int) bool {
	return reducers > 1 && s.Partition == nil && (s.TotalOrder || s.Compare != nil || s.Group != nil)
}

func overBytes[T, R any](fn func(a, b T) R) func(a, b []byte) R {
	if fn == nil {
		return nil
	}
	c := codec.New[T]()
	return func(a, b []byte) R { return fn(c.Decode(a), c.Decode(b)) }
}

// planShuffle ends the stage that produces in, unless a shuffle that will do is
// there already, and starts the one that reads it.
func planShuffle[K, V any](p *planner, d demand, in Dataset[K, V], how Shuffle[K, V]) (none shuffleSource, err error) {
	if err := cmp.Or(codec.Check[K](), codec.Check[V](), checkTasks("reducers", how.Reducers)); err != nil {
		return none, err
	}
	if how.TotalOrder && how.Partition != nil {
		return none, errors.New("a shuffle has both TotalOrder and Partition; choose one")
	}
	upstream, err := in.planShuffled(p, how)
	if err != nil {
		return none, err
	}
	plain := how.plain()
	if earlier, ok := p.sharedShuffle(in.recipe, how.Reducers); ok && plain {
		return earlier, nil
	}
	if how.Combine == nil {
		how.Combine = in.combine
	}
	spec := shuffle.Spec{Bytes: upstream.bytes, Exact: upstream.exact && how.Combine == nil}
	if how.Combine != nil {
		spec.Bytes = min(spec.Bytes, p.budget.Memory/4) // the tables gain more from memory than the runs do
	}
	spec.Partitions = cmp.Or(how.Reducers, p.reducers(upstream.bytes, d))

	partitioner := planPartitioner(p, &upstream, how, spec.Partitions)
	from := p.add(upstream.Stage, p.operator(upstream.stage, func(a *attempt, arena direct.Arena) {
		collect(a, arena, upstream.each, how, partitioner(a))
	}))
	p.addShuffle(from, spec)
	src := shuffleSource{order: how.order, ranged: how.ranged(spec.Partitions), stage: stage{
		Stage:      dag.Stage{Name: "reduce", Tasks: spec.Partitions, Inputs: []dag.Edge{{From: from, Kind: dag.Shuffle}}},
		filePrefix: "part-r-", bytes: upstream.bytes, exact: spec.Exact,
		memory: mergeMemory,
	}}
	if plain {
		p.shareShuffle(in.recipe, src)
	}
	return src, nil
}

// planShuffled plans a dataset whose records go to a shuffle.
func (r *recipe[K, V]) planShuffled(p *planner, how Shuffle[K, V]) (pipeline[K, V], error) {
	return r.plan(p, demand{fewTasks: how.Combine != nil || r != nil && r.combine != nil})
}

// mergeMemory leaves half a task's memory to a stage that feeds another shuffle.
func mergeMemory(env task.Env) int {
	if env.Store != nil {
		return env.Arena.Len() / 2
	}
	return env.Arena.Len() - writeBehind(env)
}

func planPartitioner[K, V any](p *planner, upstream *pipeline[K, V], how Shuffle[K, V], reducers int) func(*attempt) shuffle.Partitioner {
	switch {
	case how.Partition != nil:
		return func(*attempt) shuffle.Partitioner {
			keys := codec.New[K]()
			return shuffle.Partitioner{Of: func(key []byte) int { return how.Partition(keys.Decode(key), reducers) }}
		}
	case reducers == 1:
		return func(*attempt) shuffle.Partitioner { return shuffle.ByRange(nil, shuffle.Order{}) }
	case how.ranged(reducers):
		return planRanges(p, upstream, how.order, reducers)
	}
	hash := codec.New[K]().Hash()
	if hash == nil {
		hash = shuffle.TextHash
	}
	return func(*attempt) shuffle.Partitioner { return shuffle.ByHash(hash, reducers) }
}

// collect runs an attempt whose records go to a shuffle.
func collect[K, V any](a *attempt, arena direct.Arena, each producer[K, V], how Shuffle[K, V], partitioner shuffle.Partitioner) {
	values := codec.New[V]()
	var tableArena direct.Arena
	if how.Combine != nil && !values.HoldsPointers() && arena.Len()/2 > fold.MinMemory[V]() {
		// What a table has no room for is sorted again and again, so it gets the most.
		const forSorting = 16 << 20
		tableArena = arena.Split(max(arena.Len()/2, min(arena.Len()*3/4, arena.Len()-forSorting)))
	}
	phase := a.Progress.Enter(timeline.Sort) // a new collector merges small runs
	collector, err := a.Store.NewCollector(a.ctx, partitioner, how.order(), arena)
	a.check(err)
	defer collector.Close()
	a.Progress.Enter(phase)
	collector.AroundSort = func(sort func() error) error {
		defer a.Progress.Enter(a.Progress.Enter(timeline.Sort))
		return sort()
	}
	add := func(key, value []byte) { a.check(collector.Add(key, value)) }

	if tableArena.Len() == 0 {
		each.drain(a, codec.Encoding[K, V](add))
	} else {
		keys := codec.New[K]()
		table := fold.New(tableArena, how.Combine, func(key []byte, value V) { add(key, values.Encode(value)) })
		emit, plain := any(table.Add).(func(K, V))
		if !plain {
			emit, plain = any(table.AddBytes).(func(K, V))
		}
		if !plain {
			emit = func(key K, value V) { table.AddBytes(keys.Encode(key), value) }
		}
		each.drain(a, emit)
		table.Flush()
	}
	a.Progress.Enter(timeline.Commit)
	a.check(collector.Commit(a.Attempt.Task))
	a.OutputRecords, a.OutputBytes = collector.Added()
}
