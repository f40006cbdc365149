package embedded

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/scheduler/budget"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/report"
	"github.com/sluice/sluice/scheduler/staging"
	"github.com/sluice/sluice/scheduler/task"
	"github.com/sluice/sluice/shuffle"
)

// A runner is the state of one job's loop.
type runner struct {
	job     Job
	options Options
	state   *dag.Job
	tally   *report.Tally
	parts   *staging.Parts // nil if the job writes no files
	queue   direct.Queue
	node    *shuffle.Node

	// By stage.
	stores   []*shuffle.Store
	payloads [][][]byte

	workers map[string]*worker
	busy    map[*worker]bool
	ended   chan *worker
}

// A worker is memory for one attempt at a time, and that attempt's outcome.
type worker struct {
	id     string
	memory *direct.Region // nil until its first attempt
	env    task.Env
	result task.Result
	err    error
}

func newRunner(job Job, options Options, state *dag.Job) *runner {
	r := &runner{
		job: job, options: options, state: state, tally: report.NewTally(job.Graph, state),
		stores:  make([]*shuffle.Store, len(job.Graph.Stages)),
		workers: map[string]*worker{}, busy: map[*worker]bool{}, ended: make(chan *worker),
	}
	r.queue.Meter.SetCores(options.Budget.Cores)
	for _, stage := range job.Graph.Stages {
		r.payloads = append(r.payloads, make([][]byte, stage.Tasks))
	}
	var here dag.Node
	state.SetNodes([]dag.Node{here})
	for i := range options.Budget.Workers {
		id := strconv.Itoa(i)
		r.workers[id] = &worker{id: id}
		state.AddWorker(id, here.ID)
		state.Ready(id)
	}
	return r
}

func (r *runner) run(ctx context.Context, node *shuffle.Node) error {
	defer budget.TuneRuntime(r.options.Budget.Workers + direct.QueueDepth)()

	r.node = node
	for stage, spec := range r.job.Shuffles {
		r.stores[stage] = node.NewStore(spec)
	}
	attempts, stop := context.WithCancel(ctx)
	defer func() {
		stop()
		r.free()
	}()
	start, ticker := time.Now(), time.NewTicker(100*time.Millisecond)
	defer ticker.Stop()

	for r.act(attempts); !r.state.Done(); r.act(attempts) {
		select {
		case w := <-r.ended:
			if r.state.Advance(time.Since(start)); ctx.Err() != nil {
				r.state.Abort(context.Cause(ctx))
			}
			r.finish(attempts, w)
		case <-ticker.C:
			r.state.Advance(time.Since(start))
			r.showProgress()
		}
	}
	return r.state.Err()
}

func (r *runner) report() report.Report {
	result := r.tally.Report()
	result.Containers, result.Nodes = 0, 0
	result.Shuffle = r.node.Stats()
	result.ReadBytes, result.WrittenBytes = r.queue.Traffic()
	result.IOWait = r.queue.Meter.Idle()
	result.Payloads = r.payloads[len(r.payloads)-1]
	return result
}

// free waits for the attempts that still run, which have been told to stop.
func (r *runner) free() {
	for range r.busy {
		<-r.ended
	}
	for _, w := range r.workers {
		if w.memory != nil {
			w.memory.Free()
		}
	}
	for stage := range r.job.Shuffles {
		r.stores[stage].Close()
	}
}

// act does what the job asks for. With one node, which is never lost, and no
// speculation, it never cancels an attempt or releases a worker.
func (r *runner) act(ctx context.Context) {
	for _, action := range r.state.Decide() {
		if r.state.Err() != nil {
			return // a failed job frees all that it has at once
		}
		var err error
		switch action := action.(type) {
		case dag.Run:
			err = r.launch(ctx, r.workers[action.Worker], action.Attempt)
		case dag.Failure:
			r.tally.Fail(action)
		case dag.Discard:
			if r.writesFile(action.Stage) {
				err = r.parts.Discard(ctx, action.Attempt)
			}
		case dag.Free:
			r.stores[action.Stage].Close()
		case dag.Forget:
			r.payloads[action.Stage] = nil
		}
		if err != nil {
			r.state.Abort(err)
		}
	}
}

func (r *runner) writesFile(stage int) bool { return r.parts != nil && stage == len(r.stores)-1 }

func (r *runner) launch(ctx context.Context, w *worker, attempt dag.Attempt) error {
	if w.memory == nil {
		memory, err := direct.NewRegion(int(r.options.Budget.TaskMemory))
		if err != nil {
			return fmt.Errorf("%w; give the job less memory", err)
		}
		w.memory = memory
	}
	r.tally.Start(attempt.Stage)
	w.env = r.env(attempt, w.memory)
	r.busy[w] = true
	inputs := r.unsharedInputs(attempt.Stage)
	go func() {
		if w.result, w.err = task.Run(ctx, r.job.Operators[attempt.Stage], w.env); w.err == nil {
			for _, store := range inputs {
				store.Discard(attempt.Task) // here a task that has succeeded never runs again
			}
		}
		r.ended <- w
	}()
	return nil
}

// unsharedInputs returns the shuffles that a stage reads and no other will.
func (r *runner) unsharedInputs(stage int) (stores []*shuffle.Store) {
	for _, from := range r.job.Graph.Stages[stage].Sources(dag.Shuffle) {
		if r.state.Readers(from) == 1 {
			stores = append(stores, r.stores[from])
		}
	}
	return stores
}

func (r *runner) env(attempt dag.Attempt, memory *direct.Region) task.Env {
	stage := r.job.Graph.Stages[attempt.Stage]
	env := task.Env{
		Attempt:    attempt,
		Stage:      stage.Name,
		Tasks:      stage.Tasks,
		Arena:      direct.NewArena(memory.Bytes()),
		MaxRecord:  r.options.Budget.MaxRecord(),
		Queue:      &r.queue,
		Node:       r.node,
		Shuffles:   map[int]shuffle.Fetcher{},
		Broadcasts: map[int][][]byte{},
		Store:      r.stores[attempt.Stage],
		Progress:   new(task.Progress),
		Dir:        r.options.Dir,
		Log:        r.options.Log,
	}
	for _, from := range stage.Sources(dag.Shuffle) {
		env.Shuffles[from] = r.stores[from]
	}
	for from := range r.payloads {
		if r.state.Listeners(from) > 0 {
			env.Broadcasts[from] = r.payloads[from]
		}
	}
	if r.writesFile(attempt.Stage) {
		env.OutputPath = r.parts.Draft(attempt)
	}
	return env
}

// finish tells the job how a worker's attempt ended, and commits a success.
func (r *runner) finish(ctx context.Context, w *worker) {
	delete(r.busy, w)
	if w.err != nil {
		r.state.Fail(w.id, w.err)
	} else if success, ok := r.state.Succeed(w.id); ok {
		if err := r.commit(ctx, success, w.result); err != nil {
			r.state.Abort(err)
		}
	}
}

func (r *runner) commit(ctx context.Context, success dag.Success, result task.Result) error {
	if r.writesFile(success.Stage) {
		if err := r.parts.Commit(ctx, success); err != nil {
			return err
		}
	}
	r.payloads[success.Stage][success.Task] = result.Payload
	finished, err := r.tally.Add(success, result)
	if finished {
		r.showProgress()
	}
	return err
}

func (r *runner) showProgress() {
	if r.options.Progress == nil {
		return
	}
	for w := range r.busy {
		r.state.Progress(w.id, w.env.Progress.Get(), "")
	}
	r.options.Progress(r.tally.Report().Stages)
}
