package paged

import "math/bits"

// An Index finds records, numbered from 1, by a hash of their keys. It keeps no
// keys: the caller compares them along the chain that First and Next give.
//
// It grows by linear hashing, a few buckets at a time, so no insertion ever stalls.
type Index struct {
	hashOf  func(record uint32) uint64
	heads   Array[uint32] // by bucket
	next    Array[uint32] // by record
	buckets uint32
	records uint32
	fetched uint32 // keeps the compiler from dropping reads that only fill the cache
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
	x.push(record, x.hashOf(record))
}

// Fill enters the records of an Index that was made with room for them. It hashes
// a batch at a time, so that the cache misses of entering them overlap.
func (x *Index) Fill(highest uint32, wanted func(record uint32) bool) {
	var records [Batch]uint32
	var hashes [Batch]uint64
	for record := uint32(1); record <= highest; {
		n := 0
		for ; n < Batch && record <= highest; record++ {
			if wanted(record) {
				records[n], hashes[n] = record, x.hashOf(record)
				n++
			}
		}
		for _, hash := range hashes[:n] {
			x.fetched += x.First(hash)
		}
		for i := range n {
			x.push(records[i], hashes[i])
		}
		x.records += uint32(n)
	}
}

func (x *Index) push(record uint32, hash uint64) {
	head := x.heads.Edit(x.bucket(hash))
	*x.next.Edit(record), *head = *head, record
}

// split adds buckets, and deals out again the chains that stood in for them. It
// takes each step for all their records, so that the cache misses overlap.
func (x *Index) split() {
	const more = 32
	records, hashes := make([]uint32, 0, 4*more), make([]uint64, 0, 4*more)
	for b := range uint64(more) {
		if head := x.heads.Edit(x.bucket(uint64(x.buckets) + b)); *head != 0 {
			records, *head = append(records, *head), 0
		}
	}
	x.buckets += more
	x.heads.Edit(x.buckets - 1)
	for i := 0; i < len(records); i++ {
		if next := x.Next(records[i]); next != 0 {
			records = append(records, next)
		}
	}
	for _, record := range records {
		hashes = append(hashes, x.hashOf(record))
	}
	for i, record := range records {
		x.push(record, hashes[i])
	}
}

// Remove takes out a record that is in the Index.
func (x *Index) Remove(record uint32) { x.unlink(record, x.bucket(x.hashOf(record))) }

// Batch is the most records that Fetch and RemoveAll take.
const Batch = 64

// Fetch reads the starts of the records' chains, so that the processor waits for
// those cache misses together. It returns their buckets.
func (x *Index) Fetch(records []uint32) (buckets [Batch]uint32) {
	var links [Batch]uint32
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
		x.fetched += links[i] + x.Next(record)
	}
	return buckets
}

// RemoveAll is Remove for each, and quicker.
func (x *Index) RemoveAll(records []uint32) {
	buckets := x.Fetch(records)
	for i, record := range records {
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
