package placement

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
)

const (
	// In a cluster of up to fewNodes, every node is weighed for every replica. In a
	// larger one that is done only if a shortlist of sampleSize has no ideal place.
	fewNodes   = 48
	sampleSize = 12
)

// A roll lists the nodes in service, so that a choice need not look at them all.
// Each list is shuffled: any stretch of it is a fair sample.
type roll struct {
	current bool
	all     []*Node
	racks   map[string][]*Node
	hosts   map[netip.Addr][]*Node
	draws   uint64
}

// called returns the roll, which it first makes anew if the nodes have changed.
func (m *Map) called() *roll {
	r := &m.roll
	if r.current {
		return r
	}
	*r = roll{current: true, racks: map[string][]*Node{}, hosts: map[netip.Addr][]*Node{}, draws: r.draws}
	r.all = appendWhere(nil, m.nodes, (*Node).inService)
	slices.SortFunc(r.all, func(a, b *Node) int { return cmp.Compare(mix(uint64(a.index)), mix(uint64(b.index))) })
	for _, n := range r.all {
		r.racks[n.Rack], r.hosts[hostOf(n.IP)] = append(r.racks[n.Rack], n), append(r.hosts[hostOf(n.IP)], n)
	}
	return r
}

// sample adds to a shortlist some of the nodes that pass a test: sampleSize of them,
// if there are as many.
func (r *roll) sample(shortlist, nodes []*Node, test func(*Node) bool) []*Node {
	r.draws++
	at, full := int(mix(r.draws)%uint64(max(len(nodes), 1))), len(shortlist)+sampleSize
	for _, part := range [...][]*Node{nodes[at:], nodes[:at]} {
		for _, n := range part {
			if test(n) && !slices.Contains(shortlist, n) {
				if shortlist = append(shortlist, n); len(shortlist) == full {
					return shortlist
				}
			}
		}
	}
	return shortlist
}

// finalists returns those of the nodes whose penalty is least, and that penalty. It
// reuses their slice.
func finalists(nodes []*Node, penalty func(*Node) int) (best []*Node, least int) {
	best, least = nodes[:0], math.MaxInt
	for _, n := range nodes {
		switch p := penalty(n); {
		case p < least:
			best, least = append(best[:0], n), p
		case p == least:
			best = append(best, n)
		}
	}
	return best, least
}

// takeTurns picks one of the nodes, by a round robin that is weighted by free space.
// Unlike a random draw, it spreads even a few blocks evenly.
func takeTurns(nodes []*Node, role int) *Node {
	free := 0.0
	for _, n := range nodes {
		free += float64(n.Space().Free)
	}
	winner := nodes[0]
	for _, n := range nodes {
		if n.credit[role] += float64(n.Space().Free) / free; n.credit[role] > winner.credit[role] {
			winner = n
		}
	}
	winner.credit[role]--
	return winner
}
