// Package master runs one job on a cluster.
//
// It is a loop around [dag.Job], which makes every decision. The loop tells it
// what the ResourceManager grants and what workers say, and carries out its
// answers. Calls to the ResourceManager, to workers, to the nodes that hold map
// output and to the NameNode are queued and made by other goroutines. Only the
// loop touches the job's state.
//
// When the master reports success, its epoch's staging directory holds one file
// for each task of the last stage, and _SUCCESS. No attempt can add to it, as
// attempts write beside it. A master keeps nothing durable: its successor starts
// the job again.
package master

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/scheduler/client"
	"github.com/sluice/sluice/scheduler/container"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/report"
	"github.com/sluice/sluice/scheduler/timeline"
)

// Main runs a master and exits, if this process was started as one.
func Main() {
	env, err := container.Inherited()
	if err == nil {
		if env == nil || env.Role != protocol.Role_ROLE_MASTER {
			return
		}
		env.Timeline = os.NewFile(container.TimelineFD, "timeline")
		err = Run(context.Background(), env)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "sluice:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Run is the whole life of a master's process. It returns nil once it has told the
// ResourceManager that the job has succeeded, or why it has failed. It returns an
// error if its epoch is over, if that has been out of reach for a minute, or if
// part of the output is gone at the last moment, which a successor must make anew.
func Run(ctx context.Context, env *container.Env) error {
	access, fs, err := env.Dial(ctx)
	if err != nil {
		return err
	}
	defer fs.Close() //nolint:errcheck // all that it wrote is closed
	manager := client.New(fs)
	defer manager.Close()
	return run(ctx, env, access, fs, manager)
}

// A resourceManager is what a master uses of a [client.Client].
type resourceManager interface {
	Ask(context.Context, *protocol.Demand) error
	Await(context.Context, *protocol.GrantRequest) (*protocol.Grant, error)
	Finish(context.Context, *protocol.Outcome) error
	Pack(id string) *client.Pack
}

type master struct {
	env     *container.Env
	access  container.Access
	manager resourceManager
	log     *log.Logger
	start   time.Time
	now     time.Duration // since start, at the loop's current event

	// ctx is that of the goroutines in helpers. It ends when the master does.
	ctx     context.Context
	helpers sync.WaitGroup
	// inbox holds what they have for the loop to do.
	inbox chan func()
	// stop ends the master without an outcome.
	stop context.CancelCauseFunc

	job     *dag.Job
	stages  []stage
	output  *output // nil if the job writes no files
	tally   *report.Tally
	usage   usage
	workers map[string]*worker // by container, those that are gone included
	nodes   map[string]*node
	asking

	timeline *timeline.Recorder
	flushed  time.Duration
}

func run(ctx context.Context, env *container.Env, access container.Access, fs *blockstore.Client, manager resourceManager) error {
	m := &master{
		env: env, access: access, manager: manager, log: log.New(env.Log, "", log.LstdFlags|log.Lmicroseconds), start: time.Now(),
		inbox: make(chan func(), 256), workers: map[string]*worker{}, nodes: map[string]*node{}, usage: usage{cpu: map[process]span{}},
	}
	m.ctx, m.stop = context.WithCancelCause(ctx)
	defer m.close()

	outcome := &protocol.Outcome{Job: env.Job.Id, Epoch: env.Epoch}
	failure := m.load(fs)
	if failure == nil {
		if err := m.serve(); err != nil {
			return err
		}
		m.helpers.Go(m.await)
		if failure = m.loop(); failure == nil {
			outcome.Result, failure = m.conclude(fs)
		}
		var err error
		outcome.Report, err = m.report(true)
		failure = cmp.Or(failure, err)
	}
	if m.ctx.Err() != nil {
		return context.Cause(m.ctx)
	}
	if took := time.Since(m.start).Round(time.Millisecond); failure != nil {
		outcome.Failure = report.Clip(failure.Error())
		m.log.Printf("the job failed after %v: %s", took, outcome.Failure)
	} else {
		m.log.Printf("all tasks succeeded in %v", took)
	}
	// Not m.ctx: once this call takes effect, those in progress are refused.
	return manager.Finish(ctx, outcome)
}

func (m *master) close() {
	m.stop(nil)
	for _, n := range m.nodes {
		n.hangUp()
	}
	m.helpers.Wait()
}

// post has the loop run an event, unless the master ends first.
func (m *master) post(event func()) {
	select {
	case m.inbox <- event:
	case <-m.ctx.Done():
	}
}

// loop returns why the job failed, if it did.
func (m *master) loop() error {
	ticker := time.NewTicker(dag.TickEvery)
	defer ticker.Stop()
	defer func() { m.timeline.Close(m.now) }()
	for !m.job.Done() {
		event := m.job.Tick
		select {
		case event = <-m.inbox:
		case <-ticker.C:
		case <-m.ctx.Done():
			return context.Cause(m.ctx)
		}
		m.now = time.Since(m.start)
		m.job.Advance(m.now)
		event()
		for _, action := range m.job.Decide() {
			m.act(action)
		}
		m.ask(m.now)
		m.flushTimeline()
	}
	return m.job.Err()
}

func (m *master) act(action dag.Action) {
	switch action := action.(type) {
	case dag.Run:
		m.assign(action)
	case dag.Show:
		m.show(action.Worker, action.Stage)
	case dag.Cancel:
		m.workers[action.Worker].send(order{message: &protocol.WorkerOrder{Body: &protocol.WorkerOrder_Cancel{Cancel: wireAttempt(action.Attempt)}}})
	case dag.Release:
		m.release(action.Worker)
	case dag.Discard:
		m.timeline.End(action.Attempt, timeline.Killed, "", m.now)
		if n := m.nodes[action.Node]; n != nil && action.Generation != 0 {
			m.control(n).Drop(action.Stage, action.Generation, action.Task, action.Number)
		}
		if m.writesFile(action.Stage) {
			m.output.discard(action.Attempt)
		}
	case dag.Free:
		if n := m.nodes[action.Node]; n != nil {
			m.control(n).Free(action.Stage, action.Generation)
		}
	case dag.Forget:
		m.stages[action.Stage].payloads = nil
	case dag.Failure:
		m.tally.Fail(action)
		m.timeline.End(action.Attempt, timeline.Failed, report.Clip(action.Err.Error()), m.now)
	case dag.Notice:
		m.log.Print(action)
	}
}

// conclude completes the job's output, and returns its result if it has one.
func (m *master) conclude(fs *blockstore.Client) (*protocol.File, error) {
	if m.output == nil {
		return m.packResult()
	}
	if err := m.output.wait(); err != nil {
		return nil, err
	}
	if err := m.audit(fs); err != nil {
		m.stop(fmt.Errorf("part of the output was lost before it could be published: %w", err))
	}
	return nil, nil
}
