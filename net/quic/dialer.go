package quic

import (
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	quicgo "github.com/quic-go/quic-go"
)

const (
	// MaxConns is how many connections share the streams to one peer. Each
	// works on one core at a time.
	MaxConns = 4

	// A stream that has carried bulkBytes makes its connection busy. Small ones
	// share a connection, and so its packets and acknowledgements.
	bulkBytes = 1 << 20

	// linger is how long a connection without streams is kept.
	linger = 30 * time.Second
)

// A Peer is where to connect, and who must answer there.
type Peer struct {
	Name    string
	Address netip.AddrPort
}

// A Dialer opens streams, on connections that it keeps.
type Dialer struct {
	tlsConfig func(name string) *tls.Config
	ctx       context.Context
	cancel    context.CancelFunc
	group     sync.WaitGroup
	meter     meter

	mu    sync.Mutex
	links map[Peer][]*link
}

// A link is a connection, or the attempt to make one.
type link struct {
	ready chan struct{} // closed once conn or err is set
	conn  *quicgo.Conn
	err   error
	line  line

	bulk     atomic.Int32 // streams that have carried bulkBytes
	streams  int          // guarded by Dialer.mu, as is lastUsed
	lastUsed time.Time
}

func (l *link) load() int { return int(l.bulk.Load()) + l.streams/(maxStreams/2) }

// NewDialer returns a dialer. tlsConfig must accept no peer but the named one.
func NewDialer(tlsConfig func(name string) *tls.Config) *Dialer {
	d := &Dialer{tlsConfig: tlsConfig, links: map[Peer][]*link{}}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	return d
}

// Dial opens a stream. The peer hears of it with the first write.
func (d *Dialer) Dial(ctx context.Context, peer Peer) (net.Conn, error) {
	l, err := d.acquire(peer)
	if err != nil {
		return nil, err
	}
	release := func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		l.streams, l.lastUsed = l.streams-1, time.Now()
	}
	opened, err := l.open(ctx)
	if err != nil {
		release()
		if PeerRestarted(err) {
			<-l.conn.Context().Done()
			return d.Dial(ctx, peer)
		}
		return nil, err
	}
	return &dialed{stream: stream{Stream: opened, conn: l.conn}, link: l, release: sync.OnceFunc(release)}, nil
}

// A dialed is a stream that counts towards its link's load.
type dialed struct {
	stream
	link    *link
	release func()
	written atomic.Int64 // negative once it is closed
}

func (s *dialed) Write(p []byte) (int, error) { return WriteParts(s, net.Buffers{p}) }

// WriteParts writes to any connection, and consumes parts. On a stream from a
// [Dialer] they wait for one turn, and not for one each.
func WriteParts(conn net.Conn, parts net.Buffers) (int, error) {
	if s, ok := conn.(*dialed); ok {
		size := 0
		for _, part := range parts {
			size += len(part)
		}
		if total := s.written.Add(int64(size)); total >= bulkBytes && total-int64(size) < bulkBytes {
			s.link.bulk.Add(1)
		}
		if size >= longWrite {
			return s.link.line.send(&s.stream, parts, size)
		}
		conn = &s.stream
	}
	n, err := parts.WriteTo(conn)
	return int(n), err
}

func (s *dialed) Close() error {
	if s.written.Swap(math.MinInt64) >= bulkBytes {
		s.link.bulk.Add(-1)
	}
	defer s.release()
	return s.stream.Close()
}

func (l *link) open(ctx context.Context) (*quicgo.Stream, error) {
	select {
	case <-l.ready:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if l.err != nil {
		return nil, l.err
	}
	return l.conn.OpenStreamSync(ctx)
}

func (l *link) broken() bool {
	select {
	case <-l.ready:
		return l.err != nil || l.conn.Context().Err() != nil
	default:
		return false
	}
}

// acquire returns the least busy link to peer, and adds one if all are busy.
func (d *Dialer) acquire(peer Peer) (*link, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return nil, net.ErrClosed
	}
	links := slices.DeleteFunc(d.links[peer], (*link).broken)
	var best *link
	for _, l := range links {
		if best == nil || l.load() < best.load() {
			best = l
		}
	}
	if best == nil || best.load() > 0 && len(links) < MaxConns {
		added := &link{ready: make(chan struct{})}
		d.group.Go(func() { d.run(peer, added) })
		best, links = added, append(links, added)
	}
	d.links[peer] = links
	best.streams++
	return best, nil
}

// run owns a link from its handshake to its end. Each has a connected socket of
// its own, because only such a socket is told when the peer's port has closed.
func (d *Dialer) run(peer Peer, l *link) {
	defer d.retire(peer, l, func() bool { return true })
	address := net.UDPAddrFromAddrPort(peer.Address)
	udp, err := net.DialUDP("udp", nil, address)
	if err == nil {
		defer func() { _ = udp.Close() }()
		transport := &quicgo.Transport{Conn: newSocket(udp)}
		defer func() { _ = transport.Close() }()
		l.conn, err = transport.Dial(d.ctx, address, withProtocol(d.tlsConfig(peer.Name)), config())
	}
	l.err = err
	close(l.ready)
	if err != nil {
		return
	}
	defer func() { _ = l.conn.CloseWithError(0, "") }()
	defer d.meter.follow(l.conn, peer.Name, sendBuffer(udp))()
	for !d.retire(peer, l, func() bool { return l.streams == 0 && time.Since(l.lastUsed) >= linger }) {
		select {
		case <-time.After(linger):
		case <-l.conn.Context().Done():
			return
		case <-d.ctx.Done():
			return
		}
	}
}

// retire takes a link out of the pool if due, which is called under the lock.
func (d *Dialer) retire(peer Peer, l *link, due func() bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !due() {
		return false
	}
	d.links[peer] = slices.DeleteFunc(d.links[peer], func(other *link) bool { return other == l })
	if len(d.links[peer]) == 0 {
		delete(d.links, peer)
	}
	return true
}

// Close ends every stream.
func (d *Dialer) Close() {
	d.mu.Lock()
	d.cancel()
	d.mu.Unlock()
	d.group.Wait()
}

// PeerRestarted reports whether a stream failed because its connection was to an
// earlier run of the peer. The next [Dialer.Dial] takes another connection.
func PeerRestarted(err error) bool { return errors.As(err, new(*quicgo.StatelessResetError)) }
