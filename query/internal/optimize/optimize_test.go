package optimize_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/optimize"
	"github.com/sluice/sluice/query/internal/plan"
)

var update = flag.Bool("update", false, "rewrite testdata/plans.txt")

// options has the sizes of TPC-H's tables.
var options = optimize.Options{BroadcastBytes: 8 << 20, Estimate: func(t format.Table) (format.Size, error) {
	rows, known := map[string]int64{
		"lineitem": 6_000_000, "orders": 1_500_000, "part": 200_000, "customer": 150_000, "supplier": 10_000, "nation": 25, "region": 5,
		"big": 1e9, "other": 1e8, "small": 100,
	}[t.Name]
	if !known {
		return format.Size{}, errors.New("no estimate")
	}
	return format.Size{Rows: rows, Widths: slices.Repeat([]float64{4}, len(t.Fields))}, nil
}}

var (
	big, other, small = table("big", "a b c"), table("other", "k v"), table("small", "x y")

	lineitem = table("lineitem", "l_order l_part l_supp l_quantity l_price l_ship l_mode")
	orders   = table("orders", "o_order o_cust o_date o_priority")
	customer = table("customer", "c_cust c_nation c_segment")
	days     = partitioned("days", "n day", column.Value{Int: 1}, column.Value{Int: 2}, column.Value{Int: 3}, column.Value{Null: true})
)

