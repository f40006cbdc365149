package mount

import (
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/direct"
)

const (
	// chunkSize is how much a stream fetches at once. A chunk may cost a call to the NameNode.
	chunkSize = 4 << 20

	// maxStreams bounds the memory for reading ahead, at three chunks each. Further
	// readers fetch only what they are asked for.
	maxStreams = 16

	// maxIdle is how long a program that has stopped reading keeps its place among them.
	maxIdle = 2 * time.Second
)

// A chunkBuffer is on huge pages, as the kernel pins each page of a reply separately.
// Its bytes are valid only while it is reachable.
type chunkBuffer struct{ bytes []byte }

var chunkBuffers = sync.Pool{New: func() any {
	region, err := direct.NewRegion(chunkSize)
	if err != nil {
		return &chunkBuffer{make([]byte, chunkSize)}
	}
	buffer := &chunkBuffer{region.Bytes()}
	runtime.AddCleanup(buffer, (*direct.Region).Free, region)
	return buffer
}}

// A chunk is part of a file. The kernel copies straight out of it, so it counts its users.
type chunk struct {
	offset  int64
	data    []byte
	arrived time.Time
	pooled  *chunkBuffer
	loans   atomic.Int32
}

func newChunk(offset, size int64) *chunk {
	if size <= requestSize {
		return &chunk{offset: offset, data: make([]byte, size)}
	}
	pooled := chunkBuffers.Get().(*chunkBuffer)
	return &chunk{offset: offset, data: pooled.bytes[:size], pooled: pooled}
}

func (c *chunk) end() int64 { return c.offset + int64(len(c.data)) }

// release is called by the chunk's owner, and for each loan.
func (c *chunk) release() {
	if c != nil && c.loans.Add(-1) < 0 && c.pooled != nil {
		chunkBuffers.Put(c.pooled)
	}
}

func (c *chunk) lend(data []byte) fuse.ReadResult {
	c.loans.Add(1)
	return loan{fuse.ReadResultData(data), c}
}

type loan struct {
	fuse.ReadResult
	chunk *chunk
}

func (l loan) Done() { l.chunk.release() }

// A stream reads a file in order, ahead of the program that wants it.
type stream struct {
	chunks  chan *chunk
	err     error // why chunks was closed
	stopped chan struct{}
}

func startStream(version *blockstore.File, offset int64) *stream {
	s := &stream{chunks: make(chan *chunk, 1), err: io.ErrUnexpectedEOF, stopped: make(chan struct{})}
	go func() {
		defer close(s.chunks)
		source := version.Section(offset, version.Size()-offset)
		defer source.Close() //nolint:errcheck // it was only read
		for offset < version.Size() {
			c := newChunk(offset, min(chunkSize, version.Size()-offset))
			if _, err := io.ReadFull(source, c.data); err != nil {
				s.err = err
				c.release()
				return
			}
			offset, c.arrived = c.end(), time.Now()
			select {
			case s.chunks <- c:
			case <-s.stopped:
				c.release()
				return
			}
		}
	}()
	return s
}

func (s *stream) next() (*chunk, error) {
	if c, ok := <-s.chunks; ok {
		return c, nil
	}
	return nil, s.err
}

// stop does not wait for the chunk in flight.
func (s *stream) stop() {
	close(s.stopped)
	go func() {
		for c := range s.chunks {
			c.release()
		}
	}()
}

// takePlace reports whether the reader may hold a stream's memory.
func (r *reader) takePlace() bool {
	if r.idle == nil {
		select {
		case r.file.fs.streams <- struct{}{}:
			r.idle = time.AfterFunc(maxIdle, func() {
				r.mu.Lock()
				defer r.mu.Unlock()
				if r.idle != nil && time.Since(r.used) >= maxIdle { // or it has been waiting for a slow read
					r.rest()
				}
			})
		default:
		}
	}
	return r.idle != nil
}

// stayOrRest follows a read that went up to an offset.
func (r *reader) stayOrRest(offset int64) {
	switch {
	case r.idle == nil:
	case offset >= r.version.Size():
		r.rest()
	default:
		r.used = time.Now()
		r.idle.Reset(maxIdle)
	}
}

// rest lets go of all that has been read ahead.
func (r *reader) rest() {
	r.endStream()
	r.setChunk(nil)
	if r.run = 0; r.idle != nil {
		r.idle.Stop()
		r.idle = nil
		<-r.file.fs.streams
	}
}
