package disk

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

const finalizedFlag = 0x80

// A record says what a replica is and where.
type record struct {
	generation uint64
	length     int64
	kind       checksum.Kind
	finalized  bool

	// lineage is drawn anew when a replica is created or cut. While it stays the
	// same, so does every byte that has been appended.
	lineage uint32

	// inline is the last checksums, always including that of a partial chunk.
	// Those before them are in pages.
	inline      []byte
	data, pages extents
}

// An encoded record is the form in the log, and in memory, where it takes a
// quarter of the space. The empty one stands for no replica.
type encoded string

// paged returns how many checksums are in pages.
func (r *record) paged() int64 { return chunksFor(r.length) - int64(len(r.inline)/checksum.Size) }

// footprint returns a new list of all the replica's units.
func (r *record) footprint() extents { return slices.Concat(r.data, r.pages) }

func (r *record) replica(id block.ID) block.Replica {
	return block.Replica{ID: id, Generation: r.generation, Length: r.length, Finalized: r.finalized}
}

func (r *record) encode() encoded {
	flags := byte(r.kind)
	if r.finalized {
		flags |= finalizedFlag
	}
	p := append(make([]byte, 0, 256), flags)
	p = binary.AppendUvarint(p, r.generation)
	p = binary.AppendUvarint(p, uint64(r.length))
	p = binary.BigEndian.AppendUint32(p, r.lineage)
	p = append(append(p, byte(len(r.inline)/checksum.Size)), r.inline...)
	for _, e := range r.data {
		p = appendExtent(p, e)
	}
	for _, e := range r.pages {
		p = binary.BigEndian.AppendUint32(appendExtent(p, e), e.salt)
	}
	return encoded(p)
}

func appendExtent(p []byte, e extent) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(p, uint64(e.start)), uint64(e.count))
}

// decode overwrites r, and reuses its memory.
func (r *record) decode(from encoded) error {
	p := parser{rest: from}
	r.parseHead(&p)
	r.lineage = p.uint32()
	inline := int(p.byte())
	r.inline = append(r.inline[:0], p.take(inline*checksum.Size)...)
	r.data = p.extents(r.data[:0], unitsFor(r.length), false)
	r.pages = p.extents(r.pages[:0], pagesFor(r.paged()), true)
	if p.failed || p.rest != "" || !r.kind.IsCRC() || inline > maxInline || r.paged() < 0 || r.paged() > r.length/chunk {
		return fmt.Errorf("a record is malformed: %w", ErrCorrupt)
	}
	return nil
}

func (r *record) parseHead(p *parser) {
	flags := p.byte()
	r.kind, r.finalized = checksum.Kind(flags&^finalizedFlag), flags&finalizedFlag != 0
	r.generation = p.uvarint()
	r.length = p.upTo(MaxSize)
}

// record decodes what has been checked before, or was encoded by this process.
func (e encoded) record() (r record) {
	if e != "" {
		if err := r.decode(e); err != nil {
			panic(fmt.Sprintf("disk: %v: %x", err, e))
		}
	}
	return r
}

func (e encoded) replica(id block.ID) block.Replica {
	var r record
	r.parseHead(&parser{rest: e})
	return r.replica(id)
}

// A parser consumes a record. Once it has failed, it returns zeros.
type parser struct {
	rest   encoded
	failed bool
}

func (p *parser) fail() { p.rest, p.failed = "", true }

func (p *parser) take(n int) (taken encoded) {
	if n > len(p.rest) {
		p.fail()
		return ""
	}
	taken, p.rest = p.rest[:n], p.rest[n:]
	return taken
}

func (p *parser) byte() byte {
	if b := p.take(1); b != "" {
		return b[0]
	}
	return 0
}

func (p *parser) uint32() uint32 {
	if b := p.take(4); b != "" {
		return binary.BigEndian.Uint32([]byte(b))
	}
	return 0
}

func (p *parser) uvarint() uint64 {
	value, n := binary.Uvarint([]byte(p.rest[:min(len(p.rest), binary.MaxVarintLen64)]))
	if n <= 0 {
		p.fail()
		return 0
	}
	p.rest = p.rest[n:]
	return value
}

func (p *parser) upTo(limit int64) int64 {
	value := p.uvarint()
	if value > uint64(limit) {
		p.fail()
		return 0
	}
	return int64(value)
}

// extents appends extents to list until they add up to the given units.
func (p *parser) extents(list extents, units int64, salted bool) extents {
	for units > 0 && !p.failed {
		e := extent{start: p.upTo(MaxSize / unit), count: p.upTo(units)}
		if salted {
			e.salt = p.uint32()
		}
		if e.count == 0 {
			p.fail()
		}
		list, units = append(list, e), units-e.count
	}
	return list
}
