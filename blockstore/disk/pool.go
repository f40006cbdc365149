package disk

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/blockstore/direct"
)

const (
	smallBuffer = 64 << 10
	largeBuffer = 1 << 20

	defaultPoolSize = 64 << 20
	minPoolSize     = 4 << 20

	poolIdleTime = 2 * time.Second
)

// A Pool bounds the memory in which appended bytes wait for their disks. When
// it is empty, writers wait. When it is idle, it holds no memory.
type Pool struct{ small, large shelf }

// NewPool returns a pool of size bytes, at least 4 MiB. Zero means 64 MiB.
func NewPool(size int64) *Pool {
	if size == 0 {
		size = defaultPoolSize
	}
	size = max(size, minPoolSize)
	return &Pool{
		small: shelf{size: smallBuffer, taken: make(chan struct{}, size/4/smallBuffer)},
		large: shelf{size: largeBuffer, taken: make(chan struct{}, size/4*3/largeBuffer)},
	}
}

// A shelf holds the buffers of one size.
type shelf struct {
	size  int
	taken chan struct{} // an element for each buffer that is out
	loans atomic.Int32

	mu     sync.Mutex
	region *direct.Region
	fresh  direct.Arena // memory that was never touched, which is dear
	spare  []*buffer    // the most recently used last
	out    int
	idle   *time.Timer
}

// A buffer goes back to its shelf when its last holder releases it.
type buffer struct {
	bytes   []byte
	shelf   *shelf
	holders atomic.Int32
}

func (s *shelf) exhausted() bool { return len(s.taken) == cap(s.taken) }

// take waits for a buffer.
func (s *shelf) take() (*buffer, error) {
	s.taken <- struct{}{}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.region == nil {
		region, err := direct.NewRegion(s.size * cap(s.taken))
		if err != nil {
			<-s.taken
			return nil, err
		}
		s.region, s.fresh = region, direct.NewArena(region.Bytes())
	}
	if len(s.spare) == 0 {
		s.spare = append(s.spare, &buffer{bytes: s.fresh.Take(s.size), shelf: s})
	}
	b := s.spare[len(s.spare)-1]
	s.spare = s.spare[:len(s.spare)-1]
	s.out++
	return b.hold(), nil
}

func (b *buffer) hold() *buffer {
	b.holders.Add(1)
	return b
}

// release does nothing to a nil buffer.
func (b *buffer) release() {
	if b == nil || b.holders.Add(-1) > 0 {
		return
	}
	s := b.shelf
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spare = append(s.spare, b)
	<-s.taken
	if s.out--; s.out > 0 {
		return
	}
	if s.idle == nil {
		s.idle = time.AfterFunc(poolIdleTime, s.freeIfIdle)
	} else {
		s.idle.Reset(poolIdleTime)
	}
}

func (s *shelf) freeIfIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out == 0 && s.region != nil {
		s.region.Free()
		s.region, s.spare = nil, nil
	}
}

// lend holds b for a caller, who may wait for a peer as long as it likes. A
// quarter of each shelf is never lent, so that some buffers wait only for disks.
func (b *buffer) lend() bool {
	if int(b.shelf.loans.Add(1)) > cap(b.shelf.taken)*3/4 {
		b.shelf.loans.Add(-1)
		return false
	}
	b.hold()
	return true
}

func (b *buffer) endLoan() {
	b.shelf.loans.Add(-1)
	b.release()
}
