package crcsum

import (
	"hash/crc32"
	"math/bits"

	"golang.org/x/sys/cpu"
)

// A kernel holds the constants of the assembly.
//
// A CRC that starts from zero ignores leading zeros, so a record is padded at
// its front to whole blocks of 16 bytes. Each block is multiplied up to the
// next and added to it, and Barrett's method reduces the last to 32 bits. IEEE's
// inversions change the result by a constant, which is the CRC of zeros.
type kernel struct {
	pad     [16]byte  // a PSHUFB mask that moves the first bytes to a block's end
	fold    [2]uint64 // multiplies a block's halves by x^128
	narrow  [2]uint64 // brings 96 bits down to 64
	barrett [2]uint64 // the polynomial, and x^64 divided by it
	low32   [2]uint64
	first   uint64 // bytes in the first block
	zeros   uint64
	usable  bool
}

const block = 16

// polynomial is IEEE's, with its x^32 term.
const polynomial = 0x104c11db7

// divide returns the quotient's low bits and the remainder of x^n by the
// polynomial, each reflected in 33 bits as the multiplications need.
func divide(n int) (quotient, remainder uint64) {
	remainder = 1
	for range n {
		quotient, remainder = quotient<<1, remainder<<1
		if remainder>>32 == 1 {
			quotient, remainder = quotient|1, remainder^polynomial
		}
	}
	return reflect33(quotient), reflect33(remainder)
}

func reflect33(p uint64) uint64 { return bits.Reverse64(p) >> 31 }

func newKernel(length int) (k kernel) {
	const longRecord = 512 // from here on, hash/crc32's wider loop wins
	if length < block || length > longRecord || !cpu.X86.HasAVX || !cpu.X86.HasPCLMULQDQ {
		return k
	}
	first := (length-1)%block + 1
	for i := range k.pad {
		k.pad[i] = byte(i - (block - first)) // a negative index gives zero
	}
	_, k.fold[0] = divide(128 + 32)
	_, k.fold[1] = divide(128 - 32)
	k.barrett[0] = reflect33(polynomial)
	k.barrett[1], k.narrow[0] = divide(64)
	k.low32[0] = 1<<32 - 1
	k.first, k.zeros, k.usable = uint64(first), uint64(crc32.ChecksumIEEE(make([]byte, length))), true
	return k
}

func (k *kernel) sum(records []byte, length int) (uint64, bool) {
	if !k.usable {
		return 0, false
	}
	var sum uint64
	count, wide := len(records)/length, 0
	if cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VPCLMULQDQ {
		wide = count &^ 3
		sum = sumByFours(k, records[:wide*length], length)
	}
	return sum + sumSingly(k, records[wide*length:count*length], length), true
}

//go:noescape
func sumSingly(k *kernel, records []byte, length int) uint64

//go:noescape
func sumByFours(k *kernel, records []byte, length int) uint64
