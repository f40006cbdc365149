package datanode

import (
	"bytes"
	"net"

	"github.com/sluice/sluice/blockstore/internal/remote"
)

// maxJoined is the size up to which copying parts costs less than writing each.
const maxJoined = 16 << 10

// An outlet holds the parts of a stream back, so that they leave in one write.
type outlet struct {
	conn     net.Conn
	deadline *remote.Deadline
	held     net.Buffers
}

func (o *outlet) hold(parts ...[]byte) { o.held = append(o.held, parts...) }

// take returns what is held, for a write that is about to start.
func (o *outlet) take() (parts net.Buffers) {
	o.deadline.Allow(sendTimeout, o.conn.SetWriteDeadline)
	parts, o.held = o.held, nil
	if _, gathers := o.conn.(*net.TCPConn); gathers {
		return parts
	}
	small, size := 0, 0 // TLS would make a record and a system call of each
	for ; small < len(parts) && size+len(parts[small]) <= maxJoined; small++ {
		size += len(parts[small])
	}
	if small > 1 {
		parts[small-1] = bytes.Join(parts[:small], nil)
		parts = parts[small-1:]
	}
	return parts
}

func (o *outlet) flush() error {
	if len(o.held) == 0 {
		return nil
	}
	parts := o.take()
	_, err := parts.WriteTo(o.conn)
	return err
}
