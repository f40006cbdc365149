package direct

import (
	"math/bits"
	"sync"
	"unsafe"
)

// MaxLoan is the most that [Borrow] lends.
const MaxLoan = 256 << 10

// loans holds those of each power of two.
var loans [7]sync.Pool

// A Loan is aligned memory on the heap, for the length of a request or a few.
type Loan struct {
	Bytes []byte // with arbitrary contents
	home  *sync.Pool
}

// Borrow lends size bytes, rounded up to a multiple of [Align] and cut to [MaxLoan].
func Borrow(size int) *Loan {
	size = min(RoundUp(max(size, 1)), MaxLoan)
	class := bits.Len(uint(size/Align - 1))
	loan, _ := loans[class].Get().(*Loan)
	if loan == nil {
		loan = &Loan{Make(Align << class), &loans[class]}
	}
	loan.Bytes = loan.Bytes[:size]
	return loan
}

// Return ends the loan.
func (l *Loan) Return() { l.home.Put(l) }

// Make returns aligned zeros on the heap, size of them rounded up to a multiple of [Align].
func Make(size int) []byte {
	size = RoundUp(size)
	p := make([]byte, size)
	if size > 0 && !IsAligned(p) { // Go's allocator aligns such sizes, but does not promise to
		p = Aligned(make([]byte, size+Align))
	}
	return p[:size:size]
}

// IsAligned reports whether p starts at a multiple of [Align].
func IsAligned(p []byte) bool { return address(p)%Align == 0 }

// Aligned returns p from its first aligned byte on.
func Aligned(p []byte) []byte { return p[-address(p)%Align:] }

func address(p []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(p))) }
