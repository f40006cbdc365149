package plan_test

import (
	"bytes"
	"encoding/gob"
	"strings"
	"testing"

	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
)

var (
	number = column.Field{Name: "n", Type: column.Of(column.Int)}
	flag   = column.Field{Name: "ok", Type: column.Of(column.Bool)}
	scan   = plan.NewScan(format.Table{Name: "t", Fields: []column.Field{number, flag}})
	refs   = plan.Refs(scan.Fields())
)

func TestEveryNodeTravelsAndIsDescribed(t *testing.T) {
	bag := aggregate.Call{Name: aggregate.Bag, Args: refs[1:], Type: column.Type{Kind: column.Bag, Fields: []column.Field{flag}}}
	var n plan.Node = &plan.Union{Parts: []plan.Node{scan, &plan.Values{Schema: scan.Fields(), Rows: [][]column.Value{{{Int: 1}, {Null: true}}}}}}
	n = &plan.Flatten{Input: &plan.Aggregate{Input: n, Keys: refs[:1], Calls: []aggregate.Call{bag}}, Column: 1}
	n = &plan.Join{Left: n, Right: &plan.Filter{Input: scan, Condition: refs[1]}, Kind: plan.LeftOuter, LeftKeys: refs[:1], RightKeys: refs[:1], On: refs[1]}
	n = &plan.Sort{Input: n, Keys: []plan.SortKey{{refs[0], column.Order{Descending: true, NullsLast: true}}, {refs[1], column.Order{NullsLast: true}}}}
	n = &plan.Project{Input: &plan.Limit{Input: n, Offset: 1, Count: 2}, Exprs: refs, Names: []string{"n", "fine"}}
	n = &plan.Stream{Input: n, Command: "cat", Schema: []column.Field{number}}

	var wire bytes.Buffer
	var arrived plan.Node
	if err := gob.NewEncoder(&wire).Encode(&n); err != nil {
		t.Fatal(err)
	} else if err := gob.NewDecoder(&wire).Decode(&arrived); err != nil {
		t.Fatal(err)
	} else if err := plan.Check(arrived); err != nil {
		t.Fatal(err)
	}
	const want = "Stream through `cat`" + `
  Project n, ok as fine
    Limit 2 after 1
      Sort by n desc, ok nulls last
        Shuffle left join on n = n matching ok
          Flatten bag(ok)
            Aggregate bag(ok) by n
              Union
                Scan t [n, ok]
                Values [n, ok], rows: 1
          Filter ok
            Scan t [n, ok]
`
	if got := plan.Describe(arrived); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestCheck(t *testing.T) {
	repeat := func(times int, step func(plan.Node) plan.Node) plan.Node {
		var n plan.Node = scan
		for range times {
			n = step(n)
		}
		return n
	}
	doubled := refs[0]
	for range 100 {
		doubled = &expr.Expr{Op: "+", Type: number.Type, Args: []*expr.Expr{doubled, doubled}}
	}
	const unfit = "does not fit"
	for _, tt := range []struct {
		name string
		plan plan.Node
		want string
	}{
		{"too deep", repeat(plan.MaxDepth, func(n plan.Node) plan.Node { return &plan.Limit{Input: n} }), "over 1000 steps in a row"},
		{"doubling steps", repeat(100, func(n plan.Node) plan.Node { return &plan.Union{Parts: []plan.Node{n, n}} }), "over 50000 steps"},
		{"doubling columns", repeat(100, func(n plan.Node) plan.Node { return &plan.Join{Left: n, Right: n} }), "over 10000 columns"},
		{"doubling terms", &plan.Filter{Input: scan, Condition: doubled}, "operators and operands"},
		{"no input", &plan.Limit{}, "lacks a step"},
		{"no condition", &plan.Filter{Input: scan}, unfit},
		{"no parts", &plan.Union{}, unfit},
		{"a column that is not there", &plan.Filter{Input: scan, Condition: expr.Ref(2, flag.Type)}, unfit},
		{"a column of another type", &plan.Filter{Input: scan, Condition: expr.Ref(0, flag.Type)}, unfit},
		{"a field that is not there", &plan.Scan{Columns: []int{0}}, unfit},
		{"a short row", &plan.Values{Schema: scan.Fields(), Rows: [][]column.Value{nil}}, unfit},
		{"unlike parts", &plan.Union{Parts: []plan.Node{scan, &plan.Values{}}}, unfit},
		{"unlike keys", &plan.Join{Left: scan, Right: scan, LeftKeys: refs[:1], RightKeys: refs[1:]}, unfit},
		{"a kept side that is broadcast", &plan.Join{Left: scan, Right: scan, Kind: plan.FullOuter, Broadcast: true}, unfit},
		{"no bag to flatten", &plan.Flatten{Input: scan}, unfit},
	} {
		if err := plan.Check(tt.plan); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: Check = %v, want %q", tt.name, err, tt.want)
		}
	}
}
