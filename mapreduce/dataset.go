// Package mapreduce runs MapReduce jobs that are written as Go functions.
//
// A [Dataset] is a recipe for key-value records. It starts at [ReadLines],
// [ReadFixed] or [Generate], passes through [Map], [Reduce] and [Sort], meets
// others in [Join], [CoGroup], [Union] or a [Broadcast], and ends in
// [WriteText], [WriteFixed] or [Collect]. Nothing is read until the job runs;
// then it uses every core, and spills what does not fit in its memory.
//
// # Types
//
// Keys and values that are shuffled may be numbers, bools, strings, []byte, and
// structs and arrays of those. Keys sort by value, strings as unsigned bytes,
// and structs field by field. Floats are equal only if their bits are, so -0 is
// a key before 0.
//
// []byte is the raw level: a function receives the engine's own buffers, and
// nothing is allocated or converted per record. It must not change those bytes,
// and must copy the ones it wants after it returns, or after it asks an
// iterator for more. Every other type is an ordinary value, and may be kept.
//
// # Functions
//
// A job's functions are called from many goroutines at once. They may see a
// record more than once, because tasks are retried and inputs are sampled, so
// they should have no effect but through their [Emitter]. An error or a panic
// fails the attempt, and a task's fourth failure fails the job. So does a panic
// that comes through [Emitter.Emit] or an iterator, even if it is recovered.
package mapreduce

import (
	"errors"
	"iter"
)

// A Dataset describes records with keys K and values V. It may be used by any
// number of jobs, and any number of times in one. The shuffles that it comes
// from are then made once, and the steps since those run for each use.
type Dataset[K, V any] struct{ *recipe[K, V] }

// A recipe's address is its dataset's identity.
type recipe[K, V any] struct {
	build   func(*planner, demand) (pipeline[K, V], error)
	combine func(a, b V) V
}

func newDataset[K, V any](build func(*planner, demand) (pipeline[K, V], error)) Dataset[K, V] {
	return Dataset[K, V]{&recipe[K, V]{build: build}}
}

// plan adds the stages that the dataset needs, unless an earlier use has.
func (r *recipe[K, V]) plan(p *planner, d demand) (pipeline[K, V], error) {
	if r == nil {
		return pipeline[K, V]{}, errors.New("the job uses a Dataset that was never assigned")
	}
	return planOnce(p, r, func() (pipeline[K, V], error) { return r.build(p, d) })
}

// None is the value of a record that is only a key.
type None struct{}

// An Emitter takes the records that a function produces. It is valid until that
// function returns, on the goroutine that called it.
type Emitter[K, V any] struct {
	emit    func(K, V)
	attempt *attempt
}

// Emit adds a record, copying what it needs. If the job has failed, it ends the
// calling function by a panic that the engine recovers.
func (e *Emitter[K, V]) Emit(key K, value V) {
	e.attempt.unreturned++
	e.emit(key, value)
	e.attempt.unreturned--
}

// Count adds n to one of the job's counters, unless this attempt fails.
func (e *Emitter[K, V]) Count(counter string, n int64) { e.attempt.count(counter, n) }

// Task returns the number of the running task. Tasks that read files are
// numbered in the order of their input.
func (e *Emitter[K, V]) Task() int { return e.attempt.Attempt.Task }

// File returns the input file of the current record, or "" after a shuffle.
func (e *Emitter[K, V]) File() string { return e.attempt.file }

// Map calls fn for each record of in.
func Map[K, V, OutK, OutV any](in Dataset[K, V], fn func(key K, value V, out *Emitter[OutK, OutV]) error) Dataset[OutK, OutV] {
	return transform(in, func(a *attempt, each producer[K, V], out *Emitter[OutK, OutV]) {
		each(a, func(key K, value V) { a.check(fn(key, value, out)) })
	})
}

// MapAll calls fn once for each task, with that task's records. It suits
// functions that set something up, or carry state from record to record.
// records can be ranged over once.
func MapAll[K, V, OutK, OutV any](in Dataset[K, V], fn func(records iter.Seq2[K, V], out *Emitter[OutK, OutV]) error) Dataset[OutK, OutV] {
	return transform(in, func(a *attempt, each producer[K, V], out *Emitter[OutK, OutV]) {
		a.check(fn(each.all(a), out))
	})
}

// all returns the attempt's records for a job's function to range over.
func (each producer[K, V]) all(a *attempt) iter.Seq2[K, V] {
	used := false
	return func(yield func(K, V) bool) {
		a.once(&used)
		wanted := true
		a.unreturned++
		each(a, func(key K, value V) {
			if wanted && !yield(key, value) {
				wanted = false
				a.refusals++
				a.stop.Store(true)
			}
		})
		if a.unreturned--; !wanted {
			a.refusals--
		}
	}
}

// transform fuses a step into the stage that produces in.
func transform[K, V, OutK, OutV any](in Dataset[K, V], step func(*attempt, producer[K, V], *Emitter[OutK, OutV])) Dataset[OutK, OutV] {
	return newDataset(func(p *planner, d demand) (pipeline[OutK, OutV], error) {
		upstream, err := in.plan(p, d)
		upstream.exact = false
		return pipeline[OutK, OutV]{upstream.stage, func(a *attempt, emit func(OutK, OutV)) {
			step(a, upstream.each, &Emitter[OutK, OutV]{emit, a})
		}}, err
	})
}
