// Package transfer frames HDFS's DataTransferProtocol, for both of its ends.
//
// An operation is a version, an opcode and a message, and is answered by a
// response. Data then flows in packets, and a writer's packets are acknowledged:
//
//	operation  u16 version | u8 op | varint length | message
//	packet     u32 4+sums+data | u16 header length | header | checksums | data
//
// One goroutine may read a [Conn] while another writes to it.
package transfer

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// An Op says what a client wants of a DataNode.
type Op uint8

// The operations that clients use.
const (
	WriteBlock    Op = 80
	ReadBlock     Op = 81
	BlockChecksum Op = 85
	TransferBlock Op = 86
)

const (
	version = 28

	// MaxMessage bounds a message. One that names 512 targets fits.
	MaxMessage = 256 << 10

	// readBuffer takes a small packet in one call, and little of a large one,
	// whose data goes straight to where it is wanted.
	readBuffer = 8 << 10
)

// ErrVersion means that the peer does not speak this protocol.
var ErrVersion = errors.New("this port speaks version 28 of HDFS's DataTransferProtocol, without SASL")

// A Conn is a connection that speaks the protocol.
type Conn struct {
	net.Conn

	onMessage func()
	in        *bufio.Reader
	received  []byte
	sums      []byte
	sending   []byte
	holding   bool // messages gather in sending
}

// NewConn wraps conn. From then on, read only through the result.
func NewConn(conn net.Conn) *Conn {
	return &Conn{Conn: conn, in: bufio.NewReaderSize(conn, readBuffer)}
}

func (c *Conn) Read(p []byte) (int, error) { return c.in.Read(p) }

// ReadFull fills p, which the peer has promised.
func (c *Conn) ReadFull(p []byte) error {
	_, err := io.ReadFull(c.in, p)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// take reads n bytes into *buffer, whose length the caller has checked.
func (c *Conn) take(buffer *[]byte, n int) ([]byte, error) {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return *buffer, c.ReadFull(*buffer)
}

// SendOp starts an operation.
func (c *Conn) SendOp(op Op, request proto.Message) error {
	return c.send(append(c.sending, 0, version, byte(op)), request)
}

// ReadOp returns the next opcode, whose message [Conn.Receive] then reads. The
// error is [io.EOF] if the peer has hung up between operations.
func (c *Conn) ReadOp() (Op, error) {
	var start [3]byte
	if _, err := io.ReadFull(c.in, start[:]); err != nil {
		return 0, err
	}
	if binary.BigEndian.Uint16(start[:]) != version {
		return 0, ErrVersion
	}
	return Op(start[2]), nil
}

// Send writes a message after its length.
func (c *Conn) Send(message proto.Message) error { return c.send(c.sending, message) }

func (c *Conn) send(prefix []byte, message proto.Message) error {
	prefix = protowire.AppendVarint(prefix, uint64(proto.Size(message)))
	encoded, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(prefix, message)
	if err != nil {
		return err
	}
	if c.sending = encoded; c.holding {
		return nil
	}
	return c.Flush(nil)
}

// Hold keeps back the messages that are sent from now on, until [Conn.Flush].
func (c *Conn) Hold() { c.holding = true }

// Flush sends the messages that were held and then packets, all in one write.
func (c *Conn) Flush(packets []byte) error {
	c.sending = append(c.sending, packets...)
	_, err := c.Write(c.sending)
	c.sending, c.holding = c.sending[:0], false
	return err
}

// Receive reads what [Conn.Send] wrote.
func (c *Conn) Receive(message proto.Message) error {
	size, err := binary.ReadUvarint(c.in)
	if err != nil {
		return err
	}
	if size > MaxMessage {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", size, MaxMessage)
	}
	encoded, err := c.take(&c.received, int(size))
	if err != nil {
		return err
	}
	if arrived := c.onMessage; arrived != nil {
		c.onMessage = nil
		arrived()
	}
	return proto.Unmarshal(encoded, message)
}

// OnNextMessage has [Conn.Receive] call arrived, once, when a message has come whole.
func (c *Conn) OnNextMessage(arrived func()) { c.onMessage = arrived }

// A Refusal is a response or an acknowledgement that reports a failure.
type Refusal struct { //nolint:errname // it is the protocol's word
	Status  hadooppb.Status
	Message string

	// BadLink is the "ip:port" of the member that kept a pipeline from forming.
	// Empty means the node that answered.
	BadLink string
}

func (r *Refusal) Error() string {
	if r.Message == "" {
		return "the DataNode answered " + r.Status.String()
	}
	return r.Message
}

// Refusef returns a [Refusal].
func Refusef(status hadooppb.Status, format string, args ...any) error {
	return &Refusal{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Accept answers an operation with success, and whatever else response holds.
func (c *Conn) Accept(response *hadooppb.OpResponse) error {
	// The empty link pads the message to the five bytes that colinmarc/hdfs waits for.
	response.Status, response.FirstBadLink = hadooppb.Status_OK.Enum(), new("")
	return c.Send(response)
}

// Refuse answers an operation with an error, which may wrap a [Refusal].
func (c *Conn) Refuse(cause error) error {
	response := &hadooppb.OpResponse{Status: hadooppb.Status_ERROR.Enum(), FirstBadLink: new(""), Message: new(cause.Error())}
	if refusal, ok := errors.AsType[*Refusal](cause); ok {
		response.Status, response.FirstBadLink = &refusal.Status, &refusal.BadLink
	}
	return c.Send(response)
}

// Response reads the answer to an operation. A failure is a [*Refusal].
func (c *Conn) Response() (*hadooppb.OpResponse, error) {
	var response hadooppb.OpResponse
	if err := c.Receive(&response); err != nil {
		return nil, err
	}
	if status := response.GetStatus(); status != hadooppb.Status_OK {
		return nil, &Refusal{Status: status, Message: response.GetMessage(), BadLink: response.GetFirstBadLink()}
	}
	return &response, nil
}
