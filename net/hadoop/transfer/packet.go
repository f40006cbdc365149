package transfer

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/net/hadoop/checksum"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

const (
	// MaxPacket bounds a packet's checksums and data together, as in HDFS.
	MaxPacket = 16 << 20

	// maxSums bounds the checksums, which are held whole. It is four times those of
	// the largest packet with the usual chunks.
	maxSums = 512 << 10

	// MaxHeader is the most that [Packet.AppendHeader] appends.
	MaxHeader = 6 + 27

	// Heartbeat is the sequence number of a packet that only keeps a pipeline open.
	Heartbeat = -1

	// NoPacket is the sequence number of an error that concerns no one packet.
	NoPacket = -2
)

// Checksum describes checksums of a kind, over chunks of the usual size.
func Checksum(kind checksum.Kind) *hadooppb.Checksum {
	return &hadooppb.Checksum{Kind: hadooppb.ChecksumKind(kind).Enum(), ChunkSize: new(uint32(checksum.ChunkSize))}
}

// A Packet describes a piece of a block.
type Packet struct {
	Offset int64 // in the block
	Seqno  int64
	Length int // of the data

	Last bool // it is empty, and ends the block or the range that was read
	Sync bool // the replica is to be durable before this is acknowledged
}

// AppendHeader appends all that precedes a packet's sumsLen bytes of checksums.
func (p Packet) AppendHeader(b []byte, sumsLen int) []byte {
	start := len(b)
	b = binary.BigEndian.AppendUint32(b, uint32(4+sumsLen+p.Length))
	b = append(b, 0, 0)
	b = protowire.AppendFixed64(protowire.AppendTag(b, 1, protowire.Fixed64Type), uint64(p.Offset))
	b = protowire.AppendFixed64(protowire.AppendTag(b, 2, protowire.Fixed64Type), uint64(p.Seqno))
	b = protowire.AppendVarint(protowire.AppendTag(b, 3, protowire.VarintType), protowire.EncodeBool(p.Last))
	b = protowire.AppendFixed32(protowire.AppendTag(b, 4, protowire.Fixed32Type), uint32(p.Length))
	if p.Sync { // never written as false, since libhdfs3 reads a header of fixed length
		b = protowire.AppendVarint(protowire.AppendTag(b, 5, protowire.VarintType), 1)
	}
	binary.BigEndian.PutUint16(b[start+4:], uint16(len(b)-start-6))
	return b
}

// ReadPacket reads a packet up to its data, which the caller reads next. Each
// checksum covers chunk bytes, and there are none if chunk is zero. They are
// valid until the next ReadPacket.
func (c *Conn) ReadPacket(chunk int) (p Packet, sums []byte, err error) {
	var lengths [6]byte
	if _, err := io.ReadFull(c.in, lengths[:]); err != nil {
		return p, nil, err
	}
	payload := int64(binary.BigEndian.Uint32(lengths[:])) - 4
	if payload > MaxPacket {
		return p, nil, fmt.Errorf("a packet of %d bytes is over the limit of %d", payload, MaxPacket)
	}
	encoded, err := c.take(&c.received, int(binary.BigEndian.Uint16(lengths[4:])))
	if err != nil {
		return p, nil, err
	}
	var header hadooppb.PacketHeader
	if err := proto.Unmarshal(encoded, &header); err != nil {
		return p, nil, fmt.Errorf("malformed packet: %w", err)
	}
	p = Packet{Offset: header.GetOffset(), Seqno: header.GetSeqno(), Length: int(header.GetLength()), Last: header.GetLast(), Sync: header.GetSync()}
	sumsLen := 0
	if chunk > 0 {
		sumsLen = checksum.Len(p.Length, chunk)
	}
	if p.Offset < 0 || p.Length < 0 || int64(p.Length+sumsLen) != payload {
		return p, nil, fmt.Errorf("malformed packet: %d bytes at offset %d do not fit a payload of %d", p.Length, p.Offset, payload)
	}
	if sumsLen > maxSums {
		return p, nil, fmt.Errorf("a packet has %d bytes of checksums, over the limit of %d; use smaller packets or larger chunks", sumsLen, maxSums)
	}
	sums, err = c.take(&c.sums, sumsLen)
	return p, sums, err
}

// WholeBlock returns the bytes that have arrived and are not yet read, if they are
// packets up to a last one, and otherwise nil. They are valid until the next read.
func (c *Conn) WholeBlock() []byte {
	arrived, _ := c.in.Peek(c.in.Buffered())
	for rest := arrived; len(rest) >= 6; {
		start := 6 + int(binary.BigEndian.Uint16(rest[4:]))
		end := int64(start) + int64(binary.BigEndian.Uint32(rest)) - 4
		var header hadooppb.PacketHeader
		if end < int64(start) || end > int64(len(rest)) || proto.Unmarshal(rest[6:start], &header) != nil {
			break
		}
		if rest = rest[end:]; header.GetLast() {
			return arrived[:len(arrived)-len(rest)]
		}
	}
	return nil
}

// An Ack answers a written packet.
type Ack struct {
	Seqno int64

	// Replies are the members' verdicts in pipeline order, up to the first failure.
	Replies []hadooppb.Status

	// Reason explains a failure. HDFS gives none.
	Reason string
}

// Failed returns the position of the first member that failed, or -1.
func (a Ack) Failed() int {
	return slices.IndexFunc(a.Replies, func(status hadooppb.Status) bool { return status != hadooppb.Status_OK })
}

// SendAck acknowledges a packet.
func (c *Conn) SendAck(ack Ack) error {
	message := &hadooppb.PipelineAck{Seqno: &ack.Seqno, Replies: ack.Replies}
	if ack.Reason != "" {
		message.Reason = &ack.Reason
	}
	return c.Send(message)
}

// ReadAck returns the next acknowledgement.
func (c *Conn) ReadAck() (Ack, error) {
	var message hadooppb.PipelineAck
	if err := c.Receive(&message); err != nil {
		return Ack{}, err
	}
	return Ack{Seqno: message.GetSeqno(), Replies: message.GetReplies(), Reason: message.GetReason()}, nil
}
