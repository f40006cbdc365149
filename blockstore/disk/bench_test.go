package disk

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

type counted struct {
	direct.Device
	writes, syncs atomic.Int64
}

func (c *counted) WriteAt(p []byte, off int64) (int, error) {
	c.writes.Add(1)
	return c.Device.WriteAt(p, off)
}

func (c *counted) Sync() error {
	c.syncs.Add(1)
	return c.Device.Sync()
}

func benchmarkStore(b *testing.B) *Store {
	device, err := direct.OpenDevice(newImage(b, 64<<30))
	check(b, err)
	c := &counted{Device: device}
	b.Cleanup(func() {
		b.ReportMetric(float64(c.writes.Load())/float64(b.N), "writes/op")
		b.ReportMetric(float64(c.syncs.Load())/float64(b.N), "syncs/op")
	})
	b.ReportAllocs()
	return open(b, c)
}

func BenchmarkStream(b *testing.B) {
	const size = 128 << 20
	s, sums := benchmarkStore(b), make([]byte, checksum.Len(largeBuffer, chunk))
	b.SetBytes(size)
	for id := block.ID(0); b.Loop(); id++ {
		w := create(b, s, id, nil)
		for w.Len() < size {
			p, err := w.Buffer(size - int(w.Len()))
			check(b, err)
			check(b, w.Append(p, sums[:checksum.Len(len(p), chunk)]))
		}
		check(b, w.Finalize())
	}
}

func BenchmarkSmallReplicas(b *testing.B) {
	s, data := benchmarkStore(b), content(1, unit)
	var next atomic.Int64
	var writers sync.WaitGroup
	b.ResetTimer()
	for range 16 {
		writers.Go(func() {
			for id := next.Add(1); id <= int64(b.N); id = next.Add(1) {
				if err := put(s, block.ID(id), data); err != nil {
					b.Error(err)
				}
			}
		})
	}
	writers.Wait()
}

// BenchmarkOpen opens two million small replicas, with a hole after each.
func BenchmarkOpen(b *testing.B) {
	const replicas = 2_000_000
	path := newImage(b, 64<<30)
	s := openImage(b, path)
	entries := make([]entry, replicas)
	for i := range entries {
		r := record{length: unit, kind: checksum.CRC32C, inline: make([]byte, checksum.Len(unit, chunk))}
		r.data = extents{{start: s.journal.super.units().start + 2*int64(i), count: 1}}
		entries[i] = entry{block.ID(i), r.encode()}
	}
	check(b, s.commit(&commit{entries: entries}))
	check(b, s.Close())
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for b.Loop() {
		device, err := direct.OpenDevice(path)
		check(b, err)
		s, err = Open(device, Options{})
		check(b, err)
		check(b, s.Close())
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	b.ReportMetric(float64(after.HeapAlloc-before.HeapAlloc)/float64(len(s.index)), "B/replica")
}
