package placement

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/sluice/sluice/blockstore/namespace"
)

// One call of Plan reviews at most this many blocks that have changed, and tries
// this many of each queue. They bound how long clients wait for it.
const (
	reviewsPerPlan = 8192
	retriesPerPlan = 256
)

// An urgency says why a block needs a copy. The lesser goes first.
type urgency int

const (
	oneLeft urgency = iota
	twoLeft
	moreLeft
	onDrainingNode
	inOneRack
	nowhereToGo // no node could take it when it was last tried
	urgencies
)

// limit returns how many copies a node may have in flight, each way, with one of
// this urgency. A more urgent block thus finds room at once.
func (u urgency) limit() int {
	switch u {
	case oneLeft:
		return MaxCopies
	case inOneRack:
		return MaxCopies / 2
	default:
		return MaxCopies * 3 / 4
	}
}

// A queue is a set of slots that take turns.
type queue struct {
	roaring.Bitmap
	resume uint32
}

// next needs a queue that is not empty.
func (q *queue) next() namespace.Slot {
	next := q.NextValue(q.resume)
	if next < 0 {
		next = int64(q.Minimum())
	}
	q.resume = uint32(next) + 1
	return namespace.Slot(next)
}

// HasWork says whether [Map.Plan] has more to look at. It only reads.
func (m *Map) HasWork() bool { return m.sweep > 0 || !m.due.IsEmpty() || m.unfinishedPlan }

// Plan reviews a bounded number of blocks, dooms replicas, and returns the copies
// to start. Call it while [Map.HasWork], and now and then, for space may free up.
func (m *Map) Plan() []*Copy {
	p := plan{Map: m}
	m.unfinishedPlan, m.awaited = false, countWhere(m.nodes, (*Node).isAwaited)
	m.reviewChanges()
	for i := range m.waiting {
		q, before := &m.waiting[i], len(p.started)
		length := q.GetCardinality()
		for tried := uint64(0); tried < min(length, retriesPerPlan) && !q.IsEmpty(); tried++ {
			if slot := q.next(); urgency(i) == nowhereToGo || !m.sourcesBusy(slot, urgency(i).limit()) {
				q.Remove(uint32(slot))
				p.attempt(slot)
			}
		}
		if length > retriesPerPlan && len(p.started) > before {
			m.unfinishedPlan = true
			return p.started
		}
	}
	p.forgetMoves()
	p.planEvictions()
	if m.awaited == 0 {
		p.planMoves()
	}
	return p.started
}

// A plan is one call of [Map.Plan].
type plan struct {
	*Map
	started []*Copy
}

func (m *Map) reviewChanges() {
	for range reviewsPerPlan {
		switch {
		case !m.due.IsEmpty():
			slot := m.due.Minimum()
			m.due.Remove(slot)
			m.review(namespace.Slot(slot))
		case m.sweep > 0:
			m.sweep--
			m.review(m.sweep)
		default:
			return
		}
	}
}

// review counts a block, trims it, and queues it if it needs a copy.
func (m *Map) review(slot namespace.Slot) {
	m.unlist(slot)
	b, ok := m.blocks.BlockAt(slot)
	if !ok || b.State != namespace.BlockComplete || m.healthy(b) {
		return
	}
	_, corrupt := m.holders(b)
	switch live := m.goodWhere(b, (*Node).isLive); {
	case corrupt:
		m.health.corrupt.Add(uint32(slot))
	case len(live) == 0:
		m.health.missing.Add(uint32(slot))
	case len(live) < b.Replication:
		m.health.short.Add(uint32(slot))
	default:
		m.trim(b)
	}
	m.enqueue(b)
}

func (m *Map) enqueue(b namespace.Block) {
	if need, ok := m.needOf(b); ok {
		m.waiting[need.urgency].Add(uint32(b.Slot))
	}
}

// A need is a block's lack of a replica, beyond the copies in flight.
type need struct {
	urgency
	sources []*Node // are live, and have a good replica
	keepers []*Node // have one that is to stay, or are about to
}

func (m *Map) needOf(b namespace.Block) (need, bool) {
	if b.State != namespace.BlockComplete {
		return need{}, false
	}
	n := need{
		sources: m.goodWhere(b, (*Node).isLive),
		keepers: m.goodWhere(b, func(n *Node) bool { return n.State != Lost && !n.Draining }),
	}
	for _, c := range m.copies[b.ID] {
		n.keepers = append(n.keepers, c.Target)
	}
	switch replicas := len(n.sources) + len(m.copies[b.ID]); {
	case len(n.sources) == 0 || countWhere(n.keepers, (*Node).inService) == m.inService:
		return n, false
	case len(n.keepers) >= b.Replication:
		n.urgency = inOneRack
		return n, m.needsTwoRacks(b) && racksOf(n.keepers) == 1
	case m.mayTurnUp(b, n):
		return n, false
	case replicas >= b.Replication:
		n.urgency = onDrainingNode
	default:
		n.urgency = min(urgency(replicas-1), moreLeft)
	}
	return n, true
}

