package placement

import (
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/namespace"
)

// MaxNodes is how many DataNodes a [Map] can know, living or not.
const MaxNodes = math.MaxUint16

// A nodeIndex is a position in Map.indexed, plus one. Zero is no node.
type nodeIndex uint16

// State says what may be expected of a node.
type State uint8

const (
	// Away has no session, but may soon be back: its blocks are not yet copied.
	Away State = iota
	// Joining has a session, and is reporting its replicas.
	Joining
	// Live has reported them all.
	Live
	// Lost has been away for too long.
	Lost
	// Removed is no longer in the Map.
	Removed
)

// A Site says where a node is.
type Site struct {
	IP   netip.Addr
	Rack string
}

// A Disk is the space on one working disk.
type Disk struct {
	Capacity, Used, Free int64
	Slow                 bool
}

// Share returns the fraction that is used.
func (d Disk) Share() float64 { return float64(d.Used) / float64(max(d.Capacity, 1)) }

// Plus returns the space on both.
func (d Disk) Plus(o Disk) Disk {
	return Disk{Capacity: d.Capacity + o.Capacity, Used: d.Used + o.Used, Free: d.Free + o.Free}
}

// A Node is a DataNode. Its fields are the Map's to change.
type Node struct {
	ID string
	Site
	State     State
	Draining  bool
	Disks     []Disk
	Transfers int // as of its last heartbeat
	Replicas  int // good ones

	index       nodeIndex
	inventoried bool                       // it has been Live, so the Map knows what it holds
	sessions    int                        // how many it has begun
	reported    slotSet                    // while Joining
	pipelines   int                        // unfinished blocks that are being written to it
	sending     int                        // copies in flight from it
	receiving   int                        // and to it
	incoming    int64                      // the bytes of the latter
	arrived     int64                      // bytes of copies that its last heartbeat may not have counted
	slow        bool                       // all its disks are
	losses      int                        // how often it was Lost, since it was last steady
	credit      [2]float64                 // its claim to head a pipeline, and to follow in one
	unknown     map[block.ID]block.Replica // of blocks that the namespace never allocated
	doomed      []block.Replica            // awaiting an order to delete
	suspects    map[block.ID]struct{}      // readers have complained of these
}

// Space returns the total over the node's working disks.
func (n *Node) Space() (total Disk) {
	for _, d := range n.Disks {
		total = total.Plus(d)
	}
	return total
}

func (n *Node) connected() bool { return n.State == Joining || n.State == Live }

func (n *Node) isLive() bool { return n.State == Live }

// inService says whether the node's replicas count towards those that are wanted.
func (n *Node) inService() bool { return n.State == Live && !n.Draining }

func (n *Node) isAwaited() bool { return !n.inventoried && n.State != Lost }

// ailing says whether any of the node's replicas may be on a slow or hung disk.
func (n *Node) ailing() bool {
	return slices.ContainsFunc(n.Disks, func(d Disk) bool { return d.Slow })
}

func (n *Node) flapping() bool { return n.losses > 1 }

func (n *Node) suspected(id block.ID) bool {
	_, ok := n.suspects[id]
	return ok
}

func (n *Node) onHost(ip netip.Addr) bool { return hostOf(n.IP) == hostOf(ip) }

// hostOf gives all loopback addresses one form.
func hostOf(ip netip.Addr) netip.Addr {
	if ip.IsLoopback() {
		return netip.IPv6Loopback()
	}
	return ip
}

// Nodes returns all nodes, in the order in which they were added. It only reads.
func (m *Map) Nodes() []*Node { return m.nodes }

func (m *Map) node(i nodeIndex) *Node { return m.indexed[i-1] }

// AddNode returns a new node, which is Away.
func (m *Map) AddNode(id string, site Site) (*Node, error) {
	if len(m.indexed) == MaxNodes {
		return nil, fmt.Errorf("a cluster can have at most %d DataNodes", MaxNodes)
	}
	n := &Node{ID: id, Site: site, index: nodeIndex(len(m.indexed) + 1)}
	m.nodes, m.indexed = append(m.nodes, n), append(m.indexed, n)
	return n, nil
}

// Join starts a node's session. What it held before stays known until
// [Map.CompleteInventory], so that readers still find it.
func (m *Map) Join(n *Node, site Site) {
	n.Site, n.State, n.reported = site, Joining, nil
	n.sessions++
}

// Heartbeat records a node's working disks and its load.
func (m *Map) Heartbeat(n *Node, disks []Disk, transfers int) {
	if n.arrived > 0 {
		m.balancer.fruitless = 0
	}
	n.Disks, n.Transfers, n.arrived = disks, transfers, 0
	n.slow = len(disks) > 0 && !slices.ContainsFunc(disks, func(d Disk) bool { return !d.Slow })
}

// CompleteInventory makes a Joining node Live, and forgets the replicas that it
// has not reported again.
func (m *Map) CompleteInventory(n *Node) {
	if n.State != Joining {
		return
	}
	if n.sessions > 1 { // or each node would cost a restarted NameNode a look at every block
		for slot := range m.good.slotsOf(n.index) {
			if !n.reported.has(slot) {
				m.forget(n, slot)
			}
		}
	}
	for slot := range m.others {
		if !n.reported.has(slot) {
			m.forget(n, slot)
		}
	}
	n.State, n.inventoried, n.reported = Live, true, nil
	m.suspectSurvivors()
	m.nodesChanged()
}

// Leave ends a node's session. The orders that it had not carried out are void:
// they are judged again when it returns.
func (m *Map) Leave(n *Node) {
	n.State, n.reported, n.doomed, n.suspects = Away, nil, nil, nil
	for _, others := range m.others {
		if r := find(others, n); r != nil {
			r.doomed = false
		}
	}
	m.dropAllUnknown(n)
	m.endCopiesOf(n)
	m.nodesChanged()
}

// Lose gives up waiting for a node that is Away, so that its blocks are copied.
func (m *Map) Lose(n *Node) {
	if n.State == Away {
		n.State = Lost
		n.losses++
		m.nodesChanged()
	}
}

// Steady forgives a node that has stayed for long. Until then, one that was lost
// twice is the last choice for a replica, as each loss has its blocks copied.
func (m *Map) Steady(n *Node) { n.losses = 0 }

// nodesChanged counts the nodes anew, and has every block reviewed.
func (m *Map) nodesChanged() {
	serving := appendWhere(nil, m.nodes, (*Node).inService)
	m.live, m.inService = countWhere(m.nodes, (*Node).isLive), len(serving)
	m.severalRacks = len(serving) > 0 && inRack(serving, serving[0].Rack) < len(serving)
	m.sweep, m.balancer.fruitless, m.roll.current = m.blocks.SlotLimit(), 0, false
}

// LiveNodes counts the nodes that are Live. It only reads.
func (m *Map) LiveNodes() int { return m.live }

// AwaitsInventory says whether a node is expected whose replicas are unknown. It
// only reads.
func (m *Map) AwaitsInventory() bool { return slices.ContainsFunc(m.nodes, (*Node).isAwaited) }

// A slotSet is a plain bit set: an inventory sets its bits in no order.
type slotSet []uint64

func (s slotSet) has(slot namespace.Slot) bool {
	return int(slot/64) < len(s) && s[slot/64]&(1<<(slot%64)) != 0
}

func (s *slotSet) add(slot namespace.Slot) {
	if short := int(slot/64) + 1 - len(*s); short > 0 {
		*s = append(*s, make(slotSet, short)...)
	}
	(*s)[slot/64] |= 1 << (slot % 64)
}
