package quic

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/net/auth"
)

// A host is a thread with a network namespace of its own.
type host chan func()

func newHost(t *testing.T) (h host, thread int) {
	h = make(host)
	t.Cleanup(func() { close(h) })
	go func() {
		runtime.LockOSThread() // for good, so that the namespace ends with it
		for f := range h {
			f()
		}
	}()
	var err error
	if h.do(func() { thread, err = unix.Gettid(), unix.Unshare(unix.CLONE_NEWNET) }); err != nil {
		t.Fatal(err)
	}
	return h, thread
}

func (h host) do(f func()) {
	done := make(chan struct{})
	h <- func() { defer close(done); f() }
	<-done
}

func shell(t *testing.T, format string, args ...any) {
	if output, err := exec.Command("sh", "-ec", fmt.Sprintf(format, args...)).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

// isolated reports whether the test has a network namespace to itself. If not, it
// has run it in one.
func isolated(t *testing.T) bool {
	const variable = "SLUICE_TEST_ISOLATED"
	if os.Getenv(variable) != "" {
		return true
	}
	if _, err := exec.LookPath("ip"); err != nil {
		t.Skip("needs ip, to make a network")
	}
	var output strings.Builder
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), variable+"=1"), &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if err := cmd.Start(); err != nil {
		t.Skip("needs root, to make network namespaces:", err)
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("%v\n%s", err, &output)
	}
	return false
}

// The server listens on all its addresses, and is dialled at one that it would
// not answer from by itself.
func TestNarrowPathsThroughARouter(t *testing.T) {
	if !isolated(t) {
		return
	}
	data := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for i, mtu := range []struct{ near, far int }{{1500, 1500}, {1280, 1280}, {1500, 1400}, {1500, 1280}} {
		t.Run(fmt.Sprint(mtu), func(t *testing.T) {
			router, routerThread := newHost(t)
			server, serverThread := newHost(t)
			shell(t, `ip link add near%[1]d mtu %[2]d up type veth peer name near mtu %[2]d netns %[3]d
				ip address add 10.%[1]d.1.2/24 dev near%[1]d; ip route add 10.%[1]d.2.0/24 via 10.%[1]d.1.1`, i, mtu.near, routerThread)
			router.do(func() {
				shell(t, `ip link add far mtu %[2]d up type veth peer name far mtu %[2]d netns %[3]d; ip link set near up
					ip address add 10.%[1]d.1.1/24 dev near; ip address add 10.%[1]d.2.1/24 dev far
					echo 1 >/proc/sys/net/ipv4/ip_forward`, i, mtu.far, serverThread)
			})
			r := &rig{authority: must(auth.NewAuthority())}
			server.do(func() {
				shell(t, `ip link set far up; ip address add 10.%[1]d.2.2/24 dev far; ip address add 10.%[1]d.2.3/24 dev far
					ip route add default via 10.%[1]d.2.1`, i)
				r.listen(t, &net.UDPAddr{IP: net.IPv4zero, Port: 9866}, echo)
			})
			peer := Peer{Name: "server", Address: netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte(i), 2, 3}), 9866)}
			if err := roundTrip(t.Context(), dialerOf(t, must(r.authority.Issue(auth.DataNode, "client"))), peer, data); err != nil {
				t.Error(err)
			}
		})
	}
}
