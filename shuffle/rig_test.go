package shuffle_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle"
)

// fakeScratch is scratch space in memory. It insists on direct I/O's alignment,
// counts what is allocated, and can fail.
type fakeScratch struct {
	mu       sync.Mutex
	capacity int64
	extents  []*fakeExtent
	delay    time.Duration
	fault    func() error // called before each request
}

type fakeExtent struct {
	scratch *fakeScratch
	data    []byte
	freed   []bool // by block
}

func (s *fakeScratch) String() string { return "fake" }
func (s *fakeScratch) Free() int64    { return cmp.Or(s.capacity, 1<<40) - s.used() }

func (s *fakeScratch) used() (bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.extents {
		for _, freed := range e.freed {
			if !freed {
				bytes += direct.Align
			}
		}
	}
	return bytes
}

func (s *fakeScratch) Allocate(size int64) (shuffle.Extent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := &fakeExtent{s, make([]byte, size), make([]bool, size/direct.Align)}
	s.extents = append(s.extents, e)
	return e, nil
}

func (e *fakeExtent) request(dst, src []byte, off int64, n int) (int, error) {
	time.Sleep(e.scratch.delay)
	e.scratch.mu.Lock()
	defer e.scratch.mu.Unlock()
	if off%direct.Align != 0 || n%direct.Align != 0 || slices.Contains(e.freed[off/direct.Align:][:n/direct.Align], true) {
		return 0, errors.New("a request is unaligned, or touches freed space")
	}
	if e.scratch.fault != nil {
		if err := e.scratch.fault(); err != nil {
			return 0, err
		}
	}
	return copy(dst[:n], src[:n]), nil
}

func (e *fakeExtent) ReadAt(p []byte, off int64) (int, error) {
	return e.request(p, e.data[off:], off, len(p))
}

func (e *fakeExtent) WriteAt(p []byte, off int64) (int, error) {
	return e.request(e.data[off:], p, off, len(p))
}

func (e *fakeExtent) Discard(start, end int64) {
	e.scratch.mu.Lock()
	defer e.scratch.mu.Unlock()
	for block := start / direct.Align; block < end/direct.Align; block++ {
		e.freed[block] = true
	}
}

type record struct{ key, value string }

func compareRecords(a, b record) int {
	return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.value, b.value))
}

const (
	maxRecord = 100 << 10
	minArena  = 256<<10 + 5*maxRecord
)

// A rig is one shuffle, whose tasks run one after another.
type rig struct {
	scratch     fakeScratch
	queue       direct.Queue
	node        *shuffle.Node
	store       *shuffle.Store
	partitioner shuffle.Partitioner
	order       shuffle.Order
	arena       direct.Arena
}

// taskMemory serves every test, and starts full of bytes that mean nothing.
var taskMemory = sync.OnceValue(func() []byte {
	region, err := direct.NewRegion(16 << 20)
	if err != nil {
		panic(err)
	}
	copy(region.Bytes(), bytes.Repeat([]byte{0xa5}, 16<<20))
	return region.Bytes()
})

func newRig(config shuffle.Config, spec shuffle.Spec, arena int) *rig {
	r := &rig{arena: direct.NewArena(taskMemory()[:arena]), partitioner: shuffle.ByHash(shuffle.TextHash, spec.Partitions)}
	config.Scratch, config.Queue, config.MaxRecord = &r.scratch, &r.queue, maxRecord
	r.node = shuffle.NewNode(config)
	r.store = r.node.NewStore(spec)
	return r
}

// collect runs an attempt, which commits unless task is negative.
func (r *rig) collect(ctx context.Context, task int, records []record) error {
	collector, err := r.store.NewCollector(ctx, r.partitioner, r.order, r.arena)
	if err != nil {
		return err
	}
	defer collector.Close()
	for i := 0; i < len(records) && err == nil; i++ {
		err = collector.Add([]byte(records[i].key), []byte(records[i].value))
	}
	if err != nil || task < 0 {
		return err
	}
	return collector.Commit(task)
}

func (r *rig) read(ctx context.Context, partition int) (records []record, err error) {
	merger, err := r.node.Merge(ctx, r.store, partition, r.order, r.arena)
	if err != nil {
		return nil, err
	}
	defer merger.Close()
	for key, value, ok := merger.Next(); ok; key, value, ok = merger.Next() {
		records = append(records, record{string(key), string(value)})
	}
	return records, merger.Err()
}

// close fails the test if the shuffle leaves anything behind.
func (r *rig) close(t interface{ Errorf(string, ...any) }) {
	r.store.Close()
	if used := r.scratch.used(); used != 0 {
		t.Errorf("%d bytes of scratch were never freed", used)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
