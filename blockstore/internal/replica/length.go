package replica

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/blockstore/internal/remote"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// visibleLength returns how much of an unfinished block its writer has had
// acknowledged. A node that has restarted may have lost some of that, so its word
// counts only if no other knows better.
func (b *Block) visibleLength(ctx context.Context) (length int64, err error) {
	var asked, absent []*hadooppb.Node
	salvaged := int64(-1)
	err = (&search{block: b}).try(ctx, func(located *hadooppb.LocatedBlock, node *hadooppb.Node) error {
		var response hadooppb.LengthResponse
		err := b.cluster.CallNode(ctx, node, located.Token, "getReplicaVisibleLength", &hadooppb.VisibleLengthRequest{Block: located.Block}, &response)
		if length = response.GetLength(); err == nil && length >= 0 {
			return nil
		} else if err == nil {
			salvaged = max(salvaged, transfer.DoubtLength(length))
			err = transfer.Refusef(hadooppb.Status_ERROR, "it has restarted, and the file's lease has yet to be recovered")
		}
		if asked = append(asked, node); salvaged >= 0 && containsAll(asked, located.Nodes) {
			length = salvaged
			return nil
		}
		exception, answered := errors.AsType[*hadoop.Error](err)
		if !answered {
			return err
		}
		if exception.Class == hadoop.ReplicaNotFound {
			if absent = append(absent, node); containsAll(absent, located.Nodes) && b.Length == 0 {
				return nil // the writer has not reached any of them yet
			}
		}
		return transfer.Refusef(hadooppb.Status_ERROR, "%v", err)
	})
	return length, err
}

func containsAll(nodes, wanted []*hadooppb.Node) bool {
	return !slices.ContainsFunc(wanted, func(node *hadooppb.Node) bool { return !remote.Contains(nodes, node) })
}