func TestPlans(t *testing.T) {
	var got strings.Builder
	for _, tt := range []struct {
		name string
		plan q
	}{
		{"a filter passes projections, sorts and unions", big.union(big).sort("a").project("d:(% a 7)", "b").where("(= d 1)").project("b")},
		{"a filter on keys passes an aggregate", big.group("a", "count", "sum b").where("(and (> a 1) (> $1 2))").project("a")},
		{"a filter does not pass an aggregate without keys, or a limit", big.limit(5).where("(> a 1)").group("", "count").where("(= 1 $0)")},
		{"a filter does not pass a command", q{&plan.Stream{Input: big.sort("a").Node, Command: "uniq", Schema: small.Fields()}}.where("(= x 1)").project("y")},
		{"a false filter reads nothing", big.where("(= 1 2)").group("", "count")},
		{"partitions are pruned", days.where("(and (> day 1) (> n 0))")},
		{"partitions are pruned by what OR implies", days.where("(or (and (= day 1) (= n 5)) (and (isnull day) (= n 6)))")},
		{"partitions are pruned through a join", days.join(plan.Inner, small, "(= day x)").where("(= x 2)")},
		{"a partition's value that fails is left to the scan", days.where("(and (> n 0) (> (* day 9223372036854775807) 0))")},
		{"a limit comes to its sort", big.sort("c").project("d:(+ a b)").project("e:(+ d 1)").limit(3)},
		{"a sort that nothing sees is dropped", big.sort("c").group("a", "count")},
		{"the kept side of an outer join takes WHERE, and the other ON",
			big.join(plan.LeftOuter, other, "(and (= a k) (> b 1) (> v 2))").where("(and (> c 3) (isnull v))")},
		{"a filter that rejects NULLs makes a join inner", big.join(plan.FullOuter, small, "(= a x)").where("(and (> c 3) (> y 4))")},
		{"a small left side is broadcast", small.join(plan.RightOuter, big, "(and (= a x) (< y b))")},
		{"a side that is kept is not broadcast", small.join(plan.LeftOuter, big, "(= a x)")},
		{"a table of unknown size is not broadcast", big.join(plan.Inner, table("unknown", "u"), "(= a u)").project("b")},
		{"what may fail stays above a join", big.cross(other).where("(and (= a k) (> (* b c) 1) (> v 0))").project("a")},
		{"a key that may fail is guarded", big.join(plan.LeftOuter, other, "(and (< a 100) (= (* a 1000) k))").project("v")},
		{"one list of distinct arguments", big.group("a", "count distinct b", "sum distinct b")},
		{"several lists, and plain calls", big.group("", "count distinct a", "count distinct b c", "count", "sum c")},
		{"TPC-H 3", customer.cross(orders, lineitem).
			where("(and (= c_segment 1) (= c_cust o_cust) (= l_order o_order) (< o_date 9) (> l_ship 9))").
			group("l_order o_date o_priority", "sum l_price").sort("$3", "o_date").limit(10)},
		{"TPC-H 5", customer.cross(orders, lineitem, table("supplier", "s_supp s_nation"), table("nation", "n_nation n_region n_name"), table("region", "r_region r_name")).
			where(`(and (= c_cust o_cust) (= l_order o_order) (= l_supp s_supp) (= c_nation s_nation) (= s_nation n_nation)
				(= n_region r_region) (= r_name 1) (>= o_date 1) (< o_date 9))`).group("n_name", "sum l_price")},
		{"TPC-H 19", lineitem.cross(table("part", "p_part p_brand p_size")).
			where(`(or (and (= p_part l_part) (= p_brand 1) (<= l_quantity 11) (>= p_size 1) (in l_mode 1 2))
				(and (= p_part l_part) (= p_brand 2) (<= l_quantity 20) (>= p_size 1) (in l_mode 1 2)))`).group("", "sum l_price")},
	} {
		best, err := optimize.Plan(tt.plan.Node, options)
		if err != nil {
			t.Fatalf("%s: %v", tt.name, err)
		}
		fmt.Fprintf(&got, "# %s\n%s\n", tt.name, plan.Describe(best))
	}
	const golden = "testdata/plans.txt"
	if *update {
		if err := os.WriteFile(golden, []byte(got.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if want := string(must(os.ReadFile(golden))); got.String() != want {
		t.Errorf("the plans differ from %s; run with -update, and read the diff:\n%s", golden, got.String())
	}
}

func TestKeysOfDifferentTypes(t *testing.T) {
	for _, tt := range []struct{ left, right, want column.Type }{
		{column.IntOf(8), column.IntOf(32), column.IntOf(32)},
		{column.DecimalOf(5, 2), column.DecimalOf(9, 2), column.DecimalOf(9, 2)},
		{column.DecimalOf(38, 0), column.DecimalOf(38, 30), column.DecimalOf(38, 30)}, // which rounds neither
		{column.Of(column.String), bigint, column.Of(column.Double)},
	} {
		side := func(t column.Type) q { return q{&plan.Values{Schema: []column.Field{{Name: "v", Type: t}}}} }
		join := must(optimize.Plan(side(tt.left).join(plan.FullOuter, side(tt.right), "(= $0 $1)").Node, options)).(*plan.Join)
		if len(join.LeftKeys) != 1 || !join.LeftKeys[0].Type.Equal(tt.want) {
			t.Errorf("%v = %v has not one key of type %v: %s", tt.left, tt.right, tt.want, plan.Describe(join))
		}
	}
}

// Each of these would take for ever, or make a plan beyond the limits, without a bound.
func TestLargePlans(t *testing.T) {
	doubling, chain, parts := big.project("a"), small, &plan.Union{}
	for range 200 {
		doubling = doubling.project("a:(% a a)")
	}
	for i := range 100 {
		chain = chain.join(plan.Inner, small, fmt.Sprintf("(= $%d $%d)", 2*i+1, 2*i+2))
	}
	var alternatives strings.Builder
	for i := range 2000 {
		parts.Parts = append(parts.Parts, big.Node)
		fmt.Fprintf(&alternatives, "(and (= a %d) (> b 0))", i)
	}
	for name, large := range map[string]q{
		"a condition that would double at each step": doubling.where("(= a 1)"),
		"more joins than are ordered together":       chain.project("x"),
		"a long condition on a long union":           q{parts}.where("(or " + alternatives.String() + ")"),
	} {
		if best, err := optimize.Plan(large.Node, options); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if strings.Contains(plan.Describe(best), "cross") {
			t.Errorf("%s has a cross join", name)
		}
	}
}
