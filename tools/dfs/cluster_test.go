package dfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
	"github.com/sluice/sluice/blockstore/vfs"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is a cluster of one node, and a local directory that is the working one.
type rig struct {
	*clustertest.Cluster
	t *testing.T
}

func newRig(t *testing.T) rig {
	t.Chdir(t.TempDir())
	return rig{clustertest.Start(t, clustertest.Options{Nodes: 1}), t}
}

func (r rig) run(ctx context.Context, stdin io.Reader, stdout io.Writer, line string) (status int, stderr string) {
	var errs strings.Builder
	return Shell{Stdin: stdin, Stdout: stdout, Stderr: &errs, NameNode: r.Address}.Run(ctx, strings.Fields(line)), errs.String()
}

// output runs a command that must succeed.
func (r rig) output(stdin, line string) string {
	r.t.Helper()
	var out strings.Builder
	if status, stderr := r.run(r.t.Context(), strings.NewReader(stdin), &out, line); status != 0 {
		r.t.Fatalf("%s: status %d: %s", line, status, stderr)
	}
	return out.String()
}

func (r rig) expect(line, want string) {
	r.t.Helper()
	if got := r.output("", line); got != want {
		r.t.Fatalf("%s printed %.200q, want %.200q", line, got, want)
	}
}

func randomText(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func TestLargeFilesComeBackWhole(t *testing.T) {
	r := newRig(t)
	for _, tt := range []struct{ size, blockSize int }{{largeFile, 128 << 20}, {2*shortestPiece + 4097, 1<<20 + 512}} {
		data := randomText(tt.size)
		r.output(data, fmt.Sprintf("-D dfs.blocksize=%d -put -f - /big", tt.blockSize))
		r.output("", "-get -f /big")
		got, err := os.ReadFile("big")
		if err != nil || string(got) != data {
			t.Fatalf("%+v came back as %d other bytes: %v", tt, len(got), err)
		}
	}
}

func TestManyFilesAtOnce(t *testing.T) {
	r := newRig(t)
	const files = 5 * smallFilesAtOnce
	name := func(i int) string { return fmt.Sprintf("%d/%d/%d", i%3, i%7, i) }
	for i := range files {
		check(t, os.MkdirAll(filepath.Dir("in/"+name(i)), 0o755))
		check(t, os.WriteFile("in/"+name(i), []byte(name(i)), 0o640))
	}
	long := time.Unix(1e9, 0)
	check(t, os.Chtimes("in/0", long, long))
	r.output("", "-moveFromLocal -p in /tree")
	r.output("", "-get -p /tree out")
	if _, err := os.Stat("in"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the source is still there: %v", err)
	}
	if info, err := os.Stat("out/0"); err != nil || !info.ModTime().Equal(long) {
		t.Errorf("a directory's time was not kept: %v", err)
	}
	for i := range files {
		if got, err := os.ReadFile("out/" + name(i)); string(got) != name(i) {
			t.Fatalf("%s holds %q: %v", name(i), got, err)
		}
	}
}

func TestALargeDirectoryStreams(t *testing.T) {
	r := newRig(t)
	const entries = batchSize + 7
	client := r.Client()
	var makers errgroup.Group
	makers.SetLimit(256)
	var want strings.Builder
	for i := range entries {
		name := fmt.Sprintf("/many/%05d", i)
		fmt.Fprintln(&want, name)
		makers.Go(func() error { return client.MkdirAll(t.Context(), name, 0o755) })
	}
	check(t, makers.Wait())
	r.expect("-ls -C /many", want.String())
	if got := r.output("", "-ls /many"); !strings.HasPrefix(got, fmt.Sprintf("Found %d items\n", entries)) || strings.Count(got, "\n") != entries+1 {
		t.Errorf("ls printed %d lines, from %.30q", strings.Count(got, "\n"), got)
	}
	if got := r.output("", "-ls -C -r /many"); !strings.HasPrefix(got, fmt.Sprintf("/many/%05d\n", entries-1)) {
		t.Errorf("ls -r began with %.30q", got)
	}
}

// A hook is an empty reader with an effect.
type hook func()

func (h hook) Read([]byte) (int, error) {
	h()
	return 0, io.EOF
}

func TestAnUnfinishedCopyLeavesTheOldFile(t *testing.T) {
	r := newRig(t)
	r.output("old", "-put - /file")
	for _, line := range []string{"-put -f - /file", "-put -f -d - /file", "-put -d - /new"} {
		for _, want := range []int{ExitFailure, ExitInterrupted} {
			ctx, interrupt := context.WithCancel(t.Context())
			end := map[int]io.Reader{ExitFailure: iotest.ErrReader(io.ErrNoProgress), ExitInterrupted: hook(interrupt)}[want]
			midway := hook(func() { r.expect("-cat /file", "old") })
			if status, stderr := r.run(ctx, io.MultiReader(strings.NewReader(randomText(3<<20)), midway, end), io.Discard, line); status != want {
				t.Fatalf("%s: status %d, want %d: %s", line, status, want, stderr)
			}
			r.expect("-cat /*", "old")
			r.expect("-find / -name *_COPYING_", "")
		}
	}
}

func TestTheLoserOfARaceReplacesNothing(t *testing.T) {
	r := newRig(t)
	input := io.MultiReader(strings.NewReader("slow"), hook(func() { r.output("quick", "-put - /file") }))
	if status, stderr := r.run(t.Context(), input, io.Discard, "-put - /file"); status != ExitFailure || stderr != "put: `/file': File exists\n" {
		t.Fatalf("status %d: %s", status, stderr)
	}
	r.expect("-cat /*", "quick")
}

func TestAnInterruptedAppendClosesTheFile(t *testing.T) {
	r := newRig(t)
	ctx, interrupt := context.WithCancel(t.Context())
	input := io.MultiReader(strings.NewReader("one "), hook(interrupt), strings.NewReader("two "), strings.NewReader("never"))
	if status, stderr := r.run(ctx, input, io.Discard, "-appendToFile - /log"); status != ExitInterrupted {
		t.Fatalf("status %d: %s", status, stderr)
	}
	r.output("three", "-appendToFile - /log")
	r.expect("-cat /log", "one two three")
}

func TestAFailedGetLeavesNothing(t *testing.T) {
	r := newRig(t)
	r.output(randomText(largeFile), "-put - /big")
	r.output("small", "-put - /small")
	r.StopNode(0)
	status, stderr := r.run(t.Context(), nil, io.Discard, "-get /big /small .")
	if left, err := os.ReadDir("."); status != ExitFailure || len(left) > 0 || err != nil {
		t.Fatalf("status %d, and %v is left: %s", status, left, stderr)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestTailFollowsAnOpenFile(t *testing.T) {
	r := newRig(t)
	w, err := r.Client().Create(t.Context(), "/log", blockstore.CreateOptions{})
	check(t, err)
	add := func(text string) {
		_, err := io.WriteString(w, text)
		check(t, errors.Join(err, w.Flush()))
	}
	add("1")
	ctx, interrupt := context.WithCancel(t.Context())
	var seen bytes.Buffer
	status, stderr := r.run(ctx, nil, writerFunc(func(p []byte) {
		if seen.Write(p); seen.Len() >= 3 {
			interrupt()
		} else {
			add(fmt.Sprint(seen.Len() + 1))
		}
	}), "-tail -f -s 1 /log")
	if status != ExitInterrupted || seen.String() != "123" {
		t.Fatalf("tail printed %q, with status %d: %s", &seen, status, stderr)
	}
}

func TestOutputThatCannotBeWrittenIsOneError(t *testing.T) {
	r := newRig(t)
	r.output(randomText(1<<20), "-put - /file")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	check(t, err)
	defer full.Close() //nolint:errcheck // nothing was written
	for _, line := range []string{"-cat /file /file", "-ls /"} {
		if status, stderr := r.run(t.Context(), nil, full, line); status != ExitFailure || strings.Count(stderr, "no space left") != 1 {
			t.Errorf("%s: status %d: %s", line, status, stderr)
		}
	}
}

// A lister is a file system whose directories all hold the same names.
type lister struct {
	vfs.Local
	name string
}

func (l lister) List(context.Context, string) iter.Seq2[vfs.Info, error] {
	return func(yield func(vfs.Info, error) bool) { yield(vfs.Info{Name: l.name}, nil) }
}

func TestAServersNamesStayInTheirDirectory(t *testing.T) {
	c := &command{ctx: t.Context()}
	for _, name := range []string{"", ".", "..", "../x", "/etc/x", "a\x00"} {
		err := c.eachEntry(item{Path: vfs.Path{FS: lister{name: name}, Name: "/dir"}}, func(it item) error {
			t.Fatalf("%q became %s", name, it)
			return nil
		})
		if err == nil {
			t.Errorf("%q was passed over in silence", name)
		}
	}
}
