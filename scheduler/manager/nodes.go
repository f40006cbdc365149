package manager

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/resources"
)

// Silence is counted in ticks and not by the clock. A pause of this process
// drops ticks, and so is not held against the nodes.
const (
	silenceTicks = 20

	// doubtTicks is how long a node has to replace a broken session, and how long
	// it may be silent and still be given containers.
	doubtTicks = 4
)

// A node is a live NodeManager.
type node struct {
	*protocol.Node // as masters see it; never changed
	ownIncarnation uint64
	plan           *resources.Node
	containers     map[string]*container

	session *session // nil while it has none
	quiet   int      // ticks since it spoke, or since its session broke
}

// send drops the order if there is no session. The next Hello makes up for it.
func (n *node) send(order *protocol.NodeOrder) {
	if n.session != nil {
		n.session.send(order)
	}
}

func (n *node) endEpoch(e *protocol.Epoch) {
	n.send(&protocol.NodeOrder{Body: &protocol.NodeOrder_End{End: e}})
}

// hello starts a node's session, and settles all differences with it.
func (m *Manager) hello(id string, h *protocol.Hello, s *session) *node {
	n := m.nodes[id]
	if n != nil && n.ownIncarnation != h.Node.Incarnation {
		m.loseNode(n, "was restarted")
		n = nil
	}
	if n == nil {
		n = m.addNode(id, h.Node)
	} else if n.session != nil {
		n.session.end(errors.New("the node has joined again"))
	}
	n.session, n.quiet, n.plan.Suspended = s, 0, false

	for _, exit := range h.Exits {
		m.exitReported(n, exit)
	}
	running := map[string]bool{}
	for _, s := range h.Running {
		running[s.GetContainer().GetId()] = true
	}
	for _, k := range n.containers {
		if !running[k.id] {
			m.vanished(k, "does not have it")
		} else if k.stopped != protocol.Exit_CAUSE_UNSPECIFIED {
			k.stop(k.stopped)
		}
	}
	for _, s := range h.Running {
		m.started(n, s)
	}
	for _, e := range h.Epochs {
		if j := m.jobs[e.Job]; j.runs(e.Number) {
			j.ranOn(n)
		} else {
			n.endEpoch(e)
		}
	}
	delete(m.expected, id)
	m.reviewRecovery()
	return n
}

func (m *Manager) addNode(id string, said *protocol.Node) *node {
	n := &node{ownIncarnation: said.Incarnation, containers: map[string]*container{}, Node: &protocol.Node{
		Id: id, Incarnation: said.Incarnation, Rack: said.Rack, ShuffleAddress: said.ShuffleAddress, Capacity: said.Capacity,
		Build: said.Build, OnlyUser: said.OnlyUser, Pid: said.Pid, Disks: said.Disks,
	}}
	if lost, ok := m.lost[id]; ok && lost == said.Incarnation {
		m.versions++
		n.Incarnation = m.versions // masters have written off what it holds
	} else if before := m.roster[id]; before != nil && before.Incarnation == said.Incarnation {
		n.Incarnation = before.Granted
	}
	delete(m.lost, id)
	n.plan = m.cluster.AddNode(resources.Offer{ID: id, Rack: n.Rack, Capacity: amount(n.Capacity), Build: n.Build, OnlyUser: n.OnlyUser})
	n.plan.Draining = m.nameNode.Draining(id)
	m.nodes[id] = n
	m.membersChanged()
	m.log.Info("a node offers containers", "node", id, "capacity", n.plan.Capacity.String())
	return n
}

func (m *Manager) loseNode(n *node, why string) {
	m.log.Warn("lost a node's containers", "node", n.Id, "containers", len(n.containers), "reason", "it "+why)
	if n.session != nil {
		n.session.end(errors.New("the ResourceManager gave this node up, as it " + why))
		n.session = nil
	}
	for _, k := range n.containers {
		m.vanished(k, why)
	}
	m.cluster.RemoveNode(n.plan)
	delete(m.nodes, n.Id)
	m.lost[n.Id] = n.ownIncarnation
	m.membersChanged()
}

func (m *Manager) membersChanged() {
	for _, j := range m.unfinished {
		if j.epoch != nil && j.epoch.master != nil {
			m.regrant(j)
		}
	}
	m.membership.tell()
}

// exitReported takes an Exit from a node. While recovering it may be of a
// container that only the term before knew.
func (m *Manager) exitReported(n *node, exit *protocol.Exit) {
	if k := n.containers[exit.Container]; k != nil {
		m.exited(k, exit)
		return
	}
	name := parseContainerName(exit.Container)
	j := m.ownerOf(name)
	if !m.recovering || j == nil || j.epoch == nil {
		return
	}
	j.ranOn(n)
	switch name.role {
	case protocol.Role_ROLE_MASTER:
		j.epoch.masterExit = describeExit(exit)
	case protocol.Role_ROLE_WORKER:
		j.epoch.addExit(exit)
	default:
		m.commandExited(j, name.index, n, exit)
	}
}

// awaitsNodes reports whether more nodes are likely to join in a moment.
func (m *Manager) awaitsNodes() bool {
	return m.ticks < silenceTicks && (len(m.expected) > 0 || len(m.nodes) == 0)
}

// reviewRecovery resumes the jobs once every node has reported, or is lost.
func (m *Manager) reviewRecovery() {
	if !m.recovering || len(m.expected) > 0 {
		return
	}
	m.recovering = false
	for _, j := range m.unfinished {
		switch {
		case j.epoch == nil:
		case j.commandCount() > 0:
			m.queueCommands(j)
		case j.epoch.inherited && j.epoch.master == nil:
			m.loseMaster(j, loss{message: cmp.Or(j.epoch.masterExit, "no node had it after the ResourceManager's restart")})
		}
	}
	m.membership.tell()
}

func (m *Manager) tick() {
	m.mu.Lock()
	var gone []string
	if m.ticks++; m.ticks == silenceTicks {
		gone = slices.Collect(maps.Keys(m.expected))
		for _, id := range gone {
			m.lost[id] = m.roster[id].GetIncarnation()
		}
		clear(m.expected)
		m.reviewRecovery()
		m.membership.tell()
	}
	for id, n := range m.nodes {
		switch n.quiet++; {
		case n.quiet <= doubtTicks:
		case n.session == nil:
			m.loseNode(n, "closed its connection")
			gone = append(gone, id)
		case n.quiet > silenceTicks:
			m.loseNode(n, "was silent for "+m.options.Silence.String())
			gone = append(gone, id)
		default:
			n.plan.Suspended = true
		}
	}
	for _, j := range m.unfinished {
		if m.watchMaster(j); j.unsaved {
			j.due.tell() // a short job is spared the write
		}
	}
	m.unlock()
	for _, id := range gone {
		if err := m.saveNode(id); err != nil {
			m.log.Error("cannot record the loss of a node", "node", id, "error", err)
		}
	}
}
