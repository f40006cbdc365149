package direct

import (
	"sync"
	"time"
)

// An IdleClock adds up the time for which cores have nothing to do because the
// tasks that would use them are waiting for I/O. Work done in that time is
// free. The zero value knows of no cores, and stands still.
type IdleClock struct {
	mu                    sync.Mutex
	cores, tasks, waiting int
	since                 time.Time
	total                 time.Duration
}

// SetCores sets how many cores the tasks share.
func (c *IdleClock) SetCores(cores int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cores = cores
}

// Enter records that a task has started.
func (c *IdleClock) Enter() { c.change(+1, 0) }

// Leave records that a task has ended.
func (c *IdleClock) Leave() { c.change(-1, 0) }

// Total returns the idle time so far, summed over the cores.
func (c *IdleClock) Total() time.Duration { return c.change(0, 0) }

func (c *IdleClock) change(tasks, waiting int) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if idle := min(c.cores, c.tasks) - (c.tasks - c.waiting); idle > 0 && c.tasks >= c.waiting {
		c.total += now.Sub(c.since) * time.Duration(idle)
	}
	c.since = now
	c.tasks += tasks
	c.waiting += waiting
	return c.total
}
