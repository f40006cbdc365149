package quic

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A call is sendmsg or recvmsg on a socket, made without telling Go's scheduler.
// Neither blocks, but a train takes so long to copy that the scheduler would think
// so, and wake another thread to take over. A call serves one goroutine at a time.
type call struct {
	raw     syscall.RawConn
	attempt func(fd uintptr) (done bool) // made once, as it would be allocated each time

	header unix.Msghdr
	vector unix.Iovec
	peer   unix.RawSockaddrInet6 // or the shorter address of IPv4
	n      int
	errno  unix.Errno

	link net.Interface // of the last peer with a link-local address
}

func newCall(conn *net.UDPConn, number uintptr) *call {
	c := new(call)
	c.raw, _ = conn.SyscallConn() // it fails only for a nil conn
	c.attempt = func(fd uintptr) bool {
		n, _, errno := unix.RawSyscall(number, fd, uintptr(unsafe.Pointer(&c.header)), 0)
		c.n, c.errno = int(n), errno
		return errno != unix.EAGAIN
	}
	return c
}

func (c *call) aim(data, control []byte) {
	c.vector.Base = unsafe.SliceData(data)
	c.vector.SetLen(len(data))
	c.header = unix.Msghdr{Iov: &c.vector, Iovlen: 1, Control: unsafe.SliceData(control)}
	c.header.SetControllen(len(control))
}

func (c *call) result(name string, err error) error {
	if err == nil && c.errno != 0 {
		return os.NewSyscallError(name, c.errno)
	}
	return err
}

// send needs a connected socket.
func (c *call) send(data, control []byte) error {
	c.aim(data, control)
	return c.result("sendmsg", c.raw.Write(c.attempt))
}

func (c *call) receive(data, control []byte) (n, controlLen int, source netip.AddrPort, err error) {
	c.aim(data, control)
	c.header.Name, c.header.Namelen = (*byte)(unsafe.Pointer(&c.peer)), unix.SizeofSockaddrInet6
	if err := c.result("recvmsg", c.raw.Read(c.attempt)); err != nil {
		return 0, 0, source, err
	}
	ip := netip.AddrFrom16(c.peer.Addr)
	if c.peer.Family == unix.AF_INET {
		ip = netip.AddrFrom4((*unix.RawSockaddrInet4)(unsafe.Pointer(&c.peer)).Addr)
	} else if c.peer.Scope_id != 0 {
		ip = ip.WithZone(c.zone(int(c.peer.Scope_id)))
	}
	port := binary.BigEndian.Uint16((*[2]byte)(unsafe.Pointer(&c.peer.Port))[:])
	return c.n, int(c.header.Controllen), netip.AddrPortFrom(ip, port), nil
}

// zone names an interface. Given its number, package net would list them all for each reply.
func (c *call) zone(index int) string {
	if index != c.link.Index {
		c.link = net.Interface{Index: index, Name: strconv.Itoa(index)}
		if link, err := net.InterfaceByIndex(index); err == nil {
			c.link = *link
		}
	}
	return c.link.Name
}
