// Package paged holds millions of small records without a heap object for each.
//
// Records are named by 32-bit numbers and lie in pages of fixed size, so growth
// never copies or strands memory. Freeze gives a view that shares the pages and
// stays as it was, because the original copies a shared page before writing it.
//
// Nothing here locks. A frozen view may be read while the original is written.
package paged

import "slices"

// With records of a multiple of four bytes, a page fills whole pages of Go's heap.
const pageLen = 2048

// An Array grows on demand. Its zero value is empty.
type Array[T any] struct {
	pages []*[pageLen]T
	owned []bool // false while a frozen view may share the page
}

// Get returns a record for reading. It, or a later one, must have been edited.
// After an Edit of any record, an earlier result of Get may be out of date.
func (a *Array[T]) Get(i uint32) *T { return &a.page(i / pageLen)[i%pageLen] }

// page tests for nil itself, because the compiler would do so by reading the
// page's first byte, which costs a second cache miss.
func (a *Array[T]) page(p uint32) *[pageLen]T {
	page := a.pages[p]
	if page == nil {
		panic("paged: missing page")
	}
	return page
}

// Edit returns a record for writing. The pointer is good until the next Freeze.
func (a *Array[T]) Edit(i uint32) *T {
	p := i / pageLen
	if int(p) >= len(a.owned) || !a.owned[p] {
		a.own(int(p))
	}
	return a.Get(i)
}

func (a *Array[T]) own(p int) {
	for len(a.pages) <= p {
		a.pages = append(a.pages, new([pageLen]T))
		a.owned = append(a.owned, true)
	}
	if !a.owned[p] {
		page := new([pageLen]T)
		*page = *a.pages[p]
		a.pages[p], a.owned[p] = page, true
	}
}

// Freeze returns a view for Get alone.
func (a *Array[T]) Freeze() Array[T] {
	clear(a.owned)
	return Array[T]{pages: slices.Clone(a.pages)}
}

// A Pool is an Array that hands out numbers, from 1 up, and takes them back.
type Pool[T any] struct {
	Array[T]
	highest uint32
	free    Array[uint32]
	freed   uint32
}

// Add stores a record and returns its number.
func (p *Pool[T]) Add(record T) uint32 {
	var i uint32
	if p.freed > 0 {
		p.freed--
		i = *p.free.Get(p.freed)
	} else {
		p.highest++
		i = p.highest
	}
	*p.Edit(i) = record
	return i
}

// Remove zeroes a record and frees its number.
func (p *Pool[T]) Remove(i uint32) {
	var zero T
	*p.Edit(i) = zero
	*p.free.Edit(p.freed) = i
	p.freed++
}

// Len counts the records in use.
func (p *Pool[T]) Len() int { return int(p.highest - p.freed) }

// Highest returns the greatest number that was ever handed out.
func (p *Pool[T]) Highest() uint32 { return p.highest }

// Freeze returns a view for reading.
func (p *Pool[T]) Freeze() Pool[T] {
	return Pool[T]{Array: p.Array.Freeze(), highest: p.highest, freed: p.freed}
}
