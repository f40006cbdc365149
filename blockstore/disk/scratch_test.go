package disk

import (
	"bytes"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/direct/fake"
)

func newScratch(t tester, s *Store, size int64) *Scratch {
	t.Helper()
	x, err := s.NewScratch(size, math.MaxInt64)
	check(t, err)
	return x
}

func errorOf[T any](_ T, err error) error { return err }

// A scratchModel knows each unit's contents, which are nil until it is written.
type scratchModel struct {
	*Scratch
	contents [][]byte
	gone     []bool
}

func TestScratchHoldsWhatItsModelDoesAndIsGoneAfterACrash(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		device := formatted(t, 8<<20, rapid.Uint64().Draw(t, "seed"))
		s := open(t, rapid.SampledFrom([]direct.Device{device, sparse{device}}).Draw(t, "device"))
		const quota = 600
		var (
			models []*scratchModel
			held   int64
			kept   = map[block.ID][]byte{}
			seed   uint64
		)
		pick := func(t *rapid.T) (m *scratchModel, first, end int) {
			if len(models) == 0 {
				t.Skip()
			}
			m = rapid.SampledFrom(models).Draw(t, "extent")
			first = rapid.IntRange(0, len(m.gone)-1).Draw(t, "first")
			return m, first, rapid.IntRange(first+1, len(m.gone)).Draw(t, "end")
		}
		t.Repeat(map[string]func(*rapid.T){
			"allocate": func(t *rapid.T) {
				units := rapid.Int64Range(1, 300).Draw(t, "units")
				x, err := s.NewScratch(units*unit, quota*unit)
				if held+units > quota {
					wantError(t, err, ErrFull)
					return
				}
				check(t, err)
				models, held = append(models, &scratchModel{x, make([][]byte, units), make([]bool, units)}), held+units
			},
			"write": func(t *rapid.T) {
				m, first, end := pick(t)
				seed++
				data := content(seed, (end-first)*unit+1)[1:]
				_, err := m.WriteAt(data, int64(first)*unit)
				if slices.Contains(m.gone[first:end], true) {
					wantError(t, err, ErrNoData)
					return
				}
				check(t, err)
				copy(m.contents[first:], slices.Collect(slices.Chunk(data, unit)))
			},
			"read": func(t *rapid.T) {
				m, first, end := pick(t)
				skip, want := rapid.IntRange(0, unit-1).Draw(t, "skip"), slices.Concat(m.contents[first:end]...)
				got := direct.Make((end - first) * unit)[skip:]
				_, err := m.ReadAt(got, int64(first*unit+skip))
				if len(want) < skip+len(got) {
					wantError(t, err, ErrNoData)
				} else if check(t, err); !bytes.Equal(got, want[skip:]) {
					t.Fatalf("the bytes are not those that were written")
				}
			},
			"discard": func(t *rapid.T) {
				m, first, end := pick(t)
				m.Discard(int64(first)*unit-1, int64(end)*unit+1) // partial units stay
				for i := first; i < end; i++ {
					if !m.gone[i] {
						held--
					}
					m.contents[i], m.gone[i] = nil, true
				}
			},
			"replace a replica": func(t *rapid.T) {
				id := block.ID(rapid.IntRange(1, 4).Draw(t, "block"))
				seed++
				kept[id] = content(seed, rapid.IntRange(1, 100_000).Draw(t, "size"))
				check(t, remove(s, id))
				check(t, put(s, id, kept[id]))
			},
			"tidy": func(*rapid.T) { s.allocator.tidy() },
			"": func(t *rapid.T) {
				if s.ScratchBytes() != held*unit || s.Usage().Used < held*unit {
					t.Fatalf("%d of %d used bytes count as scratch, want %d", s.ScratchBytes(), s.Usage().Used, held*unit)
				}
			},
		})
		after := open(t, device.Crash())
		for _, m := range models {
			m.Discard(0, math.MaxInt64)
		}
		for _, store := range []*Store{s, after} {
			audit(t, store)
			for id, data := range kept {
				wantContent(t, store, id, data)
			}
		}
	})
}

func TestScratchFillsTheHolesOfAFragmentedDisk(t *testing.T) {
	s := open(t, formatted(t, 8<<20, 1))
	size := s.Usage().Free
	all := newScratch(t, s, size)
	wantError(t, errorOf(s.NewScratch(unit, math.MaxInt64)), ErrFull)
	for off := int64(0); off < size; off += 4 * unit {
		all.Discard(off, off+3*unit)
	}
	data := content(1, int(s.Usage().Free))
	x, got := newScratch(t, s, int64(len(data))), make([]byte, len(data))
	check(t, errorOf(x.WriteAt(data, 0)))
	if check(t, errorOf(x.ReadAt(got, 0))); !bytes.Equal(got, data) || len(x.units) < 100 {
		t.Fatalf("%d pieces do not hold what was written", len(x.units))
	}
}

func TestBadRequestsForScratchHarmNothing(t *testing.T) {
	s := open(t, formatted(t, 8<<20, 1))
	x, p := newScratch(t, s, 2*unit), direct.Make(unit)
	for _, err := range []error{
		errorOf(s.NewScratch(-1, math.MaxInt64)), errorOf(s.NewScratch(math.MaxInt64, math.MaxInt64)),
		errorOf(x.WriteAt(p, 1)), errorOf(x.WriteAt(p[:1], 0)), errorOf(x.WriteAt(p, 2*unit)), errorOf(x.WriteAt(p, -unit)),
		errorOf(x.ReadAt(p, unit+1)), errorOf(x.ReadAt(p, math.MaxInt64)), errorOf(x.Splice(-1, 0, math.MaxInt)),
	} {
		wantError(t, err, fs.ErrInvalid)
	}
	x.Discard(math.MaxInt64, math.MinInt64)
	x.Discard(math.MinInt64, -unit)
	check(t, errorOf(x.WriteAt(p, unit)))
	check(t, s.Close())
	wantError(t, errorOf(x.ReadAt(p, unit)), fs.ErrClosed)
	x.Discard(0, 2*unit)
}

