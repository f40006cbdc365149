package disk

import (
	"sync"
	"unsafe"

	"github.com/sluice/sluice/blockstore/direct"
)

const bounceUnits = 64

// A bounceBuffer serves I/O that cannot use the memory where its bytes belong.
type bounceBuffer [bounceUnits * unit]byte

var bounces = sync.Pool{New: func() any { return (*bounceBuffer)(alignedBytes(bounceUnits * unit)) }}

// blank is never written, and so takes no memory.
var blank [1<<20 + unit]byte

// zeros returns up to 1 MiB of aligned zeros, which must stay so.
func zeros(size int64) []byte { return align(blank[:])[:size] }

func misalignment(p []byte) int { return int(uintptr(unsafe.Pointer(unsafe.SliceData(p))) % unit) }

func align(p []byte) []byte { return p[(unit-misalignment(p))%unit:] }

// alignedBytes returns zeros on the heap, a whole number of units of them.
func alignedBytes(size int) []byte {
	size = direct.RoundUp(size)
	p := make([]byte, size)
	if size > 0 && misalignment(p) != 0 { // Go's allocator aligns such sizes, but does not promise to
		p = align(make([]byte, size+unit))
	}
	return p[:size:size]
}

// padded returns an aligned copy of p, filled up with zeros to whole units.
func padded(p []byte) []byte {
	units := alignedBytes(len(p))
	copy(units, p)
	return units
}
