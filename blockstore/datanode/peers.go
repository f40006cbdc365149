package datanode

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/internal/remote"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/quic"
)

// A Carrier is what takes blocks from one DataNode to the next.
type Carrier int

const (
	// QUIC is always encrypted.
	QUIC Carrier = iota

	// TCP is in clear on this host and on the gate's plaintext networks.
	TCP
)

const (
	// dialTimeout leaves a client the time to hear who was unreachable.
	dialTimeout = 10 * time.Second

	// rosterLag is how far the list of nodes may trail the NameNode's choices.
	rosterLag = 2 * time.Second
)

// peers connects to the registered DataNodes, and to nothing else: the addresses
// in a client's request are never dialled.
type peers struct {
	carrier Carrier
	tcp     auth.Dialer
	quic    *quic.Dialer
	meters  meters
	spares  spares

	mu      sync.Mutex
	roster  map[string]*control.Location
	book    *addressBook  // of roster, or nil
	updated chan struct{} // closed and replaced when roster changes
}

func newPeers(carrier Carrier, gate *auth.Gate) *peers {
	return &peers{
		carrier: carrier,
		tcp:     auth.Dialer{Roots: gate.Identity.Roots(), Plaintext: gate.Plaintext},
		quic:    quic.NewDialer(func(name string) *tls.Config { return gate.Identity.ClientTLS(auth.DataNode, name) }),
		roster:  map[string]*control.Location{},
		updated: make(chan struct{}),
	}
}

func (p *peers) close() { p.quic.Close() }

// register adds to the roster. Nodes stay on it, because a NameNode that has just
// restarted knows only some, and writers carry on meanwhile.
func (p *peers) register(nodes map[string]*control.Location) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.Copy(p.roster, nodes)
	p.book = nil
	close(p.updated)
	p.updated = make(chan struct{})
}

// find waits a little for a node to be registered and, unless port is zero, to be
// so with the port that a client has heard of.
func (p *peers) find(ctx context.Context, name string, port uint32) (*control.Location, error) {
	for waiting := false; ; waiting = true {
		p.mu.Lock()
		location, updated := p.roster[name], p.updated
		p.mu.Unlock()
		if location != nil && (port == 0 || port == location.TransferPort) {
			return location, nil
		}
		if !waiting {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, rosterLag)
			defer cancel()
		}
		select {
		case <-updated:
		case <-ctx.Done():
			return nil, fmt.Errorf("no DataNode %q is registered at that address", name)
		}
	}
}

// watchdog returns one for a connection to a node. QUIC needs none.
func (p *peers) watchdog(ctx context.Context, name string, conn net.Conn) *remote.Watchdog {
	if p.carrier == QUIC {
		return nil
	}
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // whose Close does not wait for the node
	}
	return remote.NewWatchdog(ctx, func(ctx context.Context) (net.Conn, error) {
		location, err := p.find(ctx, name, 0)
		if err != nil {
			return nil, err
		}
		return p.tcp.Dial(ctx, net.JoinHostPort(location.Ip, strconv.Itoa(int(location.IpcPort))), auth.DataNode)
	}, func() { _ = conn.Close() })
}

func (p *peers) dial(ctx context.Context, name string, port uint32) (net.Conn, error) {
	location, err := p.find(ctx, name, port)
	if err != nil {
		return nil, err
	}
	ip, err := netip.ParseAddr(location.Ip)
	if err != nil {
		return nil, err
	}
	address := netip.AddrPortFrom(ip, uint16(location.TransferPort))
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if p.carrier == TCP {
		return p.tcp.Dial(ctx, address.String(), auth.DataNode)
	}
	return p.quic.Dial(ctx, quic.Peer{Name: name, Address: address})
}