// mayTurnUp says whether to wait for the nodes that have yet to report, as they may
// have all that b lacks. A damaged replica and the last of several do not wait.
func (m *Map) mayTurnUp(b namespace.Block, n need) bool {
	last := len(n.sources)+len(m.copies[b.ID]) == 1 && b.Replication > 2
	return len(n.keepers)+m.awaited >= b.Replication && !last && len(m.damagedHolders(b)) == 0
}

// sourcesBusy says whether a block has live holders, and each is sending all that it
// may. That is so of most blocks while a large loss is repaired.
func (m *Map) sourcesBusy(slot namespace.Slot, limit int) (busy bool) {
	for _, i := range m.good.get(slot) {
		if n := m.node(i); n.isLive() {
			if busy = n.sending >= limit; !busy {
				break
			}
		}
	}
	return busy
}

// attempt starts one copy of a block, if the nodes for it are free, and queues the
// block by what it then needs.
func (p *plan) attempt(slot namespace.Slot) {
	b, _ := p.blocks.BlockAt(slot)
	need, ok := p.needOf(b)
	if !ok {
		return
	}
	if source := p.source(b, need.sources, need.limit()); source != nil {
		target, exists := p.target(b, need)
		if !exists {
			p.makeWay(b)
			p.waiting[nowhereToGo].Add(uint32(slot))
			return
		}
		if target != nil {
			p.start(b, source, target)
			p.enqueue(b)
			return
		}
	}
	p.waiting[need.urgency].Add(uint32(slot))
}

// target returns a node that can be sent a copy now. It is nil if the best ones
// are busy, or if none exists.
func (m *Map) target(b namespace.Block, need need) (n *Node, exists bool) {
	request := Request{BlockSize: max(b.Length, 1), Existing: need.keepers, Excluded: m.Occupied(b)}
	oneRack := racksOf(need.keepers) == 1
	crowdsRack := func(n *Node) bool { return oneRack && n.Rack == need.keepers[0].Rack }
	able := func(n *Node) bool {
		return request.obstacle(n) == "" && !slices.Contains(need.sources, n) && (need.urgency != inOneRack || !crowdsRack(n))
	}
	busy := func(n *Node) bool {
		return n.receiving >= need.limit() || n.receiving > 0 && n.crowded(request.BlockSize)
	}
	penalty := func(n *Node) int {
		// The last replica does not wait for a good place.
		urgent := need.urgency == oneLeft && busy(n)
		return flags(urgent, crowdsRack(n), n.slowFor(request.BlockSize), n.flapping(), busy(n), n.crowded(request.BlockSize))<<8 | n.receiving
	}
	var best []*Node
	if len(m.nodes) > fewNodes {
		roll, limit := m.called(), need.limit()
		ideal := func(n *Node) bool {
			return n.receiving < limit && able(n) && (!crowdsRack(n) || !m.severalRacks) &&
				!n.slowFor(request.BlockSize) && !n.flapping() && !n.crowded(request.BlockSize)
		}
		best, _ = finalists(roll.sample(nil, roll.all, ideal), penalty)
	}
	if len(best) == 0 {
		best, _ = finalists(appendWhere(nil, m.nodes, able), penalty)
	}
	if len(best) == 0 || busy(best[0]) {
		return nil, len(best) > 0
	}
	return takeTurns(best, 1), true
}

// makeWay has a bad replica deleted, as it may take the only place for a good one.
func (m *Map) makeWay(b namespace.Block) {
	others := m.others[b.Slot]
	if len(m.copies[b.ID]) > 0 || m.inDoubt(b) || slices.ContainsFunc(others, func(r replica) bool { return r.doomed }) {
		return
	}
	for i := range others {
		if others[i].node.inService() && m.doom(b, &others[i]) {
			return
		}
	}
}

// Occupied returns the nodes that would refuse a copy of b, because they hold a
// replica that is not good. It only reads.
func (m *Map) Occupied(b namespace.Block) (nodes []*Node) {
	for _, r := range m.others[b.Slot] {
		if r.doomed || r.held && (m.hold.on || !r.replaceable(b)) {
			nodes = append(nodes, r.node)
		}
	}
	return nodes
}
