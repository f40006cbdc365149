package replica

import (
	"context"
	"errors"

	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// visibleLength returns how much of an unfinished block its writer has had acknowledged.
func (b *Block) visibleLength(ctx context.Context) (length int64, err error) {
	var absent []*hadooppb.Node
	err = (&search{block: b}).try(ctx, func(located *hadooppb.LocatedBlock, node *hadooppb.Node) error {
		var response hadooppb.LengthResponse
		err := b.cluster.CallNode(ctx, node, located.Token, "getReplicaVisibleLength", &hadooppb.VisibleLengthRequest{Block: located.Block}, &response)
		length = response.GetLength()
		exception, answered := errors.AsType[*hadoop.Error](err)
		if !answered {
			return err
		}
		if exception.Class == hadoop.ReplicaNotFound && !contains(absent, node) {
			if absent = append(absent, node); len(absent) == len(located.Nodes) && b.Length == 0 {
				return nil // the writer has not reached any of them yet
			}
		}
		return transfer.Refusef(hadooppb.Status_ERROR, "%v", err)
	})
	return length, err
}
