package datanode

import (
	"context"
	"net"
	"testing"
	"time"

	quicgo "github.com/quic-go/quic-go"

	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// A staleConn is to an earlier run of its peer.
type staleConn struct{ net.Conn }

func (staleConn) Read([]byte) (int, error) { return 0, &quicgo.StatelessResetError{} }
func (staleConn) Close() error             { return nil }

func TestAMemberThatIsAskedAgainIsWatched(t *testing.T) {
	t.Parallel()
	r, silent := newRig(t, TCP), must(Listen("127.0.0.1:0", "127.0.0.1:0"))
	defer silent.Close()
	member := &node{name: "member", location: new(DataNode).location(silent)}
	peers := newPeers(TCP, &auth.Gate{Identity: must(r.authority.Issue(auth.DataNode, "head"))})
	defer peers.close()
	peers.register(map[string]*control.Location{member.name: member.location})
	next := &downstream{
		peerConn: &peerConn{Conn: transfer.NewConn(staleConn{}), unfollow: func() {}}, unwatch: func() bool { return true },
		peers: peers, target: described([]*node{member})[0], request: r.writeRequest(new(creation(1)), nil), timeout: 30 * time.Second,
	}

	ctx, knocked := context.WithCancel(t.Context())
	defer knocked()
	go func() {
		if conn, err := silent.IPC.Accept(); err == nil {
			knocked()
			_ = conn.Close()
		}
	}()
	if err := next.awaitResponse(ctx); ctx.Err() == nil {
		t.Errorf("the member was never asked for a sign of life: %v", err)
	}
	next.close()
}

func TestAMemberThatCannotBeDialledIsNotAskedAgain(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // so that it is not waited for
	next := &downstream{peers: new(peers), reused: time.Now()}
	if err := next.ask(ctx, nil); err == nil || next.stale(err) {
		t.Errorf("%v passes for a stale connection", err)
	}
}
