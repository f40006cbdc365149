package auth

import (
	"net"
	"net/netip"
	"slices"
)

// Networks is a list of address ranges, such as ["10.0.0.0/8", "fd00::/8"] in a
// TOML file.
type Networks []netip.Prefix

// Contains reports whether any of the networks holds the address.
func (n Networks) Contains(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	return slices.ContainsFunc(n, func(network netip.Prefix) bool { return network.Contains(addr) })
}

// ends are the addresses of a TCP connection. They are invalid for other kinds.
type ends struct{ local, remote netip.AddrPort }

func endsOf(conn net.Conn) ends {
	return ends{addrPortOf(conn.LocalAddr()), addrPortOf(conn.RemoteAddr())}
}

func addrPortOf(addr net.Addr) netip.AddrPort {
	tcp, _ := addr.(*net.TCPAddr)
	both := tcp.AddrPort()
	return netip.AddrPortFrom(both.Addr().Unmap(), both.Port())
}

// onOneHost is true on loopback, and when a host connects to an address of its
// own, as the kernel then gives both ends that address.
func (e ends) onOneHost() bool {
	remote := e.remote.Addr()
	return remote.IsLoopback() || remote.IsValid() && remote == e.local.Addr()
}

func (e ends) allowClearText(plaintext Networks) bool {
	return e.onOneHost() || plaintext.Contains(e.remote.Addr())
}
