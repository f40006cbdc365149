package dag

import (
	"slices"
	"time"
)

type stage struct {
	Stage
	index      int
	shuffles   []*stage // its inputs
	broadcasts []*stage
	readers    []*stage // of its map output
	listeners  []*stage // to its broadcast
	fragile    bool     // it writes files that are lost with their nodes

	active   bool // the job needs more of its tasks to run
	ready    bool // and their inputs are complete
	finished bool // every task has succeeded, at some time
	open     bool // each task is queued, running or held

	settled   bool // no loss can make it active again
	forgotten bool // its broadcast

	tasks   []task
	queue   queue
	urgent  []urgent
	running int // tasks
	held    int // tasks whose output exists

	shelvings map[*node]*shelving

	depots  []*depot
	version int  // of its view
	grown   bool // since that version began

	successes int
	took      time.Duration // by those, in all
}

type task struct {
	running  *attempt
	attempts int32
	failures int32
	kills    uint8
	losses   uint8

	succeeded, speculated bool
}

func (j *Job) link(graph Graph) {
	for i, spec := range graph.Stages {
		s := &stage{Stage: spec, index: i}
		for _, from := range spec.Sources(Shuffle) {
			s.shuffles = append(s.shuffles, j.stages[from])
			j.stages[from].readers = append(j.stages[from].readers, s)
		}
		for _, from := range spec.Sources(Broadcast) {
			s.broadcasts = append(s.broadcasts, j.stages[from])
			j.stages[from].listeners = append(j.stages[from].listeners, s)
		}
		j.stages = append(j.stages, s)
	}
	j.stages[len(j.stages)-1].fragile = j.options.FragileOutput
}

func (s *stage) complete() bool { return s.held == s.Tasks }

// waiting counts the attempts that want a worker.
func (s *stage) waiting() int { return s.queue.length + len(s.urgent) }

// usual is how long a task takes, or zero if none has succeeded.
func (s *stage) usual() time.Duration { return s.took / time.Duration(max(s.successes, 1)) }

func waiting(stages []*stage) (n int) {
	for _, s := range stages {
		n += s.waiting()
	}
	return n
}

func countActive(stages []*stage) (n int) {
	for _, s := range stages {
		if s.active {
			n++
		}
	}
	return n
}

func allSettled(stages []*stage) bool {
	return !slices.ContainsFunc(stages, func(s *stage) bool { return !s.settled })
}

// Readers counts the stages that still need a stage's map output.
func (j *Job) Readers(stage int) int { return countActive(j.stages[stage].readers) }

// Listeners counts the stages that need a stage's broadcast. After a loss it may
// rise from zero.
func (j *Job) Listeners(stage int) int { return countActive(j.stages[stage].listeners) }

// replan works out which stages must run and which can, whenever one has become
// complete or ceased to be. Need flows back from the last stage, so a loss reruns
// just the stages that it must, however many of their inputs were freed.
func (j *Job) replan() {
	j.active = 0
	for i, s := range slices.Backward(j.stages) {
		read := countActive(s.readers) > 0
		if s.active = !s.complete() && (!s.finished || read || s.fragile); s.active {
			j.active++
		} else if s.open && len(s.readers) > 0 && !read {
			j.retire(s)
		}
		s.settled = s.finished && (j.options.Reliable || !s.fragile && allSettled(s.readers))
		if len(s.listeners) > 0 && !s.forgotten && s.settled && allSettled(s.listeners) {
			s.forgotten = true
			j.do(Forget{i})
		}
	}

	j.ready, j.next, j.declined = j.ready[:0], j.next[:0], 0
	for _, s := range j.stages {
		soon := s.active
		for _, input := range s.broadcasts {
			soon = soon && input.finished
		}
		s.ready = soon
		for _, input := range s.shuffles {
			s.ready = s.ready && input.complete()
			soon = soon && (input.complete() || input.ready)
		}
		switch {
		case s.ready:
			j.ready = append(j.ready, s)
		case soon && j.options.SlowStart:
			j.next = append(j.next, s)
		default:
			continue
		}
		j.open(s)
	}
	j.nextViews = 0
}

// open queues all of a stage's tasks, unless it has done so.
func (j *Job) open(s *stage) {
	if s.open {
		return
	}
	if s.open = true; s.tasks == nil {
		s.tasks = make([]task, s.Tasks)
	}
	s.queue = newQueue(s.Tasks, s.Near, len(j.holders))
}

// retire frees the map output of a stage that no one reads any more, and stops
// what was being done to replace lost parts of it.
func (j *Job) retire(s *stage) {
	if s.running > 0 {
		for _, w := range j.roster {
			if a := w.attempt; a != nil && a.stage == s && !a.void {
				j.cancel(a)
			}
		}
	}
	for _, d := range s.depots {
		j.free(d)
	}
	s.open, s.queue, s.urgent, s.depots, s.held = false, queue{}, nil, nil, 0
	s.renewView()
}
