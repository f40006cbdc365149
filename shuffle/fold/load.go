package fold

import "unsafe"

// Branching on a key's length would be mispredicted for most words of a text.
// So a short key is read as 16 bytes whenever those lie in its page of memory,
// and the excess is masked.

func canLoad16(key string) bool {
	const smallestPage = 4096
	return uint(len(key)-1) < maxInline && uintptr(unsafe.Pointer(unsafe.StringData(key)))%smallestPage <= smallestPage-16
}

// masks[n] selects the first n bytes of two little-endian words.
var masks = func() (m [maxInline + 1][2]uint64) {
	for n := range m {
		m[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return m
}()

// load16 returns a key as the words of its slot.
//
//go:nocheckptr
//go:norace
func load16(key string) (head, tail uint64) {
	words, mask := (*[2]uint64)(unsafe.Pointer(unsafe.StringData(key))), &masks[len(key)&maxInline]
	return words[0] & mask[0], words[1]&mask[1] | uint64(len(key)+1)<<markShift
}
