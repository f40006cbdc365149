package dag

import (
	"errors"
	"fmt"
	"slices"
)

// MaxAttempts is how often a task is tried before its job fails.
const MaxAttempts = 4

// An Attempt is one try at a task. All three numbers count from zero.
type Attempt struct {
	Stage, Task, Number int
}

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks a task's error as one that another attempt would repeat, so
// that it fails the job at once, in its own words.
func Permanent(err error) error { return permanent{err} }

// A Job is the state of one run of a graph.
type Job struct {
	graph   Graph
	stages  []stageState
	running map[Attempt]bool
	failed  int
	err     error
}

type stageState struct {
	started   int // tasks below this have had an attempt
	retries   []Attempt
	succeeded int
}

// Start returns a job on which nothing has run.
func Start(graph Graph) (*Job, error) {
	if err := graph.Validate(); err != nil {
		return nil, err
	}
	return &Job{graph: graph, stages: make([]stageState, len(graph.Stages)), running: map[Attempt]bool{}}, nil
}

// Next returns an attempt to run, if any can run now. Retries come first, so
// that a task that always fails ends the job early.
func (j *Job) Next() (Attempt, bool) {
	for i, stage := range j.graph.Stages {
		if j.err != nil || slices.ContainsFunc(stage.Inputs, func(e Edge) bool { return !j.Finished(e.From) }) {
			continue
		}
		var attempt Attempt
		switch state := &j.stages[i]; {
		case len(state.retries) > 0:
			attempt, state.retries = state.retries[0], state.retries[1:]
		case state.started < stage.Tasks:
			attempt = Attempt{Stage: i, Task: state.started}
			state.started++
		default:
			continue
		}
		j.running[attempt] = true
		return attempt, true
	}
	return Attempt{}, false
}

// Succeed ends an attempt and reports whether its output is the task's. If it
// is not, the caller discards it.
func (j *Job) Succeed(a Attempt) bool {
	if !j.end(a) {
		return false
	}
	j.stages[a.Stage].succeeded++
	return true
}

// Fail ends an attempt, and queues another or fails the job.
func (j *Job) Fail(a Attempt, err error) {
	if !j.end(a) {
		return
	}
	j.failed++
	switch a.Number++; {
	case errors.As(err, new(permanent)):
		j.err = err
	case a.Number == MaxAttempts:
		j.err = fmt.Errorf("%s task %d failed %d times: %w", j.graph.Stages[a.Stage].Name, a.Task, a.Number, err)
	default:
		j.stages[a.Stage].retries = append(j.stages[a.Stage].retries, a)
	}
}

// end reports whether an attempt's outcome still matters.
func (j *Job) end(a Attempt) bool {
	running := j.running[a]
	delete(j.running, a)
	return running && j.err == nil
}

// Cancel fails the job with cause, unless it has failed already. The caller
// stops the running attempts, and still reports how they ended.
func (j *Job) Cancel(cause error) {
	if j.err == nil {
		j.err = cause
	}
}

// Err returns why the job failed, or nil.
func (j *Job) Err() error { return j.err }

// Done reports whether nothing runs and nothing more will.
func (j *Job) Done() bool {
	for i := range j.stages {
		if j.err == nil && !j.Finished(i) {
			return false
		}
	}
	return len(j.running) == 0
}

// Finished reports whether all of a stage's tasks have succeeded.
func (j *Job) Finished(stage int) bool {
	return j.stages[stage].succeeded == j.graph.Stages[stage].Tasks
}

// Readers counts the stages that read the given one and have yet to finish.
func (j *Job) Readers(stage int) (readers int) {
	for i, reader := range j.graph.Stages {
		if !j.Finished(i) && slices.ContainsFunc(reader.Inputs, func(e Edge) bool { return e.From == stage }) {
			readers++
		}
	}
	return readers
}

// FailedAttempts counts the attempts that failed while the job had not.
func (j *Job) FailedAttempts() int { return j.failed }
