package namenode

import (
	"context"
	"math"
	"net"
	"slices"
	"strconv"

	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/blockstore/placement"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// getAdditionalDatanode returns the survivors of a pipeline, and after them new
// nodes. With none to be had it returns the survivors, as HDFS does, and the
// writer decides whether to go on.
func (n *NameNode) getAdditionalDatanode(ctx context.Context, call *hadoop.Call, r *hadooppb.AddNodeRequest) (*hadooppb.BlockResponse, error) {
	if err := n.checkWritable(ctx); err != nil {
		return nil, err
	}
	n.awaitReports(ctx)
	caller := n.caller(call)
	n.mu.Lock()
	defer n.unlock()
	status, file, err := n.state.Leased(caller, fileOf(r.GetFileId(), r.GetPath()), r.GetClient())
	if err != nil {
		return nil, exception(err)
	}
	b, known := file.Last, refOf(r.Block)
	if b.ID != known.ID || b.State != namespace.BlockUnderConstruction {
		return nil, hadoop.Errorf(hadoop.IOException, "%v is not the block that is being written to %s", known.ID, r.GetPath())
	}
	survivors := n.nodesOf(r.Existing)
	added, _ := n.blocks.Choose(placement.Request{
		Count: int(min(r.GetCount(), math.MaxUint16)), BlockSize: status.BlockSize, Writer: hostOf(call),
		Existing: survivors, Excluded: append(n.nodesOf(r.Excluded), n.blocks.Occupied(b)...),
	})
	b.Generation, b.Length = known.Generation, known.Length
	reply := n.writableBlock(call, b, append(survivors, added...))
	// The writer finds the new node by comparing these with its own, address and all.
	for i, survivor := range survivors {
		reply.Nodes[i] = r.Existing[slices.IndexFunc(r.Existing, func(e *hadooppb.Node) bool { return e.GetId().GetUuid() == survivor.ID })]
	}
	return &hadooppb.BlockResponse{Block: reply}, nil
}

// updateBlockForPipeline only reserves a generation: some writers never use it.
func (n *NameNode) updateBlockForPipeline(ctx context.Context, call *hadoop.Call, r *hadooppb.NewGenerationRequest) (*hadooppb.BlockResponse, error) {
	known := refOf(r.Block)
	result, err := n.change(ctx, call, &namespace.ReserveGeneration{Holder: r.GetClient(), Block: known.ID})
	if err != nil {
		return nil, exception(err)
	}
	b := result.Block
	b.Generation, b.Length = b.NextGeneration, known.Length
	return &hadooppb.BlockResponse{Block: n.writableBlock(call, b, nil)}, nil
}

func (n *NameNode) updatePipeline(ctx context.Context, call *hadoop.Call, r *hadooppb.UpdatePipelineRequest) (*hadooppb.Empty, error) {
	updated := refOf(r.NewBlock)
	if old := refOf(r.OldBlock); old.ID != updated.ID {
		return nil, hadoop.Errorf(hadoop.IllegalArgument, "A pipeline cannot change its block from %v to %v", old.ID, updated.ID)
	}
	result, err := n.change(ctx, call, &namespace.UpdatePipeline{Holder: r.GetClient(), Block: updated})
	if err != nil {
		return nil, exception(err)
	}
	n.mu.Lock()
	defer n.unlock()
	if b, err := n.unfinished(result.Block.ID); err == nil && b.ID == updated.ID && b.Generation == updated.Generation {
		var nodes []*placement.Node
		for _, id := range r.Nodes {
			nodes = n.appendNode(nodes, id)
		}
		n.blocks.SetPipeline(b, nodes)
	}
	return empty, nil
}

// nodesOf returns those of a client's nodes that are known, each once.
func (n *NameNode) nodesOf(named []*hadooppb.Node) (nodes []*placement.Node) {
	for _, node := range named {
		nodes = n.appendNode(nodes, node.Id)
	}
	return nodes
}

func (n *NameNode) appendNode(nodes []*placement.Node, id *hadooppb.NodeID) []*placement.Node {
	if d := n.datanodes[id.GetUuid()]; d != nil && !slices.Contains(nodes, d.Node) {
		return append(nodes, d.Node)
	}
	return nodes
}

// nodesAt returns the nodes at addresses of the form host:port, or with those IDs.
func (n *NameNode) nodesAt(addresses []string) (nodes []*placement.Node) {
	for _, address := range addresses[:min(len(addresses), namespace.MaxReplication)] {
		if d := n.datanodes[address]; d != nil {
			nodes = append(nodes, d.Node)
			continue
		}
		host, port, _ := net.SplitHostPort(address)
		for _, d := range n.datanodes {
			if at := d.location; (host == at.Ip || host == at.HostName) && port == strconv.Itoa(int(at.TransferPort)) {
				nodes = append(nodes, d.Node)
			}
		}
	}
	return nodes
}
