package placement

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/namespace"
)

// Blocks is what a Map asks of a [namespace.State].
type Blocks interface {
	Block(block.ID) (namespace.Block, bool)
	BlockAt(namespace.Slot) (namespace.Block, bool)
	SlotLimit() namespace.Slot
	WasDeleted(block.ID) bool
}

// A Map holds the nodes and their replicas.
type Map struct {
	blocks  Blocks
	nodes   []*Node
	indexed []*Node // the removed ones too

	live, inService int
	awaited         int  // as of the last Plan
	severalRacks    bool // among the nodes in service
	roll            roll

	good   table                        // the good replicas of complete blocks
	others map[namespace.Slot][]replica // all the rest, which are few

	due            roaring.Bitmap   // slots to review
	sweep          namespace.Slot   // all slots below this are to be reviewed too
	waiting        [urgencies]queue // slots that need a copy
	unfinishedPlan bool             // another may start more copies
	copies         map[block.ID][]*Copy
	ordered        uint64 // how many copies ever
	evictions      map[block.ID]*Node
	balancer       balancer
	health         health
	hold           hold

	deleters []*Node // whose list of doomed replicas has become non-empty
}

// A replica is one that is not known to be good.
type replica struct {
	block.Replica
	node *Node

	member  bool // of the pipeline that writes the block
	held    bool // the node has reported it; otherwise it is a member yet to do so
	damaged bool
	doomed  bool // its deletion has been ordered, so it must never count again
}

// is says whether the replica is finalized with the given content.
func (r *replica) is(generation uint64, length int64) bool {
	return r.held && r.Finalized && !r.doomed && r.Generation == generation && r.Length == length
}

// ahead says whether the replica knows more than the namespace, as it may when
// that has been restored from a backup.
func (r *replica) ahead(b namespace.Block) bool {
	return r.Generation > b.Generation || r.Generation == b.Generation && r.Length > b.Length
}

// replaceable says whether a node accepts a copy of b in the replica's place.
func (r *replica) replaceable(b namespace.Block) bool {
	return !r.doomed && !r.ahead(b) && (r.Generation < b.Generation || !r.Finalized)
}

func find(replicas []replica, n *Node) *replica {
	for i := range replicas {
		if replicas[i].node == n {
			return &replicas[i]
		}
	}
	return nil
}

// New returns a Map without nodes.
func New(blocks Blocks) *Map {
	return &Map{
		blocks: blocks,
		good:   table{wide: map[namespace.Slot][]nodeIndex{}},
		others: map[namespace.Slot][]replica{},
		sweep:  blocks.SlotLimit(),
		copies: map[block.ID][]*Copy{},

		evictions: map[block.ID]*Node{},
		balancer:  balancer{moves: map[block.ID]move{}},
	}
}

// Report records a replica that a connected node holds.
func (m *Map) Report(n *Node, held block.Replica, damaged bool) {
	b, ok := m.blocks.Block(held.ID)
	if !ok {
		if m.blocks.WasDeleted(held.ID) {
			m.orderDelete(n, held)
		} else {
			m.addUnknown(n, held)
		}
		return
	}
	if n.State == Joining {
		n.reported.add(b.Slot)
	}
	r := replica{Replica: held, node: n, held: true, damaged: damaged}
	old := find(m.others[b.Slot], n)
	if old != nil {
		r.member, r.doomed = old.member, old.doomed && old.Generation == held.Generation
	}
	switch {
	case b.State == namespace.BlockComplete && r.is(b.Generation, b.Length) && !damaged:
		m.dropOther(n, b.Slot)
		m.addGood(n, b)
	case old != nil:
		*old = r
	default:
		m.dropGood(n, b.Slot)
		m.others[b.Slot] = append(m.others[b.Slot], r)
	}
	if n.State == Live { // an inventory is followed by a review of everything
		m.noteChange(b)
	}
}

// ReportGone records that a node does not hold a block.
func (m *Map) ReportGone(n *Node, id block.ID) {
	m.dropUnknown(n, id)
	if b, ok := m.blocks.Block(id); ok {
		m.forget(n, b.Slot)
		m.noteChange(b)
	}
}

func (m *Map) forget(n *Node, slot namespace.Slot) {
	m.dropGood(n, slot)
	if r := find(m.others[slot], n); r != nil && r.member {
		*r = replica{node: n, member: true}
	} else {
		m.dropOther(n, slot)
	}
}

