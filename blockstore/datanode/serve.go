package datanode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/disk"
	"github.com/sluice/sluice/blockstore/internal/remote"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
	"github.com/sluice/sluice/net/seats"
)

const (
	// maxConnections is how many are served at once on each carrier.
	maxConnections = 8192

	// opTimeout is how long a connection may wait for an operation to be asked.
	opTimeout = 10 * time.Second

	// packetTimeout is how long a writer may be silent. An idle one sends a
	// heartbeat every 30 s.
	packetTimeout = 90 * time.Second

	// sendTimeout is how long a reader may leave a packet unread, as in HDFS.
	sendTimeout = 8 * time.Minute

	// partingTime is how long a peer is given to read why it was refused.
	partingTime = 5 * time.Second
)

// errHangUp ends a connection about which there is no more to say.
var errHangUp = errors.New("the connection is of no further use")

// serve accepts connections until ctx ends, and then waits for them to end.
func (d *DataNode) serve(ctx context.Context, listener net.Listener, admit func(net.Conn) (net.Conn, error)) error {
	size := maxConnections
	if _, sockets := listener.(*net.TCPListener); sockets {
		size = seats.Fit(size)
	}
	room := seats.NewRoom(seats.Options{Size: size, Logger: d.log})
	return room.Serve(ctx, listener, func(ctx context.Context, conn net.Conn, seat *seats.Seat) {
		if admitted, refusal := admit(conn); admitted != nil {
			d.converse(ctx, transfer.NewConn(admitted), seat, refusal)
		}
	})
}

// converse serves one operation after another, or tells the peer the refusal.
func (d *DataNode) converse(ctx context.Context, conn *transfer.Conn, seat *seats.Seat, refusal error) {
	// A request's token is checked as soon as it has arrived, and a bad one ends the
	// connection. So a connection is busy only with what a token allows.
	from := &caller{Conn: conn, meter: d.Meter()}
	defer from.leave()
	var end func()
	begin := func() {
		seat.Authenticated()
		seat.Begin()
		end = seat.End
	}
	for refusal == nil {
		op, err := from.nextOp()
		if err != nil && !errors.Is(err, transfer.ErrVersion) {
			return
		}
		if refusal = err; err == nil {
			d.transfers.Add(1)
			end = func() {}
			conn.OnNextMessage(begin)
			refusal = d.perform(ctx, from, op)
			end()
			d.transfers.Add(-1)
		}
	}
	_ = conn.SetDeadline(time.Now().Add(partingTime))
	if !errors.Is(refusal, errHangUp) {
		d.log.Info("refused an operation", "peer", conn.RemoteAddr(), "error", refusal)
		_ = conn.Refuse(refusal)
	}
	// Closing over unread bytes would reset the connection, and the peer might
	// lose the answer that says who was at fault.
	if tcp, ok := conn.Conn.(interface{ CloseWrite() error }); ok {
		_ = tcp.CloseWrite()
		_, _ = io.Copy(io.Discard, conn)
	}
}

// nextOp takes the status of a read first. sluice's client sends it with its next request.
func (c *caller) nextOp() (transfer.Op, error) {
	if c.owesStatus {
		c.owesStatus = false
		c.reading.Allow(opTimeout, c.SetReadDeadline)
		err := c.Receive(&hadooppb.ReadStatus{})
		if errors.Is(err, os.ErrDeadlineExceeded) { // it has a socket's worth to work through first
			c.reading.Allow(packetTimeout, c.SetReadDeadline)
			err = c.Receive(&hadooppb.ReadStatus{})
		}
		if err != nil {
			return 0, err
		}
	}
	c.reading.Allow(opTimeout, c.SetReadDeadline)
	op, err := c.ReadOp()
	if err == nil && op != transfer.ReadBlock { // the others move the deadlines themselves
		c.writing.Allow(opTimeout, c.SetWriteDeadline)
		c.reading, c.writing = remote.Deadline{}, remote.Deadline{}
	}
	return op, err
}

// perform returns the error to answer with, or errHangUp if it has answered.
func (d *DataNode) perform(ctx context.Context, from *caller, op transfer.Op) error {
	switch op {
	case transfer.WriteBlock:
		return d.writeBlock(ctx, from)
	case transfer.ReadBlock:
		return d.readBlock(from)
	case transfer.BlockChecksum:
		return d.blockChecksum(from.Conn)
	case transfer.TransferBlock:
		return d.transferBlock(ctx, from.Conn)
	}
	return transfer.Refusef(hadooppb.Status_ERROR_UNSUPPORTED, "operation %d is not supported", op)
}

func (d *DataNode) authorize(header *hadooppb.BlockHeader, need auth.Access) error {
	if err := d.blockKey().Check(hadoop.TokenFromProto(header.GetToken()), header.GetBlock().GetId(), need, time.Now()); err != nil {
		return &transfer.Refusal{Status: hadooppb.Status_ERROR_TOKEN, Message: err.Error()}
	}
	return nil
}

// openReplica returns a view of a replica that has at least the given generation
// and length.
func (d *DataNode) openReplica(id block.ID, generation uint64, length int64) (*disk.Reader, error) {
	_, home := d.replicas.disks.find(id)
	if home == nil {
		return nil, errNoReplica(id)
	}
	reader, err := home.NewReader(id)
	if err != nil {
		if _, now := d.replicas.disks.find(id); now != home { // it has just moved
			return d.openReplica(id, generation, length)
		}
		return nil, d.noteDamage(id, err)
	}
	if have := reader.Replica(); have.Generation < generation || have.Length < length {
		return nil, fmt.Errorf("the replica of %v here has generation %d and %d bytes, but generation %d and %d bytes were asked for",
			id, have.Generation, have.Length, generation, length)
	}
	return reader, nil
}

func errNoReplica(id block.ID) error { return fmt.Errorf("there is no replica of %v here", id) }

// noteDamage reports a replica if err, which it returns, shows that it is damaged.
func (d *DataNode) noteDamage(id block.ID, err error) error {
	if errors.Is(err, disk.ErrCorrupt) || errors.Is(err, syscall.EIO) {
		d.log.Error("a replica is damaged", "block", id, "error", err)
		d.replicas.markDamaged(id)
	}
	return err
}
