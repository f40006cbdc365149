package replica

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// Digest returns what a DataNode makes of the block's stored checksums.
func (b *Block) Digest(ctx context.Context, mode hadooppb.DigestOptions_Mode) (digest *hadooppb.BlockDigest, err error) {
	err = (&search{block: b}).try(ctx, func(located *hadooppb.LocatedBlock, node *hadooppb.Node) error {
		covered := proto.CloneOf(located.Block)
		covered.Length = &b.Length
		request := &hadooppb.BlockChecksum{
			Header:  &hadooppb.BlockHeader{Block: covered, Token: located.Token},
			Options: &hadooppb.DigestOptions{Mode: &mode},
		}
		conn, response, err := b.cluster.Ask(ctx, node, transfer.BlockChecksum, request, b.cluster.Timeout)
		if err == nil {
			conn.Release()
			digest = response.GetDigest()
		}
		return err
	})
	return digest, err
}
