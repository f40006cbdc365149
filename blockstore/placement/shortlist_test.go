package placement

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const manyNodes = 3 * fewNodes

func TestALargeClusterKeepsTheRulesHoweverFewOfItsNodesAreSound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		racks := rapid.SampledFrom([]string{"a", "ab", "abcdefgh"}).Draw(t, "racks")
		w := newWorld(t, strings.Repeat(racks, manyNodes/len(racks)))
		sound := rapid.IntRange(3*len(racks), manyNodes).Draw(t, "sound")
		for i, n := range w.nodes[sound:] {
			w.Heartbeat(n, []Disk{{Free: int64(i%2) << 40, Slow: true}}, 0)
		}
		isSound := func(n *Node) bool { return int(n.index) <= sound }
		writer := rapid.IntRange(0, sound-1).Draw(t, "writer")
		nodes, _ := w.Choose(Request{Count: 3, BlockSize: blockSize, Writer: host(writer)})
		same(t, "sound nodes", countWhere(nodes, isSound), 3)
		same(t, "the first", nodes[0], w.nodes[writer])
		same(t, "a node twice", slices.Contains(nodes[1:], nodes[0]) || nodes[1] == nodes[2], false)
		same(t, "racks", racksOf(nodes), min(len(racks), 2))
		same(t, "the third's rack", nodes[2].Rack, nodes[1].Rack)

		favored, _ := w.Choose(Request{Count: 3, BlockSize: blockSize, Favored: nodes[1:]})
		same(t, "favored", slices.Contains(favored[:2], nodes[1]) && slices.Contains(favored[:2], nodes[2]), true)

		w.write("/f", 2, nodes[0])
		copies := w.Plan()
		same(t, "copies", len(copies), 1)
		same(t, "a sound target", isSound(copies[0].Target), true)
		same(t, "racks after repair", racksOf([]*Node{nodes[0], copies[0].Target}), min(len(racks), 2))
	})
}

func TestALargeClusterFillsItsNodesByFreeSpace(t *testing.T) {
	w := newWorld(t, strings.Repeat("abc", manyNodes/3))
	for _, n := range w.nodes[:manyNodes/2] {
		n.Disks[0].Free *= 2
	}
	replicas := make([]float64, manyNodes)
	for range 50 * manyNodes {
		nodes, _ := w.Choose(Request{Count: 3, BlockSize: blockSize})
		for _, n := range nodes {
			replicas[n.index-1]++
		}
	}
	for i, got := range replicas {
		if want := float64(200 - 100*(2*i/manyNodes)); got < 0.75*want || got > 1.25*want {
			t.Errorf("n%d has %v replicas, want about %v", i, got, want)
		}
	}
}
