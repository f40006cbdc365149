package quic

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/net/auth"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type rig struct {
	authority *auth.Authority
	socket    *net.UDPConn
	listener  *Listener
	dialer    *Dialer
	peer      Peer
}

// newRig starts a listener that calls serve for each stream.
func newRig(t testing.TB, serve func(net.Conn)) *rig {
	r := &rig{authority: must(auth.NewAuthority())}
	r.listen(t, &net.UDPAddr{IP: net.IP{127, 0, 0, 1}}, serve)
	r.peer = Peer{Name: "server", Address: r.socket.LocalAddr().(*net.UDPAddr).AddrPort()}
	r.dialer = dialerOf(t, must(r.authority.Issue(auth.DataNode, "client")))
	return r
}

func dialerOf(t testing.TB, identity *auth.Identity) *Dialer {
	dialer := NewDialer(func(name string) *tls.Config { return identity.ClientTLS(auth.DataNode, name) })
	t.Cleanup(dialer.Close)
	return dialer
}

func (r *rig) listen(t testing.TB, address *net.UDPAddr, serve func(net.Conn)) {
	r.socket = must(net.ListenUDP("udp", address))
	listener := must(Listen(r.socket, must(r.authority.Issue(auth.DataNode, "server")).ServerTLS(auth.DataNode), [32]byte{1}))
	r.listener = listener
	var group sync.WaitGroup
	group.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			group.Go(func() { serve(conn); _ = conn.Close() })
		}
	})
	t.Cleanup(func() { _ = listener.Close(); group.Wait() })
}

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

func roundTrip(ctx context.Context, dialer *Dialer, peer Peer, data []byte) error {
	conn, err := dialer.Dial(ctx, peer)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	go func() { _, _ = conn.Write(data) }()
	got := make([]byte, len(data))
	if _, err := io.ReadFull(conn, got); err != nil {
		return err
	}
	if !bytes.Equal(got, data) {
		return errors.New("the echo differs")
	}
	return nil
}

func TestStreamsCarryTheirOwnBytes(t *testing.T) {
	r := newRig(t, echo)
	var group sync.WaitGroup
	for i := range 3 * MaxConns {
		group.Go(func() {
			data := make([]byte, 1+i*i*50_000)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(data)
			if err := roundTrip(t.Context(), r.dialer, r.peer, data); err != nil {
				t.Errorf("stream %d: %v", i, err)
			}
		})
	}
	group.Wait()
}

func TestIPv6(t *testing.T) {
	address := &net.UDPAddr{IP: net.IPv6loopback}
	probe, err := net.ListenUDP("udp", address)
	if err != nil {
		t.Skip("needs IPv6:", err)
	}
	_ = probe.Close()
	r := newRig(t, echo)
	r.listen(t, address, echo)
	peer := Peer{Name: "server", Address: r.socket.LocalAddr().(*net.UDPAddr).AddrPort()}
	if err := roundTrip(t.Context(), r.dialer, peer, make([]byte, 100_000)); err != nil {
		t.Error(err)
	}
}

func TestOnlyBulkStreamsSpreadOverConnections(t *testing.T) {
	r := newRig(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	for _, tt := range []struct{ size, want int }{{100, 1}, {bulkBytes, MaxConns}} {
		for range 2 * MaxConns {
			conn := must(r.dialer.Dial(t.Context(), r.peer))
			defer func() { _ = conn.Close() }()
			must(conn.Write(make([]byte, tt.size)))
		}
		if got := len(r.dialer.links[r.peer]); got != tt.want {
			t.Errorf("streams of %d bytes took %d connections, want %d", tt.size, got, tt.want)
		}
	}
}

func TestOnlyTheClustersDataNodesConnect(t *testing.T) {
	r := newRig(t, echo)
	impostor := Peer{Name: "another", Address: r.peer.Address}
	for name, err := range map[string]error{
		"a server with another name": roundTrip(t.Context(), r.dialer, impostor, []byte("x")),
		"a client with another role": roundTrip(t.Context(), dialerOf(t, must(r.authority.Issue(auth.Operator, "client"))), r.peer, []byte("x")),
		"a foreign client":           roundTrip(t.Context(), dialerOf(t, must(must(auth.NewAuthority()).Issue(auth.DataNode, "client"))), r.peer, []byte("x")),
	} {
		if err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestDeathIsNoticedWithoutATimeout(t *testing.T) {
	r := newRig(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	conn := must(r.dialer.Dial(t.Context(), r.peer))
	defer func() { _ = conn.Close() }()
	must(conn.Write(make([]byte, 1<<20)))
	_ = r.socket.Close() // as the kernel does for a killed process: no goodbye is sent

	_ = conn.SetDeadline(time.Now().Add(silence - time.Second))
	_, _ = conn.Write(make([]byte, 1<<20))
	if _, err := conn.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("Read = %v", err)
	}
	if err := roundTrip(t.Context(), r.dialer, r.peer, []byte("x")); err == nil {
		t.Fatal("a dead peer answered")
	}
	r.listen(t, net.UDPAddrFromAddrPort(r.peer.Address), echo)
	if err := roundTrip(t.Context(), r.dialer, r.peer, []byte("x")); err != nil {
		t.Fatalf("after the peer's restart: %v", err)
	}
}

func TestCloseDeliversWhatWasWritten(t *testing.T) {
	r := newRig(t, func(conn net.Conn) { _, _ = conn.Write([]byte("refused")) })
	conn := must(r.dialer.Dial(t.Context(), r.peer))
	defer func() { _ = conn.Close() }()
	if _, err := conn.Write(make([]byte, 2*streamWindow)); err == nil {
		t.Error("a write that nobody reads succeeded")
	}
	if got, err := io.ReadAll(conn); string(got) != "refused" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
}

func BenchmarkStream(b *testing.B) {
	r := newRig(b, func(conn net.Conn) {
		for buffer := make([]byte, 1<<20); ; {
			if _, err := io.ReadFull(conn, buffer); err != nil {
				return
			}
		}
	})
	conn := must(r.dialer.Dial(b.Context(), r.peer))
	defer func() { _ = conn.Close() }()
	data := make([]byte, 1<<20)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		must(conn.Write(data))
	}
}
