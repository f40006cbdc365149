package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

// quitter is a listener that does something after the first batch.
type quitter struct {
	*rig
	quit func() error
}

func (q quitter) Rows(_ []column.Field, batches iter.Seq2[*column.Batch, error]) error {
	for _, err := range batches {
		if err = errors.Join(err, q.quit()); err != nil {
			return err
		}
	}
	return nil
}

func TestALargeResultLeavesNothingBehind(t *testing.T) {
	lines, r := linesOf(50_000, numbered), least(t)
	table, stop := tableIn(t.TempDir(), lines), errors.New("stop")
	r.Options.Maps = 3
	equal(t, r.result(t, table), lines)

	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	for _, quit := range []func() error{func() error { return stop }, func() error { cancel(stop); return nil }} {
		r.Listener = quitter{r, quit}
		if err := r.Show(ctx, table, nil); !errors.Is(err, stop) {
			t.Fatalf("Show = %v", err)
		}
	}
	r.Listener, r.lines = r, nil
	if err := r.Show(t.Context(), table, func(error) error { return stop }); !errors.Is(err, stop) || r.lines != nil {
		t.Fatalf("Show = %v, with %d rows that were not verified", err, len(r.lines))
	}
	equal(t, names(r.Options.Scratch), nil)

	r.Options.Scratch += "/missing"
	equal(t, r.result(t, tableIn(t.TempDir(), lines[:5])), lines[:5])
	wantError(t, r.try(t, table), "there is no directory for it")
}

func TestRowsWithoutColumnsAreCounted(t *testing.T) {
	table, r := tableIn(t.TempDir(), linesOf(3, numbered)), least(t)
	table.Columns = nil
	for _, broadcast := range []bool{false, true} {
		equal(t, r.result(t, &plan.Limit{Input: &plan.Join{Left: table, Right: table, Broadcast: broadcast}, Count: 8}), make([]string, 8))
	}
}

func TestWriteMakesAFileForEachPartition(t *testing.T) {
	parent, r := t.TempDir(), least(t)
	lines := append(linesOf(3000, numbered), "-1\tno partition\t\\N")
	table, dir := tableIn(t.TempDir(), lines), filepath.Join(parent, "out")
	r.Options.Maps, r.Options.Reducers = 3, 2
	written, err := r.Write(t.Context(), table, tabbed, dir, 1)
	if check(t, err); written.Rows != 3001 || len(written.Files) != 11 || len(names(dir)) != 12 {
		t.Fatalf("Write = %+v, and left %v", written, names(dir))
	}
	var got []string
	for _, file := range written.Files {
		value := map[bool]string{false: fmt.Sprint(file.Partition[0].Int), true: `\N`}[file.Partition[0].Null]
		for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(dir, file.Name))))) {
			got = append(got, strings.TrimSuffix(line, "\n")+"\t"+value)
		}
	}
	equalInAnyOrder(t, got, lines)

	if _, err := r.Write(t.Context(), table, tabbed, dir, 0); !errors.Is(err, fs.ErrExist) {
		t.Fatalf("a second Write = %v", err)
	}
	tabs := selecting(table, expr.Literal(text, column.Value{Bytes: []byte("a\tb")}), k)
	if _, err := r.Write(t.Context(), tabs, tabbed, dir+"2", 0); err == nil {
		t.Fatal("a value with a separator was written")
	}
	_, err = r.Write(t.Context(), &plan.Limit{Input: table}, tabbed, dir+"3", 0)
	check(t, err)
	equal(t, names(dir+"3"), []string{"_SUCCESS"})
	equal(t, names(parent), []string{"out", "out3"})
}

func TestASampleDoesNotRunACommand(t *testing.T) {
	lines, tally, r := linesOf(100, numbered), filepath.Join(t.TempDir(), "tally"), least(t)
	r.Options.Maps, r.Options.Reducers = 1, 3
	command := &plan.Stream{Input: tableIn(t.TempDir(), lines), Command: "echo >>" + tally + "; cat", In: tabbed, Out: tabbed, Schema: schema}
	equal(t, r.result(t, &plan.Sort{Input: command, Keys: []plan.SortKey{{Expr: k}}}), lines)
	if runs := len(must(os.ReadFile(tally))); runs != 1 {
		t.Fatalf("the command ran %d times", runs)
	}
}
