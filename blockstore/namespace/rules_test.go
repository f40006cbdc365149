package namespace

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
)

// sampleTree belongs to alice and the group staff, except for /tmp.
func sampleTree(t testing.TB) *fixture {
	f := newFixture(t)
	f.must(admin, &SetOwner{"/", "", "staff"})
	for _, dir := range []string{"/d/sub", "/empty", "/full"} {
		f.must(alice, &Mkdirs{dir, 0o755, true})
	}
	f.write(create("/d/f"), 1024, 1024, 100)
	f.write(create("/d/g"), 300)
	f.write(create("/d/zero"))
	f.write(create("/full/f"), 1024)
	f.write(&Create{"/d/wide", "writer", 0o644, 3, 2048, false, false}, 10)
	f.begin(create("/d/open"), 1024, 5)
	f.write(create("/d/cut"), 1000)
	f.must(alice, &Truncate{"/d/cut", 10})
	f.must(alice, &Mkdirs{"/private", 0o700, false})
	f.write(create("/private/f"), 1)
	f.must(alice, &Mkdirs{"/group", 0o070, false})
	f.must(admin, &Mkdirs{"/tmp", 0o1777, false})
	f.write(create("/tmp/alices"), 1)
	f.must(bob, create("/tmp/bobs"))
	f.must(alice, &Mkdirs{"/public/locked", 0o777, true})
	f.must(alice, &SetPermission{"/public/locked", 0})
	f.must(alice, &Mkdirs{"/shared/locked/x", 0o777, true})
	f.must(alice, &SetPermission{"/shared/locked", 0o773})
	return f
}

func overwrite(path string) *Create {
	c := create(path)
	c.Overwrite = true
	return c
}

