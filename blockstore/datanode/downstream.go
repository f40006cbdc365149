package datanode

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/blockstore/internal/remote"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
	"github.com/sluice/sluice/net/quic"
)

// A downstream is the rest of a pipeline, seen through its first member.
type downstream struct {
	*peerConn
	unwatch func() bool
	reused  time.Time // when the request left, if that was on a spare connection

	sending, hearing *remote.Watchdog

	peers   *peers
	target  *hadooppb.Node
	request *hadooppb.WriteBlock
	whole   []byte // the block's packets, if they travel with the request

	timeout time.Duration
	stalled atomic.Bool // a write has used up the timeout
}

// hopTimeout is a variable for the sake of tests.
var hopTimeout = 5 * time.Second

// timeoutFor grows with the members that follow, so that the one next to a stuck
// member is the first to give up, and the right one is blamed.
func timeoutFor(members int) time.Duration { return time.Duration(10+members) * hopTimeout }

// dialPipeline passes a request to the first of its targets, with the whole block
// unless that is nil. The connection is closed when ctx ends.
func (d *DataNode) dialPipeline(ctx context.Context, request *hadooppb.WriteBlock, whole []byte) (*downstream, error) {
	onward := proto.CloneOf(request)
	onward.Targets, onward.TargetMedia, onward.TargetPinnings, onward.TargetStorageIds = onward.Targets[1:], nil, nil, nil
	onward.Source = asSource(d.options.Gate.Identity.Name)
	next := &downstream{
		peers: d.peers, target: request.Targets[0], request: onward, whole: slices.Clone(whole),
		timeout: timeoutFor(len(request.Targets)),
	}
	if err := next.ask(ctx, d.peers.spares.take(next.name(), next.length())); err != nil {
		return nil, next.blame(err)
	}
	return next, nil
}

// ask sends the request, on a new connection if conn is nil.
func (n *downstream) ask(ctx context.Context, conn *peerConn) error {
	name := n.name()
	if n.reused = time.Now(); conn == nil {
		n.reused = time.Time{}
		dialed, err := n.peers.dial(ctx, name, n.target.GetId().GetTransferPort())
		if err != nil {
			return err
		}
		conn = &peerConn{Conn: transfer.NewConn(dialed), unfollow: n.peers.meters.tcp.Follow(dialed, name)}
	}
	conn.carried += min(max(n.length(), 0)+requestSize, maxCarried)
	n.peerConn, n.unwatch = conn, context.AfterFunc(ctx, func() { _ = conn.Close() })
	n.sending, n.hearing = n.peers.watchdog(ctx, name, n.socket()), n.peers.watchdog(ctx, name, n.socket())
	_ = n.SetDeadline(time.Now().Add(n.timeout))
	n.Hold()
	_ = errors.Join(n.SendOp(transfer.WriteBlock, n.request), n.Flush(n.whole)) // reading the response tells why it failed
	return nil
}

// awaitResponse asks again while the connection turns out to be stale, which is no
// fault of the member. At the end of a pipeline n is nil.
func (n *downstream) awaitResponse(ctx context.Context) error {
	if n == nil {
		return nil
	}
	err := n.response()
	for tries := 0; n.stale(err) && tries <= quic.MaxConns; tries++ {
		n.close()
		if err = n.ask(ctx, nil); err == nil {
			err = n.response()
		}
	}
	if err != nil {
		return n.blame(err)
	}
	return nil
}

// stale reports whether the member has restarted since the connection was made, or
// may have closed it while it was a spare.
func (n *downstream) stale(err error) bool {
	return quic.PeerRestarted(err) || err != nil && !remote.IsRefusal(err) && time.Since(n.reused) < hopTimeout
}

// response gives up early on a member that shows no sign of life.
func (n *downstream) response() error {
	n.hearing.Begin()
	_, err := n.Response()
	return n.hearing.End(err)
}

// forward sends the parts of a packet. Only the wait for the member counts against
// it, not that for the writer or for this node's disk.
func (n *downstream) forward(parts net.Buffers) error {
	_ = n.SetWriteDeadline(time.Now().Add(n.timeout))
	n.sending.Begin()
	_, err := quic.WriteParts(n.socket(), parts)
	if err = n.sending.End(err); errors.Is(err, os.ErrDeadlineExceeded) {
		n.stalled.Store(true)
	}
	return err
}

// awaitAck returns a failure of the first member if its answer does not come.
func (n *downstream) awaitAck(seqno int64) transfer.Ack {
	deadline := time.Now()
	if !n.stalled.Load() { // a second wait would outlast the member before this one
		deadline = deadline.Add(n.timeout)
	}
	_ = n.SetReadDeadline(deadline)
	n.hearing.Begin()
	ack, err := n.ReadAck()
	if err = n.hearing.End(err); err == nil && ack.Failed() < 0 && (ack.Seqno != seqno || len(ack.Replies) == 0) {
		err = fmt.Errorf("it acknowledged packet %d instead of %d", ack.Seqno, seqno)
	}
	if err != nil {
		return transfer.Ack{Replies: []hadooppb.Status{hadooppb.Status_ERROR}, Reason: err.Error()}
	}
	return ack
}

func (n *downstream) name() string     { return n.target.GetId().GetUuid() }
func (n *downstream) socket() net.Conn { return n.Conn.Conn }

// length is what the request says of the block. Most writers give the file's block size.
func (n *downstream) length() int64 { return n.request.GetHeader().GetBase().GetBlock().GetLength() }

// address is the member's, as the client knows it.
func (n *downstream) address() string { return remote.Address(n.target) }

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
	n.hangUp()
}

// leave closes the connection, unless its block has ended well and it may serve another.
func (n *downstream) leave(ended bool) {
	if !ended || !n.unwatch() || !n.peers.spares.keep(n.name(), n.peerConn) {
		n.close()
	}
}
