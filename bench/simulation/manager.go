package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/resources"
)

const startTime, stopTime = 200 * time.Millisecond, 20 * time.Millisecond // of a container

// A manager does for the cluster's containers what scheduler/manager does.
type manager struct {
	*simulation
	cluster *resources.Cluster
	job     *resources.Job
	live    []*machine
	byID    map[string]*machine
	held    []*worker // and some that no longer are

	granting, stale bool // a grant is on its way; there has been a change since
}

func newManager(s *simulation) *manager {
	m := &manager{
		simulation: s, cluster: resources.New(map[string]float64{"default": 1}, resources.Time(time.Second)),
		live: slices.Clone(s.machines), byID: map[string]*machine{},
	}
	for _, node := range s.machines {
		node.offered = m.cluster.AddNode(resources.Offer{ID: node.id, Rack: node.rack.name, Capacity: resources.Amount{Memory: memory, Millicores: 1000 * cores}})
		m.byID[node.id] = node
	}
	return m
}

// decide tells the cluster of a change, and launches the containers that follow from it.
func (m *manager) decide(change func()) {
	var decided resources.Decisions
	m.allotting.time(m.now, func() {
		change()
		decided = m.cluster.Decide(resources.Time(m.now))
	})
	for _, k := range decided.Launch {
		if m.allotting.decisions++; !k.Master {
			w := &worker{simulation: m.simulation, id: fmt.Sprint("container-", m.allotting.decisions), machine: m.byID[k.Node.ID], container: k}
			m.held = append(m.held, w)
			m.after(startTime, w.start)
		}
		m.regrant()
	}
}

// regrant sends the master all its workers and all live nodes, once the last grant has arrived.
func (m *manager) regrant() {
	if m.stale = true; m.granting {
		return
	}
	m.granting = true
	m.after(latency, func() {
		m.held, m.stale = slices.DeleteFunc(m.held, func(w *worker) bool { return w.stopped || w.machine.offered == nil }), false
		workers, nodes := slices.Clone(m.held), make([]dag.Node, len(m.live))
		for i, node := range m.live {
			nodes[i] = dag.Node{ID: node.id, Rack: node.rack.name}
		}
		m.after(time.Duration(len(workers)+len(nodes))*time.Microsecond, func() {
			m.master.handle(func() { m.master.receive(workers, nodes) })
			if m.granting = false; m.stale {
				m.regrant()
			}
		})
	})
}

func (m *manager) ask(demand resources.Demand, release []*worker) {
	m.decide(func() {
		for _, w := range release {
			m.cluster.Release(w.container)
		}
		m.cluster.SetDemand(m.job, demand)
	})
	for _, w := range release {
		if w.stopped = true; !w.machine.dead {
			m.after(stopTime, func() { m.decide(func() { m.cluster.Exited(w.container) }) })
		}
		m.regrant()
	}
}

func (m *manager) lose(node *machine) {
	m.decide(func() { m.cluster.RemoveNode(node.offered) })
	node.offered, m.live = nil, slices.DeleteFunc(m.live, func(other *machine) bool { return other == node })
	m.regrant()
}
