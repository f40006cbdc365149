package dfs

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore"
)

func TestOverlappingCallsKeepTheirOrder(t *testing.T) {
	r := newRig(t)
	client := r.Client()
	var all, set, deleted strings.Builder
	for i := range 3 * callsAtOnce {
		name, text := fmt.Sprintf("/d/%03d", i), fmt.Sprintln(i)
		if i%40 == 7 {
			text = randomText(300 << 10) // too large to be read ahead
		}
		check(t, client.WriteFile(t.Context(), name, []byte(text), blockstore.CreateOptions{}))
		all.WriteString(text)
		fmt.Fprintln(&set, "Replication 1 set:", name)
		fmt.Fprintln(&deleted, "Deleted", name)
	}
	r.expect("-cat /d/*", all.String())
	r.expect("-getmerge /d -", all.String())
	r.expect("-setrep 1 /d", set.String())
	r.output("", "-chmod -R 700 /d")
	r.expect("-stat %a /d/*", strings.Repeat("700\n", 3*callsAtOnce))

	var both strings.Builder
	Shell{Stdout: &both, Stderr: &both, NameNode: r.Address}.Run(t.Context(), strings.Fields("-cat /d/000 /no* /d/001 /none /d/002"))
	if want := "0\ncat: `/no*': " + notFound + "\n1\ncat: `/none': " + notFound + "\n2\n"; both.String() != want {
		t.Errorf("cat printed %q, want %q", &both, want)
	}
	r.expect("-rm -f -skipTrash /d/* /d/000", deleted.String())
}

func TestCatReadsAllThatAWriterHasFlushed(t *testing.T) {
	r := newRig(t)
	w, err := r.Client().Create(t.Context(), "/open", blockstore.CreateOptions{})
	check(t, err)
	defer w.Abort()
	all := ""
	for _, text := range []string{"a little", randomText(1 << 20)} {
		_, err = io.WriteString(w, text)
		check(t, err)
		check(t, w.Flush())
		all += text
		r.expect("-cat /open", all)
	}
}

func TestAPatternThatMatchesTheTrashLosesNothingElse(t *testing.T) {
	r := newRig(t)
	r.output("", "-mkdir -p .Trash")
	r.output("early", "-put - #1")
	r.output("late", "-put - z")
	r.output("", "-rm -r *")
	r.expect("-cat .Trash/Current/user/*/*", "earlylate")
}

func TestAnInterruptEndsACatThatNobodyReads(t *testing.T) {
	r := newRig(t)
	r.output(randomText(4<<20), "-put - /file")
	pager, pipe, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { _, _ = pager.Close(), pipe.Close() })
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		_, _ = pager.Read(make([]byte, 1))
		interrupt()
	}()
	if status, stderr := r.run(ctx, nil, pipe, "-cat /file"); status != ExitInterrupted {
		t.Errorf("status %d: %s", status, stderr)
	}
}
