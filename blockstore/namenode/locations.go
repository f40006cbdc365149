package namenode

import (
	"context"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/blockstore/placement"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// Replies take slices of these, one element for each node.
var (
	allOnDisk  = slices.Repeat([]hadooppb.Medium{hadooppb.Medium_MEDIUM_DISK}, namespace.MaxReplication)
	noneCached = make([]bool, namespace.MaxReplication)
)

func hostOf(call *hadoop.Call) netip.Addr { return call.Remote.Addr().Unmap() }

// locatedBlock needs n.mu if there are nodes.
func (n *NameNode) locatedBlock(b namespace.Block, nodes []*placement.Node, token hadoop.Token) *hadooppb.LocatedBlock {
	count := min(len(nodes), namespace.MaxReplication)
	// One allocation holds what the message's fields point to.
	m := &struct {
		located        hadooppb.LocatedBlock
		block          hadooppb.Block
		id, generation uint64
		length, offset int64
		corrupt        bool
	}{id: uint64(b.ID), generation: b.Generation, length: b.Length, offset: b.Offset}
	m.block = hadooppb.Block{Pool: &n.pool, Id: &m.id, Generation: &m.generation, Length: &m.length}
	m.located = hadooppb.LocatedBlock{
		Block: &m.block, Offset: &m.offset, Corrupt: &m.corrupt, Token: token.Proto(),
		Nodes: make([]*hadooppb.Node, count), StorageIds: make([]string, count), Media: allOnDisk[:count], Cached: noneCached[:count],
	}
	for i, node := range nodes[:count] {
		m.located.Nodes[i], m.located.StorageIds[i] = n.datanodes[node.ID].wire, node.ID
	}
	return &m.located
}

// writableBlock is for the holder of the block's lease, who need not be allowed to read it.
func (n *NameNode) writableBlock(call *hadoop.Call, b namespace.Block, nodes []*placement.Node) *hadooppb.LocatedBlock {
	return n.locatedBlock(b, nodes, n.blockKey.Issue(call.User, uint64(b.ID), auth.Write, time.Now()))
}

// A reader is a client whose right to read the blocks it is given has been checked.
type reader struct {
	user string
	site placement.Site
	now  time.Time
}

func (n *NameNode) readerOf(call *hadoop.Call) reader {
	return reader{call.User, n.blocks.SiteOf(hostOf(call)), time.Now()}
}

func (n *NameNode) readableBlock(r reader, b namespace.Block) *hadooppb.LocatedBlock {
	stored, _ := n.state.BlockAt(b.Slot) // a directory snapshot may show only the start of it
	nodes, corrupt := n.blocks.Locate(stored, r.site, rand.Uint32())
	limit := b.Length
	if b.State == namespace.BlockUnderConstruction || b.State == namespace.BlockRecovering {
		limit = auth.NoLimit // only the DataNodes know how much has been flushed
	}
	located := n.locatedBlock(b, nodes, n.blockKey.IssueRead(r.user, uint64(b.ID), limit, r.now))
	*located.Corrupt = corrupt
	return located
}

func (n *NameNode) locatedBlocks(r reader, file namespace.FileBlocks) *hadooppb.LocatedBlocks {
	length, complete := file.Status.Length, file.Last.State == namespace.BlockComplete
	if !complete {
		length = file.Last.Offset // the client adds what a DataNode shows of the last block
	}
	if file.Last.State == namespace.BlockTruncating {
		length, complete = file.Status.Length, true // the replicas are longer, and must not be asked
	}
	reply := &hadooppb.LocatedBlocks{
		FileLength: &length, UnderConstruction: truth(file.Status.Open).Result, LastBlockComplete: truth(complete).Result,
		Blocks: make([]*hadooppb.LocatedBlock, len(file.Blocks)),
	}
	for i, b := range file.Blocks {
		if reply.Blocks[i] = n.readableBlock(r, b); b.ID == file.Last.ID {
			reply.LastBlock = reply.Blocks[i]
		}
	}
	if reply.LastBlock == nil && file.Last.ID != 0 {
		reply.LastBlock = n.readableBlock(r, file.Last)
	}
	return reply
}

// locate returns part of a file. While the NameNode waits for its DataNodes, a
// block without any is not yet known to be missing.
func (n *NameNode) locate(ctx context.Context, call *hadoop.Call, path string, offset, length int64) (namespace.Status, *hadooppb.LocatedBlocks, error) {
	n.awaitReports(ctx)
	caller := n.caller(call)
	for waited := false; ; waited = true {
		starting := n.safeMode.isStarting()
		var located *hadooppb.LocatedBlocks
		n.mu.RLock()
		file, err := n.state.Blocks(caller, path, offset, length)
		if err == nil {
			located = n.locatedBlocks(n.readerOf(call), file)
		}
		n.mu.RUnlock()
		nowhere := func(b *hadooppb.LocatedBlock) bool { return b != nil && len(b.Nodes) == 0 }
		switch {
		case err != nil || !starting || !slices.ContainsFunc(located.Blocks, nowhere) && !nowhere(located.LastBlock):
			return file.Status, located, exception(err)
		case waited:
			return file.Status, nil, hadoop.Errorf(hadoop.SafeMode, "Cannot locate the blocks of %s. Name node is in safe mode. %s", path, n.safeModeReason())
		}
		n.awaitStartup(ctx)
	}
}

func (n *NameNode) getBlockLocations(ctx context.Context, call *hadoop.Call, r *hadooppb.LocationsRequest) (*hadooppb.LocationsResponse, error) {
	status, located, err := n.locate(ctx, call, r.GetPath(), r.GetOffset(), r.GetLength())
	if err == nil && status.AccessTimeIsStale(time.Now().UnixMilli()) && !n.safeMode.on.Load() {
		_, _ = n.execute(n.entryOf(call, &namespace.NoteAccess{Path: r.GetPath()})) // the read does not depend on it
	}
	return &hadooppb.LocationsResponse{Locations: located}, err
}

func (n *NameNode) getLocatedFileInfo(ctx context.Context, call *hadoop.Call, r *hadooppb.PathRequest) (*hadooppb.StatusResponse, error) {
	reply, err := n.getFileInfo(ctx, call, r)
	if err != nil || reply.Status == nil || reply.Status.GetType() != hadooppb.FileStatus_FILE {
		return reply, err
	}
	status, located, err := n.locate(ctx, call, r.GetPath(), 0, math.MaxInt64)
	reply.Status = fileStatus("", status)
	reply.Status.Locations = located
	return reply, err
}

// reportBadBlocks takes a reader's word only as a reason for the node to check.
func (n *NameNode) reportBadBlocks(_ context.Context, call *hadoop.Call, r *hadooppb.BadBlocksRequest) (*hadooppb.Empty, error) {
	caller := n.caller(call)
	for _, located := range r.Blocks {
		if err := n.suspect(caller, located); err != nil {
			return nil, err
		}
	}
	return empty, nil
}

func (n *NameNode) suspect(caller namespace.Caller, located *hadooppb.LocatedBlock) error {
	n.mu.Lock()
	defer n.unlock()
	b, ok := n.state.Block(refOf(located.Block).ID)
	if !ok {
		return nil
	}
	if !n.state.MayRead(caller, b.ID) {
		return hadoop.Errorf(hadoop.AccessDenied, "Permission denied: user=%s may not read %v", caller.User, b.ID)
	}
	for _, node := range n.nodesOf(located.Nodes) {
		if s := n.datanodes[node.ID].session; s != nil {
			n.blocks.Suspect(node, b)
			s.suspects.raise()
		}
	}
	return nil
}
