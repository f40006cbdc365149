package dag

import (
	"fmt"
	"time"
)

type attempt struct {
	Placed
	stage    *stage
	worker   *worker
	depot    *depot   // nil if its output cannot be lost
	twin     *attempt // the other attempt at its task
	locality Locality
	readers  *uint16 // of its input's disk, if that is known

	void        bool  // it no longer stands for its task
	stopping    bool  // it was canceled, and its worker is expected to answer
	early       bool  // its inputs are not complete
	shown       []int // if so, the versions of the views that it has
	wantsBackup bool  // it is among its stage's urgent tasks

	fraction float64
	status   string
	// When its inputs were complete, and when its fraction last grew.
	began, advanced time.Duration
	// Until then, a stall is put down to a node that was lost.
	suspectUntil time.Duration
}

func (a *attempt) task() *task { return &a.stage.tasks[a.Task] }

func (a *attempt) String() string {
	return fmt.Sprintf("%s task %d, attempt %d on node %s", a.stage.Name, a.Task, a.Number, a.Node)
}

func (j *Job) run(s *stage, index int, w *worker) {
	t := &s.tasks[index]
	a := &attempt{
		Placed: Placed{Attempt: Attempt{s.index, index, int(t.attempts)}, Node: w.node.ID},
		stage:  s, worker: w, locality: j.locality(s.queue.holders(index), w.node),
		readers: s.shelvings[w.node].enter(index), began: j.now, advanced: j.now,
	}
	t.attempts++
	if len(s.readers) > 0 || s.fragile {
		a.depot = j.depot(s, w.node)
		a.Generation = a.depot.generation
	}
	if first := t.running; first != nil {
		a.twin, first.twin, first.wantsBackup, t.speculated = first, a, false, true
		j.counts.Speculative++
		j.notice("%v is speculative: attempt %d on node %s has done %.0f%% in %v, and was last heard of %v ago", a,
			first.Number, first.Node, 100*first.fraction, rounded(j.now-first.began), rounded(j.now-first.worker.heard))
	} else {
		t.running = a
		s.running++
	}
	if a.early = !s.ready; a.early {
		for _, input := range s.shuffles {
			a.shown = append(a.shown, input.version)
		}
		j.early = append(j.early, a)
	}
	w.attempt, w.heard = a, j.now
	w.node.busy++
	j.busy++
	j.do(Run{a.Placed, w.id})
}

func rounded(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }

// Progress records a sign of life from a worker, whose attempt may not have reached it.
func (j *Job) Progress(worker string, fraction float64, status string) {
	if w := j.workers[worker]; w != nil && w.attempt != nil {
		a := w.attempt
		if w.heard, a.status = j.now, status; fraction > a.fraction && a.fraction < 1 {
			a.fraction, a.advanced = min(fraction, 1), j.now
		}
	}
}
