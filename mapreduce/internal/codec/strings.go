package codec

import (
	"cmp"
	"unsafe"
)

// Strings makes ordinary, immutable strings, many to an allocation. The zero
// value is ready to use.
type Strings struct {
	slab []byte
	size int // of a slab; zero means slabSize
}

// A string that is kept holds on to its slab, so slabs are small.
const slabSize = 16 << 10

// Copy returns b as a string.
func (s *Strings) Copy(b []byte) string {
	if len(b) == 0 || len(b) > slabSize/4 {
		return string(b)
	}
	if len(b) > len(s.slab) {
		s.slab = make([]byte, max(cmp.Or(s.size, slabSize), len(b)))
	}
	copied := unsafe.String(&s.slab[0], copy(s.slab, b))
	s.slab = s.slab[len(b):]
	return copied
}
