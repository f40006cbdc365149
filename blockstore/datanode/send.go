package datanode

import (
	"net"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/disk"
	"github.com/sluice/sluice/net/hadoop/checksum"
	"github.com/sluice/sluice/net/hadoop/transfer"
	"github.com/sluice/sluice/net/zerocopy"
)

const (
	// readAhead is how many packets of one read are on their way from the disk.
	readAhead = 4

	// firstPacket is small, since many readers ask for the rest of a block and
	// hang up after a little. Each packet is twice as large, up to a pipe's size.
	firstPacket = 128 << 10

	// copySize is the piece in which bytes that cannot be spliced are sent.
	copySize = 128 << 10

	// minSplice is the size below which a copy costs less than a pipe.
	minSplice = 32 << 10
)

// copyBuffers are aligned for direct reads, as Go's large allocations are.
var copyBuffers = sync.Pool{New: func() any { return new([copySize]byte) }}

// packetEnd returns where a packet that starts at an offset may end. That is a
// sector's edge, so that the next can be spliced even if this one cannot.
func packetEnd(start, seqno int64) int64 {
	return direct.RoundDown(start + min(int64(firstPacket)<<min(seqno, 8), zerocopy.PipeSize))
}

// packetsFor returns in how many packets a whole replica is sent.
func packetsFor(length int64) (packets int64) {
	for start := int64(0); start < length; packets++ {
		start = packetEnd(start, packets)
	}
	return packets + 1
}

// A parcel is a packet that is being fetched from the disk.
type parcel struct {
	packet  transfer.Packet
	head    []byte // the header and the checksums
	pipe    *zerocopy.Pipe
	spliced int // how much of the data is in the pipe
	err     error
	loading sync.WaitGroup
}

// send writes a range of a replica as packets, and then the empty last one. The
// range starts at a chunk's edge, and ends at one or with the replica.
func (d *DataNode) send(conn *transfer.Conn, reader *disk.Reader, start, end int64, withSums bool) error {
	var ring [readAhead]parcel
	defer func() {
		for i := range ring {
			ring[i].loading.Wait()
			ring[i].returnPipe(&d.pipes)
		}
	}()
	var loaded, sent int64
	for ; start < end || sent < loaded; sent++ {
		for ; start < end && loaded-sent < min(sent+2, readAhead); loaded++ {
			stop := min(packetEnd(start, loaded), end)
			p := &ring[loaded%readAhead]
			p.packet = transfer.Packet{Offset: start, Seqno: loaded, Length: int(stop - start)}
			if loaded == 0 && stop == end {
				p.err = p.load(reader, &d.pipes, withSums)
			} else {
				p.loading.Go(func() { p.err = p.load(reader, &d.pipes, withSums) })
			}
			start = stop
		}
		p := &ring[sent%readAhead]
		p.loading.Wait()
		if p.err == nil {
			_ = conn.SetWriteDeadline(time.Now().Add(sendTimeout))
			p.err = p.deliver(conn.Conn, reader)
		}
		if p.err != nil {
			return d.noteDamage(reader.Replica().ID, p.err)
		}
		p.returnPipe(&d.pipes)
	}
	_, err := conn.Write(transfer.Packet{Offset: end, Seqno: sent, Last: true}.AppendHeader(ring[0].head[:0], 0))
	return err
}

func (p *parcel) load(reader *disk.Reader, pipes *zerocopy.Pool, withSums bool) error {
	sumsLen := 0
	if withSums {
		sumsLen = checksum.Len(p.packet.Length, checksum.ChunkSize)
	}
	header := p.packet.AppendHeader(slices.Grow(p.head[:0], transfer.MaxHeader+sumsLen), sumsLen)
	p.head, p.spliced = header[:len(header)+sumsLen], 0
	if withSums {
		if err := reader.ReadSums(p.head[len(header):], p.packet.Offset); err != nil {
			return err
		}
	}
	if p.packet.Offset%direct.Align == 0 && p.packet.Length >= minSplice {
		p.pipe = pipes.Get()
	}
	for p.pipe != nil && p.packet.Length-p.spliced >= direct.Align {
		n, err := p.pipe.Fill(func(fd int) (int, error) {
			return reader.Splice(fd, p.packet.Offset+int64(p.spliced), direct.RoundDown(p.packet.Length-p.spliced))
		})
		if p.spliced += n; n == 0 || err != nil {
			return err
		}
	}
	return nil
}

// deliver sends what is in the pipe, and copies the rest.
func (p *parcel) deliver(conn net.Conn, reader *disk.Reader) error {
	head := p.head
	if p.spliced > 0 {
		if _, err := conn.Write(head); err != nil {
			return err
		}
		if _, err := p.pipe.WriteTo(conn); err != nil || p.spliced == p.packet.Length {
			return err
		}
		head = nil
	}
	buffer := copyBuffers.Get().(*[copySize]byte)
	defer copyBuffers.Put(buffer)
	for done := p.spliced; done < p.packet.Length; done, head = done+copySize, nil {
		piece := buffer[:min(copySize, p.packet.Length-done)]
		if n, err := reader.ReadAt(piece, p.packet.Offset+int64(done)); n < len(piece) {
			return err
		}
		if _, err := (&net.Buffers{head, piece}).WriteTo(conn); err != nil {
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
