package main

import (
	"maps"
	"slices"
	"sync"

	"github.com/sluice/sluice/blockstore/direct"
)

// A traced device remembers where it was read.
type traced struct {
	direct.Device
	mu    sync.Mutex
	reads map[int64]int64 // from start to end
}

func (t *traced) ReadAt(p []byte, off int64) (int, error) {
	t.mu.Lock()
	if t.reads != nil {
		t.reads[off] = max(t.reads[off], off+int64(len(p)))
	}
	t.mu.Unlock()
	return t.Device.ReadAt(p, off)
}

// takeExtents counts the separate ranges that were read since the last call.
func (t *traced) takeExtents() (n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	end := int64(-1)
	for _, start := range slices.Sorted(maps.Keys(t.reads)) {
		if start > end {
			n++
		}
		end = max(end, t.reads[start])
	}
	t.reads = map[int64]int64{}
	return n
}
