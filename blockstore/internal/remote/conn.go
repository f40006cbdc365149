package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// Address returns where a node transfers blocks.
func Address(node *hadooppb.Node) string { return addressAt(node, node.GetId().GetTransferPort()) }

func addressAt(node *hadooppb.Node, port uint32) string {
	return net.JoinHostPort(node.GetId().GetIp(), strconv.Itoa(int(port)))
}

// A Conn carries one operation to a DataNode. It is closed when the operation's
// context ends, and is not safe for concurrent use.
type Conn struct {
	*transfer.Conn

	socket  socket
	pool    *pool
	address string
	unwatch func() bool // reports whether the context has left the socket open
}

// Start lets begin open an operation on a connection to node. It does so again
// on a new connection if the node had closed a pooled one.
func (c *Cluster) Start(ctx context.Context, node *hadooppb.Node, begin func(*Conn) error) (*Conn, error) {
	address := Address(node)
	if conn := c.idle.take(address); conn != nil {
		err := c.start(ctx, conn, begin)
		if err == nil {
			return conn, nil
		}
		if IsRefusal(err) || errors.Is(err, os.ErrDeadlineExceeded) || ctx.Err() != nil {
			return nil, err
		}
	}
	raw, err := c.dialNode(ctx, node)
	if err != nil {
		return nil, err
	}
	conn := &Conn{socket: socket{Conn: raw}, pool: &c.idle, address: address}
	conn.Conn = transfer.NewConn(&conn.socket)
	if !c.IsLocal(node) {
		conn.socket.watchdog = NewWatchdog(ctx, c.dialIPC(node), conn.socket.close)
	}
	if err := c.start(ctx, conn, begin); err != nil {
		return nil, err
	}
	return conn, nil
}

func (c *Cluster) start(ctx context.Context, conn *Conn, begin func(*Conn) error) error {
	conn.SetTimeout(c.Timeout)
	conn.unwatch = context.AfterFunc(ctx, conn.socket.close)
	conn.socket.watchdog.adopt(ctx)
	err := begin(conn)
	if err != nil {
		conn.Drop()
	}
	return err
}

// Ask starts an operation and waits up to timeout for the node to accept it.
func (c *Cluster) Ask(ctx context.Context, node *hadooppb.Node, op transfer.Op, request proto.Message, timeout time.Duration) (conn *Conn, response *hadooppb.OpResponse, err error) {
	conn, err = c.Start(ctx, node, func(conn *Conn) (err error) {
		conn.SetTimeout(timeout)
		if err = conn.SendOp(op, request); err == nil {
			response, err = conn.Response()
		}
		return err
	})
	return conn, response, err
}

// SetTimeout bounds each later read and write.
func (c *Conn) SetTimeout(timeout time.Duration) { c.socket.timeout = timeout }

// HoldNext makes the next write wait for the one after it, so that both cost
// one system call and wake the node once.
func (c *Conn) HoldNext() { c.socket.hold = true }

// Release keeps the connection for another operation. This one must be over.
func (c *Conn) Release() {
	if c.unwatch() {
		c.pool.put(c)
	}
}

// Drop closes the connection.
func (c *Conn) Drop() {
	c.unwatch()
	c.socket.close()
}

// IsRefusal reports whether a node was well enough to say no.
func IsRefusal(err error) bool {
	return errors.As(err, new(*transfer.Refusal))
}

// A socket gives up on a peer that stays silent.
type socket struct {
	net.Conn
	timeout          time.Duration
	watchdog         *Watchdog // nil for a node in this process
	reading, writing Deadline
	hold             bool
	held             []byte
}

func (s *socket) Read(p []byte) (int, error) {
	s.reading.Allow(s.timeout, s.SetReadDeadline)
	s.watchdog.Begin()
	n, err := s.Conn.Read(p)
	if err = s.watchdog.End(err); errors.Is(err, io.EOF) {
		err = errHungUp // nothing that a client reads is optional
	}
	return n, err
}

var errHungUp = errors.New("the DataNode closed the connection")

func (s *socket) Write(p []byte) (int, error) {
	if s.hold {
		s.hold, s.held = false, append(s.held, p...)
		return len(p), nil
	}
	s.writing.Allow(s.timeout, s.SetWriteDeadline)
	s.watchdog.Begin()
	if len(s.held) == 0 {
		n, err := s.Conn.Write(p)
		return n, s.watchdog.End(err)
	}
	both := net.Buffers{s.held, p}
	s.held = s.held[:0]
	_, err := both.WriteTo(s.Conn)
	if err = s.watchdog.End(err); err != nil {
		return 0, err
	}
	return len(p), nil
}

// retire closes an idle socket, after what it has held back. That is a few bytes,
// for which there is room.
func (s *socket) retire() {
	if len(s.held) > 0 {
		_, _ = s.Write(nil) // the node only counts their absence as an error
	}
	s.close()
}

// close does not say goodbye in TLS, which could block.
func (s *socket) close() {
	conn := s.Conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close() // nothing depends on unsent bytes
}
