package placement

import (
	"iter"
	"slices"

	"github.com/sluice/sluice/blockstore/namespace"
)

const (
	rowWidth = 4 // the usual three replicas, and one on the move
	pageRows = 1 << 12
)

// A row lists nodes, and is padded with zeros.
type row [rowWidth]nodeIndex

// A table holds a set of nodes for each slot, in 8 bytes unless the set is large.
// Its pages have no pointers, and are never copied as it grows.
type table struct {
	pages []*[pageRows]row
	wide  map[namespace.Slot][]nodeIndex // the whole set, where it overflows a row
}

// get returns the set, which is valid until it is next changed.
func (t *table) get(slot namespace.Slot) []nodeIndex {
	if int(slot/pageRows) >= len(t.pages) {
		return nil
	}
	r := t.pages[slot/pageRows][slot%pageRows][:]
	if n := slices.Index(r, 0); n >= 0 {
		return r[:n]
	}
	if wide, ok := t.wide[slot]; ok {
		return wide
	}
	return r
}

func (t *table) set(slot namespace.Slot, nodes []nodeIndex) {
	for int(slot/pageRows) >= len(t.pages) {
		t.pages = append(t.pages, new([pageRows]row))
	}
	var r row
	copy(r[:], nodes)
	t.pages[slot/pageRows][slot%pageRows] = r
	if len(nodes) > rowWidth {
		t.wide[slot] = nodes
	} else {
		delete(t.wide, slot)
	}
}

// add reports whether the node is new to the set.
func (t *table) add(slot namespace.Slot, node nodeIndex) bool {
	nodes := t.get(slot)
	if slices.Contains(nodes, node) {
		return false
	}
	t.set(slot, append(nodes, node))
	return true
}

// remove reports whether the node was in the set.
func (t *table) remove(slot namespace.Slot, node nodeIndex) bool {
	nodes := t.get(slot)
	i := slices.Index(nodes, node)
	if i >= 0 {
		t.set(slot, slices.Delete(nodes, i, i+1))
	}
	return i >= 0
}

func (t *table) slotsOf(node nodeIndex) iter.Seq[namespace.Slot] {
	return func(yield func(namespace.Slot) bool) {
		for slot := range namespace.Slot(len(t.pages) * pageRows) {
			if slices.Contains(t.get(slot), node) && !yield(slot) {
				return
			}
		}
	}
}
