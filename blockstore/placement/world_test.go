package placement

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/namespace"
)

const blockSize = 1 << 20

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A world is a Map over a real namespace.
type world struct {
	*Map
	t     failer
	state *namespace.State
}

// newWorld has a live node for each letter of racks: n0 on 10.0.0.0, and so on.
func newWorld(t failer, racks string) *world {
	w := &world{t: t, state: namespace.New()}
	w.Map = New(w.state)
	w.apply(&namespace.Initialize{ClusterID: "c", Superuser: "root"})
	w.apply(&namespace.StartEpoch{Epoch: 1})
	for i, rack := range racks {
		n, _ := w.AddNode(fmt.Sprint("n", i), Site{host(i), string(rack)})
		w.join(n)
	}
	return w
}

func host(i int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(i)}) }

func (w *world) join(n *Node, inventory ...block.Replica) {
	w.Join(n, n.Site)
	w.Heartbeat(n, []Disk{{Capacity: 1 << 40, Free: 1 << 40}}, 0)
	for _, r := range inventory {
		w.Report(n, r, false)
	}
	w.CompleteInventory(n)
}

// restart forgets all but which nodes there are.
func (w *world) restart() {
	old := w.nodes
	w.Map = New(w.state)
	for _, n := range old {
		_, _ = w.AddNode(n.ID, n.Site)
	}
}

func (w *world) apply(c namespace.Command) namespace.Result {
	w.t.Helper()
	result, err := w.state.Apply(&namespace.Entry{Caller: namespace.Caller{User: "root", Superuser: true}, Command: c})
	if err != nil {
		w.t.Fatalf("%T: %v", c, err)
	}
	w.Follow(result.Changes)
	return result
}

// begin starts a file's first block on the given nodes.
func (w *world) begin(path string, replication int, nodes ...*Node) namespace.Block {
	w.apply(&namespace.Create{Path: path, Holder: "w", Replication: replication, BlockSize: blockSize, Overwrite: true})
	b := w.apply(&namespace.AddBlock{File: namespace.FileRef{Path: path}, Holder: "w"}).Block
	w.SetPipeline(b, nodes)
	return b
}

func (w *world) end(b namespace.Block, length int64) namespace.Block {
	w.apply(&namespace.Complete{File: namespace.FileRef{ID: b.File}, Holder: "w", Last: namespace.BlockRef{ID: b.ID, Generation: b.Generation, Length: length}})
	b, _ = w.state.Block(b.ID)
	return b
}

// write makes a closed file of 100 bytes on the given nodes.
func (w *world) write(path string, replication int, nodes ...*Node) namespace.Block {
	b := w.begin(path, replication, nodes...)
	for _, n := range nodes {
		w.Report(n, block.Replica{ID: b.ID, Generation: b.Generation, Length: 100, Finalized: true}, false)
	}
	return w.end(b, 100)
}

func goodReplica(b namespace.Block) block.Replica {
	return block.Replica{ID: b.ID, Generation: b.Generation, Length: b.Length, Finalized: true}
}

// orders plans to the end, and describes what was ordered.
func (w *world) orders() string {
	var orders []string
	for more := true; more; more = w.HasWork() {
		for _, c := range w.Plan() {
			orders = append(orders, "copy to "+c.Target.ID)
		}
	}
	for _, n := range w.TakeDeleters() {
		for range w.TakeDoomed(n, 1<<20) {
			orders = append(orders, "delete on "+n.ID)
		}
	}
	slices.Sort(orders)
	return strings.Join(orders, ", ")
}

func names(nodes []*Node) string {
	var ids []string
	for _, n := range nodes {
		ids = append(ids, n.ID)
	}
	return strings.Join(ids, " ")
}

func same[T comparable](t failer, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
