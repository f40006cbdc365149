package remote

import (
	"context"

	"github.com/sluice/sluice/blockstore/internal/inproc"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// A LocalNode is a DataNode in the client's own process. It checks every request
// as if it had come over a socket.
type LocalNode interface {
	ID() string

	// Dial connects to the node's transfer protocol.
	Dial(ctx context.Context) (*inproc.Conn, error)

	// ReadBlock starts a read whose data goes from the disk to the reader's memory.
	ReadBlock(request *hadooppb.ReadBlock) (Packets, *hadooppb.ReadInfo, error)
}

// Packets is a range of a replica, as a [transfer.Conn] gives it.
type Packets interface {
	ReadPacket(chunk int) (packet transfer.Packet, sums []byte, err error)
	ReadFull(data []byte) error
}

// IsNear reports whether node is the one to prefer.
func (c *Cluster) IsNear(node *hadooppb.Node) bool {
	return c.Near != "" && node.GetId().GetUuid() == c.Near
}

// IsLocal reports whether node is in this process.
func (c *Cluster) IsLocal(node *hadooppb.Node) bool {
	return c.Local != nil && node.GetId().GetUuid() == c.Local.ID()
}

// CanLend reports whether the connection is to a node in this process.
func (c *Conn) CanLend() bool {
	_, local := c.socket.Conn.(*inproc.Conn)
	return local
}

// Lend is [inproc.Conn.Lend], within the timeout.
func (c *Conn) Lend(header, p []byte, returned func()) error {
	c.socket.writing.Allow(c.socket.timeout, c.SetWriteDeadline)
	return c.socket.Conn.(*inproc.Conn).Lend(header, p, returned)
}
