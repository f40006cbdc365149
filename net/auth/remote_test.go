package auth

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A host is a thread in a network namespace of its own.
type host struct {
	thread int
	work   chan func()
}

func newHost(t *testing.T) *host {
	t.Helper()
	if _, err := exec.LookPath("ip"); err != nil {
		t.Skip("needs iproute2:", err)
	}
	h := &host{work: make(chan func())}
	t.Cleanup(func() { close(h.work) })
	go func() {
		runtime.LockOSThread() // never unlocked, so that the thread ends too
		for f := range h.work {
			f()
		}
	}()
	var err error
	h.do(func() { h.thread, err = unix.Gettid(), unix.Unshare(unix.CLONE_NEWNET) })
	if err != nil {
		t.Skip("needs root, to make network namespaces:", err)
	}
	return h
}

func (h *host) do(f func()) {
	done := make(chan struct{})
	h.work <- func() { f(); close(done) }
	<-done
}

func (h *host) ip(t *testing.T, commands string) {
	t.Helper()
	cmd := exec.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.ReplaceAll(commands, "; ", "\n") + "\n")
	var output []byte
	var err error
	h.do(func() { output, err = cmd.CombinedOutput() })
	if err != nil {
		t.Skipf("needs veth devices and IPv6: %v: %s", err, output)
	}
}

// A meeting is what came of one attempt to connect.
type meeting struct {
	client, server            net.Conn
	dialErr, admitErr, claims error
}

func meet(t *testing.T, from, to *host, address string, dialer Dialer, role Role, gate Gate) (m meeting) {
	t.Helper()
	var listener net.Listener
	var err error
	to.do(func() { listener, err = net.Listen("tcp", address) })
	check(t, err)
	closeLater(t, listener)
	admitted := make(chan struct{})
	go func() {
		defer close(admitted)
		if m.server, m.admitErr = listener.Accept(); m.admitErr == nil {
			m.server, m.admitErr = gate.Admit(m.server)
		}
	}()
	from.do(func() { m.client, m.dialErr = dialer.Dial(t.Context(), listener.Addr().String(), role) })
	if m.dialErr != nil {
		_ = listener.Close()
	} else {
		closeLater(t, m.client)
		_, err := io.WriteString(m.client, "hrpc")
		check(t, err)
	}
	<-admitted
	if m.server != nil {
		closeLater(t, m.server)
		to.do(func() { m.claims = gate.VerifyClaim(m.server, "ann") })
	}
	return m
}

func (m meeting) carries(t *testing.T, wantTLS bool) {
	t.Helper()
	check(t, m.dialErr)
	check(t, m.admitErr)
	got := make([]byte, 4)
	_, err := io.ReadFull(m.server, got)
	if _, isTLS := m.server.(*tls.Conn); isTLS != wantTLS || string(got) != "hrpc" || err != nil {
		t.Fatalf("read %q, %v from a %T", got, err, m.server)
	}
}

func TestOtherHosts(t *testing.T) {
	client, server := newHost(t), newHost(t)
	client.ip(t, fmt.Sprint("link add wire type veth peer name wire netns ", server.thread))
	server.ip(t, "addr add 192.0.2.1/24 dev wire; addr add 2001:db8::1/64 dev wire nodad; link set wire up; link set lo up")
	client.ip(t, "addr add 192.0.2.2/24 dev wire; addr add 2001:db8::2/64 dev wire nodad; link set wire up")
	a := newAuthority(t)
	identity, secure := issue(t, a, NameNode, "nn"), Dialer{Roots: a.Roots()}
	elsewhere := Networks{netip.MustParsePrefix("198.51.100.0/24")}
	strict := Gate{Identity: identity, Trusted: elsewhere, Plaintext: elsewhere}

	for address, network := range map[string]string{"192.0.2.1:0": "192.0.2.0/24", "[2001:db8::1]:0": "2001:db8::/64"} {
		listed := Networks{netip.MustParsePrefix(network)}
		t.Run(address, func(t *testing.T) {
			m := meet(t, client, server, address, secure, NameNode, strict)
			m.carries(t, true)
			expect(t, m.claims, "trusted_networks", "sluice token issue")

			m = meet(t, client, server, address, Dialer{}, NameNode, Gate{Identity: identity, Trusted: listed})
			expect(t, m.admitErr, "plaintext_networks")
			if m.server == nil {
				t.Fatal("there is no connection on which to tell the client")
			}

			m = meet(t, client, server, address, Dialer{a.Roots(), listed}, NameNode, Gate{Identity: identity, Plaintext: listed})
			m.carries(t, false)
			expect(t, m.claims, "trusted_networks")

			m = meet(t, client, server, address, secure, NameNode, Gate{Identity: identity, Trusted: listed})
			m.carries(t, true)
			expect(t, m.claims)

			expect(t, meet(t, client, server, address, secure, DataNode, strict).dialErr, "not a datanode")
			expect(t, meet(t, client, server, address, Dialer{Roots: newAuthority(t).Roots()}, NameNode, strict).dialErr, "does not belong")
			expect(t, meet(t, client, server, address, secure, NameNode, Gate{}).dialErr, "plaintext_networks")

			// A host's own address is as good as loopback.
			m = meet(t, server, server, address, secure, NameNode, strict)
			m.carries(t, false)
			expect(t, m.claims)
		})
	}
}
