package paged

import "encoding/binary"

const (
	minCell  = 4
	cellBits = 9 // numbers the pageLen/minCell cells of a slab
	maxSlabs = 1 << (32 - cellBits)
)

// A Name refers to a string in [Names].
type Name uint32

// Names stores strings of up to 255 bytes, 16 GiB in all. Each page is a slab of
// strings of one length, so they need no header. A slab that empties can serve
// any length. The zero value is empty.
type Names struct {
	text    Array[byte] // only for its pages: offsets would overflow 32 bits
	slabs   Pool[slab]
	partial [256][]uint32 // by length, the slabs that have room
	bytes   int64
}

type slab struct {
	position uint32 // in partial, while the slab has room
	length   uint16
	used     uint16
	freed    uint16 // 1 + the first cell of a list that runs through freed cells
	fresh    uint16 // cells from here on were never used
}

func (s *slab) cellSize() int { return max(int(s.length), minCell) }
func (s *slab) full() bool    { return int(s.used+1)*s.cellSize() > pageLen }

func (name Name) split() (slab uint32, cell uint16) {
	return uint32(name >> cellBits), uint16(name & (1<<cellBits - 1))
}

// Get returns a string's bytes, which are good until the next Add or Remove.
func (n *Names) Get(name Name) []byte {
	number, cell := name.split()
	s := n.slabs.Get(number)
	return n.text.page(number)[int(cell)*s.cellSize():][:s.length]
}

func (n *Names) editCell(number uint32, s *slab, cell uint16) []byte {
	n.text.own(int(number))
	return n.text.page(number)[int(cell)*s.cellSize():]
}

// Add stores a copy of text.
func (n *Names) Add(text []byte) Name {
	partial := &n.partial[len(text)]
	if len(*partial) == 0 {
		number := n.slabs.Add(slab{length: uint16(len(text))})
		if number >= maxSlabs {
			panic("paged: out of room for names")
		}
		*partial = append(*partial, number)
	}
	number := (*partial)[len(*partial)-1]
	s := n.slabs.Edit(number)
	cell := s.fresh
	if s.freed != 0 {
		cell = s.freed - 1
		s.freed = binary.LittleEndian.Uint16(n.editCell(number, s, cell))
	} else {
		s.fresh++
	}
	copy(n.editCell(number, s, cell), text)
	if s.used++; s.full() {
		*partial = (*partial)[:len(*partial)-1]
	}
	n.bytes += int64(s.cellSize())
	return Name(number<<cellBits | uint32(cell))
}

// Remove frees a string.
func (n *Names) Remove(name Name) {
	number, cell := name.split()
	s := n.slabs.Edit(number)
	partial := &n.partial[s.length]
	if s.full() {
		s.position = uint32(len(*partial))
		*partial = append(*partial, number)
	}
	n.bytes -= int64(s.cellSize())
	if s.used--; s.used > 0 {
		binary.LittleEndian.PutUint16(n.editCell(number, s, cell), s.freed)
		s.freed = cell + 1
		return
	}
	last := (*partial)[len(*partial)-1]
	(*partial)[s.position], n.slabs.Edit(last).position = last, s.position
	*partial = (*partial)[:len(*partial)-1]
	n.slabs.Remove(number)
}

// Bytes totals the stored strings, counting each as at least four bytes.
func (n *Names) Bytes() int64 { return n.bytes }

// Freeze returns a view for Get alone.
func (n *Names) Freeze() Names { return Names{text: n.text.Freeze(), slabs: n.slabs.Freeze()} }
