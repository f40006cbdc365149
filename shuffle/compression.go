package shuffle

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Compression says which frames of map output are compressed with LZ4.
type Compression int

const (
	// CompressAuto compresses when that saves time or the job: while the output
	// will not fit in memory and cores sit waiting for I/O, and whenever
	// scratch space is short.
	CompressAuto Compression = iota
	// CompressLZ4 compresses every frame that shrinks.
	CompressLZ4
	// CompressNone never compresses.
	CompressNone
)

var compressionNames = []string{"auto", "lz4", "none"}

func (c Compression) String() string { return compressionNames[c] }

// MarshalText implements [encoding.TextMarshaler].
func (c Compression) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Compression) UnmarshalText(text []byte) error {
	i := slices.Index(compressionNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("choose one of %s", strings.Join(compressionNames, ", "))
	}
	*c = Compression(i)
	return nil
}

// policy decides the frames of one run.
type policy struct {
	mode       Compression
	spare      *spareTime
	compressed *atomic.Int64
}

// policy returns the policy for a run that is about to be written.
func (n *Node) policy(spilled bool, coming forecast) policy {
	p := policy{n.config.Compression, &n.spare, &n.compressed}
	if p.mode == CompressAuto {
		switch overflow := n.overflow(coming.bytes); {
		case overflow == 0 && !spilled:
			p.mode = CompressNone
		case 2*overflow > n.config.Scratch.Free(): // the job's output may need the same disk
			p.mode = CompressLZ4
		}
	}
	return p
}

func (p policy) Compress(rawSize int, compress func() int) (size int) {
	switch {
	case p.mode == CompressLZ4:
		size = compress()
	case p.mode == CompressAuto && p.spare.available():
		start := time.Now()
		size = compress()
		p.spare.spend(time.Since(start))
	}
	if size > 0 {
		p.compressed.Add(int64(rawSize))
	}
	return size
}

// spareTime is an account that idle cores pay into and compression draws on.
// Compression so grows until the disk is no longer what the job waits for.
type spareTime struct {
	idle func() time.Duration

	mu            sync.Mutex
	seen, balance time.Duration
}

const (
	// Compression uses up the very idleness that pays for it. At this rate it
	// settles at three quarters of what the cores have to spare.
	spareTimeRate = 3

	// An old stall should not pay for compression long after.
	maxSpareTime = time.Second
)

func (s *spareTime) available() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	idle := s.idle()
	s.balance = min(s.balance+spareTimeRate*(idle-s.seen), maxSpareTime)
	s.seen = idle
	return s.balance > 0
}

func (s *spareTime) spend(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.balance -= d
}
