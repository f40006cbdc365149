package fold

import (
	"encoding/binary"
	"unsafe"
)

// masks[n] selects the first n bytes of two little-endian words.
var masks = func() (m [maxInline + 1][2]uint64) {
	for n := range m {
		m[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return m
}()

// load16 returns a key of under 16 bytes as two words, padded with zeros.
//
// Branching on the length would be mispredicted for most words of a text, so
// it reads 16 bytes whenever they lie in the key's page, and masks the excess.
//
//go:nocheckptr
//go:norace
func load16(key []byte) (head, tail uint64) {
	const smallestPage = 4096
	words := (*[2]uint64)(unsafe.Pointer(unsafe.SliceData(key)))
	if len(key) == 0 || uintptr(unsafe.Pointer(words))%smallestPage > smallestPage-16 {
		return loadCopy(key)
	}
	mask := &masks[len(key)&maxInline]
	return words[0] & mask[0], words[1] & mask[1]
}

func loadCopy(key []byte) (head, tail uint64) {
	var padded [16]byte
	copy(padded[:], key)
	return binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
}
