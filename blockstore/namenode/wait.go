package namenode

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/control"
)

// A signal wakes one goroutine. Those raised while it works count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// await returns false once ctx has ended.
func (s signal) await(ctx context.Context) bool {
	select {
	case <-s:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// awaitFor returns whether c was ready before the time was up or ctx ended.
func awaitFor(ctx context.Context, c <-chan struct{}, limit time.Duration) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-c:
		return true
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}

// arrivals wakes the calls that wait for news of a block's replicas.
type arrivals struct {
	mu      sync.Mutex
	waiters map[block.ID][]signal
}

func (a *arrivals) watch(id block.ID) signal {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiters == nil {
		a.waiters = map[block.ID][]signal{}
	}
	s := newSignal()
	a.waiters[id] = append(a.waiters[id], s)
	return s
}

func (a *arrivals) unwatch(id block.ID, s signal) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiters[id] = slices.DeleteFunc(a.waiters[id], func(w signal) bool { return w == s }); len(a.waiters[id]) == 0 {
		delete(a.waiters, id)
	}
}

func (a *arrivals) announce(id block.ID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	raiseAll(a.waiters[id])
}

func raiseAll(signals []signal) {
	for _, s := range signals {
		s.raise()
	}
}

func (a *arrivals) announceFinalized(replicas []control.Held) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, replica := range replicas {
		if replica.Finalized {
			raiseAll(a.waiters[replica.ID])
		}
	}
}

func (a *arrivals) announceAll() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, waiters := range a.waiters {
		raiseAll(waiters)
	}
}
