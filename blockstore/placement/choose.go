package placement

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// maxReasons bounds how many nodes an error from [Map.Choose] lists.
const maxReasons = 100

// leastRoom is the free space below which a disk is not even offered a small file.
const leastRoom = 1 << 20

// A Request asks for nodes to write a block to.
type Request struct {
	Count     int
	BlockSize int64

	// Writer is the host to prefer for the first replica. It may be zero.
	Writer netip.Addr

	Existing []*Node // hold the block already, and decide the racks of the rest
	Excluded []*Node
	Favored  []*Node // are taken first, if they have room to spare
}

// Choose returns from one to r.Count nodes, in the order of a pipeline. Of three
// replicas, two are in one rack and one in another. If no disk has room for a
// whole block, which most files do not fill, the nodes with the most room are
// chosen. If no node can take the block, the error says why of each.
func (m *Map) Choose(r Request) ([]*Node, error) {
	whole := r.BlockSize
	for {
		if nodes := m.choose(r); len(nodes) > 0 {
			return nodes, nil
		}
		if r.BlockSize <= leastRoom {
			break
		}
		r.BlockSize = max(r.BlockSize/2, leastRoom)
	}
	if len(m.nodes) == 0 {
		return nil, errors.New("no DataNode has joined the cluster; start one")
	}
	var reasons []string
	for _, n := range m.nodes[:min(len(m.nodes), maxReasons)] {
		reason := r.obstacle(n)
		if reason == noRoom {
			reason += fmt.Sprintf(" (at most %s free on one disk)", humanize.IBytes(uint64(n.mostFree())))
		}
		reasons = append(reasons, n.ID+" "+reason)
	}
	if more := len(m.nodes) - maxReasons; more > 0 {
		reasons = append(reasons, fmt.Sprintf("and %d more", more))
	}
	return nil, fmt.Errorf("no DataNode can take a block of %s: %s", humanize.IBytes(uint64(whole)), strings.Join(reasons, "; "))
}

const noRoom = "has no space left"

// obstacle returns why a node cannot take the block, or "".
func (r *Request) obstacle(n *Node) string {
	switch {
	case n.State == Joining:
		return "is still reporting its blocks"
	case n.State != Live:
		return "is not connected"
	case n.Draining:
		return "is draining"
	case slices.Contains(r.Existing, n):
		return "holds the block already"
	case len(n.Disks) == 0:
		return "has no working disk"
	case !slices.ContainsFunc(n.Disks, func(d Disk) bool { return d.Free >= r.BlockSize }):
		return noRoom
	case slices.Contains(r.Excluded, n):
		return "was excluded by the writer, which could not use it"
	}
	return ""
}

func (n *Node) mostFree() (free int64) {
	for _, d := range n.Disks {
		free = max(free, d.Free)
	}
	return free
}

// slowFor says whether a block could only go to a slow disk.
func (n *Node) slowFor(size int64) bool {
	return !slices.ContainsFunc(n.Disks, func(d Disk) bool { return !d.Slow && d.Free >= size })
}

func (n *Node) load() int { return max(n.Transfers, n.pipelines+n.sending+n.receiving) }

// crowded says whether the blocks in flight could use up the node's room. Those
// that are being written are taken to be of the same size.
func (n *Node) crowded(blockSize int64) bool {
	blocks := int64(n.pipelines) + (n.incoming+blockSize-1)/blockSize
	for _, d := range n.Disks {
		if blocks -= d.Free / blockSize; blocks < 0 {
			return false
		}
	}
	return true
}

// drawbacks are those of a node as the place for a replica, the gravest first.
type drawbacks struct {
	slow, unfavored                 bool
	rack                            int
	crowded, flapping, remote, busy bool
}

func (d drawbacks) penalty() int {
	return flags(d.slow, d.unfavored)<<20 | d.rack<<4 | flags(d.crowded, d.flapping, d.remote, d.busy)
}

func (m *Map) choose(r Request) []*Node {
	existing, large := len(r.Existing), len(m.nodes) > fewNodes
	r.Existing = append(make([]*Node, 0, existing+min(r.Count, len(m.nodes))), r.Existing...)
	able := func(n *Node) bool { return r.obstacle(n) == "" }
	nodes := make([]*Node, 0, 2*sampleSize)
	if large {
		nodes = m.called().sample(nodes, m.called().all, able)
	} else {
		nodes = appendWhere(nodes, m.nodes, able)
	}
	load := 0
	for _, n := range nodes {
		load += n.load()
	}
	busy := 2*load/max(len(nodes), 1) + 4 // the margin keeps an idle cluster from seeing any
	penalty := func(n *Node) int {
		crowded := n.crowded(r.BlockSize)
		return drawbacks{
			slow: n.slowFor(r.BlockSize), unfavored: crowded || !slices.Contains(r.Favored, n), rack: rackPenalty(r.Existing, n.Rack),
			crowded: crowded, flapping: n.flapping(), remote: len(r.Existing) == 0 && !n.onHost(r.Writer), busy: n.load() > busy,
		}.penalty()
	}
	for range r.Count {
		var best []*Node
		if large {
			best = m.called().shortlist(nodes[:0], &r, able, penalty)
		}
		if len(best) == 0 {
			if best, _ = finalists(appendWhere(nodes[:0], m.nodes, able), penalty); len(best) == 0 {
				break
			}
		}
		r.Existing = append(r.Existing, takeTurns(best, min(len(r.Existing), 1)))
	}
	return r.Existing[existing:]
}

// shortlist returns the best of a few nodes for the next replica, or none if a better
// one might exist. The favored nodes and the writer's own are always among the few.
func (r *roll) shortlist(few []*Node, request *Request, able func(*Node) bool, penalty func(*Node) int) []*Node {
	chosen, pool := request.Existing, r.all
	few = appendWhere(few, request.Favored, able)
	if len(chosen) == 0 {
		few = appendWhere(few, r.hosts[hostOf(request.Writer)], func(n *Node) bool { return able(n) && !slices.Contains(request.Favored, n) })
	} else if len(chosen) == 2 && chosen[0].Rack != chosen[1].Rack {
		pool = r.racks[chosen[1].Rack]
	}
	bestRack := 0
	if len(r.racks) <= racksOf(chosen) { // no rack is left that lacks a replica
		bestRack = math.MaxInt16
		for rack := range r.racks {
			bestRack = min(bestRack, rackPenalty(chosen, rack))
		}
	}
	// The least penalty that any other node could have.
	ideal := drawbacks{unfavored: true, rack: bestRack, remote: len(chosen) == 0}.penalty()
	best, least := finalists(few, penalty)
	if least >= ideal {
		best, least = finalists(r.sample(best, pool, able), penalty)
	}
	if least > ideal {
		return nil
	}
	return best
}

// rackPenalty is least for the racks that the next replica should be in.
func rackPenalty(chosen []*Node, rack string) int {
	if len(chosen) == 2 && chosen[0].Rack != chosen[1].Rack {
		// Beside the second, so that the pipeline crosses between racks only once.
		return flags(rack != chosen[0].Rack && rack != chosen[1].Rack, rack != chosen[1].Rack)
	}
	return inRack(chosen, rack)
}
