package direct

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// A request is one unit of work, and one more for each workBytes that it moves:
	// about what a seek costs a spinning disk, with room to spare.
	workBytes = 256 << 10

	// flushWork is what a flush counts for, as does reserving or punching a range.
	flushWork = 4

	// Read errors count once for each badRegion, up to MaxBadRegions.
	badRegion     = 1 << 20
	MaxBadRegions = 64

	// availableWait is how long an image's file system may take to tell its free space.
	availableWait = 200 * time.Millisecond
)

// A Sample is what a device did in one period.
type Sample struct {
	Work   float64       // of the requests that returned
	Busy   time.Duration // for which any request was outstanding
	Waited time.Duration // by all requests together

	// Age is the number of periods whose end the oldest outstanding request has
	// seen. Unlike a time, it does not grow while the process is paused.
	Age int

	ReadFailed bool
	BadRegions int // in which reads have ever failed
}

// A Watcher times the requests of a device. It is safe for concurrent use.
type Watcher struct {
	mu          sync.Mutex
	period      int
	outstanding []ticket // the oldest first
	start       time.Time
	since       time.Duration // from start to the last event
	sample      Sample
	totals      Totals
	bad         map[int64]struct{}
}

// A ticket says when a request began.
type ticket struct {
	period int
	began  time.Duration
}

// Watch returns a device to use in place of d, and its watcher. Put any [Throttle]
// above it, as those delays are not the device's.
func Watch(d Device) (Device, *Watcher) {
	watcher := &Watcher{start: time.Now(), bad: map[int64]struct{}{}}
	return &watched{Device: d, watcher: watcher}, watcher
}

// Sample ends a period.
func (w *Watcher) Sample() Sample {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.advance()
	w.period++
	sample := w.sample
	w.sample, sample.BadRegions = Sample{}, len(w.bad)
	if len(w.outstanding) > 0 {
		sample.Age = w.period - w.outstanding[0].period
	}
	return sample
}

// advance accounts for the time since the last event, and returns the present.
func (w *Watcher) advance() time.Duration {
	now := time.Since(w.start)
	if depth := len(w.outstanding); depth > 0 {
		passed := now - w.since
		waited := passed * time.Duration(depth)
		w.sample.Busy, w.sample.Waited = w.sample.Busy+passed, w.sample.Waited+waited
		w.totals.Busy, w.totals.Waited = w.totals.Busy+passed, w.totals.Waited+waited
	}
	w.since = now
	return now
}

func (w *Watcher) begin() ticket {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := ticket{w.period, w.advance()}
	w.outstanding = append(w.outstanding, t)
	return t
}

// end counts a request that has returned, with the bytes that it read or wrote.
func (w *Watcher) end(t ticket, work float64, read, written int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	latency := w.advance() - t.began
	i := slices.Index(w.outstanding, t)
	w.outstanding = slices.Delete(w.outstanding, i, i+1)
	if w.sample.Work += work; work > 0 {
		w.totals.add(latency, read, written)
	}
}

// noteRead leaves out the errors of a splice that are its pipe's.
func (w *Watcher) noteRead(off int64, err error) {
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sample.ReadFailed = true; len(w.bad) < MaxBadRegions {
		w.bad[off/badRegion] = struct{}{}
	}
}

func workOf(bytes int) float64 { return 1 + float64(bytes)/workBytes }

type watched struct {
	Device
	watcher *Watcher

	available atomic.Int64 // as last told
	overdue   atomic.Int32 // calls of Available that were given up
}

func (d *watched) ReadAt(p []byte, off int64) (int, error) {
	t := d.watcher.begin()
	n, err := d.Device.ReadAt(p, off)
	d.watcher.end(t, workOf(len(p)), n, 0)
	d.watcher.noteRead(off, err)
	return n, err
}

func (d *watched) Splice(pipeFD int, off int64, size int) (int, error) {
	splicer, ok := d.Device.(Splicer)
	if !ok {
		return 0, nil
	}
	t := d.watcher.begin()
	n, err := splicer.Splice(pipeFD, off, size)
	d.watcher.end(t, workOf(size), n, 0)
	d.watcher.noteRead(off, err)
	return n, err
}

func (d *watched) WriteAt(p []byte, off int64) (int, error) {
	t := d.watcher.begin()
	n, err := d.Device.WriteAt(p, off)
	d.watcher.end(t, workOf(len(p)), 0, n)
	return n, err
}

func (d *watched) Sync() error {
	defer d.watcher.end(d.watcher.begin(), flushWork, 0, 0)
	return d.Device.Sync()
}

func (d *watched) Reserve(off, size int64) error {
	defer d.watcher.end(d.watcher.begin(), d.rangeWork(), 0, 0)
	return d.Device.Reserve(off, size)
}

func (d *watched) Discard(off, size int64) {
	defer d.watcher.end(d.watcher.begin(), d.rangeWork(), 0, 0)
	d.Device.Discard(off, size)
}

// rangeWork is none for a drive, which has nothing to do.
func (d *watched) rangeWork() float64 {
	if d.Sparse() {
		return flushWork
	}
	return 0
}

// Available repeats its last answer while an image's file system gives none,
// since heartbeats ask it.
func (d *watched) Available() int64 {
	if !d.Sparse() {
		return d.Device.Available()
	}
	if d.overdue.Load() > 0 {
		return d.available.Load()
	}
	answer := make(chan int64, 1)
	go func() { answer <- d.Device.Available() }()
	select {
	case free := <-answer:
		d.available.Store(free)
		return free
	case <-time.After(availableWait):
		d.overdue.Add(1)
		go func() {
			d.available.Store(<-answer)
			d.overdue.Add(-1)
		}()
		return d.available.Load()
	}
}
