package quic

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"sync"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

// A socket receives with GRO: the kernel hands over a whole train of packets in
// one call, and ReadBatch deals them to quic-go. The embedded methods let quic-go
// send with GSO.
type socket struct {
	*net.UDPConn
	coupler *coupler // nil unless the socket is connected

	backlogs sync.Map // a *backlog for the netip.AddrPort of each accepted connection

	in      *call
	buffer  [64 << 10]byte
	control [128]byte

	// The train that is being dealt.
	train      []byte
	packetSize int
	packetInfo []byte // the address it was sent to, on a wildcard socket
	source     netip.AddrPort
	sourceAddr *net.UDPAddr
}

func newSocket(conn *net.UDPConn) *socket {
	if raw, err := conn.SyscallConn(); err == nil {
		// Before Linux 5.0 this fails, and each train is one packet.
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_UDP, unix.UDP_GRO, 1) })
	}
	s := &socket{UDPConn: conn, in: newCall(conn, unix.SYS_RECVMSG)}
	if conn.RemoteAddr() != nil {
		s.coupler = &coupler{out: newCall(conn, unix.SYS_SENDMSG)}
	}
	return s
}

// ReadBatch is what quic-go reads with, if a socket has it. It passes on no ECN
// marks, which cost more than they gain here; the sender sees that and stops
// marking.
func (s *socket) ReadBatch(messages []ipv4.Message, _ int) (int, error) {
	for len(s.train) == 0 {
		if err := s.receive(); err != nil {
			return 0, err
		}
	}
	count := 0
	for ; count < len(messages) && len(s.train) > 0; count++ {
		size := min(s.packetSize, len(s.train))
		m := &messages[count]
		m.N, m.NN, m.Addr = copy(m.Buffers[0], s.train[:size]), copy(m.OOB, s.packetInfo), s.sourceAddr
		s.train = s.train[size:]
	}
	return count, nil
}

func (s *socket) receive() error {
	n, controlLen, source, err := s.in.receive(s.buffer[:], s.control[:])
	if errors.Is(err, unix.EMSGSIZE) {
		return nil // a router has refused a probe of the path's MTU, which is then just lost
	} else if err != nil {
		return err
	}
	if source != s.source {
		s.source, s.sourceAddr = source, net.UDPAddrFromAddrPort(source)
	}
	s.train, s.packetSize, s.packetInfo = s.buffer[:n], n, nil
	for control := s.control[:controlLen]; len(control) > 0; {
		header, body, rest, err := unix.ParseOneSocketControlMessage(control)
		if err != nil {
			return err
		}
		switch [2]int32{header.Level, header.Type} {
		case [2]int32{unix.IPPROTO_UDP, unix.UDP_GRO}:
			s.packetSize = int(binary.NativeEndian.Uint32(body))
		case [2]int32{unix.IPPROTO_IP, unix.IP_PKTINFO}, [2]int32{unix.IPPROTO_IPV6, unix.IPV6_PKTINFO}:
			s.packetInfo = control[:len(control)-len(rest)]
		}
		control = rest
	}
	if b, ok := s.backlogs.Load(source); ok && n > 0 {
		b.(*backlog).admit((n + s.packetSize - 1) / s.packetSize)
	}
	return nil
}

// WriteMsgUDP is what quic-go sends with. Bulk data leaves by connected sockets.
func (s *socket) WriteMsgUDP(b, oob []byte, to *net.UDPAddr) (n, oobn int, err error) {
	if s.coupler == nil {
		return s.UDPConn.WriteMsgUDP(b, oob, to)
	}
	if err := s.coupler.send(b, oob); err != nil {
		return 0, 0, err
	}
	return len(b), len(oob), nil
}
