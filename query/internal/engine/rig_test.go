package engine

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/scheduler/schedulertest"
)

// The properties run a few fixed cases, unless RAPID_SEED or RAPID_CHECKS says otherwise.
func TestMain(m *testing.M) {
	schedulertest.Main()
	mapreduce.Init()
	for name, value := range map[string]string{"seed": "1", "checks": "40", "nofailfile": "true"} {
		if err := flag.Set("rapid."+name, cmp.Or(os.Getenv("RAPID_"+strings.ToUpper(name)), value)); err != nil {
			panic(err)
		}
	}
	m.Run()
}

const mib = 1 << 20

var (
	bigint, text = column.Of(column.Int), column.Of(column.String)
	tabbed       = format.Format{Kind: format.Delimited, Separator: '\t', Null: `\N`}

	// Every table of these tests has a key, a string and a value.
	schema  = []column.Field{{Name: "k", Type: bigint}, {Name: "s", Type: text}, {Name: "v", Type: bigint}}
	k, s, v = expr.Ref(0, bigint), expr.Ref(1, text), expr.Ref(2, bigint)
)

// fataler is what a *testing.T and a *rapid.T share.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
	Context() context.Context
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t fataler, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("error = %v, want one that says %q", err, part)
	}
}

func equal(t fataler, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("row %d of %d is %q, want %q of %d", i, len(got), got[i], want[i], len(want))
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
}

func equalInAnyOrder(t fataler, got, want []string) {
	t.Helper()
	equal(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// A rig is an engine that keeps its last result as lines.
type rig struct {
	Engine
	lines    []string
	outcomes []Outcome
}

func newRig(options mapreduce.Options) *rig {
	r := new(rig)
	r.Engine = Engine{Options: options, Resolver: &vfs.Resolver{Cluster: options.Cluster}, Listener: r}
	return r
}

// least is a rig with the least memory there is.
func least(t *testing.T) *rig {
	return newRig(mapreduce.Options{Memory: 8 * mib, Scratch: t.TempDir()})
}

func (r *rig) Rows(_ []column.Field, batches iter.Seq2[*column.Batch, error]) error {
	r.lines = nil
	for b, err := range batches {
		if err != nil {
			return err
		}
		for row := range b.Rows {
			var line []byte
			for _, v := range b.Columns {
				if v.IsNull(row) {
					line = append(line, "\t\\N"...)
				} else {
					line = v.AppendText(append(line, '\t'), row)
				}
			}
			r.lines = append(r.lines, strings.TrimPrefix(string(line), "\t"))
		}
	}
	return nil
}

func (r *rig) Text(text string) error {
	r.lines = strings.Split(text, "\n")
	return nil
}

func (r *rig) Ran(o Outcome) { r.outcomes = append(r.outcomes, o) }

func (r *rig) summary() mapreduce.Summary { return r.outcomes[len(r.outcomes)-1].Summary }

// try runs a plan as it is, without the optimizer.
func (r *rig) try(t fataler, n plan.Node) error {
	return r.show(t.Context(), n, nil)
}

func (r *rig) result(t fataler, n plan.Node) []string {
	t.Helper()
	check(t, r.try(t, n))
	return r.lines
}

func scanOf(path string) *plan.Scan {
	return plan.NewScan(format.Table{Name: "t", Format: tabbed, Fields: schema, Partitions: []format.Partition{{Paths: []string{path}}}})
}

func tableIn(dir string, lines []string) *plan.Scan {
	file := must(os.CreateTemp(dir, "table"))
	must(file.WriteString(strings.Join(lines, "\n") + "\n"))
	must(0, file.Close())
	return scanOf(file.Name())
}

func linesOf(n int, line func(i int) string) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = line(i)
	}
	return lines
}

func numbered(i int) string { return fmt.Sprintf("%d\trow %07d of the table\t%d", i, i, i%10) }

func call(name string, args ...*expr.Expr) aggregate.Call {
	return must(aggregate.New(name, false, args...))
}

func selecting(in plan.Node, exprs ...*expr.Expr) plan.Node {
	return &plan.Project{Input: in, Exprs: exprs, Names: make([]string, len(exprs))}
}

func names(dir string) (found []string) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*"))) {
		found = append(found, filepath.Base(path))
	}
	return found
}
