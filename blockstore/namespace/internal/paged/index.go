package paged

import "math/bits"

// An Index finds records, numbered from 1, by a hash of their keys. It keeps no
// keys: the caller compares them along the chain that First and Next give.
//
// It grows by linear hashing, one bucket at a time, so no insertion ever stalls.
type Index struct {
	hashOf  func(record uint32) uint64
	heads   Array[uint32] // by bucket
	next    Array[uint32] // by record
	buckets uint32
	records uint32
	fetched uint32 // keeps the compiler from dropping RemoveAll's reads
}

// NewIndex returns an Index with room for expected records. A record's hash must
// not change while it is in the Index.
func NewIndex(expected int, hashOf func(record uint32) uint64) *Index {
	x := &Index{hashOf: hashOf, buckets: bucketsFor(uint32(expected))}
	x.heads.Edit(x.buckets - 1)
	return x
}

func bucketsFor(records uint32) uint32 { return records - records/3 + 1 }

func (x *Index) bucket(hash uint64) uint32 {
	mask := uint32(1)<<bits.Len32(x.buckets) - 1
	b := uint32(hash) & mask
	if b >= x.buckets {
		b &= mask >> 1
	}
	return b
}

// First returns the first record that may have the hash, or 0.
func (x *Index) First(hash uint64) uint32 { return *x.heads.Get(x.bucket(hash)) }

// Next returns the record after the given one in its chain, or 0.
func (x *Index) Next(record uint32) uint32 { return *x.next.Get(record) }

// Add enters a record.
func (x *Index) Add(record uint32) {
	x.records++
	if x.buckets < bucketsFor(x.records) {
		x.split()
	}
	x.push(record)
}

func (x *Index) push(record uint32) {
	head := x.heads.Edit(x.bucket(x.hashOf(record)))
	*x.next.Edit(record), *head = *head, record
}

// split adds a bucket, and deals out again the chain that stood in for it.
func (x *Index) split() {
	head := x.heads.Edit(x.bucket(uint64(x.buckets)))
	record := *head
	*head = 0
	x.heads.Edit(x.buckets)
	x.buckets++
	for record != 0 {
		next := x.Next(record)
		x.push(record)
		record = next
	}
}

// Remove takes out a record that is in the Index.
func (x *Index) Remove(record uint32) { x.unlink(record, x.bucket(x.hashOf(record))) }

// Batch is the most records that RemoveAll takes.
const Batch = 64

// RemoveAll is Remove for each. It reads the starts of all their chains first, so
// that the processor waits for those cache misses together.
func (x *Index) RemoveAll(records []uint32) {
	var buckets, links [Batch]uint32
	for i, record := range records {
		buckets[i] = x.bucket(x.hashOf(record))
	}
	for i := range records {
		links[i] = *x.heads.Get(buckets[i])
	}
	for range 2 {
		for i := range records {
			links[i] = x.Next(links[i])
		}
	}
	for i, record := range records {
		x.fetched += links[i]
		x.unlink(record, buckets[i])
	}
}

func (x *Index) unlink(record, bucket uint32) {
	link := x.heads.Edit(bucket)
	for *link != record {
		if *link == 0 {
			panic("paged: the record is not in the index")
		}
		link = x.next.Edit(*link)
	}
	*link = x.Next(record)
	x.records--
}