func TestRules(t *testing.T) {
	deep := strings.Repeat("/x", MaxDepth)
	long := strings.Repeat("/"+strings.Repeat("é", 99), MaxPathLength/100)
	for _, tt := range []struct {
		rule    string
		caller  Caller
		command Command
		want    Kind   // "" for true
		after   string // paths that exist, and after "-" do not; if empty, nothing changes
	}{
		{"rename moves into a directory", alice, &Rename{"/d/f", "/empty"}, "", "/empty/f -/d/f"},
		{"rename moves a subtree", alice, &Rename{"/d", "/e"}, "", "/e/sub /e/open -/d"},
		{"rename of a missing source is false", alice, &Rename{"/no", "/e"}, declined, ""},
		{"rename of the root is false", admin, &Rename{"/", "/e"}, declined, ""},
		{"rename onto a file is false", alice, &Rename{"/d/f", "/d/g"}, declined, ""},
		{"rename into a directory that has the name is false", alice, &Rename{"/d/f", "/full"}, declined, ""},
		{"rename to a missing parent is false", alice, &Rename{"/d/f", "/no/f"}, declined, ""},
		{"rename under a file is false", alice, &Rename{"/d/f", "/d/g/f"}, declined, ""},
		{"rename under the source is false", alice, &Rename{"/d", "/d/sub/x"}, declined, ""},
		{"rename to a longer name is not under the source", alice, &Rename{"/d", "/dd"}, "", "/dd/f"},
		{"rename of a file to itself is true", alice, &Rename{"/d/f", "/d/f"}, "", ""},
		{"rename into its own parent is true", alice, &Rename{"/d", "/"}, "", ""},
		{"rename of a directory to itself is false", alice, &Rename{"/d", "/d"}, declined, ""},
		{"rename needs w on the source's parent", bob, &Rename{"/d/f", "/f"}, ErrPermission, ""},
		{"rename needs w on the target's ancestor", bob, &Rename{"/tmp/bobs", "/d/no/x"}, ErrPermission, ""},
		{"rename heeds the sticky bit", bob, &Rename{"/tmp/alices", "/x"}, ErrPermission, ""},
		{"rename checks the new name", alice, &Rename{"/d/f", "/.snapshot"}, ErrInvalidPath, ""},

		{"rename2 never moves into its target", alice, &Rename2{"/d/f", "/empty", true}, ErrRefused, ""},
		{"rename2 needs its source", alice, &Rename2{"/no", "/e", false}, ErrNotFound, ""},
		{"rename2 needs the target's parent", alice, &Rename2{"/d/f", "/no/f", false}, ErrNotFound, ""},
		{"rename2 refuses a file as a parent", alice, &Rename2{"/d/f", "/d/g/f", false}, ErrNotDirectory, ""},
		{"rename2 refuses the same path", alice, &Rename2{"/d/f", "/d/f", true}, ErrExists, ""},
		{"rename2 keeps a target unless told", alice, &Rename2{"/d/f", "/d/g", false}, ErrExists, ""},
		{"rename2 overwrites a file", alice, &Rename2{"/d/f", "/d/g", true}, "", "/d/g -/d/f"},
		{"rename2 overwrites an empty directory", alice, &Rename2{"/d", "/empty", true}, "", "/empty/f -/d"},
		{"rename2 keeps a directory with entries", alice, &Rename2{"/d", "/full", true}, ErrRefused, ""},
		{"rename2 refuses the root as source", admin, &Rename2{"/", "/e", true}, ErrRefused, ""},
		{"rename2 refuses the root as target", admin, &Rename2{"/d", "/", true}, ErrRefused, ""},
		{"rename2 refuses a target under the source", alice, &Rename2{"/d", "/d/sub/x", true}, ErrRefused, ""},
		{"rename2 heeds the target's sticky bit", bob, &Rename2{"/tmp/bobs", "/tmp/alices", true}, ErrPermission, ""},

		{"delete of a missing path is false", alice, &Delete{"/no/such", true}, declined, ""},
		{"delete of the root is false", admin, &Delete{"/", true}, declined, ""},
		{"delete needs recursive for entries", alice, &Delete{"/d", false}, ErrNotEmpty, ""},
		{"delete takes an empty directory", alice, &Delete{"/empty", false}, "", "-/empty"},
		{"delete takes open files too", alice, &Delete{"/d", true}, "", "-/d"},
		{"delete needs w on the parent", bob, &Delete{"/d/f", false}, ErrPermission, ""},
		{"delete needs rwx on directories with entries", carol, &Delete{"/shared", true}, ErrPermission, ""},
		{"delete needs nothing on empty directories", carol, &Delete{"/public", true}, "", "-/public"},
		{"delete heeds the sticky bit", bob, &Delete{"/tmp/alices", false}, ErrPermission, ""},
		{"the sticky bit admits the entry's owner", bob, &Delete{"/tmp/bobs", false}, "", "-/tmp/bobs"},
		{"the sticky bit admits the directory's owner", Caller{User: "hdfs"}, &Delete{"/tmp/bobs", false}, "", "-/tmp/bobs"},

		{"mkdirs of a directory is true", carol, &Mkdirs{"/d/sub", 0o700, false}, "", ""},
		{"mkdirs of a file fails", alice, &Mkdirs{"/d/f", 0o755, true}, ErrExists, ""},
		{"mkdirs under a file fails", alice, &Mkdirs{"/d/f/x/y", 0o755, true}, ErrNotDirectory, ""},
		{"mkdirs makes parents only if told", alice, &Mkdirs{"/no/x", 0o755, false}, ErrNotFound, ""},
		{"mkdirs needs w on the nearest ancestor", bob, &Mkdirs{"/d/x/y", 0o755, true}, ErrPermission, ""},
		{"every ancestor needs x", bob, &SetTimes{"/private/f", -1, -1}, ErrPermission, ""},
		{"the group's bits count for a member", bob, &Mkdirs{"/group/x", 0o755, false}, "", "/group/x"},
		{"only the owner's bits count for the owner", alice, &Mkdirs{"/group/x", 0o755, false}, ErrPermission, ""},
		{"root is an ordinary name", Caller{User: "root"}, &Delete{"/d/f", false}, ErrPermission, ""},

		{"create refuses a directory", alice, overwrite("/empty"), ErrExists, ""},
		{"create refuses a closed file", alice, create("/d/f"), ErrExists, ""},
		{"create refuses even its holder's open file", alice, create("/d/open"), ErrLeased, ""},
		{"create refuses a file in recovery", alice, create("/d/cut"), ErrRecovering, ""},
		{"create refuses a file as a parent", alice, create("/d/f/x"), ErrNotDirectory, ""},
		{"overwriting needs w on the file", bob, overwrite("/tmp/alices"), ErrPermission, ""},
		{"a block size is whole chunks", alice, &Create{"/x", "w", 0o644, 3, 1000, false, false}, ErrInvalid, ""},
		{"a file has at least one replica", alice, &Create{"/x", "w", 0o644, 0, 512, false, false}, ErrRefused, ""},
		{"a writer has a name", alice, &Create{"/x", "", 0o644, 3, 512, false, false}, ErrInvalid, ""},
		{"append needs w", bob, &Append{"/d/f", "w", false}, ErrPermission, ""},
		{"append needs a file", alice, &Append{"/d", "w", false}, ErrNotFound, ""},
		{"append needs a closed file", alice, &Append{"/d/open", "w", false}, ErrLeased, ""},
		{"a holder's name is no use to another user", bob, &Fsync{FileRef{Path: "/d/open"}, "writer", 9}, ErrNoLease, ""},
		{"a block's length is bounded", alice, &Fsync{FileRef{Path: "/d/open"}, "writer", math.MaxInt64}, ErrRefused, ""},
		{"recovery needs w", bob, &BeginRecovery{FileRef{Path: "/d/open"}, ""}, ErrPermission, ""},
		{"recovery of a closed file is true", alice, &BeginRecovery{FileRef{Path: "/d/f"}, ""}, "", ""},
		{"a verdict on another holder is void", admin, &BeginRecovery{FileRef{Path: "/d/open"}, "earlier"}, declined, ""},

		{"truncate does not grow", alice, &Truncate{"/d/g", 301}, ErrInvalid, ""},
		{"truncate refuses a negative length", alice, &Truncate{"/d/g", -1}, ErrInvalid, ""},
		{"truncate to the same length is true", alice, &Truncate{"/d/g", 300}, "", ""},
		{"truncate at a boundary is true", alice, &Truncate{"/d/f", 1024}, "", "/d/f"},
		{"truncate inside a block is false", alice, &Truncate{"/d/f", 1025}, declined, "/d/f"},
		{"the same truncate again is false", alice, &Truncate{"/d/cut", 10}, declined, ""},
		{"another truncate must wait", alice, &Truncate{"/d/cut", 9}, ErrRecovering, ""},
		{"truncate needs w", bob, &Truncate{"/d/f", 0}, ErrPermission, ""},

		{"concat removes its sources", alice, &Concat{"/d/zero", []string{"/d/g", "/d/f"}}, "", "/d/zero -/d/f -/d/g"},
		{"concat needs a source", alice, &Concat{"/d/f", nil}, ErrInvalid, ""},
		{"concat stays in one directory", alice, &Concat{"/d/f", []string{"/full/f"}}, ErrInvalid, ""},
		{"concat needs a closed target", alice, &Concat{"/d/open", []string{"/d/g"}}, ErrInvalid, ""},
		{"concat needs closed sources", alice, &Concat{"/d/f", []string{"/d/g", "/d/open"}}, ErrInvalid, ""},
		{"concat refuses an empty source", alice, &Concat{"/d/f", []string{"/d/zero"}}, ErrInvalid, ""},
		{"concat refuses a source twice", alice, &Concat{"/d/f", []string{"/d/g", "/d/g/"}}, ErrInvalid, ""},
		{"concat refuses its target as a source", alice, &Concat{"/d/f", []string{"/d/f"}}, ErrInvalid, ""},
		{"concat refuses a greater block size", alice, &Concat{"/d/f", []string{"/d/wide"}}, ErrInvalid, ""},

		{"chmod needs ownership", bob, &SetPermission{"/shared", 0o700}, ErrPermission, ""},
		{"chgrp needs ownership", bob, &SetOwner{"/d/f", "", "ops"}, ErrPermission, ""},
		{"chgrp needs membership", alice, &SetOwner{"/d/f", "", "ops"}, ErrPermission, ""},
		{"chgrp takes one of the caller's groups", bob, &SetOwner{"/tmp/bobs", "bob", "ops"}, "", "/tmp/bobs"},
		{"chown needs the superuser", alice, &SetOwner{"/d/f", "bob", ""}, ErrPermission, ""},
		{"an owner's name is bounded", admin, &SetOwner{"/d/f", strings.Repeat("x", MaxLabelBytes+1), ""}, ErrInvalid, ""},
		{"setTimes needs w", bob, &SetTimes{"/d/f", 1, 1}, ErrPermission, ""},
		{"setTimes keeps -1", alice, &SetTimes{"/d/f", -1, -1}, "", ""},
		{"times are bounded", alice, &SetTimes{"/d/f", MaxTime + 1, -1}, ErrInvalid, ""},
		{"setReplication needs w", bob, &SetReplication{"/d/f", 2}, ErrPermission, ""},
		{"setReplication of a directory is false", alice, &SetReplication{"/d", 2}, declined, ""},
		{"replication is bounded", alice, &SetReplication{"/d/f", MaxReplication + 1}, ErrRefused, ""},

		{"a path is absolute", alice, create("x"), ErrInvalidPath, ""},
		{"a path is not empty", alice, create(""), ErrInvalidPath, ""},
		{"names are case-sensitive", alice, create("/d/F"), "", "/d/F /d/f"},
		{"no name is a dot", alice, create("/d/./x"), ErrInvalidPath, ""},
		{"no name is two dots", alice, create("/d/../x"), ErrInvalidPath, ""},
		{"no name has a colon", alice, create("/a:b"), ErrInvalidPath, ""},
		{"no name is empty", alice, create("/d//x"), ErrInvalidPath, ""},
		{"a trailing slash is fine", alice, create("/x/"), "", "/x"},
		{".snapshot is reserved", alice, create("/d/.snapshot/x"), ErrInvalidPath, ""},
		{"/.reserved is reserved", alice, create("/.reserved/x"), ErrInvalidPath, ""},
		{".reserved is free elsewhere", alice, create("/d/.reserved"), "", "/d/.reserved"},
		{"a name may have 255 bytes", alice, create("/" + strings.Repeat("n", 255)), "", "/" + strings.Repeat("n", 255)},
		{"a name may have no more", alice, create("/" + strings.Repeat("é", 128)), ErrInvalidPath, ""},
		{"a path may have 8000 characters", alice, create(long), "", long},
		{"a path may have no more", alice, create(long + "x"), ErrInvalidPath, ""},
		{"a path may have 1000 names", alice, create(deep), "", deep},
		{"a path may be no deeper", alice, create(deep + "/x"), ErrInvalidPath, ""},

		{"a namespace is initialized once", admin, &Initialize{"other", "x"}, ErrExists, ""},
		{"an epoch is used once", admin, &StartEpoch{7}, ErrExists, ""},
		{"zero is no epoch", admin, &StartEpoch{0}, ErrInvalid, ""},
	} {
		t.Run(tt.rule, func(t *testing.T) {
			f := sampleTree(t)
			before := encode(t, f.Snapshot())
			r, err := f.try(tt.caller, tt.command)
			got := kindOf(err)
			if err == nil && !r.OK {
				got = declined
			}
			if got != tt.want {
				t.Fatalf("got %q (%v), want %q", got, err, tt.want)
			}
			same(t, "unchanged", bytes.Equal(before, encode(t, f.Snapshot())), tt.after == "")
			for word := range strings.FieldsSeq(tt.after) {
				path, gone := strings.CutPrefix(word, "-")
				same(t, path+" is gone", f.stat(path).ID == 0, gone)
			}
		})
	}
}

