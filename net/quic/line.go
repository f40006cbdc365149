package quic

import (
	"io"
	"net"
	"slices"
	"sync"
)

const (
	// A write of longWrite bytes waits in line. While others wait too, it sends
	// maxTurn bytes at a time, so that the size of its writes gains a stream little.
	longWrite = 16 << 10
	maxTurn   = 256 << 10

	// Lower urgencies are served first, and streams of one urgency a packet each in turn.
	usualUrgency = 3 // quic-go's default
	lastUrgency  = usualUrgency + 2
)

// A line has the long writes of a connection sent one after another. Left alone,
// quic-go takes a packet from each, and each packet then wakes another reader.
//
// Places are only priorities: a stream whose reader has stopped holds up nobody, and
// short writes share the connection with the first in line.
type line struct {
	mu      sync.Mutex
	waiting []sender
}

type sender interface {
	io.Writer
	SetPriority(urgency int8, incremental bool)
}

// send writes parts, which hold size bytes.
func (l *line) send(s sender, parts net.Buffers, size int) (n int, err error) {
	for n < size && err == nil {
		end := size
		if l.join(s) > 0 {
			end = min(size, n+maxTurn)
		}
		for n < end && err == nil {
			var sent int
			sent, err = s.Write(parts[0][:min(end-n, len(parts[0]))])
			if n, parts[0] = n+sent, parts[0][sent:]; len(parts[0]) == 0 {
				parts = parts[1:]
			}
		}
		l.leave(s)
	}
	return n, err
}

// join returns how many are ahead.
func (l *line) join(s sender) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	ahead := len(l.waiting)
	s.SetPriority(int8(min(usualUrgency+ahead, lastUrgency)), true)
	l.waiting = append(l.waiting, s)
	return ahead
}

func (l *line) leave(s sender) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.SetPriority(usualUrgency, true) // for its last bytes, which Write does not wait for
	l.waiting = slices.DeleteFunc(l.waiting, func(other sender) bool { return other == s })
	for place, next := range l.waiting[:min(len(l.waiting), lastUrgency-usualUrgency)] {
		next.SetPriority(int8(usualUrgency+place), true)
	}
}
