package master

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/report"
	"github.com/sluice/sluice/scheduler/task"
	"github.com/sluice/sluice/scheduler/timeline"
)

// A worker is ready once it has been granted and has connected, in either order.
type worker struct {
	*link
	granted, gone bool

	attempt    *dag.Attempt
	broadcasts []int // the stages whose payloads it holds
}

func (m *master) worker(container string) *worker {
	if m.workers[container] == nil {
		m.workers[container] = new(worker)
	}
	return m.workers[container]
}

func (m *master) connect(l *link) {
	if l.ready.Failure != "" {
		m.job.Abort(errors.New(l.ready.Failure))
		return
	}
	w := m.worker(l.ready.Container)
	if w.gone || w.link != nil {
		l.hangUp()
		return
	}
	w.link = l
	m.usage.addCPU(l.ready, l.ready.CpuNanos)
	if w.granted {
		m.ready(w)
	}
}

func (m *master) ready(w *worker) {
	for _, found := range w.ready.Disks {
		m.job.SetDisks(w.ready.Container, int(found.Stage), found.Tasks, found.Disks)
	}
	w.ready.Disks = nil
	m.job.Ready(w.ready.Container)
}

// speaker returns the worker of a link, or nil if that no longer matters.
func (m *master) speaker(l *link) *worker {
	if w := m.workers[l.ready.Container]; w != nil && w.link == l && !w.gone {
		return w
	}
	return nil
}

func (m *master) disconnect(l *link, saidTooMuch bool) {
	switch w := m.speaker(l); {
	case w == nil:
	case !w.granted:
		delete(m.workers, l.ready.Container)
	case saidTooMuch:
		m.job.Abort(tooMuchPayload("a task"))
	default:
		m.job.CutOff(l.ready.Container)
	}
}

func (m *master) release(container string) {
	w := m.workers[container]
	w.gone, m.urgent = true, true
	if w.link != nil {
		w.hangUp()
	}
}

func wireAttempt(a dag.Attempt) *protocol.Attempt {
	return &protocol.Attempt{Stage: int32(a.Stage), Task: int32(a.Task), Number: int32(a.Number)}
}

func (w *worker) runs(a *protocol.Attempt) bool {
	return w.attempt != nil && a != nil && *w.attempt == dag.Attempt{Stage: int(a.Stage), Task: int(a.Task), Number: int(a.Number)}
}

func (m *master) assign(run dag.Run) {
	w, s := m.workers[run.Worker], &m.stages[run.Stage]
	assignment := &protocol.Assignment{Attempt: wireAttempt(run.Attempt), Generation: run.Generation}
	o := order{message: assignmentOrder(assignment)}
	writes := m.writesFile(run.Stage)
	if writes {
		assignment.Output = m.output.parts.Draft(run.Attempt).Name
	}
	if run.Generation != 0 || writes && m.output.fragile {
		m.control(m.nodes[run.Node]) // which tells at once if the node dies
	}
	for _, from := range s.shuffles {
		o.shared = append(o.shared, m.view(from).assigned)
	}
	assignment.FinishedBroadcasts = m.shed(w)
	size := 0
	for _, from := range s.broadcasts {
		if !slices.Contains(w.broadcasts, from) {
			w.broadcasts = append(w.broadcasts, from)
			o.shared = append(o.shared, m.broadcast(from))
			size += len(m.broadcast(from))
		}
	}
	if size >= protocol.MaxMessage {
		m.job.Abort(fmt.Errorf("stage %s reads over %d MiB of broadcasts; join by a shuffle instead", s.Name, protocol.MaxMessage>>20))
		return
	}
	w.attempt = &run.Attempt
	m.tally.Start(run.Stage)
	m.timeline.Start(run.Placed, run.Worker, m.now)
	w.send(o)
}

// hear takes an event from a worker, which runs users' code and may say anything.
func (m *master) hear(l *link, event *protocol.WorkerEvent) {
	w, id := m.speaker(l), l.ready.Container
	switch progress, end := event.GetProgress(), event.GetEnd(); {
	case w == nil:
	case progress != nil:
		// One with no attempt still awaits its assignment. Another's has crossed its end.
		if progress.Attempt == nil || w.runs(progress.Attempt) {
			m.job.Progress(id, progress.Fraction, report.Clip(progress.Status))
		}
	case w.runs(end.GetAttempt()) && end.Outcome != nil:
		m.timeline.Measure(*w.attempt, workOf(end))
		w.attempt = nil
		m.usage.addCPU(l.ready, end.CpuNanos)
		m.usage.addTraffic(end.Traffic)
		if failure := end.GetFailure(); failure != nil {
			m.fail(id, failure)
		} else if success, ok := m.job.Succeed(id); ok {
			m.commit(success, end.GetResult())
		}
	case w.granted:
		m.job.Died(id, errors.New("its worker spoke out of turn; build the job with the cluster's release of sluice"))
	default:
		l.hangUp()
	}
}

func (m *master) fail(worker string, failure *protocol.TaskFailure) {
	switch err, lost := errors.New(report.Clip(failure.Message)), failure.Lost; {
	case lost != nil:
		m.job.FailToRead(worker, dag.Depot{Node: lost.Node, Stage: int(lost.Stage), Generation: lost.Generation}, err)
	case failure.Permanent:
		m.job.Fail(worker, dag.Permanent(err))
	default:
		m.job.Fail(worker, err)
	}
}

func (m *master) commit(success dag.Success, result *protocol.TaskResult) {
	m.timeline.End(success.Attempt, timeline.Succeeded, "", m.now)
	if success.Generation != 0 {
		m.control(m.nodes[success.Node]).Accept(success.Stage, success.Generation, success.Task, success.Number)
	}
	if m.writesFile(success.Stage) {
		m.output.commit(success)
	}
	counted := task.Result{
		InputRecords: result.GetInputRecords(), InputBytes: result.GetInputBytes(),
		OutputRecords: result.GetOutputRecords(), OutputBytes: result.GetOutputBytes(),
		Counters: map[string]int64{},
	}
	for _, counter := range result.GetCounters() {
		counted.Counters[string(counter.Name)] += counter.Value
	}
	finished, err := m.tally.Add(success, counted)
	if s := &m.stages[success.Stage]; err == nil && s.payloads != nil && !success.Again {
		err = s.keep(success.Task, result.GetPayload())
	}
	if err != nil {
		m.job.Abort(err)
	}
	m.milestone = m.milestone || finished
}
