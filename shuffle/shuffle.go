// Package shuffle carries records from the tasks that produce them to the
// tasks that consume them, partitioned and sorted.
//
// A producer adds records to a [Collector]. Each time its buffer fills, the
// records are sorted by partition and key and become a run, which stays in the
// [Node]'s memory while there is room and goes to [Scratch] after that. When
// the producer succeeds, it commits its runs to a [Store]. A consumer asks a
// [Fetcher] for its partition's segment of every run, and reads them in order
// through a [Merger].
//
// The package knows no job and no cluster: package exchange puts one behind
// [Allocator], [Keeper] and [Fetcher].
//
// It allocates nothing per record: every buffer comes from the arena that the
// caller lends. A Node and a Store are safe for concurrent use; a Collector and
// a Merger belong to one task.
package shuffle

import (
	"context"
	"errors"
	"io"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/frame"
	"github.com/sluice/sluice/shuffle/internal/slots"
)

var (
	// ErrDamaged means that a spill failed verification.
	ErrDamaged = frame.ErrDamaged

	// ErrNoScratch means that the scratch space cannot hold the spills.
	ErrNoScratch = errors.New("too little scratch space")

	// ErrRecordTooLarge means that a record is over [Config.MaxRecord].
	ErrRecordTooLarge = errors.New("record too large")
)

// Order says how keys are sorted and grouped, and how values combine. The zero
// value sorts keys as unsigned bytes and groups equal ones. The functions must
// not keep their arguments.
type Order struct {
	// Compare replaces the order of the bytes.
	Compare func(a, b []byte) int

	// NewSlots, which is optional, returns a quicker way to the results of Compare.
	NewSlots func() Slots

	// Group reports whether two keys belong to one group. The keys of a group
	// must be neighbours in the sort order.
	Group func(a, b []byte) bool

	// Combine folds two values of equal keys into one, which may live in its
	// first argument. It may be applied any number of times, or not at all.
	Combine func(a, b []byte) []byte
}

// Slots hold keys in numbered places, so that each is prepared once for its many
// comparisons.
type Slots = slots.Slots

// slots returns nil for the order of the bytes.
func (o Order) slots() Slots {
	switch {
	case o.Compare == nil:
		return nil
	case o.NewSlots == nil:
		return slots.OfBytes(o.Compare)
	}
	return o.NewSlots()
}

// Scratch is disk space for the runs that do not fit in memory. Nothing in it
// needs to survive the process.
type Scratch interface {
	// Allocate reserves size bytes, a multiple of [direct.Align].
	Allocate(size int64) (Extent, error)

	// Free returns how many more bytes could be allocated.
	Free() int64

	// String names the space in errors.
	String() string
}

// An Extent is a piece of [Scratch], addressed from zero. Its requests are
// aligned for direct I/O, and may be concurrent. It is released by discarding
// all of it.
type Extent interface {
	io.ReaderAt
	io.WriterAt

	// Discard frees a range that will not be used again. Ranges may overlap.
	Discard(start, end int64)
}

// A Fetcher finds map output for a consumer.
type Fetcher interface {
	// Fetch returns a partition's segment of each run that has one, and what to
	// call once they have been read. It may copy segments that have a Source
	// into memory that it takes from spare.
	Fetch(ctx context.Context, partition int, spare *direct.Arena) (segments []Segment, done func(), err error)
}

// A Source reads a run that is not in this process's memory.
type Source interface {
	// Open starts reading a range into buffer, which is aligned and at least two
	// blocks long. Requests to a local disk go through queue.
	Open(ctx context.Context, want direct.Range, queue *direct.Queue, buffer []byte) Stream
}

// A Stream is a range that is being read ahead of its consumer.
type Stream interface {
	direct.Chunks

	// Drain waits until the buffer may be reused.
	Drain()
}

// A Segment is one partition's part of a run: whole frames of sorted records.
type Segment struct {
	// Run identifies the run, and Start and End are offsets in it.
	Run        uint64
	Start, End int64

	// RawSize is the size of the records before compression.
	RawSize int64

	// LargestRecord bounds the size of a record, and Compressed reports whether
	// a frame may be compressed. They decide how much memory a reader needs.
	LargestRecord int
	Compressed    bool

	// Memory holds the segment's bytes. If it is nil, Source reads them.
	Memory []byte
	Source Source

	// Remote reports whether the run lies on another node, and Spilled whether on a disk.
	Remote, Spilled bool

	// Explain adds to a failure to read the segment where it lies.
	Explain func(error) error
}

// Size returns the segment's length as stored.
func (s Segment) Size() int64 { return s.End - s.Start }
