package datanode

import (
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/net/hadoop/transfer"
)

const (
	// A connection is kept for spareLife, well under opTimeout, and maxSpares to a node.
	spareLife = time.Second
	maxSpares = 64

	// maxCarried retires a connection before QUIC would take it for a bulk stream,
	// of which it spreads each over another core.
	maxCarried = 512 << 10

	// requestSize is about what a request adds to its block.
	requestSize = 1 << 10
)

// A peerConn is a connection to the next member of a pipeline.
type peerConn struct {
	*transfer.Conn
	unfollow func()
	carried  int64 // the lengths of its blocks, as their requests gave them
	expiry   *time.Timer
}

func (c *peerConn) hangUp() {
	c.unfollow()
	_ = c.Close()
}

// spares keeps the connections of small blocks for the next ones. Opening and
// closing one takes more packets and wake-ups than its block does.
type spares struct {
	mu   sync.Mutex
	idle map[string][]*peerConn // by node, the most recently used last
}

// take returns nil if there is no connection for a block of that length.
func (s *spares) take(node string, length int64) *peerConn {
	s.mu.Lock()
	defer s.mu.Unlock()
	idle := s.idle[node]
	if len(idle) == 0 || length >= maxCarried {
		return nil
	}
	conn := idle[len(idle)-1]
	conn.expiry.Stop()
	s.remove(node, conn)
	return conn
}

// keep takes a connection whose operation is over, and reports whether it did.
func (s *spares) keep(node string, conn *peerConn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if conn.carried >= maxCarried || len(s.idle[node]) >= maxSpares {
		return false
	}
	if s.idle == nil {
		s.idle = map[string][]*peerConn{}
	}
	s.idle[node] = append(s.idle[node], conn)
	conn.expiry = time.AfterFunc(spareLife, func() {
		s.mu.Lock()
		idle := s.remove(node, conn)
		s.mu.Unlock()
		if idle {
			conn.hangUp()
		}
	})
	return true
}

// remove reports whether conn was idle. The caller holds s.mu.
func (s *spares) remove(node string, conn *peerConn) bool {
	i := slices.Index(s.idle[node], conn)
	if i < 0 {
		return false
	}
	if s.idle[node] = slices.Delete(s.idle[node], i, i+1); len(s.idle[node]) == 0 {
		delete(s.idle, node)
	}
	return true
}
