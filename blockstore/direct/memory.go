// Package direct moves bytes between disks and memory without the page cache.
//
// It has the three parts that O_DIRECT needs: aligned memory that the garbage
// collector never scans ([Region], [Arena]), files that fall back to buffered
// I/O where O_DIRECT is refused ([File]), and the read-ahead and write-behind
// that the kernel no longer does ([Reader], [Writer]). A [Queue] and a [File]
// are safe for concurrent use; the rest are not.
package direct

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Align is the multiple that offsets, lengths and addresses of direct I/O
// keep to. It suits disks with 512-byte and with 4 KiB sectors.
const Align = 4096

const hugePage = 2 << 20

// RoundUp returns the least multiple of [Align] that is at least n.
func RoundUp[T int | int64](n T) T { return (n + Align - 1) &^ (Align - 1) }

// RoundDown returns the greatest multiple of [Align] that is at most n.
func RoundDown[T int | int64](n T) T { return n &^ (Align - 1) }

// A Region is zeroed, aligned memory outside the Go heap. Its pages cost
// nothing until they are touched. It must not hold Go pointers.
type Region struct {
	mapping []byte
	start   int // of the usable bytes within mapping
	size    int
}

// NewRegion maps size bytes, on huge pages where the kernel offers them.
func NewRegion(size int) (*Region, error) {
	length := max(size, 1)
	if size >= hugePage {
		length += hugePage // room to start on a huge page's boundary
	}
	mapping, err := unix.Mmap(-1, 0, length, unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("map %d bytes of memory: %w", size, err)
	}
	r := &Region{mapping: mapping, size: size}
	if size >= hugePage {
		r.start = int(-address(mapping) % hugePage)
		_ = unix.Madvise(r.Bytes(), unix.MADV_HUGEPAGE) // small pages are only slower
	}
	return r, nil
}

// Bytes returns the region's memory, which is valid until [Region.Free].
func (r *Region) Bytes() []byte { return r.mapping[r.start : r.start+r.size : r.start+r.size] }

// Shrink keeps the first size bytes and returns the other pages to the kernel.
func (r *Region) Shrink(size int) {
	page := os.Getpagesize()
	if end := r.start + (size+page-1)/page*page; end < len(r.mapping) {
		// Without the first call, the kernel may rebuild the huge page that the second splits.
		_ = unix.Madvise(r.mapping[end:], unix.MADV_NOHUGEPAGE)
		_ = unix.Madvise(r.mapping[end:], unix.MADV_DONTNEED)
	}
	r.size = size
}

// Free unmaps the region. Freeing it twice panics.
func (r *Region) Free() {
	if err := unix.Munmap(r.mapping); err != nil {
		panic(fmt.Sprintf("direct: free a region: %v", err))
	}
	r.mapping = nil
}

// An Arena deals aligned buffers from the front of a region's memory. Nothing
// is handed back: copy the Arena to borrow from it, and drop the copy.
type Arena struct{ free []byte }

// NewArena returns an arena over memory, which must be aligned.
func NewArena(memory []byte) Arena { return Arena{memory[:RoundDown(len(memory))]} }

// Len returns how many bytes are left.
func (a *Arena) Len() int { return len(a.free) }

// Take returns size bytes with arbitrary contents. Taking more than is left
// is a mistake in the caller's budget, and panics.
func (a *Arena) Take(size int) []byte {
	if size > len(a.free) {
		panic(fmt.Sprintf("direct: %d bytes wanted from an arena of %d", size, len(a.free)))
	}
	buffer := a.free[:size:size]
	a.free = a.free[RoundUp(size):]
	return buffer
}

// Split moves the first size bytes to an arena of their own.
func (a *Arena) Split(size int) Arena { return NewArena(a.Take(RoundDown(size))) }

// View returns aligned memory as a slice of T, which must hold no pointers.
func View[T any](memory []byte) []T {
	var zero T
	count := uintptr(len(memory)) / unsafe.Sizeof(zero)
	if count == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), count)
}
