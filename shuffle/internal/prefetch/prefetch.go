// Package prefetch asks the processor for memory that will be needed soon.
//
// Sorting and merging jump between records in an order that the processor
// cannot guess but the code knows. Waiting for each one to arrive would take
// longer than all the rest of the work.
package prefetch

import "unsafe"

// Span starts loading the first, the middle and the last byte of s[from:from+n].
// They may lie beyond s: a prefetch never faults.
func Span[T any](s []T, from, n int) {
	size := unsafe.Sizeof(s[0])
	span(uintptr(unsafe.Pointer(unsafe.SliceData(s)))+uintptr(from)*size, uintptr(n)*size)
}
