package namespace

import (
	"bytes"
	"testing"
)

var (
	admin = Caller{User: "hdfs", Superuser: true}
	alice = Caller{User: "alice", Groups: []string{"staff"}}
	bob   = Caller{User: "bob", Groups: []string{"staff", "ops"}}
	carol = Caller{User: "carol"}
)

type failer interface {
	Helper()
	Fatal(...any)
}

func encode(t failer, s *Snapshot) []byte {
	t.Helper()
	var b bytes.Buffer
	if n, err := s.WriteTo(&b); err != nil || n != int64(b.Len()) {
		t.Fatal("WriteTo:", n, err)
	}
	return b.Bytes()
}

func load(t failer, b []byte) *State {
	t.Helper()
	s, err := Load(bytes.NewReader(b))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// A fixture is a State whose root is open to all, with a clock that ticks once a command.
type fixture struct {
	*State
	t   testing.TB
	now int64
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{State: New(), t: t, now: 1_800_000_000_000}
	f.must(admin, &Initialize{"cluster", "hdfs"})
	f.must(admin, &StartEpoch{7})
	f.must(admin, &SetPermission{"/", 0o777})
	return f
}

func (f *fixture) keyed(key RetryKey, caller Caller, c Command) (Result, error) {
	f.now++
	return f.Apply(&Entry{Time: f.now, Caller: caller, Retry: key, Command: c})
}

func (f *fixture) try(caller Caller, c Command) (Result, error) {
	return f.keyed(RetryKey{}, caller, c)
}

func (f *fixture) must(caller Caller, c Command) Result {
	r, err := f.try(caller, c)
	if err != nil {
		f.t.Helper()
		f.t.Fatalf("%T%+v: %v", c, c, err)
	}
	return r
}

func create(path string) *Create {
	return &Create{Path: path, Holder: "writer", Mode: 0o644, Replication: 3, BlockSize: 1024, CreateParent: true}
}

// begin leaves alice writing the last of the blocks, and returns that.
func (f *fixture) begin(c *Create, lengths ...int64) (FileRef, BlockRef) {
	file := FileRef{f.must(alice, c).Status.ID, c.Path}
	var last BlockRef
	for _, length := range lengths {
		last = refOf(f.must(alice, &AddBlock{file, c.Holder, last}).Block)
		last.Length = length
	}
	return file, last
}

func (f *fixture) write(c *Create, lengths ...int64) BlockRef {
	file, last := f.begin(c, lengths...)
	f.must(alice, &Complete{file, c.Holder, last})
	return last
}

// stat gives the zero Status for a missing path.
func (f *fixture) stat(path string) Status {
	f.t.Helper()
	st, _, err := f.Stat(admin, path)
	if err != nil {
		f.t.Fatal(err)
	}
	return st
}

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}
