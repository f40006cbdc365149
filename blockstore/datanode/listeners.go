package datanode

import (
	"errors"
	"net"
	"syscall"
)

// Listeners are a node's ports. QUIC must have the number that Transfer has.
type Listeners struct {
	Transfer *net.TCPListener
	QUIC     *net.UDPConn
	IPC      net.Listener
}

// Listen binds a node's ports at two "host:port" addresses. Port 0 is any free one.
func Listen(transfer, ipc string) (l Listeners, err error) {
	address, err := net.ResolveTCPAddr("tcp", transfer)
	if err != nil {
		return l, err
	}
	for attempt := 1; ; attempt++ {
		if l.Transfer, err = net.ListenTCP("tcp", address); err != nil {
			return l, err
		}
		l.QUIC, err = net.ListenUDP("udp", &net.UDPAddr{IP: address.IP, Zone: address.Zone, Port: l.Transfer.Addr().(*net.TCPAddr).Port})
		if err == nil {
			break
		}
		// A number that is free for TCP may be taken for UDP.
		if _ = l.Transfer.Close(); address.Port != 0 || !errors.Is(err, syscall.EADDRINUSE) || attempt == 20 {
			return l, err
		}
	}
	if l.IPC, err = net.Listen("tcp", ipc); err != nil {
		_, _ = l.Transfer.Close(), l.QUIC.Close()
	}
	return l, err
}

// Close is for listeners that are not given to [DataNode.Run] after all.
func (l Listeners) Close() { _, _, _ = l.Transfer.Close(), l.QUIC.Close(), l.IPC.Close() }
