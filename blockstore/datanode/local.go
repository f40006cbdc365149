package datanode

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/blockstore/internal/inproc"
	"github.com/sluice/sluice/blockstore/internal/remote"
	"github.com/sluice/sluice/net/hadoop/checksum"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// Local returns the node as a blockstore.LocalNode, for clients in this process.
func (d *DataNode) Local() remote.LocalNode { return localNode{d} }

type localNode struct{ node *DataNode }

func (l localNode) ID() string { return l.node.options.Gate.Identity.Name }

func (l localNode) Dial(ctx context.Context) (*inproc.Conn, error) { return l.node.local.Dial(ctx) }

func (l localNode) ReadBlock(request *hadooppb.ReadBlock) (remote.Packets, *hadooppb.ReadInfo, error) {
	if l.node.key.Load() == nil {
		return nil, nil, errors.New("the DataNode has not joined the cluster yet")
	}
	reader, start, end, err := l.node.openRange(request)
	if err != nil {
		if !remote.IsRefusal(err) {
			err = transfer.Refusef(hadooppb.Status_ERROR, "%v", err)
		}
		return nil, nil, err
	}
	info := &hadooppb.ReadInfo{Checksum: transfer.Checksum(reader.source.Kind()), Offset: &start}
	return &localRead{node: l.node, reader: reader, pos: start, end: end}, info, nil
}

// A localRead is a range of a replica as packets that are read on demand.
type localRead struct {
	node     *DataNode
	reader   excerpt
	pos, end int64
	seqno    int64
	sums     []byte
}

func (r *localRead) ReadPacket(int) (transfer.Packet, []byte, error) {
	packet := transfer.Packet{Offset: r.pos, Seqno: r.seqno, Length: int(min(sumsSpan, r.end-r.pos)), Last: r.pos == r.end}
	size := checksum.Len(packet.Length, checksum.ChunkSize)
	r.seqno, r.sums = r.seqno+1, slices.Grow(r.sums[:0], size)[:size]
	return packet, r.sums, r.node.noteDamage(r.reader.source.Replica().ID, r.reader.readSums(r.sums, r.pos))
}

func (r *localRead) ReadFull(data []byte) error {
	n, err := r.reader.readAt(data, r.pos)
	r.pos += int64(n)
	return r.node.noteDamage(r.reader.source.Replica().ID, err)
}

// borrow takes a packet's data from a writer in this process, if that has lent it.
func (r *receiver) borrow(size int) (data []byte, giveBack func()) {
	if local, ok := r.upstream.Conn.(*inproc.Conn); ok {
		return local.Borrow(size)
	}
	return nil, nil
}
