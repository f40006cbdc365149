package disk

import "time"

const (
	tidyDelay = 250 * time.Millisecond

	// Punching a hole stalls all I/O on an image, for a millisecond or two however
	// small it is. Scratch is freed in thousands of pieces just when the disk is
	// busiest, so those wait until none has come for spentDelay, by when they
	// have merged. They do not wait if there are maxSpent, or the room is needed.
	spentDelay = 2 * time.Second
	maxSpent   = 1 << 16

	// maxPunch lets other I/O take its turn while a large range is punched.
	maxPunch = 64 << 20 / unit
)

// release takes back units that no record names and nobody reads.
func (a *allocator) release(list extents) {
	if len(list) == 0 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range list {
		if e.end() == a.large.start { // the trimmed end of the latest replica
			a.large = extent{start: e.start, count: e.count + a.large.count}
		} else {
			a.released = append(a.released, e)
		}
		a.used.Add(-e.count)
	}
	a.tidySoon()
}

// releaseScratch is release for units that are best punched out later.
func (a *allocator) releaseScratch(list extents) {
	if !a.device.Sparse() {
		a.release(list)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spent, a.spentAt = append(a.spent, list...), time.Now()
	a.inSpent.Add(list.units())
	a.used.Add(-list.units())
	a.tidySoon()
}

func (a *allocator) tidySoon() {
	if a.timer == nil && !a.closed {
		a.timer = time.AfterFunc(tidyDelay, func() { a.tidyUp(false) })
	}
}

// tidy discards and frees the released and spent units, and a large window that lies idle.
func (a *allocator) tidy() { a.tidyUp(true) }

func (a *allocator) tidyUp(urgent bool) {
	a.tidying.Lock()
	defer a.tidying.Unlock()
	urgent = urgent || a.inSpent.Load() > reservable(a.device)/4
	a.mu.Lock()
	if a.timer != nil {
		a.timer.Stop()
	}
	list := a.released
	a.released, a.timer = nil, nil
	if urgent || len(a.spent) >= maxSpent || time.Since(a.spentAt) >= spentDelay {
		list, a.spent = append(list, a.spent...), nil
		a.inSpent.Store(0)
	} else if len(a.spent) > 0 {
		a.tidySoon()
	}
	if urgent || !a.largeInUse {
		list, a.ahead = append(list, a.ahead...), nil
	}
	if a.largeInUse {
		a.largeInUse = false
		a.tidySoon()
	} else {
		list, a.large, a.largeTaken = list.plus(a.large), extent{}, 0
	}
	a.mu.Unlock()

	list = list.minus(nil)
	for _, e := range list {
		for at := e.start; at < e.end(); at += maxPunch {
			a.device.Discard(at*unit, min(maxPunch, e.end()-at)*unit)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.free.add(list)
}

// close gives the device back what is reserved and unused.
func (a *allocator) close() {
	a.mu.Lock()
	a.released, a.small = a.released.plus(a.small), extent{}
	a.closed, a.largeInUse = true, false
	a.mu.Unlock()
	a.tidy()
}
