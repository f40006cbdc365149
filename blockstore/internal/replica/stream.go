package replica

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore/internal/remote"
	"github.com/sluice/sluice/net/hadoop/checksum"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// ErrCorrupt means that a replica's bytes do not match their checksums.
var ErrCorrupt = errors.New("checksum mismatch")

const (
	// Reads of largeRead bytes are worth a system call of their own. Smaller
	// ones are served from a stage, whose size also bounds a checksum's chunk.
	largeRead = 32 << 10
	stageSize = 128 << 10
)

var stages = sync.Pool{New: func() any { return new([stageSize]byte) }}

// A stream is a range of one replica on its way from a DataNode. The socket's
// buffer is its read-ahead, so it has none from a node in this process.
type stream struct {
	from  remote.Packets
	conn  *remote.Conn // nil if from is no connection
	kind  checksum.Kind
	chunk int

	pos, end int64 // of what the caller has yet to get
	arriving int64 // the offset of the socket's next byte
	seqno    int64 // of the next packet
	left     int   // of this packet's data
	sums     []byte

	stage  *[stageSize]byte
	staged []byte // verified, and starts at pos
	err    error  // follows the staged bytes
}

func openStream(ctx context.Context, cluster *remote.Cluster, located *hadooppb.LocatedBlock, node *hadooppb.Node, pos, end int64, patience time.Duration) (*stream, error) {
	request := &hadooppb.ReadBlock{
		Header: &hadooppb.ClientHeader{Base: &hadooppb.BlockHeader{Block: located.Block, Token: located.Token}, Client: &cluster.Name},
		Offset: &pos, Length: new(end - pos),
	}
	s := &stream{pos: pos, end: end}
	info, err := s.ask(ctx, cluster, node, request, patience)
	if err != nil {
		return nil, err
	}
	kind, chunk, start := info.GetChecksum().GetKind(), int64(info.GetChecksum().GetChunkSize()), info.GetOffset()
	if kind == hadooppb.ChecksumKind_CHECKSUM_NONE {
		chunk = 1
	}
	switch {
	case info == nil || start < 0 || start > pos:
		err = fmt.Errorf("asked for offset %d, and was offered %d", pos, start)
	case kind < 0 || kind > hadooppb.ChecksumKind_CHECKSUM_CRC32C || chunk < 1 || chunk > stageSize:
		err = fmt.Errorf("checksums of kind %d over %d bytes: %w", kind, chunk, errors.ErrUnsupported)
	default:
		s.kind, s.chunk, s.arriving = checksum.Kind(kind), int(chunk), start
		return s, nil
	}
	s.err = err
	s.close()
	return nil, err
}

func (s *stream) ask(ctx context.Context, cluster *remote.Cluster, node *hadooppb.Node, request *hadooppb.ReadBlock, patience time.Duration) (info *hadooppb.ReadInfo, err error) {
	if cluster.IsLocal(node) {
		s.from, info, err = cluster.Local.ReadBlock(request)
		return info, err
	}
	conn, response, err := cluster.Ask(ctx, node, transfer.ReadBlock, request, patience)
	s.from, s.conn = conn, conn
	return response.GetReadInfo(), err
}

// read fills p, which must not reach past the range's end.
func (s *stream) read(p []byte) (total int, err error) {
	large := len(p) >= largeRead
	for len(p) > 0 {
		var n int
		switch {
		case len(s.staged) > 0:
			n = copy(p, s.staged)
			s.staged = s.staged[n:]
		case s.err != nil:
			return total, s.err
		case s.left == 0:
			s.err = s.nextPacket()
		case s.arriving == s.pos && (len(p) >= s.left || large && len(p) >= s.chunk):
			n, s.err = s.receive(p)
		case large:
			s.err = s.fillStage(s.chunk) // only an unaligned edge is copied
		default:
			s.err = s.fillStage(stageSize)
		}
		s.pos, total, p = s.pos+int64(n), total+n, p[n:]
	}
	return total, nil
}

func (s *stream) nextPacket() error {
	packet, err := s.readPacket()
	switch {
	case err != nil:
		return err
	case packet.Last || packet.Length == 0:
		return fmt.Errorf("the replica ends at offset %d, before %d", s.arriving, s.end)
	case packet.Offset != s.arriving || packet.Seqno != s.seqno:
		return fmt.Errorf("got packet %d at offset %d instead of packet %d at %d", packet.Seqno, packet.Offset, s.seqno, s.arriving)
	}
	s.left = packet.Length
	s.seqno++
	return nil
}

func (s *stream) readPacket() (packet transfer.Packet, err error) {
	chunk := s.chunk
	if s.kind == checksum.None {
		chunk = 0
	}
	packet, s.sums, err = s.from.ReadPacket(chunk)
	return packet, err
}

// receive reads as many chunks of the packet as fit into p, and returns how
// many leading bytes are good.
func (s *stream) receive(p []byte) (int, error) {
	if len(p) >= s.left {
		p = p[:s.left]
	} else {
		p = p[:len(p)-len(p)%s.chunk]
	}
	if err := s.from.ReadFull(p); err != nil {
		clear(p) // not even scratch space keeps unverified bytes
		return 0, err
	}
	if s.kind != checksum.None {
		if good := s.kind.Verify(s.sums, p, s.chunk); good < len(p) {
			clear(p[good:])
			return good, fmt.Errorf("%w at offset %d", ErrCorrupt, s.arriving+int64(good))
		}
		s.sums = s.sums[checksum.Len(len(p), s.chunk):]
	}
	s.left -= len(p)
	s.arriving += int64(len(p))
	return len(p), nil
}

func (s *stream) fillStage(size int) error {
	if s.stage == nil {
		s.stage = stages.Get().(*[stageSize]byte)
	}
	unwanted := s.pos - s.arriving
	n, err := s.receive(s.stage[:size])
	s.staged = s.stage[min(unwanted, int64(n)):n]
	return err
}

// close keeps the connection if the whole range has arrived.
func (s *stream) close() {
	if s.stage != nil {
		stages.Put(s.stage)
	}
	switch {
	case s.conn == nil:
	case s.err == nil && s.left == 0 && s.arriving >= s.end && s.finish():
		s.conn.Release()
	default:
		s.conn.Drop()
	}
}

func (s *stream) finish() bool {
	if packet, err := s.readPacket(); err != nil || !packet.Last || packet.Length > 0 {
		return false
	}
	status := hadooppb.Status_CHECKSUM_OK
	if s.kind == checksum.None {
		status = hadooppb.Status_OK
	}
	s.conn.HoldNext() // until the next request, so that the node is woken once for both
	return s.conn.Send(&hadooppb.ReadStatus{Status: &status}) == nil
}
