package main

import (
	"bytes"
	"io"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// hold starts a job that cannot pass the end of its first stage, because its
// line of progress goes to a full pipe. release lets it run to its end.
func (s shell) hold(line string) (p *process, release func()) {
	s.t.Helper()
	r, w, err := os.Pipe()
	check(s.t, err)
	s.t.Cleanup(func() { check(s.t, r.Close()) })
	capacity, err := unix.FcntlInt(w.Fd(), unix.F_GETPIPE_SZ, 0)
	check(s.t, err)
	_, err = w.Write(bytes.Repeat([]byte{'.'}, capacity))
	check(s.t, err)

	p = s.start(line, w)
	check(s.t, w.Close())
	return p, func() {
		printed, err := io.ReadAll(r)
		check(s.t, err)
		p.stderr.Write(printed[capacity:])
	}
}

// await polls until a state is reached. The limit only ends a test that hangs.
func await(t *testing.T, state string, reached func() bool) {
	t.Helper()
	for limit := time.Now().Add(2 * time.Minute); !reached(); time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("gave up waiting for %s", state)
		}
	}
}

func (s shell) awaitFile(pattern string) string {
	s.t.Helper()
	var matches []string
	await(s.t, pattern, func() bool {
		matches = s.glob(pattern)
		return len(matches) > 0
	})
	return matches[0]
}
