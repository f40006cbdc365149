package dag

import (
	"slices"
	"time"
)

const (
	// A worker with no local task waits for others to take theirs: for half of a
	// usual task's time up to maxLocalityWait, or firstLocalityWait if none has
	// ended. In a cluster or a stage as small as these, it never waits.
	firstLocalityWait = 300 * time.Millisecond
	maxLocalityWait   = 3 * time.Second
	smallCluster      = 3
	smallStage        = 3

	// A retry holds out for another node until the workers there should have
	// finished their tasks, within these bounds, and a speculative attempt for
	// backupWait.
	retryWait    = 500 * time.Millisecond
	maxRetryWait = time.Minute
	backupWait   = 2 * time.Second
)

// An urgent task is a retry or a straggler. It goes before those in the queue, so
// that a task that always fails ends the job early.
type urgent struct {
	task  int
	shun  *node
	until time.Duration
}

func (j *Job) urge(a *attempt, wait time.Duration) {
	a.stage.urgent = append(a.stage.urgent, urgent{a.Task, a.worker.node, j.now + wait})
	j.declined = 0
}

func (j *Job) enqueue(s *stage, task int) {
	s.queue.push(task)
	j.declined = 0
}

func (j *Job) assign() {
	j.offer(j.ready)
	if short := waiting(j.ready); short == 0 {
		j.offer(j.next)
	} else if len(j.early) > 0 {
		j.makeRoom(short)
	}
}

// makeRoom cancels consumers that only wait, until each of so many runnable tasks
// has a worker in sight. The newest have copied the least.
func (j *Job) makeRoom(tasks int) {
	for _, w := range j.idle {
		if !w.node.avoided && !j.shunned(w.node) {
			tasks--
		}
	}
	for tasks > j.stopping && len(j.early) > 0 {
		a := j.early[len(j.early)-1]
		if j.early = j.early[:len(j.early)-1]; !a.void {
			j.postpone(a)
		}
	}
}

// offer gives the idle workers tasks of these stages: local ones first.
func (j *Job) offer(stages []*stage) {
	if j.declined == len(j.idle) || waiting(stages) == 0 {
		return
	}
	spread(j.idle[j.declined:])
	for _, choose := range []chooser{(*Job).chooseUrgent, (*Job).chooseNear, (*Job).chooseFar} {
		for _, s := range stages {
			for i := len(j.idle) - 1; i >= j.declined && s.waiting() > 0; i-- {
				w := j.idle[i]
				if w.node.avoided && (j.now-w.since < retryWait || j.hasTrustedWorker()) {
					continue
				}
				if task, ok := choose(j, s, w); ok {
					j.idle = slices.Delete(j.idle, i, i+1)
					j.run(s, task, w)
				}
			}
		}
	}
	if waiting(stages) > 0 {
		j.declined = len(j.idle)
	}
}

// spread orders workers so that taking them from the end loads nodes evenly.
func spread(workers []*worker) {
	if len(workers) < 2 {
		return
	}
	ahead := map[*node]int{}
	for _, w := range slices.Backward(workers) {
		w.rank = w.node.busy + ahead[w.node]
		ahead[w.node]++
	}
	slices.SortStableFunc(workers, func(a, b *worker) int { return b.rank - a.rank })
}

// A chooser takes a waiting task for a worker, if one suits it.
type chooser func(*Job, *stage, *worker) (task int, ok bool)

func (j *Job) shuns(u urgent) bool { return j.now < u.until && len(j.live) > 1 }

// shunned reports whether a task is holding out for another node than n.
func (j *Job) shunned(n *node) bool {
	return slices.ContainsFunc(j.ready, func(s *stage) bool {
		return slices.ContainsFunc(s.urgent, func(u urgent) bool { return u.shun == n && j.shuns(u) })
	})
}

func (j *Job) chooseUrgent(s *stage, w *worker) (int, bool) {
	for i, u := range s.urgent {
		if u.shun != w.node || !j.shuns(u) {
			s.urgent = slices.Delete(s.urgent, i, i+1)
			return u.task, true
		}
	}
	return 0, false
}

func (*Job) chooseNear(s *stage, w *worker) (task int, ok bool) {
	switch q := &s.queue; {
	case q.backlog(w.node) > 0:
		task = q.best(w.node, s.shelvings[w.node])
	case q.length > 0 && q.near == nil:
		task = q.first()
	default:
		return 0, false
	}
	w.far = false
	s.queue.remove(task)
	return task, true
}

func (j *Job) chooseFar(s *stage, w *worker) (int, bool) {
	q := &s.queue
	if q.length == 0 {
		return 0, false
	}
	task := q.first()
	if !w.far && j.now-w.since < j.localityWait(s, task) {
		return 0, false
	}
	most := 0
	for _, n := range j.racks[w.node.Rack] {
		if backlog := q.backlog(n); backlog > most {
			task, most = q.best(n, s.shelvings[n]), backlog
		}
	}
	w.far = true
	q.remove(task)
	return task, true
}

func (j *Job) localityWait(s *stage, task int) time.Duration {
	usable := func(holder int32) bool { return j.holders[holder].live && !j.holders[holder].avoided }
	switch {
	case len(j.live) <= smallCluster || s.Tasks <= smallStage || !slices.ContainsFunc(s.queue.holders(task), usable):
		return 0
	case s.successes == 0:
		return firstLocalityWait
	}
	return min(s.usual()/2, maxLocalityWait)
}

// Locality says how far an attempt ran from its input.
type Locality uint8

// The zero Locality is that of a task that reads no files on a cluster.
const (
	NodeLocal Locality = iota + 1
	RackLocal
	OffRack
)

func (j *Job) locality(holders []int32, n *node) (l Locality) {
	for _, i := range holders {
		switch holder := j.holders[i]; {
		case holder == n:
			return NodeLocal
		case holder.live && holder.Rack == n.Rack:
			l = RackLocal
		case l == 0:
			l = OffRack
		}
	}
	return l
}

// A Demand is what a job asks of its cluster.
type Demand struct {
	Workers int            // in all, counting those that it has
	Near    map[string]int // by node, the waiting tasks whose input is there
	Avoid   []string
}

// Wanted is [Demand.Workers] alone, which is cheap. It makes up for workers that
// are late or in the wrong place. Consumers start early only on workers that the
// job has anyway.
func (j *Job) Wanted() int {
	tasks := waiting(j.ready)
	return j.busy + tasks + min(2*tasks, j.declined+j.late)
}

// Demand returns what the job wants now.
func (j *Job) Demand() Demand {
	d := Demand{Workers: j.Wanted(), Near: map[string]int{}}
	for _, n := range j.live {
		if n.avoided || n.quiet || j.shunned(n) {
			d.Avoid = append(d.Avoid, n.ID)
			continue
		}
		for _, s := range j.ready {
			if backlog := s.queue.backlog(n); backlog > 0 {
				d.Near[n.ID] += backlog
			}
		}
	}
	if len(d.Avoid) == len(j.live) {
		d.Avoid = nil
	}
	return d
}
