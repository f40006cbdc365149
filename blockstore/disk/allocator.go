package disk

import (
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sluice/sluice/blockstore/direct"
)

const (
	maxExtent = 8 << 20 / unit

	// Requests of up to smallRequest units are served side by side, so that
	// their writes can be merged.
	smallRequest = 8
	smallWindow  = 1 << 20 / unit

	// The window of larger ones doubles for as long as it stays in use.
	largeWindow    = 64 << 20 / unit
	maxLargeWindow = 512 << 20 / unit

	// Rather than cut a request into pieces under goodExtent, it frees what was released.
	goodExtent = 1 << 20 / unit

	// hostMargin is left to an image's file system, for its own bookkeeping.
	hostMargin = 4 << 20
)

// An allocator deals units from two windows, which are reserved on the device
// in one step each, because reserving stalls all I/O on an image. A unit goes
// from free to a window, to a replica, to released, and back to free.
type allocator struct {
	device   direct.Device
	capacity int64
	used     atomic.Int64
	inSpent  atomic.Int64 // units

	tidying sync.Mutex // held while released units are on their way to free

	mu           sync.Mutex
	free         *freeSpace
	small, large extent
	ahead        extents // reserved to follow large, where free space is in pieces
	largeInUse   bool    // since the last tidy
	largeTaken   int64   // since a tidy last found it idle
	released     extents
	spent        extents // released by scratch, on an image
	spentAt      time.Time
	timer        *time.Timer // set while a tidy is due
	closed       bool
}

func newAllocator(device direct.Device, capacity int64, free extents) *allocator {
	a := &allocator{device: device, capacity: capacity, free: newFreeSpace(free)}
	a.used.Store(capacity - free.units())
	return a
}

// usageOf returns the space of a store that uses some of its capacity, in units.
// The spent ones are unused, but still reserved.
func usageOf(device direct.Device, capacity, used, spent int64) Usage {
	return Usage{Capacity: capacity * unit, Used: used * unit, Free: min(capacity-used, reservable(device)+spent) * unit}
}

func reservable(device direct.Device) int64 { return max(device.Available()-hostMargin, 0) / unit }

// allocate returns from one to want units, which can be written.
func (a *allocator) allocate(want int64) (extent, error) {
	e, err := a.carve(want, min(want, goodExtent))
	if errors.Is(err, ErrFull) {
		a.tidy()
		return a.carve(want, 1)
	}
	return e, err
}

// carve fails with [ErrFull] rather than open a window of under least units.
func (a *allocator) carve(want, least int64) (extent, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	window, other, size := &a.small, &a.large, int64(smallWindow)
	if want > smallRequest {
		window, other, size = other, window, min(max(a.largeTaken, largeWindow), maxLargeWindow)
		a.largeInUse, a.largeTaken = true, a.largeTaken+want
		a.tidySoon()
	}
	if window.count == 0 {
		if err := a.refill(window, want, least, size); errors.Is(err, ErrFull) && least == 1 && other.count > 0 {
			window = other
		} else if err != nil {
			return extent{}, err
		}
	}
	e := extent{start: window.start, count: min(want, window.count)}
	window.start, window.count = e.end(), window.count-e.count
	a.used.Add(e.count)
	return e, nil
}

func (a *allocator) refill(window *extent, want, least, size int64) error {
	if len(a.ahead) > 0 && (want >= goodExtent || least == 1 && a.free.units.IsEmpty()) {
		*window, a.ahead = a.ahead[0], a.ahead[1:]
		return nil
	}
	// Space that is taken ahead must not starve whatever shares the file system.
	room := min(a.capacity-a.used.Load(), reservable(a.device))
	size = min(max(min(size, room/16), want), room)
	need := want
	if a.free.hasLong(largeWindow) { // long runs need no sparing yet
		need = size
	}
	e := a.free.fit(need)
	for e.count = min(e.count, size); e.count >= least; e.count /= 2 {
		err := a.device.Reserve(e.offset(), e.size())
		if err == nil && window == &a.small && a.device.Sparse() {
			// One write now spares the file system a commit for each small replica.
			_, err = a.device.WriteAt(zeros(e.size()), e.offset())
		}
		if err == nil {
			a.free.take(e)
			if *window = e; want == maxExtent && a.device.Sparse() {
				a.reserveAhead(min(largeWindow, reservable(a.device)/16) - e.count)
			}
			return nil
		}
		if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
			return err
		}
		a.device.Discard(e.offset(), e.size()) // the part that did fit
	}
	return ErrFull
}

// reserveAhead takes about units more, while the image's I/O has stalled anyway.
func (a *allocator) reserveAhead(units int64) {
	for units >= goodExtent {
		e := a.free.fit(maxExtent)
		if e.count = min(e.count, units); e.count < goodExtent {
			return
		}
		if a.device.Reserve(e.offset(), e.size()) != nil {
			a.device.Discard(e.offset(), e.size())
			return
		}
		a.free.take(e)
		a.ahead, units = append(a.ahead, e), units-e.count
	}
}
