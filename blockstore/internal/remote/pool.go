package remote

import (
	"slices"
	"sync"
	"time"
)

const (
	// idleTime is below the four seconds after which HDFS hangs up.
	idleTime = 3 * time.Second

	// maxIdle leaves a few hundred concurrent readers theirs, on several nodes.
	maxIdle = 1024
)

// A pool holds the connections that are between operations.
type pool struct {
	mu      sync.Mutex
	conns   []idleConn // oldest first
	sweeper *time.Timer
	closed  bool
}

type idleConn struct {
	*Conn
	since time.Time
}

// take returns the newest connection to address, or nil.
func (p *pool) take(address string) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, idle := range slices.Backward(p.conns) {
		if idle.address == address {
			p.conns = slices.Delete(p.conns, i, i+1)
			return idle.Conn
		}
	}
	return nil
}

func (p *pool) put(conn *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		conn.socket.retire()
		return
	}
	if len(p.conns) == maxIdle {
		p.evict(1)
	}
	p.conns = append(p.conns, idleConn{conn, time.Now()})
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(idleTime, p.sweep)
	}
}

func (p *pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.conns) > 0 {
		if left := idleTime - time.Since(p.conns[0].since); left > 0 {
			p.sweeper.Reset(left)
			return
		}
		p.evict(1)
	}
	p.sweeper = nil
}

// evict closes the n oldest connections.
func (p *pool) evict(n int) {
	for _, idle := range p.conns[:n] {
		idle.socket.retire()
	}
	p.conns = slices.Delete(p.conns, 0, n)
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.evict(len(p.conns))
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
}
