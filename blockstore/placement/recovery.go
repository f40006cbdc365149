package placement

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/namespace"
)

// A Testimony is a node's answer when it was asked to fence a block.
type Testimony struct {
	Node *Node

	// Replica is zero if the node has none.
	block.Replica

	// Restarted says that the node may have lost bytes that it had acknowledged
	// but not synced.
	Restarted bool
}

// Witnesses returns the live nodes to fence when b is recovered. It only reads.
func (m *Map) Witnesses(b namespace.Block) (nodes []*Node) {
	others := m.others[b.Slot]
	askAll := len(m.Pipeline(b)) == 0
	for _, n := range m.nodes {
		if n.State == Live && (askAll || find(others, n) != nil) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// Verdict returns the length at which a recovery ends b, and the nodes to settle
// at it. Length zero drops the block. An error means that deciding now could lose
// bytes that the writer was told are safe. It only reads.
//
//	truncation                                  the length that was asked for
//	a member that has not restarted has it      the shortest of those, or a longer finalized one
//	otherwise, once no better node may return   the longest
//	nobody has it, and it is a new block        zero
func (m *Map) Verdict(b namespace.Block, testimonies []Testimony) (length int64, nodes []*Node, err error) {
	pipeline := m.Pipeline(b)
	usable := m.usable(b, pipeline, testimonies)
	switch {
	case len(usable) == 0:
		return 0, nil, m.checkNeverSynced(b, pipeline, testimonies)
	case b.State == namespace.BlockTruncating:
		length = b.Length
	default:
		var certain bool
		length, certain = acknowledged(b, usable, len(pipeline) > 0)
		silent, expected := m.silent(pipeline, testimonies)
		if !certain && len(expected) > 0 {
			return 0, nil, awaiting(expected)
		}
		// Some clients append under the old generation. Without the pipeline, a replica
		// that missed such an append looks like one whose append never began.
		if !certain && len(silent) > 0 && length == b.ReopenedAt && !slices.ContainsFunc(usable, func(t Testimony) bool { return !t.Finalized }) {
			return 0, nil, awaiting(silent)
		}
	}
	for _, t := range usable {
		if t.Length >= length {
			nodes = append(nodes, t.Node)
		}
	}
	return length, nodes, nil
}

// usable returns the replicas that the writer has not left behind.
func (m *Map) usable(b namespace.Block, pipeline []*Node, testimonies []Testimony) []Testimony {
	usable := slices.DeleteFunc(slices.Clone(testimonies), func(t Testimony) bool {
		r := find(m.others[b.Slot], t.Node)
		switch {
		case t.ID == 0 || r != nil && r.doomed || t.Generation < b.Generation || t.Length < b.ReopenedAt:
			return true
		case b.State == namespace.BlockTruncating:
			return t.Length < b.Length
		case len(pipeline) > 0:
			return !slices.Contains(pipeline, t.Node)
		}
		return t.Finalized && t.Generation == b.Generation && t.Length < b.Length // it missed an append
	})
	sound := slices.DeleteFunc(slices.Clone(usable), func(t Testimony) bool {
		r := find(m.others[b.Slot], t.Node)
		return r != nil && r.damaged
	})
	if len(sound) > 0 {
		return sound
	}
	return usable
}

// acknowledged returns a length, and whether it is certain to cover every byte
// that was acknowledged. Where it can, it takes one that keeps all the replicas.
func acknowledged(b namespace.Block, replicas []Testimony, members bool) (length int64, certain bool) {
	var longest, finalized int64
	shortest := int64(namespace.MaxFileLength)
	for _, t := range replicas {
		longest = max(longest, t.Length)
		if t.Finalized {
			finalized = max(finalized, t.Length)
		}
		// A finalized replica that is not known to be a member may have missed an append.
		if !t.Restarted && t.Length >= b.Length && (members || !t.Finalized) {
			shortest, certain = min(shortest, t.Length), true
		}
	}
	if certain && members {
		return max(shortest, finalized), true
	}
	return longest, certain
}

// silent returns the nodes that may hold the block and have not testified, and
// those of them that are not yet lost.
func (m *Map) silent(pipeline []*Node, testimonies []Testimony) (all, expected []*Node) {
	if len(pipeline) == 0 {
		pipeline = m.nodes
	}
	for _, n := range pipeline {
		if !slices.ContainsFunc(testimonies, func(t Testimony) bool { return t.Node == n }) {
			if all = append(all, n); n.State != Lost {
				expected = append(expected, n)
			}
		}
	}
	return all, expected
}

// checkNeverSynced returns nil if a block that nobody has can be dropped.
func (m *Map) checkNeverSynced(b namespace.Block, pipeline []*Node, testimonies []Testimony) error {
	silent, expected := m.silent(pipeline, testimonies)
	switch {
	case len(expected) > 0:
		return awaiting(expected)
	case len(silent) > 0 && len(silent) >= len(pipeline): // an unknown pipeline may have been one node
		return awaiting(silent)
	case b.ReopenedAt > 0 || b.State == namespace.BlockTruncating || len(testimonies) == 0:
		return errors.New("no DataNode has all that was written to it; bring back one that had it, or delete the file")
	}
	return nil
}

func awaiting(nodes []*Node) error {
	var ids []string
	for _, n := range nodes[:min(len(nodes), maxReasons)] {
		ids = append(ids, n.ID)
	}
	return fmt.Errorf("waiting for %s, which may hold more of it", strings.Join(ids, ", "))
}
