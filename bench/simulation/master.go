package main

import (
	"slices"
	"time"

	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/resources"
)

const (
	// reportEvery is how often a worker speaks, and a master that has no news.
	reportEvery = 250 * time.Millisecond

	// The bytes, on the wire, of a key between two reducers' ranges and of a node in a view.
	cutSize, depotSize = 11, 70
)

// A master does for the job what scheduler/master does.
type master struct {
	*simulation
	job     *dag.Job
	splits  []namespace.BlockRef
	workers map[string]*worker
	view    *view
	link    server

	// The workers that have started, by the tick at which they report their progress.
	speakers [reportEvery / dag.TickEvery][]*worker
	ticks    int

	granted, asking, urgent bool
	wanted                  int
	asked                   time.Duration
	released                []*worker

	outputs  [reducing + 1][]dag.Placed // by stage and task, the attempt that stands for it
	finished [reducing + 1]int
	drafts   []dag.Attempt // all that have made a file
}

// A view is what reducers are told of the map output.
type view struct {
	version, bytes   int
	complete, doomed bool // the latter if some is in the rack that is lost
}

func newMaster(s *simulation, splits []namespace.BlockRef) (m *master, err error) {
	m = &master{simulation: s, splits: splits, workers: map[string]*worker{}, link: server{rate: s.masterRate}}
	for stage, tasks := range []int{1, s.maps, s.reducers} {
		m.outputs[stage] = make([]dag.Placed, tasks)
	}
	m.job, err = s.plan(splits)
	s.every(dag.TickEvery, m.tick)
	return m, err
}

// handle times one turn of the loop.
func (m *master) handle(event func()) { m.scheduling.time(m.now, func() { m.turn(event) }) }

func (m *master) turn(event func()) {
	if m.job.Done() {
		return
	}
	m.job.Advance(m.now)
	event()
	for _, action := range m.job.Decide() {
		m.act(action)
	}
	m.ask()
	if m.job.Done() {
		m.jobTime, m.counts = m.now, m.job.Counts()
		m.after(0, m.end)
	}
}

// end stops the workers, and deletes the drafts of those that lost the last races.
func (m *master) end() {
	if err := m.job.Err(); err != nil {
		m.fail("the job failed: %w", err)
	}
	for _, w := range m.workers {
		w.gone, w.attempt = true, nil
	}
	for _, a := range m.drafts {
		if a != m.outputs[reducing][a.Task].Attempt {
			m.discard(a)
		}
	}
}

func (m *master) tick() bool {
	m.handle(m.job.Tick)
	m.ticks++
	speakers := &m.speakers[m.ticks%len(m.speakers)]
	*speakers = slices.DeleteFunc(*speakers, func(w *worker) bool { return w.gone || w.machine.dead })
	// These come too thick to be timed one by one.
	for batch := range slices.Chunk(*speakers, 64) {
		for _, w := range batch {
			w.advance()
		}
		m.scheduling.time(m.now, func() {
			for _, w := range batch {
				m.turn(func() { m.job.Progress(w.id, w.fraction, "") })
			}
		})
	}
	return !m.job.Done()
}

func (m *master) receive(workers []*worker, nodes []dag.Node) {
	m.granted = true
	m.job.SetNodes(nodes)
	for _, w := range workers {
		if m.workers[w.id] == nil {
			m.workers[w.id] = w
			if m.job.AddWorker(w.id, w.machine.id); w.started {
				m.job.Ready(w.id)
			}
		}
		m.job.Reclaim(w.id, false)
	}
}

func (m *master) ask() {
	if m.asking || !m.granted || m.job.Done() || !m.urgent && m.now < m.asked+reportEvery && m.job.Wanted() <= m.wanted {
		return
	}
	wants, released := m.job.Demand(), m.released
	demand := resources.Demand{Workers: wants.Workers, Near: make(map[string]int32, len(wants.Near)), Avoid: wants.Avoid}
	for node, tasks := range wants.Near {
		demand.Near[node] = int32(tasks)
	}
	m.asking, m.urgent, m.wanted, m.asked, m.released = true, false, wants.Workers, m.now, nil
	m.after(latency, func() { m.manager.ask(demand, released) })
	m.after(2*latency, func() { m.handle(func() { m.asking = false }) })
}

