package namenode

import (
	"testing"
	"time"

	"github.com/sluice/sluice/net/hadoop"
	pb "github.com/sluice/sluice/net/hadoop/hadooppb"
)

func TestEndingABlockWaitsForItsReplicas(t *testing.T) {
	r := newRig(t, 3, Options{})
	same(t, "replication for the writer", call[pb.StatusResponse](r.client, "create", r.creation("/five", 5)).Status.GetReplication(), 3)
	same(t, "replication of the file", r.stat("/five").GetReplication(), 5)

	located := r.begin("/f", 3)
	time.AfterFunc(30*time.Millisecond, func() { r.nodes[0].store(located.Block, 100, true) })
	next := call[pb.BlockResponse](r.client, "addBlock", r.addition("/f", located.Block)).Block
	same(t, "offset", next.GetOffset(), 100)

	r.do("fsync", &pb.FsyncRequest{Path: new("/f"), Client: r.name, LastBlockLength: new(int64(7))})
	open := r.locate("/f")
	same(t, "length in the status", r.stat("/f").GetLength(), 107)
	same(t, "length for readers", open.GetFileLength(), 100)
	same(t, "open", open.GetUnderConstruction() && !open.GetLastBlockComplete(), true)
	same(t, "nodes of the last block", len(open.LastBlock.Nodes), 3)
}

func TestABlockThatNobodyReportsIsNotCompleted(t *testing.T) {
	r := newRig(t, 1, Options{Timeouts: Timeouts{Replicas: 20 * time.Millisecond}})
	b := r.begin("/f", 1).Block
	r.nodes[0].store(b, 99, true)
	same(t, "complete", r.asks("complete", r.completion("/f", b)), false)
	_ = r.refused(hadoop.NotReplicatedYet, "addBlock", r.addition("/f", b))
}

func TestAPipelineReplacesAMember(t *testing.T) {
	r := newRig(t, 3, Options{})
	located := r.begin("/f", 2)
	survivor, failed := r.holders(located)[0], r.holders(located)[1]
	failed.store(located.Block, 10, false)
	request := &pb.AddNodeRequest{Path: new("/f"), Client: r.name, Block: located.Block, Existing: located.Nodes[:1], Excluded: located.Nodes[1:], Count: new(uint32(1))}
	grown := call[pb.BlockResponse](r.client, "getAdditionalDatanode", request).Block
	if nodes := r.holders(grown); len(nodes) != 2 || nodes[0] != survivor || nodes[1] == failed {
		t.Fatalf("the new pipeline is %v", grown.Nodes)
	}
	request.Existing = grown.Nodes
	same(t, "nodes when there is no spare", len(call[pb.BlockResponse](r.client, "getAdditionalDatanode", request).Block.Nodes), 2)

	renewed := call[pb.BlockResponse](r.client, "updateBlockForPipeline", &pb.NewGenerationRequest{Block: located.Block, Client: r.name}).Block.Block
	same(t, "generation once reserved", r.locate("/f").LastBlock.Block.GetGeneration(), located.Block.GetGeneration())
	r.do("updatePipeline", &pb.UpdatePipelineRequest{Client: r.name, OldBlock: located.Block, NewBlock: renewed, Nodes: []*pb.NodeID{grown.Nodes[0].Id, grown.Nodes[1].Id}})
	for _, node := range r.holders(r.locate("/f").LastBlock) {
		same(t, "the failed member is offered", node == failed, false)
		node.store(renewed, 100, true)
	}
	same(t, "complete", r.asks("complete", r.completion("/f", renewed)), true)
	await(t, "the stale replica to go", func() bool { return failed.replica(renewed).ID == 0 })
}

func TestAppendUsesOnlyLiveReplicas(t *testing.T) {
	r := newRig(t, 2, Options{})
	b := r.write("/f", 2).Block
	r.nodes[0].leave()
	request := &pb.AppendRequest{Path: new("/f"), Client: r.name}
	reply := call[pb.AppendResponse](r.client, "append", request)
	same(t, "pipeline and replication", [2]int{len(reply.Block.Nodes), int(reply.Status.GetReplication())}, [2]int{1, 1})
	same(t, "closed with nothing added", r.asks("complete", r.completion("/f", b)), true)

	r.nodes[1].leave()
	mentions(t, r.try("append", request), "no live DataNode")
	same(t, "still closed", r.asks("isFileClosed", at("/f")), true)
}
