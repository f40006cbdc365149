package placement

import (
	"slices"

	"github.com/sluice/sluice/blockstore/namespace"
)

// goodWhere returns those of the nodes with a good replica that pass a test.
func (m *Map) goodWhere(b namespace.Block, test func(*Node) bool) []*Node {
	good := m.good.get(b.Slot)
	nodes := make([]*Node, 0, len(good))
	for _, i := range good {
		if n := m.node(i); test(n) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func appendWhere(to, nodes []*Node, test func(*Node) bool) []*Node {
	for _, n := range nodes {
		if test(n) {
			to = append(to, n)
		}
	}
	return to
}

func countWhere(nodes []*Node, test func(*Node) bool) (count int) {
	for _, n := range nodes {
		if test(n) {
			count++
		}
	}
	return count
}

// without returns a new slice.
func without(nodes []*Node, n *Node) []*Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(other *Node) bool { return other == n })
}

func inRack(nodes []*Node, rack string) int {
	return countWhere(nodes, func(n *Node) bool { return n.Rack == rack })
}

// racksOf counts the racks that the nodes are in.
func racksOf(nodes []*Node) (count int) {
	for i, n := range nodes {
		if inRack(nodes[:i], n.Rack) == 0 {
			count++
		}
	}
	return count
}