func TestWhatSetsModificationTimes(t *testing.T) {
	open := FileRef{Path: "/d/open"}
	for _, tt := range []struct {
		command Command
		touched []string
	}{
		{create("/d/x"), []string{"/d", "/d/x"}},
		{&Rename{"/d/f", "/empty"}, []string{"/d", "/empty"}},
		{&Delete{"/d/f", false}, []string{"/d"}},
		{&Truncate{"/d/f", 0}, []string{"/d/f"}},
		{&Concat{"/d/f", []string{"/d/g"}}, []string{"/d", "/d/f"}},
		{&Append{"/d/f", "w", false}, nil},
		{&Fsync{open, "writer", 5}, nil},
	} {
		f := sampleTree(t)
		f.must(alice, tt.command)
		touched := slices.DeleteFunc([]string{"/", "/d", "/d/f", "/d/open", "/d/x", "/empty", "/empty/f"},
			func(p string) bool { return f.stat(p).ModTime != f.now })
		if !slices.Equal(touched, tt.touched) {
			t.Errorf("%T touched %v, want %v", tt.command, touched, tt.touched)
		}
	}
}

func TestAccessTimeHasAnHourOfPrecision(t *testing.T) {
	f := sampleTree(t)
	created := f.stat("/d/f").AccessTime
	f.now = created + 3_600_000 - 1
	f.must(bob, &NoteAccess{"/d/f"})
	same(t, "after an hour", f.stat("/d/f").AccessTime, created)
	f.must(bob, &NoteAccess{"/d/f"})
	same(t, "after more", f.stat("/d/f").AccessTime, f.now)
}

