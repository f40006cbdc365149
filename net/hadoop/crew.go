package hadoop

import (
	"sync"
	"sync/atomic"
)

const maxIdleWorkers = 256

// A crew runs each job at once on a goroutine of its own, but keeps some
// goroutines for later jobs: a new one spends much of a call growing its stack.
type crew struct {
	jobs    chan func()
	idle    atomic.Int32
	workers sync.WaitGroup
}

func newCrew() *crew { return &crew{jobs: make(chan func())} }

func (c *crew) run(job func()) {
	select {
	case c.jobs <- job:
	default:
		c.workers.Go(func() { c.work(job) })
	}
}

func (c *crew) work(job func()) {
	for job != nil {
		job()
		job = nil
		if c.idle.Add(1) <= maxIdleWorkers {
			job = <-c.jobs
		}
		c.idle.Add(-1)
	}
}

// dismiss ends the goroutines. No job may follow.
func (c *crew) dismiss() {
	close(c.jobs)
	c.workers.Wait()
}
