package placement

import (
	"cmp"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/namespace"
)

const (
	// MaxCopies bounds the copies in flight from and to one node.
	MaxCopies = 8

	// One call of Plan reviews at most this many blocks that have changed, and
	// this many that wait for a node. They bound how long clients wait for it.
	reviewsPerPlan = 8192
	retriesPerPlan = 256
)

// A Copy is an order for Source to send a block to Target. It is in flight until
// Target reports the block, or until [Map.EndCopy].
type Copy struct {
	Block          block.ID
	Generation     uint64
	Source, Target *Node
}

type health struct{ short, corrupt, missing roaring.Bitmap }

// Health counts complete blocks by their replicas on live nodes.
type Health struct {
	UnderReplicated int64 // some good ones, but fewer than are wanted
	Corrupt         int64 // only damaged ones
	Missing         int64 // none
}

// Health is as of the last [Map.Plan] that had no more to do. It only reads.
func (m *Map) Health() Health {
	h := &m.health
	return Health{int64(h.short.GetCardinality()), int64(h.corrupt.GetCardinality()), int64(h.missing.GetCardinality())}
}

// Unreported counts the complete blocks that no node has reported a good replica
// of. It only reads, but looks at every block.
func (m *Map) Unreported() (count int64) {
	for slot := range m.blocks.SlotLimit() {
		if len(m.good.get(slot)) == 0 {
			if b, ok := m.blocks.BlockAt(slot); ok && b.State == namespace.BlockComplete {
				count++
			}
		}
	}
	return count
}

func (m *Map) reviewAll() { m.sweep = m.blocks.SlotLimit() }

// noteChange has a block reviewed, unless all is plainly well with it.
func (m *Map) noteChange(b namespace.Block) {
	if b.State != namespace.BlockComplete {
		return
	}
	if m.healthy(b) {
		m.unlist(b.Slot)
	} else {
		m.due.Add(uint32(b.Slot))
	}
}

func (m *Map) healthy(b namespace.Block) bool {
	good := m.good.get(b.Slot)
	return len(good) == b.Replication && m.others[b.Slot] == nil &&
		!slices.ContainsFunc(good, func(i nodeIndex) bool { return m.node(i).State != Live })
}

func (m *Map) unlist(slot namespace.Slot) {
	for _, set := range [...]*roaring.Bitmap{&m.waiting, &m.health.short, &m.health.corrupt, &m.health.missing} {
		if !set.IsEmpty() {
			set.Remove(uint32(slot))
		}
	}
}

// HasWork says whether something has changed that [Map.Plan] has not seen. It only reads.
func (m *Map) HasWork() bool { return m.sweep > 0 || !m.due.IsEmpty() }

// Plan reviews a bounded number of blocks, dooms replicas, and returns the copies
// to start. Call it while [Map.HasWork], and now and then, for space may free up.
func (m *Map) Plan() []*Copy {
	p := plan{Map: m, patient: m.AwaitsInventory()}
	for range min(retriesPerPlan, m.waiting.GetCardinality()) {
		next := m.waiting.NextValue(m.resume)
		if next < 0 {
			next = int64(m.waiting.Minimum())
		}
		m.resume = uint32(next) + 1
		p.review(namespace.Slot(next))
	}
	for range reviewsPerPlan {
		switch {
		case !m.due.IsEmpty():
			slot := m.due.Minimum()
			m.due.Remove(slot)
			p.review(namespace.Slot(slot))
		case m.sweep > 0:
			m.sweep--
			p.review(m.sweep)
		default:
			return p.started
		}
	}
	return p.started
}

// A plan is one call of [Map.Plan].
type plan struct {
	*Map
	patient bool // a block that seems short may be on a node that has yet to report
	started []*Copy
}

func (p *plan) review(slot namespace.Slot) {
	p.unlist(slot)
	b, ok := p.blocks.BlockAt(slot)
	if !ok || b.State != namespace.BlockComplete || p.healthy(b) {
		return
	}
	holders, corrupt := p.holders(b)
	live := slices.DeleteFunc(slices.Clone(holders), func(n *Node) bool { return n.State != Live })
	switch {
	case corrupt:
		p.health.corrupt.Add(uint32(slot))
	case len(live) == 0:
		p.health.missing.Add(uint32(slot))
	case len(live) >= b.Replication:
		p.trim(b, live)
	default:
		p.health.short.Add(uint32(slot))
		if !p.patient && len(live) < p.live && !p.replicate(b, holders, live) {
			p.waiting.Add(uint32(slot))
		}
	}
}

