package namenode

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/placement"
)

const (
	// DefaultRepairRate leaves jobs most of a gigabit link and of a spinning disk.
	DefaultRepairRate = 50_000_000

	// MinRepairRate keeps the pauses of a throttled copy well within its timeouts.
	MinRepairRate = 1_000_000

	// transferTimeout is how long a node may take to copy or check one block, apart
	// from the time that the throttle costs.
	transferTimeout = 10 * time.Minute

	// probation is for how many times [Timeouts.Repair] a node must not leave, to be
	// no longer taken for flapping.
	probation = 30
)

// repair carries out the copies that placement plans.
func (n *NameNode) repair(ctx context.Context) {
	var copies sync.WaitGroup
	defer copies.Wait()
	for n.planDue.await(ctx) {
		if n.safeMode.on.Load() {
			continue
		}
		n.mu.Lock()
		n.blocks.SetThreshold(n.balancing.current())
		for _, c := range n.blocks.Plan() {
			source := n.datanodes[c.Source.ID].session
			copies.Go(func() { n.copyBlock(ctx, source, c) })
		}
		for _, d := range n.datanodes {
			if _, ok := n.blocks.NextSuspect(d.Node); ok {
				d.session.suspects.raise() // another node's inventory may have led to it
			}
		}
		n.unlock()
		runtime.Gosched() // so that a long review lets the clients that it has held up go first
	}
}

// repairPause says why a drain or the balancer has to wait, if it does. The caller
// does not hold n.mu.
func (n *NameNode) repairPause() string {
	if n.safeMode.on.Load() {
		return "waiting for safe mode to end"
	}
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.blocks.AwaitsInventory() {
		return "waiting for every DataNode to report its blocks, or to be lost"
	}
	return ""
}

// addHealth needs n.mu.
func (n *NameNode) addHealth(status *control.ClusterStatus) {
	health := n.blocks.Health()
	status.UnderReplicated, status.Corrupt, status.Missing = health.UnderReplicated, health.Corrupt, health.Missing
	status.CopiesInFlight, status.RemovedNodes = int64(n.blocks.CopiesInFlight()), n.marked(removedPrefix)
}

func (n *NameNode) copyBlock(ctx context.Context, source *session, c *placement.Copy) {
	throttled := 2 * placement.MaxCopies * time.Duration(c.Length/n.options.RepairRate) * time.Second
	ctx, cancel := context.WithTimeout(ctx, transferTimeout+throttled)
	defer cancel()
	order := &control.Copy{Block: uint64(c.Block), Generation: c.Generation, Targets: []string{c.Target.ID}}
	if _, err := source.ask(ctx, &control.Order{Body: &control.Order_Copy{Copy: order}}); err != nil && !errors.Is(err, errLeft) && ctx.Err() == nil {
		n.log.Warn("cannot copy a block", "block", c.Block, "from", c.Source.ID, "to", c.Target.ID, "error", err)
	}
	// The target's report, which ends a good copy sooner, may still be on its
	// way. After a bad one, this is the pause before the next.
	clock.Sleep(ctx, n.tick())
	n.mu.Lock()
	defer n.unlock()
	n.blocks.EndCopy(c)
}

// deleteDoomed keeps one order in flight, so the next takes all that has gathered.
func (s *session) deleteDoomed() {
	for s.doomed.await(s.ctx) {
		var doomed []block.Replica
		s.update(func() { doomed = s.n.blocks.TakeDoomed(s.node.Node, control.MaxReportBlocks) })
		if len(doomed) == 0 {
			continue
		}
		if len(doomed) == control.MaxReportBlocks {
			s.doomed.raise()
		}
		order := &control.Delete{Blocks: make([]uint64, len(doomed)), Generations: make([]uint64, len(doomed))}
		for i, replica := range doomed {
			order.Blocks[i], order.Generations[i] = uint64(replica.ID), replica.Generation
		}
		if _, err := s.ask(s.ctx, &control.Order{Body: &control.Order_Delete{Delete: order}}); err != nil && s.ctx.Err() == nil {
			s.n.log.Warn("a DataNode cannot delete replicas", "datanode", s.id, "error", err)
			clock.Sleep(s.ctx, s.n.tick())
		}
	}
}

// checkSuspects has the node read, one by one, the replicas that readers complain of.
func (s *session) checkSuspects() {
	for s.suspects.await(s.ctx) {
		s.n.mu.RLock()
		id, ok := s.n.blocks.NextSuspect(s.node.Node)
		s.n.mu.RUnlock()
		if !ok {
			continue
		}
		ctx, cancel := context.WithTimeout(s.ctx, transferTimeout)
		_, err := s.ask(ctx, &control.Order{Body: &control.Order_Verify{Verify: &control.Verify{Block: uint64(id)}}})
		cancel()
		if err != nil && s.ctx.Err() == nil {
			s.n.log.Warn("a replica that a reader complained of has not passed its check", "block", id, "datanode", s.id, "error", err)
		}
		s.update(func() { s.n.blocks.Checked(s.node.Node, id) })
		s.suspects.raise()
	}
}