func (m *Map) addGood(n *Node, b namespace.Block) {
	if m.good.add(b.Slot, n.index) {
		n.Replicas++
	}
	if c := m.copyTo(n, b.ID); c != nil {
		n.arrived += c.Length
		m.EndCopy(c)
	}
}

func (m *Map) dropGood(n *Node, slot namespace.Slot) {
	if m.good.remove(slot, n.index) {
		n.Replicas--
	}
}

// takeGood empties a slot's set of good replicas, and calls f for each.
func (m *Map) takeGood(slot namespace.Slot, f func(*Node)) {
	for _, i := range m.good.get(slot) {
		m.node(i).Replicas--
		f(m.node(i))
	}
	m.good.set(slot, nil)
}

func (m *Map) dropOther(n *Node, slot namespace.Slot) {
	if others, ok := m.others[slot]; ok {
		m.setOthers(slot, slices.DeleteFunc(others, func(r replica) bool { return r.node == n }))
	}
}

func (m *Map) setOthers(slot namespace.Slot, others []replica) {
	if len(others) == 0 {
		delete(m.others, slot)
	} else {
		m.others[slot] = others
	}
}

// Follow takes in what a command has just done to the namespace.
func (m *Map) Follow(changes []namespace.Change) {
	for _, change := range changes {
		if change.Kind == namespace.BlockRemoved {
			m.remove(change)
			continue
		}
		b, ok := m.blocks.BlockAt(change.Slot)
		switch {
		case !ok || b.ID != change.ID: // a later change removes it
		case b.State == namespace.BlockComplete:
			m.complete(b)
		default:
			m.reopen(b)
		}
	}
}

func (m *Map) remove(change namespace.Change) {
	// A replica of another generation outlives this order, is reported, and gets its own.
	removed := block.Replica{ID: change.ID, Generation: change.Generation}
	m.takeGood(change.Slot, func(n *Node) { m.orderDelete(n, removed) })
	for _, r := range m.disband(change.Slot) {
		if !r.held {
			r.Replica = removed
		}
		m.orderDelete(r.node, r.Replica)
	}
	delete(m.others, change.Slot)
	m.unlist(change.Slot)
}

// complete judges the replicas of a block whose content is now known.
func (m *Map) complete(b namespace.Block) {
	m.setOthers(b.Slot, slices.DeleteFunc(m.disband(b.Slot), func(r replica) bool {
		good := r.is(b.Generation, b.Length) && !r.damaged
		if good {
			m.addGood(r.node, b)
		}
		return good || !r.held
	}))
	m.noteChange(b)
}

// reopen makes a pipeline of the live nodes with good replicas, when a complete
// block is appended to or truncated.
func (m *Map) reopen(b namespace.Block) {
	// The namespace has already forgotten how long a block was before its truncation.
	was := block.Replica{ID: b.ID, Generation: b.Generation, Length: b.Length, Finalized: b.State != namespace.BlockTruncating}
	spareDraining := len(m.goodWhere(b, (*Node).inService)) >= b.Replication
	m.takeGood(b.Slot, func(n *Node) {
		m.others[b.Slot] = append(m.others[b.Slot], replica{Replica: was, node: n, held: true})
		if n.State == Live && (!n.Draining || !spareDraining) {
			m.enlist(n, b.Slot)
		}
	})
	m.unlist(b.Slot)
}

func (m *Map) orderDelete(n *Node, r block.Replica) {
	if !n.connected() {
		return // its next inventory brings the replica up again
	}
	if len(n.doomed) == 0 {
		m.deleters = append(m.deleters, n)
	}
	n.doomed = append(n.doomed, r)
}

// TakeDeleters returns the nodes that have newly got replicas to delete.
func (m *Map) TakeDeleters() []*Node {
	nodes := m.deleters
	m.deleters = nil
	return nodes
}

// TakeDoomed returns up to limit replicas that the node is to delete. They must
// be sent in its present session or not at all.
func (m *Map) TakeDoomed(n *Node, limit int) []block.Replica {
	if m.hold.on {
		return nil
	}
	doomed := n.doomed
	if len(doomed) <= limit {
		n.doomed = nil
		return doomed
	}
	n.doomed = doomed[limit:]
	return doomed[:limit:limit]
}