// trim dooms all but the wanted number of good replicas on live nodes.
func (p *plan) trim(b namespace.Block, live []*Node) {
	for len(live) > b.Replication {
		// The last replica in a rack goes last. A suspected one, then a full node's, goes first.
		i := slices.Index(live, slices.MinFunc(live, func(x, y *Node) int {
			_, suspectX := x.suspects[b.ID]
			_, suspectY := y.suspects[b.ID]
			return cmp.Or(
				cmp.Compare(flags(!suspectX, inRack(live, x.Rack) == 1), flags(!suspectY, inRack(live, y.Rack) == 1)),
				cmp.Compare(x.Space().Free, y.Space().Free), cmp.Compare(y.Replicas, x.Replicas))
		}))
		p.dropGood(live[i], b.Slot)
		surplus := block.Replica{ID: b.ID, Generation: b.Generation, Length: b.Length, Finalized: true}
		p.others[b.Slot] = append(p.others[b.Slot], replica{Replica: surplus, node: live[i], held: true})
		live = slices.Delete(live, i, i+1)
	}
	for i := range p.others[b.Slot] {
		p.doom(b, &p.others[b.Slot][i])
	}
}

// doom reports whether the replica is on its way out.
func (m *Map) doom(b namespace.Block, r *replica) bool {
	if !r.doomed && !r.ahead(b) && r.node.State == Live {
		r.doomed = true
		m.orderDelete(r.node, r.Replica)
	}
	return r.doomed
}

// replicate starts the copies that a block lacks, and reports whether it could.
func (p *plan) replicate(b namespace.Block, holders, live []*Node) bool {
	for _, c := range p.copies[b.ID] {
		holders = append(holders, c.Target)
	}
	for len(holders) < b.Replication {
		// Ties are spread, so that a source that keeps failing is not the only one tried.
		source := slices.MinFunc(live, func(x, y *Node) int {
			return cmp.Or(cmp.Compare(x.copies, y.copies), cmp.Compare(mix(p.ordered<<16|uint64(x.index)), mix(p.ordered<<16|uint64(y.index))))
		})
		if source.copies >= MaxCopies {
			return false
		}
		target := p.target(b, holders)
		if target == nil {
			return false
		}
		c := &Copy{Block: b.ID, Generation: b.Generation, Source: source, Target: target}
		source.copies++
		target.copies++
		p.ordered++
		p.copies[b.ID] = append(p.copies[b.ID], c)
		p.started = append(p.started, c)
		holders = append(holders, target)
	}
	return true
}

// target returns a node that can be sent a copy now, or nil. If the only places
// are taken by bad replicas, it has one of those deleted.
func (m *Map) target(b namespace.Block, holders []*Node) *Node {
	request := Request{Count: 1, BlockSize: b.Length, Existing: holders, Excluded: m.Occupied(b)}
	if nodes := m.choose(request); len(nodes) > 0 {
		if nodes[0].copies >= MaxCopies {
			return nil
		}
		return nodes[0]
	}
	others := m.others[b.Slot]
	if len(m.copies[b.ID]) == 0 && !slices.ContainsFunc(others, func(r replica) bool { return r.doomed }) {
		for i := range others {
			if m.doom(b, &others[i]) {
				break
			}
		}
	}
	return nil
}

// Occupied returns the nodes that would refuse a copy of b, because they hold a
// replica that is not good. It only reads.
func (m *Map) Occupied(b namespace.Block) (nodes []*Node) {
	for _, r := range m.others[b.Slot] {
		if r.doomed || r.held && !r.replaceable(b) {
			nodes = append(nodes, r.node)
		}
	}
	return nodes
}

func (m *Map) copyTo(n *Node, id block.ID) *Copy {
	for _, c := range m.copies[id] {
		if c.Target == n {
			return c
		}
	}
	return nil
}

// EndCopy gives up on a copy, unless it has arrived. Its block is planned anew.
func (m *Map) EndCopy(c *Copy) {
	copies := m.copies[c.Block]
	i := slices.Index(copies, c)
	if i < 0 {
		return
	}
	if m.copies[c.Block] = slices.Delete(copies, i, i+1); len(copies) == 1 {
		delete(m.copies, c.Block)
	}
	c.Source.copies--
	c.Target.copies--
	if b, ok := m.blocks.Block(c.Block); ok {
		m.due.Add(uint32(b.Slot))
	}
}