func TestNewEntriesInherit(t *testing.T) {
	f := newFixture(t)
	f.must(bob, &Mkdirs{"/a/b", 0o1444, true})
	f.must(bob, &SetOwner{"/a", "", "ops"})
	f.must(bob, &SetPermission{"/a", 0o1575})
	f.must(admin, create("/a/c/f"))
	for path, want := range map[string]string{
		"/a/b": "bob supergroup r--r--r-T", "/a/c": "hdfs ops rwxrwxr-x", "/a/c/f": "hdfs ops rw-r--r--",
	} {
		st := f.stat(path)
		same(t, path, st.Owner+" "+st.Group+" "+st.Mode.String(), want)
	}
}

func TestRefusalsReadLikeHDFS(t *testing.T) {
	f := sampleTree(t)
	for want, c := range map[string]Command{
		`Permission denied: user=bob, access=WRITE, inode="/d":alice:staff:drwxr-xr-x`:         create("/d/x"),
		`Permission denied: user=bob, access=EXECUTE, inode="/private":alice:staff:drwx------`: create("/private/x"),
		`Permission denied. user=bob is not the owner of inode=/d/f`:                           &SetPermission{"/d/f", 0},
		`File does not exist: /no`: &Append{"/no", "w", false},
		`Permission denied by sticky bit: user=bob, path="/tmp/alices":alice:staff:-rw-r--r--, ` +
			`parent="/tmp":hdfs:staff:drwxrwxrwt`: &Delete{"/tmp/alices", false},
	} {
		if _, err := f.try(bob, c); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestNothingWorksBeforeInitialize(t *testing.T) {
	s := load(t, encode(t, New().Snapshot()))
	_, err := s.Apply(&Entry{Caller: admin, Command: create("/f")})
	same(t, "Apply refuses", errors.Is(err, ErrRefused), true)
	_, _, err = s.Stat(admin, "/")
	same(t, "Stat refuses", errors.Is(err, ErrRefused), true)

	s = load(t, encode(t, newFixture(t).Snapshot()))
	same(t, "identity", s.ClusterID()+" "+s.Superuser(), "cluster hdfs")
}
