// Package quic carries byte streams between DataNodes over QUIC, and presents
// each as a [net.Conn].
//
// It adds to quic-go what bulk transfer needs: GRO, wide windows, a pool of
// connections, turns for long writes, and prompt news of a peer's death. A
// [Listener] and a [Dialer] are safe for concurrent use.
package quic

import (
	"crypto/tls"
	"net"
	"sync"
	"time"

	quicgo "github.com/quic-go/quic-go"
)

const (
	protocol = "sluice-transfer/1"

	// streamWindow covers a millisecond of a 25 Gbit/s link; a wider one costs more
	// in cache misses than it gains. It also bounds the memory that a stream takes
	// while its reader waits for a disk.
	streamWindow = 3 << 20

	// maxStreams is how many streams one connection carries at once.
	maxStreams = 4096

	// firstPacket is QUIC's least, which fits any tunnel. Probes then find the
	// largest that the path takes.
	firstPacket = 1200

	// silence is how long a peer may say nothing before it is taken for dead.
	silence = 10 * time.Second

	// pulse is how soon a dialer with nothing to send learns that its peer's process
	// has died, as only a packet brings the news that a port has closed.
	pulse = 250 * time.Millisecond
)

func config() *quicgo.Config {
	return &quicgo.Config{
		InitialStreamReceiveWindow: streamWindow,
		MaxStreamReceiveWindow:     streamWindow,
		// Streams that wait for a slow disk must leave room for the others.
		InitialConnectionReceiveWindow: 64 * streamWindow,
		MaxConnectionReceiveWindow:     64 * streamWindow,
		MaxIncomingStreams:             maxStreams,
		MaxIncomingUniStreams:          -1,
		MaxIdleTimeout:                 silence,
		InitialPacketSize:              firstPacket,
		KeepAlivePeriod:                pulse,
	}
}

func withProtocol(config *tls.Config) *tls.Config {
	config = config.Clone()
	config.NextProtos = []string{protocol}
	return config
}

// A stream is a QUIC stream that closes as a TCP connection does.
type stream struct {
	*quicgo.Stream
	conn *quicgo.Conn

	writing sync.Mutex // quic-go forbids Close during a Write
	closed  sync.Once
}

func (s *stream) LocalAddr() net.Addr  { return s.conn.LocalAddr() }
func (s *stream) RemoteAddr() net.Addr { return s.conn.RemoteAddr() }

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p)
	if err != nil && PeerRestarted(err) {
		<-s.conn.Context().Done() // by which a dialer knows, a moment after the streams do
	}
	return n, err
}

func (s *stream) Write(p []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.Stream.Write(p)
}

// Close interrupts Read and Write. What was written before is still delivered.
func (s *stream) Close() error {
	s.closed.Do(func() {
		s.CancelRead(0)
		if s.writing.TryLock() {
			_ = s.Stream.Close() // it fails if the peer has stopped reading
			s.writing.Unlock()
		} else {
			s.CancelWrite(0)
		}
	})
	return nil
}
