package dag

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// maxKills is how often a task may be interrupted through no fault of its own.
const maxKills = 50

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks a task's error as one that another attempt would repeat, so
// that it fails the job at once, in its own words. Nil stays nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

// IsPermanent reports whether err is or wraps one from [Permanent].
func IsPermanent(err error) bool { return errors.As(err, new(permanent)) }

// A Success is an attempt whose output is now its task's.
type Success struct {
	Placed
	Again    bool // it replaces output that was lost
	Locality Locality
	Took     time.Duration // since its inputs were complete
}

// Succeed ends a worker's attempt. If it reports true, the caller commits the
// attempt's output before it calls [Job.Decide].
func (j *Job) Succeed(worker string) (success Success, ok bool) {
	j.end(worker, func(a *attempt) {
		if a.early {
			j.blame(a, errors.New("it ended before its input was complete"))
			return
		}
		if a.twin != nil {
			j.cancel(a.twin)
		}
		j.detach(a)
		s, t := a.stage, a.task()
		success, ok = Success{a.Placed, t.succeeded, a.locality, j.now - a.began}, true
		if t.succeeded {
			j.counts.Rerun++
		}
		t.succeeded, a.worker.node.failed, j.stillborn = true, nil, stillborn{}
		s.successes++
		s.took += success.Took
		if a.depot != nil {
			a.depot.tasks = append(a.depot.tasks, int32(a.Task))
		}
		if s.held, s.grown = s.held+1, true; s.complete() || len(j.early) == 0 {
			s.renewView()
		}
		if s.complete() {
			s.finished = true
			j.replan()
		}
	})
	return success, ok
}

// Fail ends a worker's attempt, and queues another or fails the job.
func (j *Job) Fail(worker string, err error) {
	j.end(worker, func(a *attempt) { j.blame(a, err) })
}

// FailToRead ends a worker's attempt that could not read a depot: one of its
// input's, or the one that it adds to. That is lost, unless it was already.
func (j *Job) FailToRead(worker string, lost Depot, err error) {
	j.end(worker, func(a *attempt) {
		n := j.nodes[lost.Node]
		if n == nil || lost.Stage != a.Stage && !slices.Contains(a.stage.Sources(Shuffle), lost.Stage) {
			j.blame(a, err)
			return
		}
		j.interrupt(a, err)
		if d := n.depots[j.stages[lost.Stage]]; d != nil && d.generation == lost.Generation {
			j.lose([]*depot{d}, err)
		}
	})
}

// end frees a worker of its attempt, which it settles if it still matters.
func (j *Job) end(worker string, settle func(*attempt)) {
	w := j.workers[worker]
	if w == nil || w.attempt == nil {
		return
	}
	j.vacate(w, settle)
	if w.reclaimed {
		j.release(w)
	} else {
		j.rest(w)
	}
}

func (j *Job) vacate(w *worker, settle func(*attempt)) {
	a := w.attempt
	w.attempt = nil
	w.node.busy--
	j.busy--
	if a.readers != nil {
		*a.readers--
	}
	if a.stopping {
		j.stopping--
	}
	if a.void {
		j.discard(a)
	} else if !j.Done() {
		settle(a)
	}
}

func (j *Job) discard(a *attempt) {
	placed := a.Placed
	if n := a.worker.node; !n.live || n.depots[a.stage] != a.depot {
		placed.Generation = 0
	}
	j.do(Discard{placed})
}

// detach makes an attempt void, and reports whether its task is left with none.
func (j *Job) detach(a *attempt) bool {
	a.void = true
	a.forgoBackup()
	if a.task().running = a.twin; a.twin != nil {
		a.twin.twin, a.twin = nil, nil
		return false
	}
	a.stage.running--
	return true
}

func (a *attempt) forgoBackup() {
	if a.wantsBackup {
		a.wantsBackup = false
		a.stage.urgent = slices.DeleteFunc(a.stage.urgent, func(u urgent) bool { return u.task == a.Task })
	}
}

// cancel gives up an attempt, which may have ended, and reports whether its task
// is left with none.
func (j *Job) cancel(a *attempt) bool {
	j.counts.Killed++
	if w := a.worker; w.attempt == a {
		w.since = j.now
		if a.stopping = !w.cutOff && j.now-w.heard < silence; a.stopping {
			j.stopping++
		}
		j.do(Cancel{a.Attempt, w.id})
	} else {
		j.discard(a)
	}
	return j.detach(a)
}

// postpone puts an attempt's task back in the queue.
func (j *Job) postpone(a *attempt) {
	if j.cancel(a) {
		j.enqueue(a.stage, a.Task)
	}
}

// interrupt postpones a task for a cause that might go on recurring.
func (j *Job) interrupt(a *attempt, cause error) {
	j.notice("%v was interrupted: %v", a, cause)
	j.postpone(a)
	if t := a.task(); t.kills < maxKills {
		t.kills++
	} else {
		j.Abort(fmt.Errorf("%s task %d was interrupted over %d times, and last because %w", a.stage.Name, a.Task, maxKills, cause))
	}
}

// blame counts an attempt that has ended against its task and its node.
func (j *Job) blame(a *attempt, err error) {
	if a.worker.reclaimed { // whatever it says, it was probably being killed
		j.interrupt(a, err)
		return
	}
	t := a.task()
	t.failures++
	j.counts.Failed++
	j.notice("%v failed: %v", a, err)
	j.do(Failure{a.Placed, err})
	j.discard(a)
	switch alone := j.detach(a); {
	case IsPermanent(err):
		j.Abort(err)
	case t.failures == 1 && j.options.MaxAttempts == 1:
		j.Abort(fmt.Errorf("%s task %d failed: %w", a.stage.Name, a.Task, err))
	case int(t.failures) >= j.options.MaxAttempts:
		j.Abort(fmt.Errorf("%s task %d failed %d times: %w", a.stage.Name, a.Task, t.failures, err))
	case alone:
		j.urge(a, min(max(2*a.stage.usual(), retryWait), maxRetryWait))
	}
	if n := a.worker.node; len(n.failed) < strikes && !slices.Contains(n.failed, t) {
		if n.failed = append(n.failed, t); len(n.failed) == strikes {
			j.avoid(n, "tasks keep failing there")
		}
	}
}
