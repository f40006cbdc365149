package namenode

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/net/auth"
	pb "github.com/sluice/sluice/net/hadoop/hadooppb"
)

// A fakeNode speaks the control protocol, and has replicas but no bytes. It sends
// no heartbeats.
type fakeNode struct {
	rig *rig
	id  string

	mu       sync.Mutex
	stream   control.Control_JoinClient
	hangUp   func()
	replicas map[block.ID]control.Held
	rotten   map[block.ID]bool // damaged, but not yet known to be
	refusals int               // how many more orders to copy or settle are to fail
	verified int
}

func (r *rig) addNode(id string) *fakeNode {
	f := &fakeNode{rig: r, id: id, replicas: map[block.ID]control.Held{}, rotten: map[block.ID]bool{}}
	r.nodes = append(r.nodes, f)
	return f
}

func (f *fakeNode) hello() *control.Hello {
	return &control.Hello{
		Location: &control.Location{Ip: "127.0.0.1", TransferPort: uint32(f.id[0]), IpcPort: 1},
		Disks:    []*control.DiskStatus{{CapacityBytes: 1 << 30, FreeBytes: 1 << 30}},
	}
}

// greet returns a session that has been welcomed.
func (r *rig) greet(ctx context.Context, role auth.Role, id string, hello *control.Hello) (control.Control_JoinClient, error) {
	stream, err := control.NewControlClient(r.dialControl(role, id)).Join(ctx)
	check(r.t, err)
	_ = stream.Send(&control.NodeMessage{Body: &control.NodeMessage_Hello{Hello: hello}})
	_, err = stream.Recv()
	return stream, err
}

func (f *fakeNode) join() {
	t := f.rig.t
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	stream, err := f.rig.greet(ctx, auth.DataNode, f.id, f.hello())
	check(t, err)
	f.with(func() {
		f.stream, f.hangUp = stream, cancel
		f.report(slices.Collect(maps.Keys(f.replicas))...)
		f.send(&control.Report{CompletesInventory: true})
	})
	go func() {
		for order, err := stream.Recv(); err == nil; order, err = stream.Recv() {
			outcome := f.obey(order)
			f.with(func() { _ = stream.Send(&control.NodeMessage{Body: &control.NodeMessage_Outcome{Outcome: outcome}}) })
		}
	}()
	await(t, f.id+" to be live", func() bool { return f.rig.live(f.id) })
}

func (f *fakeNode) leave() {
	f.hangUp()
	await(f.rig.t, f.id+" to be missed", func() bool { return !f.rig.live(f.id) })
}

func (f *fakeNode) with(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *fakeNode) send(report *control.Report) {
	_ = f.stream.Send(&control.NodeMessage{Body: &control.NodeMessage_Report{Report: report}})
}

func (f *fakeNode) report(ids ...block.ID) {
	var held []control.Held
	var gone []block.ID
	for _, id := range ids {
		if replica, ok := f.replicas[id]; ok {
			held = append(held, replica)
		} else {
			gone = append(gone, id)
		}
	}
	f.send(control.NewReport(held, gone))
}

func (f *fakeNode) put(replica block.Replica) {
	f.replicas[replica.ID] = control.Held{Replica: replica}
	f.report(replica.ID)
}

func (f *fakeNode) store(b *pb.Block, length int64, finalized bool) {
	f.with(func() {
		f.put(block.Replica{ID: block.ID(b.GetId()), Generation: b.GetGeneration(), Length: length, Finalized: finalized})
	})
}

// replica returns zero if the node has none.
func (f *fakeNode) replica(b *pb.Block) (held control.Held) {
	f.with(func() { held = f.replicas[block.ID(b.GetId())] })
	return held
}

func (f *fakeNode) obey(order *control.Order) *control.Outcome {
	outcome := &control.Outcome{OrderId: order.Id}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refusals > 0 && (order.GetCopy() != nil || order.GetSettle() != nil) {
		f.refusals--
		outcome.Error = "refused for the test"
		return outcome
	}
	switch body := order.Body.(type) {
	case *control.Order_Delete:
		for i, id := range body.Delete.Blocks {
			if f.replicas[block.ID(id)].Generation == body.Delete.Generations[i] {
				delete(f.replicas, block.ID(id))
				delete(f.rotten, block.ID(id))
			}
			f.report(block.ID(id))
		}
	case *control.Order_Fence:
		if r, ok := f.replicas[block.ID(body.Fence.Block)]; ok {
			outcome.Replica = &control.ReplicaState{Generation: r.Generation, Length: r.Length, Finalized: r.Finalized}
		}
	case *control.Order_Settle:
		f.put(block.Replica{ID: block.ID(body.Settle.Block), Generation: body.Settle.Generation, Length: body.Settle.Length, Finalized: true})
	case *control.Order_Verify:
		id := block.ID(body.Verify.Block)
		if f.verified++; f.rotten[id] {
			f.replicas[id] = control.Held{Replica: f.replicas[id].Replica, Damaged: true}
			f.report(id)
		}
	case *control.Order_Copy:
		replica, target := f.replicas[block.ID(body.Copy.Block)].Replica, f.rig.nodes[body.Copy.Targets[0][0]-'a']
		f.mu.Unlock()
		target.with(func() { target.put(replica) })
		f.mu.Lock()
	}
	return outcome
}

// copies counts the nodes that have an undamaged replica of b.
func (r *rig) copies(b *pb.Block) (count int) {
	for _, node := range r.nodes {
		if held := node.replica(b); held.ID != 0 && !held.Damaged {
			count++
		}
	}
	return count
}
