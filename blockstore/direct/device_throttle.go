package direct

import (
	"sync"
	"time"
)

// throttleBurst is how much idle time a throttled device may make up for. It
// hides the lateness of sleeps, which would otherwise lower the rate.
const throttleBurst = 10 * time.Millisecond

// Throttle caps the reads, writes and splices of d, together. Zero means no cap.
func Throttle(d Device, bytesPerSecond int64) Device {
	if bytesPerSecond <= 0 {
		return d
	}
	return &throttled{Device: d, rate: float64(bytesPerSecond)}
}

type throttled struct {
	Device
	rate float64

	mu        sync.Mutex
	busyUntil time.Time
}

// charge queues size bytes behind the others, and returns when they are through.
func (t *throttled) charge(size int) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if earliest := time.Now().Add(-throttleBurst); t.busyUntil.Before(earliest) {
		t.busyUntil = earliest
	}
	t.busyUntil = t.busyUntil.Add(time.Duration(float64(size) / t.rate * float64(time.Second)))
	return t.busyUntil
}

func sleepUntil(when time.Time) { time.Sleep(time.Until(when)) }

func (t *throttled) ReadAt(p []byte, off int64) (int, error) {
	defer sleepUntil(t.charge(len(p)))
	return t.Device.ReadAt(p, off)
}

func (t *throttled) WriteAt(p []byte, off int64) (int, error) {
	defer sleepUntil(t.charge(len(p)))
	return t.Device.WriteAt(p, off)
}

func (t *throttled) Splice(pipeFD int, off int64, size int) (int, error) {
	splicer, ok := t.Device.(Splicer)
	if !ok {
		return 0, nil
	}
	n, err := splicer.Splice(pipeFD, off, size)
	sleepUntil(t.charge(n))
	return n, err
}
