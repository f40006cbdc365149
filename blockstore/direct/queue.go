package direct

import (
	"io"
	"sync"
	"sync/atomic"
)

// QueueDepth is how many requests a [Queue] has in flight. Each occupies a
// thread, so the rest wait their turn.
const QueueDepth = 8

// A Queue runs the requests of Readers and Writers in the background, in the
// order they were made. The zero value is ready to use.
type Queue struct {
	Meter Meter

	read, written atomic.Int64

	mu         sync.Mutex
	head, tail *request
	workers    int
}

// A request reads from src or writes to dst, whichever is set.
type request struct {
	src  io.ReaderAt
	dst  io.WriterAt
	data []byte
	off  int64

	n       int
	err     error
	pending bool
	done    chan struct{}
	next    *request
}

// Traffic returns how many bytes have been read and written.
func (q *Queue) Traffic() (read, written int64) { return q.read.Load(), q.written.Load() }

func (q *Queue) submit(r *request) {
	if r.done == nil {
		r.done = make(chan struct{}, 1)
	}
	r.pending, r.next = true, nil
	q.Meter.change(load{requests: +1})
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.head == nil {
		q.head = r
	} else {
		q.tail.next = r
	}
	q.tail = r
	if q.workers < QueueDepth {
		q.workers++
		go q.work()
	}
}

func (q *Queue) work() {
	for r := q.take(); r != nil; r = q.take() {
		q.run(r)
		q.Meter.change(load{requests: -1})
		r.done <- struct{}{}
	}
}

// runHere spares a caller that would only wait the trip to another thread, which
// takes longer than reading a small file.
func (q *Queue) runHere(r *request) {
	q.Meter.change(load{waiting: +1, requests: +1})
	q.run(r)
	q.Meter.change(load{waiting: -1, requests: -1})
}

func (q *Queue) run(r *request) {
	if r.src != nil {
		r.n, r.err = r.src.ReadAt(r.data, r.off)
		q.read.Add(int64(r.n))
	} else {
		r.n, r.err = r.dst.WriteAt(r.data, r.off)
		q.written.Add(int64(r.n))
	}
}

// take returns the oldest request, or retires the calling worker.
func (q *Queue) take() *request {
	q.mu.Lock()
	defer q.mu.Unlock()
	r := q.head
	if r == nil {
		q.workers--
	} else {
		q.head = r.next
	}
	return r
}

// wait returns once r is not in flight.
func (q *Queue) wait(r *request) {
	if !r.pending {
		return
	}
	r.pending = false
	select {
	case <-r.done:
	default:
		q.Meter.change(load{waiting: +1})
		<-r.done
		q.Meter.change(load{waiting: -1})
	}
}

// A ring is a buffer cut into requests that are used in turn.
type ring struct {
	queue    *Queue
	requests []request
	buffer   []byte
	chunk    int
}

// newRing prefers large requests, which cost less CPU, but keeps at least two
// so that one is in flight while the other is in use.
func newRing(queue *Queue, buffer []byte) ring {
	const idealChunk = 2 << 20
	count := max(2, len(buffer)/idealChunk)
	chunk := RoundDown(len(buffer) / count)
	if chunk == 0 {
		panic("direct: a buffer must hold two aligned blocks")
	}
	return ring{queue, make([]request, count), buffer, chunk}
}

// slot returns the nth request since the start, and its part of the buffer.
func (r *ring) slot(n int) (*request, []byte) {
	i := n % len(r.requests)
	return &r.requests[i], r.buffer[i*r.chunk : (i+1)*r.chunk : (i+1)*r.chunk]
}

// Drain waits for the requests in flight, after which the buffer may be reused.
func (r *ring) Drain() {
	for i := range r.requests {
		r.queue.wait(&r.requests[i])
	}
}
