package format

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
)

func compared(field int, op string, n int64) *expr.Expr {
	return must(expr.Call(op, expr.Ref(field, integers), expr.Literal(integers, column.Value{Int: n})))
}

// numbered returns lines of i, i%10, i%7 and a word.
func numbered(rows int) string {
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, "%d|%d|%d|word%d\n", i, i%10, i%7, i)
	}
	return text.String()
}

var numberedFields = fieldsOf(integers, integers, integers, texts)

func TestAFilterKeepsColumnsInStepInEveryFormat(t *testing.T) {
	const rows = 20_000
	var want []string
	for i := range rows {
		if i%10 > 2 && i%10 < 8 && i%7 != 3 && i > 1500 && i%10 != 5 {
			want = append(want, fmt.Sprintf("word%d;%d;%[2]d", i, i%7))
		}
	}
	filter := expr.And(compared(1, ">", 2), compared(1, "<", 8), compared(2, "<>", 3), compared(0, ">", 1500), compared(1, "<>", 5))
	all, _ := NewParser(pipes, numberedFields).Parse([]byte(numbered(rows)))
	for _, format := range []Format{pipes, commas, parquets} {
		table := tableOf(format, numberedFields, save(t.TempDir(), "file", must(written(format, numberedFields, all))))
		if got, _, err := scanned(table, []int{3, 2, 2}, filter, 150_000); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gives %d rows and %v, want %d", format.Kind, len(got), err, len(want))
		}
		if got, _, err := scanned(table, nil, nil, 150_000); err != nil || len(got) != rows {
			t.Errorf("%s without columns gives %d rows and %v", format.Kind, len(got), err)
		}
		size, err := Estimate(t.Context(), &vfs.Resolver{}, table)
		if err != nil || math.Abs(float64(size.Rows)/rows-1) > 0.2 || size.Widths[3] < 8 || size.Widths[3] > 25 {
			t.Errorf("%s is estimated as %v, %v", format.Kind, size, err)
		}
	}
}

func TestBadFieldsAreCountedWhereTheyAreRead(t *testing.T) {
	table := tableOf(pipes, numberedFields, save(t.TempDir(), "file", "1|x|x\nx|x|x\n2||x\n3|1.2.3\n"))
	rows, bad, err := scanned(table, []int{1}, compared(0, ">", 0), 0)
	if want := map[string]int64{expr.BadFields + "t.c0": 1, expr.BadFields + "t.c1": 2}; differs(rows, err, "∅/∅/∅") != "" || !maps.Equal(bad, want) {
		t.Fatalf("got %q, %v and %v, want %v", rows, err, bad, want)
	}
}

func TestPartitionsGiveTheirValuesToTheirRows(t *testing.T) {
	dir := t.TempDir()
	a, b := save(dir, "a", "h\n1|ignored\n2"), save(dir, "b", "h\n3")
	table := Table{Format: header(pipes, 1), Fields: fieldsOf(integers, integers), PartitionFields: 1, Partitions: []Partition{
		{[]column.Value{{Int: 7}}, []string{a, b}},
		{[]column.Value{{Int: 8}}, nil},
		{[]column.Value{{Int: 9}}, []string{t.TempDir()}},
		{[]column.Value{{Null: true}}, []string{b}},
	}}
	if rows, _, err := scannedWhole(table, 0); differs(rows, err, "1;7/2;7/3;7/3;∅") != "" {
		t.Errorf("got %q and %v", rows, err)
	}
	if rows, _, err := scanned(table, []int{0}, compared(1, "=", 7), 0); differs(rows, err, "1/2/3") != "" {
		t.Errorf("with a filter, got %q and %v", rows, err)
	}
}

func TestTablesWithoutFiles(t *testing.T) {
	dir := t.TempDir()
	for want, tables := range map[string][]Table{
		"":                {tableOf(pipes, numberedFields), tableOf(pipes, numberedFields, dir), tableOf(parquets, numberedFields, dir)},
		"!does not exist": {tableOf(pipes, numberedFields, dir+"/absent")},
	} {
		for _, table := range tables {
			if rows, _, err := scannedWhole(table, 0); differs(rows, err, want) != "" {
				t.Error(differs(rows, err, want))
			}
			if size, err := Estimate(t.Context(), &vfs.Resolver{}, table); size.Rows != 0 || differs(nil, err, want) != "" {
				t.Errorf("estimated %v, %v", size, err)
			}
		}
	}
}

// A sort samples its input, and so stops reading in the middle of rows and quotes.
func TestEveryFormatCanBeSampled(t *testing.T) {
	const rows = 30_000
	all, _ := NewParser(escaped(pipes), numberedFields).Parse([]byte(strings.ReplaceAll(numbered(rows), "word", `\n\n\n\n\n\n`)))
	for _, format := range []Format{header(escaped(pipes), 2), header(commas, 1), parquets} {
		table := tableOf(format, numberedFields, save(t.TempDir(), "file", must(written(format, numberedFields, all))))
		keys := mapreduce.Map(Scan(table, []int{0}, nil), func(_ mapreduce.None, b *column.Batch, out *mapreduce.Emitter[int64, mapreduce.None]) error {
			for _, n := range b.Columns[0].Ints {
				out.Emit(-n, mapreduce.None{})
			}
			return nil
		})
		sorted, summary, err := mapreduce.Collect(t.Context(), mapreduce.Sort(keys, nil), mapreduce.Options{Reducers: 3, Memory: 128 << 20, Log: io.Discard})
		if err != nil || len(sorted) != rows || sorted[0].Key != 1-rows || summary.InputRecords != rows || len(summary.Counters) > 0 {
			t.Errorf("%s gives %d rows, %v and %+v", format.Kind, len(sorted), err, summary)
		}
	}
}
