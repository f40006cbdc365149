package namenode

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/blockstore/placement"
	"github.com/sluice/sluice/net/hadoop"
)

// reopen executes a command that needs a closed file, and may reopen one of its
// blocks. If the namespace allows the command, plan sees it under the read lock.
func (n *NameNode) reopen(ctx context.Context, call *hadoop.Call, command namespace.Command, plan func() error) (namespace.Result, error) {
	if err := n.checkWritable(ctx); err != nil {
		return namespace.Result{}, err
	}
	e := n.entryOf(call, command)
	result, settled, err := n.precheck(e)
	if err != nil && n.takeOver(ctx, e.Caller, err) {
		result, settled, err = n.precheck(e)
	}
	if settled {
		return result, err
	}
	n.mu.RLock()
	err = plan()
	n.mu.RUnlock()
	if err != nil {
		return namespace.Result{}, err
	}
	return n.commit(e)
}

// planAppend starts a new block if the writer could leave a replica behind that
// nothing tells from the others. Pipelines are not logged, so a recovery after a
// restart would take that replica for the whole block.
func (n *NameNode) planAppend(c *namespace.Append) error {
	file, _ := n.state.Blocks(system, c.Path, 0, 0)
	if c.NewBlock || file.Last.ID == 0 || file.Last.Length >= file.Status.BlockSize {
		return nil
	}
	if err := n.checkAvailable("append to", c.Path, file.Last); err != nil {
		return err
	}
	c.NewBlock = !takesNewGeneration(c.Holder) && !n.blocks.AllAtHand(file.Last, n.state.Epoch())
	return nil
}

// takesNewGeneration knows, by the names of their leases, the clients that renew a
// block's generation before they append to it. colinmarc/hdfs is one that does not.
func takesNewGeneration(holder string) bool {
	return strings.HasPrefix(holder, "DFSClient_") || strings.HasPrefix(holder, "sluice_")
}

func (n *NameNode) planTruncate(c *namespace.Truncate) error {
	file, _ := n.state.Blocks(system, c.Path, c.Length, 0)
	if len(file.Blocks) == 0 || file.Blocks[0].Offset == c.Length {
		return nil
	}
	return n.checkAvailable("truncate", c.Path, file.Blocks[0])
}

// checkAvailable refuses a block that no live node has. To reopen it would leave
// its file open until one returns.
func (n *NameNode) checkAvailable(action, path string, b namespace.Block) error {
	if nodes, corrupt := n.blocks.Locate(b, placement.Site{}, 0); corrupt || len(nodes) == 0 || nodes[0].State != placement.Live {
		return fmt.Errorf("cannot %s %s: no live DataNode has a good replica of %v, which starts at byte %d", action, path, b.ID, b.Offset)
	}
	return nil
}
