package worker

import (
	"context"
	"slices"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/scheduler/protocol"
)

// disks finds the disks of the input that is on the worker's node. The master can
// do without, so a failure is left for a task to meet.
func (w *worker) disks(ctx context.Context) (all []*protocol.Disks) {
	here := int32(slices.Index(w.plan.Nodes, w.env.Node.GetId()))
	for i, stage := range w.plan.Stages {
		found := &protocol.Disks{Stage: int32(i)}
		var blocks []block.ID
		for task, holders := range stage.Near {
			if holders.Block != 0 && slices.Contains(holders.Nodes, here) {
				found.Tasks, blocks = append(found.Tasks, int32(task)), append(blocks, block.ID(holders.Block))
			}
		}
		if len(blocks) < 2 {
			continue
		}
		var err error
		if found.Disks, err = w.exchange.Disks(ctx, blocks); err != nil {
			break
		}
		all = append(all, found)
	}
	return all
}
