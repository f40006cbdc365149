package master

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/shuffle/exchange"
)

// A node is one incarnation of a live node.
type node struct {
	*protocol.Node
	control *exchange.Control // nil until it is needed, and after it has failed
}

func (m *master) setNodes(live []*protocol.Node) {
	isNew := func(spec *protocol.Node) bool {
		return m.nodes[spec.Id] == nil || m.nodes[spec.Id].Incarnation != spec.Incarnation
	}
	if len(live) == len(m.nodes) && !slices.ContainsFunc(live, isNew) {
		return
	}
	before := m.nodes
	m.nodes = make(map[string]*node, len(live))
	nodes := make([]dag.Node, len(live))
	for i, spec := range live {
		n := before[spec.Id]
		if n != nil && n.Incarnation == spec.Incarnation {
			delete(before, spec.Id)
		} else {
			n = &node{Node: spec}
		}
		m.nodes[spec.Id] = n
		nodes[i] = dag.Node{ID: spec.Id, Rack: spec.Rack, Incarnation: spec.Incarnation}
	}
	for _, lost := range before {
		lost.hangUp()
	}
	m.job.SetNodes(nodes)
}

func (m *master) control(n *node) *exchange.Control {
	if n.control == nil {
		credentials := exchange.Credentials{Epoch: m.env.EpochName(), Secret: m.env.ShuffleSecret, Dialer: m.access.Dialer}
		n.control = exchange.NewControl(credentials, n.ShuffleAddress, func(err error) {
			m.post(func() {
				if m.nodes[n.Id] == n {
					n.hangUp()
					m.job.LoseOutput(n.Id, fmt.Errorf("node %s is out of reach: %w", n.Id, err))
				}
			})
		})
	}
	return n.control
}

func (n *node) hangUp() {
	if n.control != nil {
		n.control.Close()
		n.control = nil
	}
}
