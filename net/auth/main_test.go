package auth

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
)

// dialVariable makes the test binary a client, which holds a connection to that
// address until its standard input ends.
const dialVariable = "AUTH_TEST_DIAL"

func TestMain(m *testing.M) {
	address := os.Getenv(dialVariable)
	if address == "" {
		os.Exit(m.Run())
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	_, _ = io.Copy(conn, os.Stdin)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect checks that err has all the words, or is nil if there are none.
func expect(t testing.TB, err error, words ...string) {
	t.Helper()
	if len(words) == 0 {
		check(t, err)
	}
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got the error %v, want one with %q", err, word)
		}
	}
}

func newAuthority(t testing.TB) *Authority {
	t.Helper()
	a, err := NewAuthority()
	check(t, err)
	return a
}

func issue(t testing.TB, a *Authority, role Role, name string) *Identity {
	t.Helper()
	identity, err := a.Issue(role, name)
	check(t, err)
	return identity
}

func closeLater(t testing.TB, c io.Closer) { t.Cleanup(func() { _ = c.Close() }) }

func listen(t *testing.T, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil && strings.HasPrefix(address, "[") {
		t.Skip("needs IPv6:", err)
	}
	check(t, err)
	closeLater(t, listener)
	return listener
}

func accept(t *testing.T, listener net.Listener) net.Conn {
	t.Helper()
	conn, err := listener.Accept()
	check(t, err)
	closeLater(t, conn)
	return conn
}

// connected returns the ends of a connection on loopback.
func connected(t *testing.T) (client, server net.Conn) {
	t.Helper()
	listener := listen(t, "127.0.0.1:0")
	client, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	closeLater(t, client)
	return client, accept(t, listener)
}
