package quic

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxBacklog is how many packets quic-go queues for a connection. It drops more.
	maxBacklog = 256

	// A connection is waited for in pauses, until patience runs out.
	pause    = 50 * time.Microsecond
	patience = 20 * time.Millisecond
)

// A backlog counts the packets that a connection has been dealt and has yet to
// process. Holding packets back in the socket, which has room for thousands,
// keeps a busy core from looking like a congested network.
type backlog struct {
	processed func() uint64
	dealt     uint64
}

// admit waits until the connection has room for more packets.
func (b *backlog) admit(packets int) {
	hasRoom := func() bool {
		processed := b.processed()
		b.dealt = max(b.dealt, processed) // its handshake came before the counting
		return b.dealt+uint64(packets) <= processed+maxBacklog
	}
	if !hasRoom() {
		runtime.Gosched() // the connection may be next on this very core
		for started := time.Now(); !hasRoom(); {
			if time.Since(started) > patience { // the missing packets were not its own, or it has ended
				b.dealt = b.processed()
				break
			}
			_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(pause))), nil) // time.Sleep takes a millisecond
		}
	}
	b.dealt += uint64(packets)
}
