package dag

import (
	"cmp"
	"fmt"
	"iter"
	"time"
)

// MaxAttempts is how often a task may fail, by default, before its job does.
const MaxAttempts = 4

// Options configures [Start].
type Options struct {
	// MaxAttempts is how often a task may fail. Zero means [MaxAttempts].
	MaxAttempts int

	// Speculate gives a straggler a second attempt beside its first.
	Speculate bool
	// SlowStart lets idle workers start consumers while the last producers run.
	SlowStart bool
	// Reliable says that no output is ever lost.
	Reliable bool
	// FragileOutput says that what a task of the last stage writes is lost with
	// the node that it ran on.
	FragileOutput bool
}

// A Job is the state of one run of a graph.
type Job struct {
	options Options
	actions []Action
	counts  Counts
	err     error

	// now is the job's own clock, and told the caller's.
	now, told time.Duration

	stages []*stage
	active int      // stages that have tasks left to finish
	ready  []*stage // the active stages whose inputs are complete
	next   []*stage // and those that wait only for ready stages' map output

	nodes       map[string]*node
	live        []*node
	racks       map[string][]*node
	holders     []*node // as in the Graph
	generations uint32

	workers  map[string]*worker
	roster   []*worker // the same, in an order that a seed replays
	idle     []*worker // the last has the warmest memory
	declined int       // idle[:declined] have refused all that waits
	busy     int
	stopping int // busy workers that should soon be free
	late     int // workers that are slow to start
	stillborn

	early []*attempt // those whose inputs are not complete, oldest first, and some void ones

	nextViews, nextWatch time.Duration
}

// Counts says what became of a job's attempts and workers.
type Counts struct {
	Failed      int
	Killed      int // stopped or lost through no fault of their task
	Speculative int
	Rerun       int // successes of tasks that had succeeded before
	Workers     int // that became ready
	Nodes       int // that had one of those
}

// Start returns a job on which nothing has run, at time zero.
func Start(graph Graph, options Options) (*Job, error) {
	if err := graph.Validate(); err != nil {
		return nil, err
	}
	if options.MaxAttempts < 0 {
		return nil, fmt.Errorf("cannot try a task %d times; choose 1 or more", options.MaxAttempts)
	}
	options.MaxAttempts = cmp.Or(options.MaxAttempts, MaxAttempts)
	j := &Job{options: options, nodes: map[string]*node{}, workers: map[string]*worker{}}
	for i, id := range graph.Holders {
		n := j.node(id)
		n.holder = i
		j.holders = append(j.holders, n)
	}
	j.link(graph)
	j.replan()
	return j, nil
}

// Advance sets the time of the events that follow. Of a long gap only a little
// counts: it is the caller that was paused, and not everyone else that is silent.
func (j *Job) Advance(now time.Duration) {
	j.now += min(now-j.told, time.Second)
	j.told = now
}

// Decide returns what the events so far call for. The caller does it, in order,
// before it reports another event.
func (j *Job) Decide() []Action {
	if !j.Done() {
		j.showViews() // first, since a consumer that has its input no longer makes way
		j.assign()
	}
	actions := j.actions
	j.actions = nil
	return actions
}

// Abort fails the job with cause, unless it has failed already.
func (j *Job) Abort(cause error) {
	if j.err == nil {
		j.err = cause
	}
}

// Err returns why the job failed, or nil.
func (j *Job) Err() error { return j.err }

// Done reports whether the job has succeeded or failed. Attempts may still run,
// and no longer matter.
func (j *Job) Done() bool { return j.err != nil || j.active == 0 }

// Counts returns the totals so far.
func (j *Job) Counts() Counts { return j.counts }

// A Running attempt is the foremost one of its task.
type Running struct {
	Attempt
	Node     string
	Fraction float64
	Status   string
	Again    bool // its task has succeeded before
}

// Running yields one attempt of each task that runs.
func (j *Job) Running() iter.Seq[Running] {
	return func(yield func(Running) bool) {
		for _, w := range j.roster {
			a := w.attempt
			if a == nil || a.void {
				continue
			}
			if twin := a.twin; twin != nil && cmp.Or(cmp.Compare(twin.fraction, a.fraction), a.Number-twin.Number) > 0 {
				continue
			}
			if !yield(Running{a.Attempt, w.node.ID, a.fraction, a.status, a.task().succeeded}) {
				return
			}
		}
	}
}

func (j *Job) do(action Action) { j.actions = append(j.actions, action) }

func (j *Job) notice(format string, args ...any) { j.do(Notice(fmt.Sprintf(format, args...))) }
