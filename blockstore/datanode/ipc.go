package datanode

import (
	"context"
	"net"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// serveIPC answers the one call that readers of an open file make.
func (d *DataNode) serveIPC(ctx context.Context, listener net.Listener) error {
	server := hadoop.NewServer(hadoop.ServerOptions{
		Admit: d.options.Gate.Admit,
		LookupToken: func(identifier []byte) (string, []byte, error) {
			user, _, password, err := d.blockKey().Lookup(identifier, time.Now())
			return user, password, err
		},
		Logger: d.log,
	})
	hadoop.Handle(server, hadooppb.DataNodeProtocol, "getReplicaVisibleLength", d.visibleLength)
	return server.Serve(ctx, listener)
}

func (d *DataNode) visibleLength(_ context.Context, call *hadoop.Call, request *hadooppb.VisibleLengthRequest) (*hadooppb.LengthResponse, error) {
	id := block.ID(request.GetBlock().GetId())
	if _, allowed, _, err := d.blockKey().Lookup(call.TokenID, time.Now()); err != nil || block.ID(allowed) != id {
		return nil, hadoop.Errorf(hadoop.InvalidToken, "the connection's token is not for %v", id)
	}
	held := d.replicas.isHeld(id)
	replica, home := d.replicas.disks.find(id)
	if home == nil {
		return nil, hadoop.Errorf(hadoop.ReplicaNotFound, "%v", errNoReplica(id))
	}
	if replica.Generation < request.GetBlock().GetGeneration() {
		return nil, hadoop.Errorf(hadoop.IOException, "the replica of %v here is out of date", id)
	}
	length, doubtful := d.replicas.visible(replica)
	length = min(length, auth.LimitOfBlockToken(call.TokenID))
	if doubtful && !held && !d.replicas.isHeld(id) { // a holder may just be opening or closing it
		length = transfer.DoubtLength(length)
	}
	return &hadooppb.LengthResponse{Length: &length}, nil
}
