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
	if l.Transfer, l.QUIC, err = ListenTransfer(transfer); err != nil {
		return l, err
	}
	if l.IPC, err = net.Listen("tcp", ipc); err != nil {
		_, _ = l.Transfer.Close(), l.QUIC.Close()
	}
	return l, err
}

// ListenTransfer binds one port for both TCP and UDP.
func ListenTransfer(address string) (*net.TCPListener, *net.UDPConn, error) {
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, nil, err
	}
	for attempt := 1; ; attempt++ {
		tcp, err := net.ListenTCP("tcp", at)
		if err != nil {
			return nil, nil, err
		}
		udp, err := net.ListenUDP("udp", &net.UDPAddr{IP: at.IP, Zone: at.Zone, Port: tcp.Addr().(*net.TCPAddr).Port})
		if err == nil {
			return tcp, udp, nil
		}
		// A number that is free for TCP may be taken for UDP.
		if _ = tcp.Close(); at.Port != 0 || !errors.Is(err, syscall.EADDRINUSE) || attempt == 20 {
			return nil, nil, err
		}
	}
}

// Close is for listeners that are not given to [DataNode.Run] after all.
func (l Listeners) Close() { _, _, _ = l.Transfer.Close(), l.QUIC.Close(), l.IPC.Close() }
