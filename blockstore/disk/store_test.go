package disk

import (
	"bytes"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/direct/fake"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

func TestMisuseIsRefused(t *testing.T) {
	s := open(t, formatted(t, MinSize, 1))
	check(t, put(s, 1, content(1, 100)))
	w := create(t, s, 2, content(2, 100))
	r, err := s.NewReader(1)
	check(t, err)
	second := func(_ any, err error) error { return err }
	for name, tt := range map[string]struct{ got, want error }{
		"creating what is finalized": {second(s.Create(1, 2, checksum.CRC32)), fs.ErrExist},
		"creating what is open":      {second(s.Create(2, 2, checksum.CRC32)), fs.ErrExist},
		"creating without checksums": {second(s.Create(3, 1, checksum.None)), fs.ErrInvalid},
		"reopening nothing":          {second(s.Reopen(3, 1, 0)), fs.ErrNotExist},
		"reopening under a writer":   {second(s.Reopen(2, 2, 0)), ErrBusy},
		"reopening longer":           {second(s.Reopen(1, 2, 101)), fs.ErrInvalid},
		"reopening older":            {second(s.Reopen(1, 0, 100)), fs.ErrInvalid},
		"reading nothing":            {second(s.NewReader(3)), fs.ErrNotExist},
		"reading before the start":   {second(r.ReadAt(nil, -1)), fs.ErrInvalid},
		"checksums past the end":     {r.ReadSums(make([]byte, 8), 0), fs.ErrInvalid},
		"checksums inside a chunk":   {w.Append(make([]byte, 1), make([]byte, 4)), fs.ErrInvalid},
		"an empty buffer":            {second(w.Buffer(0)), fs.ErrInvalid},
	} {
		if !errors.Is(tt.got, tt.want) {
			t.Errorf("%s: %v, want %v", name, tt.got, tt.want)
		}
	}
	check(t, w.Finalize())
	check(t, w.Close())
	wantError(t, w.Append([]byte{1}, nil), fs.ErrClosed)
}

func TestClaimIsForGood(t *testing.T) {
	device := formatted(t, MinSize, 1)
	s := open(t, device)
	if s.Claim("") == nil || s.Claim(strings.Repeat("x", maxClusterID+1)) == nil {
		t.Error("a bad cluster ID was accepted")
	}
	check(t, s.Claim("first"))
	after := open(t, device.Crash())
	check(t, after.Claim("first"))
	if err := after.Claim("second"); err == nil || after.ClusterID() != "first" || after.ID() != s.ID() {
		t.Errorf("Claim = %v, and the cluster is %q", err, after.ClusterID())
	}
}

func TestCloseSavesOpenWriters(t *testing.T) {
	device := formatted(t, MinSize, 1)
	s := open(t, device)
	w := create(t, s, 1, content(1, 5000))
	check(t, s.Close())
	wantError(t, w.Finalize(), fs.ErrClosed)
	wantError(t, remove(s, 1), fs.ErrClosed)
	wantContent(t, open(t, device.Crash()), 1, content(1, 5000))
}

func TestNothingIsAcknowledgedAfterAFailure(t *testing.T) {
	for _, kind := range []fake.Kind{fake.Write, fake.Sync} {
		for n := 0; ; n++ {
			device := formatted(t, MinSize, uint64(n))
			s := open(t, sparse{device})
			idle := create(t, s, 9, nil)
			device.FailAfter(kind, n)
			var done []block.ID
			sizes := []int{100, largeBuffer + 5000, unit}
			for id, size := range sizes {
				if err := put(s, block.ID(id), content(1, size)); err == nil {
					done = append(done, block.ID(id))
				}
			}
			if s.Err() == nil {
				if n < 6 || len(done) < len(sizes) {
					t.Errorf("%d of the replicas took %d operations", len(done), n)
				}
				break
			}
			for _, err := range []error{s.Err(), idle.Sync(), put(s, 8, nil), remove(s, 0), s.Claim("c"), s.Close()} {
				wantError(t, err, syscall.EIO)
			}
			after := open(t, device.Crash())
			for i, id := range done {
				wantContent(t, after, block.ID(i), content(1, sizes[id]))
			}
		}
	}
}

// fill puts replicas of one size until one is refused, and returns how many fit.
func fill(t *testing.T, s *Store, first block.ID, size int) block.ID {
	t.Helper()
	for id := first; ; id++ {
		if err := put(s, id, content(uint64(id), size)); err != nil {
			wantError(t, err, ErrFull)
			check(t, remove(s, id))
			return id - first
		}
	}
}

// fillAndEmpty checks a store that restart can take down and bring up again.
func fillAndEmpty(t *testing.T, s *Store, restart func(*Store) *Store) {
	const size = 300_000
	synced := create(t, s, 1<<40, content(1, 100))
	large := fill(t, s, 0, size)
	fill(t, s, large, unit)
	if free := s.Usage().Free; large < 10 || free != 0 {
		t.Fatalf("%d replicas fit, and %d bytes are left", large, free)
	}
	check(t, synced.Sync())

	s = restart(s)
	forceCheckpoint(t, s)
	w, err := s.Reopen(1<<40, 2, 50)
	check(t, err)
	check(t, w.Finalize())
	wantContent(t, s, 1<<40, content(1, 50))
	for id := range large {
		wantContent(t, s, id, content(uint64(id), size))
		check(t, remove(s, id))
	}
	if again := fill(t, s, 1<<20, size); again < large-1 {
		t.Errorf("%d replicas fit the second time, and %d the first", again, large)
	}
	audit(t, s)
}

func TestFullDisk(t *testing.T) {
	device := formatted(t, MinSize, 1)
	fillAndEmpty(t, open(t, device), func(*Store) *Store { return open(t, device.Crash()) })
}

func TestFullLogStillDeletes(t *testing.T) {
	device := formatted(t, MinSize, 1)
	s := open(t, device)
	var writers []*Writer
	for id := range block.ID(6000) {
		writers = append(writers, create(t, s, id, nil))
	}
	empty := record{generation: 1, kind: checksum.CRC32C}
	var filler []entry
	for id := range minRegionSize * 11 / 16 / empty.encode().weight() {
		filler = append(filler, entry{block.ID(1<<20 + id), empty.encode()})
	}
	check(t, s.commit(&commit{entries: filler}))
	var refused atomic.Int32
	var finishing sync.WaitGroup
	for _, w := range writers {
		finishing.Go(func() {
			if errors.Is(w.Finalize(), ErrFull) {
				refused.Add(1)
			}
		})
	}
	finishing.Wait()
	if refused.Load() == 0 || s.Usage().Free != 0 {
		t.Fatalf("%d were refused, and %+v", refused.Load(), s.Usage())
	}

	s = open(t, device.Crash())
	wantError(t, put(s, 1<<30, nil), ErrFull)
	all := s.Replicas()
	for _, replica := range all[:100] { // more batches than the log has room for
		check(t, s.Delete(replica))
	}
	check(t, s.Delete(all...))
	check(t, put(s, 1<<30, content(1, unit)))
}

// stall holds up the operations of a kind until release is called.
func stall(device *fake.Device, kind fake.Kind) (stalled chan fake.Op, release func()) {
	stalled, gate := make(chan fake.Op, 1000), make(chan struct{})
	device.Intercept(func(op fake.Op) error {
		if op.Kind == kind {
			stalled <- op
			<-gate
		}
		return nil
	})
	return stalled, func() { close(gate) }
}

func TestUnitsAreNotReusedUnderAReader(t *testing.T) {
	device := formatted(t, MinSize, 1)
	s := open(t, device)
	check(t, put(s, 0, content(0, 4*unit)))
	r, err := s.NewReader(0)
	check(t, err)
	stalled, release := stall(device, fake.Read)
	got := direct.Make(4 * unit)
	var reading errgroup.Group
	reading.Go(func() error { _, err := r.ReadAt(got, 0); return err })
	<-stalled
	check(t, remove(s, 0))
	next := fill(t, s, 0, 100*unit)
	fill(t, s, next, unit)
	release()
	if check(t, reading.Wait()); !bytes.Equal(got, content(0, 4*unit)) {
		t.Error("the reader got another replica's bytes")
	}
	_, err = r.ReadAt(got, 0)
	wantError(t, err, fs.ErrNotExist)
	check(t, put(s, 1<<20, content(1, 4*unit)))
}

// inBubble runs a test on a fake clock.
func inBubble(t *testing.T, test func(*testing.T, *fake.Device, *Store)) {
	synctest.Test(t, func(t *testing.T) {
		device := formatted(t, 1<<30, 1)
		s, err := Open(device, Options{})
		check(t, err)
		defer func() { check(t, s.Close()) }()
		test(t, device, s)
	})
}

func TestSmallReplicasShareWritesAndFlushes(t *testing.T) {
	inBubble(t, func(t *testing.T, device *fake.Device, s *Store) {
		stalled, release := stall(device, fake.Sync)
		var writers errgroup.Group
		for id := range block.ID(17) {
			writers.Go(func() error { return put(s, id, content(1, unit)) })
			synctest.Wait()
		}
		var writes, syncs atomic.Int32
		device.Intercept(func(op fake.Op) error {
			switch op.Kind {
			case fake.Write:
				writes.Add(1)
			case fake.Sync:
				syncs.Add(1)
			}
			return nil
		})
		release()
		if check(t, writers.Wait()); len(stalled) != 1 || writes.Load() != 3 || syncs.Load() != 2 {
			t.Errorf("after the first flush came %d writes and %d flushes, want 3 and 2", writes.Load(), syncs.Load())
		}
	})
}

func TestAStreamKeepsLargeWritesInFlight(t *testing.T) {
	inBubble(t, func(t *testing.T, device *fake.Device, s *Store) {
		stalled, release := stall(device, fake.Write)
		w := create(t, s, 1, nil)
		for range writeDepth {
			p, err := w.Buffer(128 << 20)
			check(t, err)
			check(t, w.Append(p, nil))
			if op := <-stalled; op.Size != largeBuffer {
				t.Errorf("a write of %d bytes", op.Size)
			}
		}
		release()
		check(t, w.Finalize())
		if used := s.Usage().Used; used != writeDepth*largeBuffer+pagesFor(writeDepth*largeBuffer/chunk)*unit {
			t.Errorf("%d bytes are used after trimming", used)
		}
	})
}

func TestIdleBytesAreWrittenAndIdleMemoryIsFreed(t *testing.T) {
	inBubble(t, func(t *testing.T, device *fake.Device, s *Store) {
		data := content(1, 10_000)
		w := create(t, s, 1, data[:5000])
		lent, err := w.Buffer(5000)
		check(t, err)
		copy(lent[:100], data[5000:])
		time.Sleep(100 * time.Millisecond)
		after, err := Open(device.Crash(), Options{})
		check(t, err)
		wantContent(t, after, 1, data[:5000])
		check(t, after.Close())

		check(t, put(s, 2, content(2, smallBuffer))) // would take the buffer, were it not lent
		copy(lent[100:], data[5100:])
		check(t, w.Append(lent, nil))
		time.Sleep(poolIdleTime + time.Second)
		wantContent(t, s, 1, data)
		s.pool.small.mu.Lock()
		defer s.pool.small.mu.Unlock()
		if s.pool.small.region != nil {
			t.Error("an idle pool holds memory")
		}
	})
}

func TestManyWritersShareASmallPool(t *testing.T) {
	t.Parallel()
	s, err := Open(formatted(t, 64<<20, 1), Options{Buffers: NewPool(minPoolSize)})
	check(t, err)
	const writers, size = 2000, 5000
	var holding sync.WaitGroup
	var all errgroup.Group
	holding.Add(writers)
	for id := range block.ID(writers) {
		w := create(t, s, id, nil)
		all.Go(func() error {
			data := content(uint64(id), size)
			p, err := w.Buffer(4500)
			holding.Done()
			holding.Wait() // as a pipeline waits for the next node
			rest := data[copy(p, data):]
			return errors.Join(err, w.Append(p, nil), w.Append(rest, nil)) // and then it idles
		})
	}
	check(t, all.Wait())
	for id := range block.ID(writers) {
		wantContent(t, s, id, content(uint64(id), size))
	}
	check(t, s.Close())
	audit(t, s)
}

func TestReadersFollowWritersAndDeletes(t *testing.T) {
	t.Parallel()
	s := open(t, formatted(t, 64<<20, 1))
	var all errgroup.Group
	for id := range block.ID(4) {
		data, done := content(uint64(id), 2<<20), make(chan struct{})
		all.Go(func() (err error) {
			defer close(done)
			for i := 0; i < 3 && err == nil; i++ {
				w, failed := s.Create(id, 1, checksum.CRC32)
				if failed != nil {
					return failed
				}
				for n := 1; n < len(data) && err == nil; n += n/2 + 1 {
					if err = w.Append(data[w.Len():n], nil); n%3 == 0 {
						err = errors.Join(err, w.Sync())
					}
				}
				err = errors.Join(err, w.Finalize(), remove(s, id))
			}
			return err
		})
		all.Go(func() error {
			for !flight(done).landed() {
				if got, err := get(s, id); err != nil && !errors.Is(err, fs.ErrNotExist) || !bytes.HasPrefix(data, got) {
					return errors.Join(errors.New("wrong bytes"), err)
				}
				time.Sleep(50 * time.Microsecond)
			}
			return nil
		})
	}
	check(t, all.Wait())
	audit(t, s)
}
