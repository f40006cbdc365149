package datanode

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
	"github.com/sluice/sluice/net/quic"
)

// A downstream is the rest of a pipeline, seen through its first member.
type downstream struct {
	*transfer.Conn
	unwatch func() bool

	peers   *peers
	target  *hadooppb.NodeID
	request *hadooppb.WriteBlock

	// timeout grows with the pipeline, so that the member next to a silent one
	// is the first to give up, and the right one is blamed.
	timeout time.Duration
}

// dialPipeline passes a request to the first of its targets. The connection is
// closed when ctx ends.
func (d *DataNode) dialPipeline(ctx context.Context, request *hadooppb.WriteBlock) (*downstream, error) {
	onward := proto.CloneOf(request)
	onward.Targets, onward.TargetMedia, onward.TargetPinnings, onward.TargetStorageIds = onward.Targets[1:], nil, nil, nil
	next := &downstream{
		peers: d.peers, target: request.Targets[0].GetId(), request: onward,
		timeout: 50*time.Second + time.Duration(len(request.Targets))*5*time.Second,
	}
	if err := next.ask(ctx); err != nil {
		return nil, next.blame(err)
	}
	return next, nil
}

func (n *downstream) ask(ctx context.Context) error {
	conn, err := n.peers.dial(ctx, n.target.GetUuid(), n.target.GetTransferPort())
	if err != nil {
		return err
	}
	n.Conn, n.unwatch = transfer.NewConn(conn), context.AfterFunc(ctx, func() { _ = conn.Close() })
	_ = n.SetDeadline(time.Now().Add(n.timeout))
	_ = n.SendOp(transfer.WriteBlock, n.request) // reading the response tells why it failed
	return nil
}

// awaitResponse asks again while the member turns out to have restarted since
// the connection was made, which is no fault of the new process.
func (n *downstream) awaitResponse(ctx context.Context) error {
	_, err := n.Response()
	for stale := 0; quic.PeerRestarted(err) && stale < quic.MaxConns; stale++ {
		n.close()
		if err = n.ask(ctx); err == nil {
			_, err = n.Response()
		}
	}
	if err != nil {
		return n.blame(err)
	}
	return nil
}

// awaitAck returns a failure of the first member if its answer does not come.
func (n *downstream) awaitAck(seqno int64) transfer.Ack {
	_ = n.SetReadDeadline(time.Now().Add(n.timeout))
	ack, err := n.ReadAck()
	if err == nil && ack.Failed() < 0 && (ack.Seqno != seqno || len(ack.Replies) == 0) {
		err = fmt.Errorf("it acknowledged packet %d instead of %d", ack.Seqno, seqno)
	}
	if err != nil {
		return transfer.Ack{Replies: []hadooppb.Status{hadooppb.Status_ERROR}, Reason: err.Error()}
	}
	return ack
}

// address is the member's, as the client knows it.
func (n *downstream) address() string {
	return net.JoinHostPort(n.target.GetIp(), strconv.Itoa(int(n.target.GetTransferPort())))
}

// blame names the member at fault, unless one further down has been named.
func (n *downstream) blame(err error) error {
	status := hadooppb.Status_ERROR
	if refusal, ok := errors.AsType[*transfer.Refusal](err); ok {
		if refusal.BadLink != "" {
			return err
		}
		status = refusal.Status
	}
	return &transfer.Refusal{Status: status, BadLink: n.address(), Message: fmt.Sprintf("DataNode %s: %v", n.address(), err)}
}

func (n *downstream) close() {
	n.unwatch()
	_ = n.Close()
}
