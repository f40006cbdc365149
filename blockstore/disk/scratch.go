package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/sluice/sluice/blockstore/direct"
)

// ErrNoData means that a range of a [Scratch] was never written, or was discarded.
var ErrNoData = errors.New("the range is unwritten or discarded")

// A Scratch is space that no record names, so that a restart frees it. Only
// what was written to it can be read, never what its units held before.
type Scratch struct {
	store *Store
	units extents
	size  int64
	owner Owner

	// Here units are counted from the start of the Scratch.
	mu            sync.Mutex
	held, written roaring.Bitmap
	discarded     roaring.Bitmap // and not yet released
	calls         int
}

// NewScratch takes size bytes, in as many pieces as need be. It fails with
// [ErrFull] if that would bring the store's scratch space above quota bytes.
func (s *Store) NewScratch(size, quota int64) (*Scratch, error) {
	x := &Scratch{store: s, size: size, owner: Owner{Scratch: true}}
	if err := x.allocate(quota); err != nil {
		return nil, fmt.Errorf("take %d bytes of scratch space on %s: %w", size, s.Name(), err)
	}
	return x, nil
}

// ScratchBytes returns how much of the used space is scratch.
func (s *Store) ScratchBytes() int64 { return s.scratch.Load() * unit }

func (x *Scratch) allocate(quota int64) error {
	if x.size < 0 || x.size/unit >= math.MaxUint32 {
		return fs.ErrInvalid
	}
	s, want := x.store, unitsFor(x.size)
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	if s.Usage().Free < x.size {
		s.allocator.tidy() // which may give an image's file system room
	}
	var err error
	if s.scratch.Add(want) > quota/unit || s.Usage().Free < x.size {
		err = ErrFull
	}
	for left := want; left > 0 && err == nil; {
		var e extent
		e, err = s.allocator.allocate(left)
		x.units, left = x.units.plus(e), left-e.count
	}
	if err == nil {
		x.held.AddRange(0, uint64(want))
		return nil
	}
	s.allocator.release(x.units)
	if s.scratch.Add(-want); !errors.Is(err, ErrFull) {
		return s.Fail(err)
	}
	return err
}

// enter keeps the store open until leave.
func (s *Store) enter() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.usable()
	if err == nil {
		s.scratchCalls++
	}
	return err
}

func (s *Store) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scratchCalls--; s.scratchCalls == 0 {
		s.settled.Broadcast()
	}
}

// ReadAt implements [io.ReaderAt]. It copies nothing if p and off are aligned,
// and fails with [ErrNoData] unless all of the range has been written.
func (x *Scratch) ReadAt(p []byte, off int64) (int, error) {
	return x.access("read", off, len(p), &x.written, func(units extents) (int, error) {
		defer x.store.heat.read(x.owner, units, units.units()*unit)
		return len(p), x.store.readExtents(p, units, off%unit)
	})
}

// WriteAt implements [io.WriterAt], for whole units of [direct.Align].
func (x *Scratch) WriteAt(p []byte, off int64) (int, error) {
	return x.access("write", off, len(p), &x.held, func(units extents) (int, error) {
		if off%unit != 0 || len(p)%unit != 0 {
			return 0, fs.ErrInvalid
		}
		if !direct.IsAligned(p) {
			p = padded(p)
		}
		writes := units.writes(p)
		x.store.writeAll(writes)
		x.store.heat.wrote(x.owner, writes)
		if err := x.store.Err(); err != nil {
			return 0, err
		}
		x.mu.Lock()
		defer x.mu.Unlock()
		x.written.AddRange(uint64(off/unit), uint64(off/unit+units.units()))
		return len(p), nil
	})
}

// Sync flushes the device, for a caller that times its writes.
func (x *Scratch) Sync() error {
	if err := x.store.enter(); err != nil {
		return err
	}
	defer x.store.leave()
	// Only the committer flushes, as a device may report a failure to one caller alone.
	return x.store.commit(&commit{})
}

// Splice is as [Reader.Splice], and fails as ReadAt does.
func (x *Scratch) Splice(pipeFD int, off int64, n int) (moved int, err error) {
	if off%unit != 0 || n < unit {
		return 0, nil
	}
	return x.access("read", off, direct.RoundDown(n), &x.written, func(units extents) (int, error) {
		return x.store.splice(pipeFD, x.owner, units)
	})
}

// access calls do with the units of a range that is held and also in allowed.
// None of them is reused before do returns.
func (x *Scratch) access(op string, off int64, n int, allowed *roaring.Bitmap, do func(extents) (int, error)) (done int, err error) {
	if off < 0 || off > direct.RoundUp(x.size)-int64(n) {
		err = fmt.Errorf("it has only %d bytes: %w", x.size, fs.ErrInvalid)
	} else if err = x.store.enter(); err == nil {
		defer x.store.leave()
		first, end := off/unit, unitsFor(off+int64(n))
		x.mu.Lock()
		ok := covers(&x.held, first, end) && covers(allowed, first, end)
		x.calls++
		x.mu.Unlock()
		if err = ErrNoData; ok {
			done, err = do(x.units.slice(first, end))
		}
		x.mu.Lock()
		x.calls--
		x.release()
		x.mu.Unlock()
	}
	if err != nil {
		return 0, fmt.Errorf("%s %d bytes at offset %d of scratch space on %s: %w", op, n, off, x.store.Name(), err)
	}
	return done, nil
}

func covers(set *roaring.Bitmap, first, end int64) bool {
	return int64(set.CardinalityInRange(uint64(first), uint64(end))) == end-first
}

// Discard frees the whole units of a range, once the calls in progress have
// returned. Ranges may overlap.
func (x *Scratch) Discard(start, end int64) {
	first, last := unitsFor(min(max(start, 0), x.size)), end/unit
	if end >= x.size {
		last = unitsFor(x.size)
	}
	if first >= last {
		return
	}
	var gone roaring.Bitmap
	gone.AddRange(uint64(first), uint64(last))
	x.mu.Lock()
	defer x.mu.Unlock()
	gone.And(&x.held)
	x.held.RemoveRange(uint64(first), uint64(last))
	x.discarded.Or(&gone)
	x.release()
}

// release is called with mu held.
func (x *Scratch) release() {
	if x.calls > 0 || x.discarded.IsEmpty() {
		return
	}
	var list extents
	for first, end := range x.discarded.Ranges() {
		list = append(list, x.units.slice(int64(first), int64(end))...)
	}
	x.discarded.Clear()
	x.store.allocator.releaseScratch(list)
	x.store.scratch.Add(-list.units())
}
