package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

func TestWhatExceedsTheMemorySpills(t *testing.T) {
	const n = 60_000
	table := tableIn(t.TempDir(), linesOf(n, func(i int) string { return numbered(i * 7919 % n) }))
	twice := &plan.Union{Parts: []plan.Node{table, table}}
	for name, tt := range map[string]struct {
		plan plan.Node
		want func(i int) string
	}{
		"group": {
			&plan.Aggregate{Input: twice, Keys: []*expr.Expr{k}, Calls: []aggregate.Call{call("min", s), call("sum", v)}},
			func(i int) string { return fmt.Sprintf("%d\trow %07d of the table\t%d", i, i, i%10*2) },
		},
		"join": {
			selecting(&plan.Join{Left: table, Right: table, Kind: plan.FullOuter, LeftKeys: []*expr.Expr{s}, RightKeys: []*expr.Expr{s}}, k, s, expr.Ref(5, bigint)),
			numbered,
		},
		"sort": {table, numbered},
	} {
		t.Run(name, func(t *testing.T) {
			r := least(t)
			r.Options.Reducers = 3
			equal(t, r.result(t, &plan.Sort{Input: tt.plan, Keys: []plan.SortKey{{Expr: k}}}), linesOf(n, tt.want))
			if r.summary().SpilledBytes == 0 {
				t.Error("nothing was spilled")
			}
			equal(t, names(r.Options.Scratch), nil)
		})
	}
}

func TestOnlyWhatIsNeededIsReadAndShuffled(t *testing.T) {
	const n = 100_000
	table, r := tableIn(t.TempDir(), linesOf(n, numbered)), least(t)
	r.Options.Maps = 2
	byValue := &plan.Sort{Input: table, Keys: []plan.SortKey{{Expr: v, Order: column.Order{Descending: true}}}}
	equal(t, r.result(t, &plan.Limit{Input: byValue, Offset: 1, Count: 2}), []string{numbered(19), numbered(29)})
	if sent := r.summary().Stages[0].OutputRecords; sent != 6 {
		t.Errorf("two tasks sent %d rows for the top three", sent)
	}
	r.result(t, &plan.Aggregate{Input: table, Keys: []*expr.Expr{v}})
	if sent := r.summary().Stages[0].OutputRecords; sent != 20 {
		t.Errorf("two tasks sent %d rows for ten groups", sent)
	}
	equal(t, r.result(t, &plan.Limit{Input: &plan.Union{Parts: []plan.Node{table, table}}, Count: 2}), linesOf(2, numbered))
	if read := r.summary().InputRecords; read > n/10 {
		t.Errorf("%d rows were read for the first two", read)
	}

	// Its ten thousand million pairs would take minutes.
	cross := selecting(&plan.Join{Left: table, Right: selecting(table, v), Broadcast: true}, k)
	r.Options.Memory = 128 * mib
	equal(t, r.result(t, &plan.Limit{Input: cross, Count: 2}), []string{"0", "0"})
}

func TestAKeyMayExceedTheMemoryOnOneSide(t *testing.T) {
	const n = 25_000
	dir, r := t.TempDir(), least(t)
	many := tableIn(dir, linesOf(n+2, func(i int) string { return fmt.Sprintf("%d\trow %07d of the table\t%d", min(i, 1)+i/(n+1), i, i%10) }))
	few := tableIn(dir, []string{"1\ta\t8", "1\tb\t9", "2\tc\t0", "3\td\t0"})
	joined := func(left, right plan.Node, on string) plan.Node {
		return &plan.Aggregate{
			Input: &plan.Join{
				Left: left, Right: right, Kind: plan.FullOuter, LeftKeys: []*expr.Expr{k}, RightKeys: []*expr.Expr{k},
				On: must(expr.Call(on, v, expr.Ref(5, bigint))),
			},
			Calls: []aggregate.Call{call("count"), call("count", s, expr.Ref(4, text))},
		}
	}
	want := []string{fmt.Sprintf("%d\t%d", n+4, n/10+1)}
	equal(t, r.result(t, joined(few, many, "<")), want)
	equal(t, r.result(t, joined(many, few, ">")), want)
	wantError(t, r.try(t, joined(many, many, "<")), "both sides of a join have over")
}

func TestRowsWithoutAKeyAreSpread(t *testing.T) {
	table, r := tableIn(t.TempDir(), linesOf(1000, func(i int) string { return fmt.Sprintf("\\N\t%d\t0", i) })), least(t)
	r.Options.Reducers = 4
	join := &plan.Join{Left: table, Right: table, Kind: plan.FullOuter, LeftKeys: []*expr.Expr{k}, RightKeys: []*expr.Expr{k}}
	written, err := r.write(t.Context(), query{Plan: join, Format: tabbed}, t.TempDir()+"/out")
	if check(t, err); written.Rows != 2000 || len(written.Files) != 4 {
		t.Fatalf("four reducers wrote %+v", written)
	}
}

func TestABroadcastThatWasUnderestimatedIsDropped(t *testing.T) {
	const n = 3000
	small, r := tableIn(t.TempDir(), linesOf(n, func(i int) string { return fmt.Sprintf("%d\tx\t0", i) })), least(t)
	large := tableIn(t.TempDir(), linesOf(10*n, numbered))
	wide := selecting(small, k, must(expr.Call("repeat", s, expr.Literal(bigint, column.Value{Int: 500}))))
	count := &plan.Aggregate{
		Input: &plan.Join{Left: large, Right: wide, On: must(expr.Call("=", k, expr.Ref(3, bigint)))},
		Calls: []aggregate.Call{call("count"), call("max", expr.Ref(4, text))},
	}
	check(t, r.Explain(t.Context(), count))
	if !slices.ContainsFunc(r.lines, func(line string) bool { return strings.Contains(line, "Broadcast") }) {
		t.Fatalf("the plan has no broadcast to begin with: %q", r.lines)
	}
	check(t, r.Show(t.Context(), count, nil))
	equal(t, r.lines, []string{fmt.Sprintf("%d\t%s", n, strings.Repeat("x", 500))})
	if last := r.summary().Stages[2].Name; last != "join" {
		t.Fatalf("the third stage is %s", last)
	}
}

func TestBags(t *testing.T) {
	r := least(t)
	bagged := func(lines []string, key *expr.Expr) plan.Node {
		return &plan.Aggregate{Input: tableIn(t.TempDir(), lines), Keys: []*expr.Expr{key}, Calls: []aggregate.Call{call(aggregate.Bag, k, s)}}
	}
	lines := linesOf(5000, numbered)
	flat := selecting(&plan.Flatten{Input: bagged(lines, v), Column: 1}, expr.Ref(1, bigint), expr.Ref(2, text), k)
	equalInAnyOrder(t, r.result(t, flat), lines)

	bags := call(aggregate.Bag, k, s).Type
	odd := &plan.Values{Schema: []column.Field{{Type: bags}, {Type: bigint}}, Rows: [][]column.Value{{{}, {Int: 1}}, {{Null: true}, {Int: 2}}}}
	equal(t, r.result(t, &plan.Flatten{Input: odd}), []string{"\\N\t\\N\t2"})

	wantError(t, r.try(t, bagged(linesOf(60_000, numbered), expr.Literal(bigint, column.Value{}))), "the bag of one group takes over 1.0 MiB")
}