func TestScratchIsNotReusedUnderACall(t *testing.T) {
	for _, kind := range []fake.Kind{fake.Read, fake.Write} {
		device := formatted(t, 8<<20, 1)
		s := open(t, device)
		size := s.Usage().Free
		x, p := newScratch(t, s, size), direct.Make(unit)
		check(t, errorOf(x.WriteAt(p, 0)))
		started, resume, done := make(chan struct{}), make(chan struct{}), make(chan error)
		device.Intercept(func(op fake.Op) error {
			if op.Kind == kind {
				close(started)
				<-resume
			}
			return nil
		})
		call := map[fake.Kind]func([]byte, int64) (int, error){fake.Read: x.ReadAt, fake.Write: x.WriteAt}[kind]
		go func() { done <- errorOf(call(p, 0)) }()
		<-started
		x.Discard(0, size)
		wantError(t, errorOf(s.NewScratch(size, math.MaxInt64)), ErrFull)
		close(resume)
		check(t, <-done)
		device.Intercept(nil)
		wantError(t, errorOf(x.ReadAt(p, 0)), ErrNoData)
		wantError(t, errorOf(newScratch(t, s, size).ReadAt(p, 0)), ErrNoData)
	}
}

func TestAFailedWriteOfScratchExposesNothing(t *testing.T) {
	device := formatted(t, 8<<20, 1)
	s := open(t, device)
	x, p := newScratch(t, s, 16*unit), direct.Make(unit)
	device.FailAfter(fake.Write, 0)
	wantError(t, errorOf(x.WriteAt(p, 0)), syscall.EIO)
	wantError(t, errorOf(x.ReadAt(p, 0)), syscall.EIO)
	wantError(t, s.Err(), syscall.EIO)
}

func TestScratchIsPunchedOutAsAWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		device := formatted(t, 8<<20, 1)
		s := open(t, sparse{device})
		size := s.Usage().Free
		x := newScratch(t, s, size)
		var punches atomic.Int32
		device.Intercept(func(op fake.Op) error {
			if op.Kind == fake.Discard {
				punches.Add(1)
			}
			return nil
		})
		for off := int64(0); off < size; off += 16 * unit {
			x.Discard(off, off+15*unit)
			time.Sleep(spentDelay / 2)
		}
		x.Discard(0, size)
		time.Sleep(2 * spentDelay)
		if punches.Load() != 1 {
			t.Fatalf("%d holes were punched, want one", punches.Load())
		}
	})
}

func TestScratchOnAnImageIsSplicedAndPunchedOut(t *testing.T) {
	path := newImage(t, 256<<20)
	s, data := openImage(t, path), content(1, 4*unit)
	x := newScratch(t, s, 32<<20)
	check(t, errorOf(x.WriteAt(data, unit)))
	r, w, err := os.Pipe()
	check(t, err)
	defer func() { _, _ = r.Close(), w.Close() }()
	wantError(t, errorOf(x.Splice(int(w.Fd()), 0, 2*unit)), ErrNoData)
	wantError(t, errorOf(x.Splice(int(w.Fd()), unit, 5*unit)), ErrNoData)
	n, err := x.Splice(int(w.Fd()), unit, len(data)) // none without O_DIRECT
	check(t, err)
	x.Discard(0, 32<<20)
	got := make([]byte, n)
	if check(t, errorOf(io.ReadFull(r, got))); !bytes.Equal(got, data[:n]) {
		t.Fatal("the pipe does not hold what was written")
	}
	s.allocator.tidy()
	s.allocator.tidy() // by now the window is idle too
	if taken := spaceTaken(t, path); taken > 8<<20 {
		t.Fatalf("the image still takes %d bytes", taken)
	}
}

// BenchmarkScratch reads runs back a partition at a time, as reducers do, with
// and without discarding each segment once it is read.
func BenchmarkScratch(b *testing.B) {
	const runs, runSize, segment = 4, 48 << 20, 1 << 20
	for name, discarded := range map[string]int64{"keeping": 0, "discarding": segment - unit} {
		b.Run(name, func(b *testing.B) {
			s, data := openImage(b, newImage(b, 16<<30)), padded(content(1, segment))
			b.SetBytes(runs * runSize)
			for b.Loop() {
				b.StopTimer()
				var all [runs]*Scratch
				for i := range all {
					all[i] = newScratch(b, s, runSize)
					for off := int64(0); off < runSize; off += segment {
						check(b, errorOf(all[i].WriteAt(data, off)))
					}
				}
				b.StartTimer()
				var readers sync.WaitGroup
				for _, x := range all {
					readers.Go(func() {
						p := direct.Make(segment)
						for off := int64(0); off < runSize; off += segment {
							if _, err := x.ReadAt(p, off); err != nil {
								b.Error(err)
							}
							x.Discard(off, off+discarded)
						}
					})
				}
				readers.Wait()
				s.allocator.tidyUp(false)
				for _, x := range all {
					x.Discard(0, runSize)
				}
				started := time.Now()
				s.allocator.tidy()
				b.ReportMetric(time.Since(started).Seconds()*1e3, "last-punch-ms")
			}
		})
	}
}
