package dag

import (
	"fmt"
	"maps"
	"slices"
)

// strikes is how many different tasks fail on a node in a row, or how many other
// mishaps it has, before it is avoided.
const strikes = 3

// A Node is a machine that is alive.
type Node struct {
	ID, Rack string
	// Incarnation changes when it has lost its workers and its map output.
	Incarnation uint64
}

type node struct {
	Node
	holder int // its index in Graph.Holders, or -1
	live   bool
	used   bool
	depots map[*stage]*depot

	ready, busy int  // workers
	quiet       bool // one of them is silent, or slow to start

	failed  []*task // since its last success
	mishaps int
	avoided bool
}

func (j *Job) node(id string) *node {
	if j.nodes[id] == nil {
		j.nodes[id] = &node{Node: Node{ID: id}, holder: -1, depots: map[*stage]*depot{}}
	}
	return j.nodes[id]
}

// SetNodes lists the live nodes. One that is missing or has another incarnation
// is lost, with its workers and its output.
func (j *Job) SetNodes(nodes []Node) {
	incarnations := make(map[string]uint64, len(nodes))
	for _, n := range nodes {
		incarnations[n.ID] = n.Incarnation
	}
	for _, n := range j.live {
		if incarnation, ok := incarnations[n.ID]; !ok || incarnation != n.Incarnation {
			j.loseNode(n)
		}
	}
	j.live, j.racks = j.live[:0], map[string][]*node{}
	for _, spec := range nodes {
		n := j.node(spec.ID)
		n.Node, n.live = spec, true
		j.live = append(j.live, n)
		j.racks[n.Rack] = append(j.racks[n.Rack], n)
	}
	if j.avoided() > j.maxAvoided() {
		for _, n := range j.live {
			n.forgive()
		}
	}
}

func (j *Job) loseNode(n *node) {
	cause := fmt.Errorf("node %s was lost", n.ID)
	j.notice("%v", cause)
	n.live = false
	for _, w := range slices.Clone(j.roster) {
		if w.node == n {
			j.dismiss(w, cause)
		} else if a := w.attempt; a != nil && j.now-a.advanced < suspicion {
			a.suspectUntil = j.now + suspicion
		}
	}
	j.LoseOutput(n.ID, cause)
	n.forgive()
}

// LoseOutput says that all the output on a node is out of reach.
func (j *Job) LoseOutput(node string, cause error) {
	if n := j.nodes[node]; n != nil && len(n.depots) > 0 && !j.Done() {
		j.lose(slices.SortedFunc(maps.Values(n.depots), func(a, b *depot) int { return a.stage.index - b.stage.index }), cause)
	}
}

func (j *Job) mishap(n *node, reason string) {
	if n.mishaps++; n.mishaps >= strikes {
		j.avoid(n, reason)
	}
}

func (j *Job) avoid(n *node, reason string) {
	if n.live && !n.avoided && j.avoided() < j.maxAvoided() {
		n.avoided = true
		j.notice("node %s is avoided: %s", n.ID, reason)
	}
}

func (n *node) forgive() { n.avoided, n.failed, n.mishaps = false, nil, 0 }

func (j *Job) avoided() (count int) {
	for _, n := range j.live {
		if n.avoided {
			count++
		}
	}
	return count
}

// maxAvoided is about a third of the nodes. If more fail, the fault is the job's.
func (j *Job) maxAvoided() int { return (len(j.live) + 1) / 3 }

func (j *Job) hasTrustedWorker() bool {
	return slices.ContainsFunc(j.live, func(n *node) bool { return n.ready > 0 && !n.avoided })
}
