package pipeline

import "github.com/sluice/sluice/net/hadoop/checksum"

// A packer cuts a file's bytes into packets. A full one ends on a multiple of
// the packet size, however the writer has flushed, so that DataNodes get aligned
// writes.
type packer struct {
	blockSize  int64
	packetSize int

	offset int64   // of the next byte in its block
	opens  bool    // the next packet needs a new block
	busy   bool    // the last packet was full, so the next is likely to be
	packet *packet // being filled, or nil

	// tail is the partial chunk that the last packet ended with. The next one
	// repeats it, under a checksum of the longer chunk.
	tail []byte
}

// limit returns the offset at which the packet is full.
func (k *packer) limit() int64 {
	unit := int64(k.packetSize)
	if k.packet.Offset%checksum.ChunkSize != 0 {
		unit = checksum.ChunkSize // an append starts with the rest of a chunk that only the DataNodes have
	}
	return min(k.packet.Offset-k.packet.Offset%unit+unit, k.blockSize)
}

// free returns the place for the next bytes, which is never empty. A packet starts
// small, since that is all that most files and flushes need.
func (k *packer) free() []byte {
	p := k.packet
	switch {
	case p == nil:
		size := minPacket
		if k.busy {
			size = k.packetSize
		}
		k.packet = newPacket(size)
		k.packet.Offset, k.packet.Length = k.offset-int64(len(k.tail)), len(k.tail)
		copy(k.packet.data(), k.tail)
	case p.Length == p.size():
		k.packet = newPacket(k.packetSize)
		k.packet.Packet = p.Packet
		copy(k.packet.data(), p.data())
		p.release()
	}
	p = k.packet
	end := p.room + min(p.size(), int(k.limit()-p.Offset))
	return p.buffer[p.room+p.Length : end : end]
}

// commit adds the first n bytes of free, and returns the packet if they fill it.
func (k *packer) commit(n int) *packet {
	k.packet.Length += n
	if k.offset += int64(n); k.offset < k.limit() {
		return nil
	}
	p := k.cut()
	k.busy = true
	return p
}

// cut ends the packet, and returns it unless it holds nothing new.
func (k *packer) cut() *packet {
	p := k.packet
	if p == nil {
		return nil
	}
	k.packet, k.busy = nil, false
	if p.Length == len(k.tail) {
		p.release()
		return nil
	}
	partial := min(int(k.offset%checksum.ChunkSize), p.Length)
	k.tail = append(k.tail[:0], p.data()[p.Length-partial:]...)
	p.opens, k.opens = k.opens, k.offset == k.blockSize
	if k.opens {
		k.offset, k.tail = 0, k.tail[:0]
	}
	return p
}
