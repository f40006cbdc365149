package mapreduce

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/mapreduce/internal/input"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/report"
	"github.com/sluice/sluice/scheduler/task"
	"github.com/sluice/sluice/scheduler/timeline"
)

// An attempt is what the fused steps of one running task share.
type attempt struct {
	*task.Task
	ctx   context.Context
	file  string
	split input.Split
	err   error

	// unreturned counts the calls from the job's functions into the engine that
	// have not returned. Any left at the end were unwound by a panic.
	unreturned int

	// stop tells the source of the records that no more are wanted.
	stop atomic.Bool

	// refusals counts the functions that have had enough records, while those
	// before them in the stage wind down.
	refusals int

	allowance allowance

	// samples, if not zero, asks the source for that many glimpses of all its
	// input, instead of this task's part.
	samples int

	// shared holds the values of the stage's broadcasts.
	shared []sharedValue
}

// operator wraps the code of a stage. That takes its own memory from the arena
// it is passed; the attempt's arena is left for the source.
func (p *planner) operator(s stage, run func(a *attempt, arena direct.Arena)) task.Operator {
	return func(ctx context.Context, t *task.Task) error {
		a := &attempt{Task: t, ctx: ctx, allowance: p.allowance}
		a.Progress.Enter(timeline.Map)
		defer context.AfterFunc(ctx, func() { a.stop.Store(true) })()
		run(a, t.Arena.Split(t.Arena.Len()-s.memory(t.Env)))
		return nil
	}
}

// check ends the attempt if err is not nil.
func (a *attempt) check(err error) {
	if err != nil {
		a.fail(err)
	}
}

func (a *attempt) fail(err error) {
	if a.err == nil {
		a.err = err
		a.stop.Store(true)
	}
	task.Abort(a.err)
}

// confirm ends the attempt if its records stopped short: it was canceled, or a
// function recovered from the panic that should have ended it.
func (a *attempt) confirm() {
	a.check(a.err)
	a.check(context.Cause(a.ctx))
}

// drain passes all the attempt's records to emit, or ends the attempt.
func (each producer[K, V]) drain(a *attempt, emit func(K, V)) {
	each(a, emit)
	if a.confirm(); a.unreturned != 0 {
		a.fail(errors.New("a function recovered from a panic that came through Emit or an iterator, which loses records; " +
			"recover only in the function that panics"))
	}
}

// once guards an iterator that would be silently empty the second time.
func (a *attempt) once(used *bool) {
	if *used {
		a.fail(dag.Permanent(errors.New("an iterator of records was ranged over twice; collect what is needed in the first pass")))
	}
	*used = true
}

func (a *attempt) count(counter string, n int64) {
	if a.Counters == nil {
		a.Counters = map[string]int64{}
	}
	if a.Counters[counter] += n; len(a.Counters) > report.MaxCounters {
		a.fail(dag.Permanent(report.ErrTooManyCounters))
	}
}
