package datanode

import (
	"net"
	"sync"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/internal/remote"
	"github.com/sluice/sluice/net/hadoop/checksum"
	"github.com/sluice/sluice/net/hadoop/transfer"
	"github.com/sluice/sluice/net/zerocopy"
)

const (
	// readAhead is how many packets of one read are on their way from the disk.
	readAhead = 8

	// firstPacket is small, since many readers ask for the rest of a block and
	// hang up after a little. Each packet is twice as large as the last.
	firstPacket = 128 << 10

	// doublings is enough to make that the largest.
	doublings = 8

	// largestPacket is 254 pages. A pipe's pages are scattered, and many disks take
	// 127 or 254 pieces in a request, so a whole MiB would cost one more.
	largestPacket = zerocopy.PipeSize - 2*direct.Align

	// copySize is the piece in which bytes that cannot be spliced are sent.
	copySize = 128 << 10

	// sumsSpan is how much data's checksums are read at once.
	sumsSpan = 8 << 20

	// minSplice is the size below which a copy costs less than a pipe.
	minSplice = 32 << 10
)

// packetEnd returns where a packet ends, in a range that has start and end left. That is
// a sector's edge, so that no sector is read twice, unless the rest fits the pipe.
func packetEnd(start, end, seqno int64) int64 {
	size := int64(firstPacket) << min(seqno, doublings)
	if end-direct.RoundDown(start) <= min(size, zerocopy.PipeSize) {
		return end
	}
	return direct.RoundDown(start + min(size, largestPacket))
}

// packetsFor returns in how many packets a whole replica is sent.
func packetsFor(length int64) (packets int64) {
	for start := int64(0); start < length; packets++ {
		start = packetEnd(start, length, packets)
	}
	return packets + 1
}

// A sumsBatch is checksums that the first parcel to need them reads for all.
type sumsBatch struct {
	start, end int64
	read       func() ([]byte, error) // nil if no checksums are sent
}

func newSumsBatch(reader excerpt, start, end int64) sumsBatch {
	return sumsBatch{start, end, sync.OnceValues(func() ([]byte, error) {
		sums := make([]byte, checksum.Len(end-start, checksum.ChunkSize))
		return sums, reader.readSums(sums, start)
	})}
}

func (b sumsBatch) of(packet transfer.Packet) ([]byte, error) {
	if b.read == nil {
		return nil, nil
	}
	sums, err := b.read()
	return sums[checksum.Len(packet.Offset-b.start, checksum.ChunkSize):][:checksum.Len(packet.Length, checksum.ChunkSize)], err
}

// A parcel is a packet that is being fetched from the disk.
type parcel struct {
	packet  transfer.Packet
	sums    []byte
	pipe    *zerocopy.Pipe
	spliced int // how much of the data is in the pipe
	err     error
	loading sync.WaitGroup
}

func headerOf(packet transfer.Packet, sums []byte) []byte {
	return packet.AppendHeader(make([]byte, 0, transfer.MaxHeader), len(sums))
}

// send writes a range of a replica as packets, and then the empty last one. The
// range starts at a chunk's edge, and ends at one or with the excerpt.
func (d *DataNode) send(conn *transfer.Conn, reader excerpt, start, end int64, withSums bool) error {
	return d.sendTo(&outlet{conn: conn.Conn, deadline: new(remote.Deadline)}, reader, start, end, withSums)
}

func (d *DataNode) sendTo(out *outlet, reader excerpt, start, end int64, withSums bool) error {
	var ring [readAhead]parcel
	defer func() {
		for i := range ring {
			ring[i].loading.Wait()
			ring[i].returnPipe(&d.pipes)
		}
	}()
	var (
		loaded, sent int64
		batch        sumsBatch
		headStart    int64
	)
	if end < reader.length { // a positioned read, all of which is wanted
		headStart = doublings
	}
	for ; start < end || sent < loaded; sent++ {
		for ; start < end && loaded-sent < min(2*sent+2, readAhead); loaded++ {
			stop := packetEnd(start, end, headStart+loaded)
			if withSums && stop > batch.end {
				batch = newSumsBatch(reader, start, min(start+sumsSpan, end))
			}
			p, sums := &ring[loaded%readAhead], batch
			p.packet = transfer.Packet{Offset: start, Seqno: loaded, Length: int(stop - start)}
			if loaded == 0 && stop == end {
				p.err = p.load(reader, &d.pipes, sums)
			} else {
				p.loading.Go(func() { p.err = p.load(reader, &d.pipes, sums) })
			}
			start = stop
		}
		p := &ring[sent%readAhead]
		p.loading.Wait()
		if p.err == nil {
			p.err = p.deliver(out, reader, end)
		}
		if p.err != nil {
			return d.noteDamage(reader.source.Replica().ID, p.err)
		}
		p.returnPipe(&d.pipes)
	}
	if sent == 0 {
		out.hold(lastPacket(end, 0))
	}
	return out.flush()
}

func lastPacket(end, seqno int64) []byte {
	return headerOf(transfer.Packet{Offset: end, Seqno: seqno, Last: true}, nil)
}

func (p *parcel) load(reader excerpt, pipes *zerocopy.Pool, sums sumsBatch) (err error) {
	p.spliced = 0
	if p.sums, err = sums.of(p.packet); err != nil {
		return err
	}
	skip := int(p.packet.Offset % direct.Align)
	if skip == 0 && p.packet.Length >= minSplice || p.packet.Length > copySize {
		p.pipe = pipes.Get()
	}
	if p.pipe == nil {
		return nil
	}
	// The pipe takes whole sectors. Dropping the surplus costs less than reading the edges apart.
	from, filled := p.packet.Offset-int64(skip), 0
	for want := direct.RoundUp(skip + p.packet.Length); filled < want; {
		n, err := p.pipe.Fill(func(fd int) (int, error) { return reader.source.Splice(fd, from+int64(filled), want-filled) })
		if err != nil {
			return err
		} else if n == 0 {
			break
		}
		filled += n
	}
	p.spliced = min(max(filled-skip, 0), p.packet.Length)
	return p.pipe.Discard(skip)
}

// deliver sends what is in the pipe, and copies the rest. If the range ends here, the
// last packet goes along, or is left in the outlet.
func (p *parcel) deliver(out *outlet, reader excerpt, end int64) error {
	off, stop := p.packet.Offset+int64(p.spliced), p.packet.Offset+int64(p.packet.Length)
	var last net.Buffers
	if stop == end {
		last = net.Buffers{lastPacket(end, p.packet.Seqno+1)}
	}
	out.hold(headerOf(p.packet, p.sums), p.sums)
	if p.spliced > 0 {
		if err := p.pipe.Send(out.conn, out.take(), p.spliced); err != nil {
			return err
		}
		if off == stop {
			out.hold(last...)
			return p.pipe.Discard(direct.Align)
		}
	}
	buffer := direct.Borrow(int(min(stop-off, copySize)))
	defer buffer.Return()
	for off < stop {
		piece := buffer.Bytes[:min(copySize, stop-off)]
		if n, err := reader.readAt(piece, off); n < len(piece) {
			return err
		}
		out.hold(piece)
		if off += int64(len(piece)); off == stop {
			out.hold(last...)
		}
		if err := out.flush(); err != nil {
			return err
		}
	}
	return nil
}

func (p *parcel) returnPipe(pipes *zerocopy.Pool) {
	if p.pipe != nil {
		pipes.Put(p.pipe)
		p.pipe = nil
	}
}