func (m *master) act(action dag.Action) {
	switch action := action.(type) {
	case dag.Run:
		m.scheduling.decisions++
		w, a, bytes := m.workers[action.Worker], &attempt{Attempt: action.Attempt}, 0
		if cuts := m.reducers * cutSize; a.Stage == reducing {
			w.hasCuts = w.hasCuts && (m.job.Listeners(sampling) > 0 || cuts <= protocol.MaxSpareBroadcasts)
			a.view = m.currentView()
			bytes = a.view.bytes
			m.viewBytes += int64(bytes)
		} else if a.Stage == mapping && !w.hasCuts {
			w.hasCuts, bytes = true, cuts
			m.cutBytes += int64(bytes)
		}
		m.send(w, bytes, func() { w.run(a) })
	case dag.Show:
		w, view := m.workers[action.Worker], m.currentView()
		m.viewBytes += int64(view.bytes)
		m.send(w, view.bytes, func() { w.see(view) })
	case dag.Cancel:
		w := m.workers[action.Worker]
		m.send(w, 0, func() { w.cancel(action.Attempt) })
	case dag.Release:
		w := m.workers[action.Worker]
		w.gone, w.attempt, m.released, m.urgent = true, nil, append(m.released, w), true
	case dag.Discard:
		m.discard(action.Attempt)
	}
}

// send delivers a worker's orders in turn. Only large ones wait for the master's link.
func (m *master) send(w *worker, bytes int, deliver func()) {
	if w.ordered = max(w.ordered, m.now); bytes > 0 {
		w.ordered = m.link.serve(m.now, int64(bytes))
	}
	m.after(w.ordered+latency-m.now, func() {
		if !w.gone {
			deliver()
		}
	})
}

func (m *master) currentView() *view {
	if version := m.job.ViewVersion(mapping); m.view == nil || m.view.version != version {
		depots, complete := m.job.View(mapping)
		m.view = &view{version: version, bytes: len(depots) * depotSize, complete: complete}
		tasks := 0
		for _, d := range depots {
			tasks, m.view.doomed = tasks+d.Tasks, m.view.doomed || m.manager.byID[d.Node].rack.doomed
		}
		if complete && tasks != m.maps {
			m.fail("a complete view has %d of %d maps", tasks, m.maps)
		}
	}
	return m.view
}

func (m *master) discard(a dag.Attempt) {
	if a.Stage == reducing {
		m.after(latency, func() { m.nameNode.apply(&namespace.Delete{Path: outputOf(a)}) })
	}
}

// succeed checks that a task commits once, and again only in place of lost output.
func (m *master) succeed(w *worker) {
	m.handle(func() {
		success, ok := m.job.Succeed(w.id)
		if !ok {
			return
		}
		output := &m.outputs[success.Stage][success.Task]
		switch again := output.Node != ""; {
		case again != success.Again || again && !m.manager.byID[output.Node].dead:
			m.fail("%+v commits beside %+v", success, *output)
		case again:
			m.discard(output.Attempt)
		default:
			m.finished[success.Stage]++
		}
		*output = success.Placed
		m.localities[success.Locality]++
	})
	if done := float64(m.finished[mapping])/float64(m.maps) + float64(m.finished[reducing])/float64(m.reducers); m.lostAt == 0 && done/2 >= m.lossAt {
		m.loseRack()
	}
}

func (m *master) audit() {
	if m.finished != [...]int{1, m.maps, m.reducers} {
		m.fail("of %d maps and %d reducers, %d and %d have committed", m.maps, m.reducers, m.finished[mapping], m.finished[reducing])
	}
}
