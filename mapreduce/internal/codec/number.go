package codec

import (
	"encoding/binary"
	"unsafe"
)

// Numbers of every size are handled as the top bytes of a word.

const signBit = 1 << 63

func (f field) load(p unsafe.Pointer) uint64 {
	switch f.size {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p)) << 32
	case 2:
		return uint64(*(*uint16)(p)) << 48
	}
	return uint64(*(*uint8)(p)) << 56
}

func (f field) store(p unsafe.Pointer, word uint64) {
	switch f.size {
	case 8:
		*(*uint64)(p) = word
	case 4:
		*(*uint32)(p) = uint32(word >> 32)
	case 2:
		*(*uint16)(p) = uint16(word >> 48)
	default:
		*(*uint8)(p) = uint8(word >> 56)
	}
}

func leftAligned(encoded []byte) (word uint64) {
	if len(encoded) == 8 {
		return binary.BigEndian.Uint64(encoded)
	}
	for i, b := range encoded {
		word |= uint64(b) << (56 - 8*i)
	}
	return word
}

// ordered maps a number to a word that compares, unsigned, as it does.
func (f field) ordered(word uint64) uint64 {
	switch {
	case f.kind == float && word&signBit != 0:
		return ^word
	case f.kind == float, f.kind == signed:
		return word ^ signBit
	}
	return word
}

func (f field) unordered(word uint64) uint64 {
	switch {
	case f.kind == float && word&signBit == 0:
		return ^word
	case f.kind == float, f.kind == signed:
		return word ^ signBit
	}
	return word
}

// integer returns the value of an integer field, sign-extended if it has a sign.
func (f field) integer(word uint64) uint64 {
	shift := 64 - 8*f.size
	if f.kind == signed {
		return uint64(int64(word) >> shift)
	}
	return word >> shift
}
