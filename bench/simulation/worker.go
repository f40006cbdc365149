package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/resources"
)

const (
	sampleTime  = 2 * time.Second
	slowerTimes = 10 // for a straggler
)

// A worker runs attempts, a block at a time.
type worker struct {
	*simulation
	id                     string
	machine                *machine
	container              *resources.Container
	started, gone, stopped bool // the master has let it go; the manager knows that
	hasCuts                bool
	ordered                time.Duration // when its last order has left the master

	attempt  *attempt
	fraction float64
}

type attempt struct {
	dag.Attempt
	view     *view
	output   *file
	straggle bool

	done, step, size int64         // bytes
	from, until      time.Duration // of the present step
}

func outputOf(a dag.Attempt) string { return fmt.Sprintf("/out/part-%d.%d", a.Task, a.Number) }

func (w *worker) start() {
	m := w.master
	speakers := &m.speakers[w.random.IntN(len(m.speakers))]
	if w.started = !w.machine.dead; w.started {
		*speakers = append(*speakers, w)
		tasks := w.machine.unshelved
		where := make([]uint8, len(tasks))
		for i := range where {
			where[i] = uint8(w.random.IntN(disks))
		}
		w.machine.unshelved = nil
		m.handle(func() {
			if m.job.Ready(w.id); tasks != nil {
				m.job.SetDisks(w.id, mapping, tasks, where)
			}
		})
	}
}

// advance brings the fraction up to date.
func (w *worker) advance() {
	a := w.attempt
	if w.fraction = 0; a != nil && a.step > 0 {
		w.fraction = (float64(a.done) + float64(a.step)*min(float64(w.now-a.from)/float64(a.until-a.from), 1)) / float64(a.size)
	}
}

func (w *worker) run(a *attempt) {
	w.attempt, a.straggle = a, w.random.IntN(w.stragglerOdds) == 0
	switch a.Stage {
	case sampling:
		a.size = 1
		w.work(1, w.now+sampleTime, w.succeed)
	case mapping:
		split := w.master.splits[a.Task]
		a.size = split.Length
		source, m := w.nearest(*w.nameNode.holders(split.ID)), w.machine
		w.work(a.size, max(source.disks.serve(w.now, a.size), source.send(w.now, m, a.size), m.disks.serve(w.now, a.size)), w.succeed)
	case reducing:
		a.size = w.part(a.Task)
		w.see(a.view)
	}
}

func (w *worker) nearest(holders []*machine) *machine {
	distance := func(m *machine) int {
		return slices.Index([]bool{!m.dead && m == w.machine, !m.dead && m.rack == w.machine.rack, !m.dead, true}, true)
	}
	return slices.MinFunc(holders, func(a, b *machine) int { return distance(a) - distance(b) })
}

func (w *worker) see(v *view) {
	if a := w.attempt; a != nil && v.complete && !w.machine.dead {
		a.view, a.output = v, w.nameNode.create(outputOf(a.Attempt), w.machine, w.replication)
		w.master.drafts = append(w.master.drafts, a.Attempt)
		w.reduce()
	}
}

func (w *worker) stalled() bool {
	v := w.attempt.view
	return w.machine.dead || v != nil && v.doomed && w.lostAt > 0
}

func (w *worker) reduce() {
	a := w.attempt
	switch bytes := min(a.size-a.done, blockSize); {
	case w.stalled():
	case bytes == 0:
		a.output.close()
		w.succeed()
	default:
		a.output.addBlock(bytes)
		end, from := w.machine.shuffle(w.now, bytes), w.machine
		for _, to := range a.output.pipeline {
			end, from = max(end, from.send(w.now, to, bytes), to.disks.serve(w.now, bytes)), to
		}
		w.work(bytes, end, func() {
			a.output.endBlock()
			w.reduce()
		})
	}
}

// work computes on so many bytes, whose I/O ends at the given time.
func (w *worker) work(bytes int64, io time.Duration, then func()) {
	a := w.attempt
	took := time.Duration(float64(max(io, w.machine.cores.serve(w.now, bytes))-w.now) * (1 + w.random.Float64()/5))
	if a.straggle {
		took *= slowerTimes
	}
	a.step, a.from, a.until = bytes, w.now, w.now+took
	w.after(took, func() {
		if w.attempt == a && !w.stalled() {
			a.done += bytes
			then()
		}
	})
}

func (w *worker) succeed() {
	w.attempt = nil
	w.after(latency, func() { w.master.succeed(w) })
}

func (w *worker) cancel(a dag.Attempt) {
	if m := w.master; w.attempt != nil && w.attempt.Attempt == a && !w.machine.dead {
		w.attempt = nil
		w.after(latency, func() { m.handle(func() { m.job.Fail(w.id, context.Canceled) }) })
	}
}
