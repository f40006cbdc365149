package optimize_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/optimize"
	"github.com/sluice/sluice/query/internal/plan"
)

type row = []column.Value

// A model runs plans a row at a time, exactly as they are written.
type model struct {
	tables   map[string][]row
	programs map[*expr.Expr]*expr.Program
	err      error
}

func (m *model) eval(fields []column.Field, r row, exprs ...*expr.Expr) (out row) {
	batch := column.NewBatch(column.Types(fields))
	for i, value := range r {
		batch.Columns[i].Append(value)
	}
	batch.Rows = 1
	for _, e := range exprs {
		if m.programs[e] == nil {
			m.programs[e] = must(expr.Compile(e))
		}
		if results, err := m.programs[e].Eval(batch); err != nil {
			m.err, out = err, append(out, column.Value{Null: true})
		} else {
			out = append(out, results[0].Value(0))
		}
	}
	return out
}

func (m *model) passes(fields []column.Field, r row, cond *expr.Expr) bool {
	return !slices.ContainsFunc(expr.Conjuncts(cond), func(e *expr.Expr) bool { return m.eval(fields, r, e)[0].Int == 0 })
}

func compareRows(a, b row) int {
	return slices.CompareFunc(a, b, func(a, b column.Value) int {
		return cmp.Or(cmp.Compare(fmt.Sprint(b.Null), fmt.Sprint(a.Null)), cmp.Compare(a.Int, b.Int))
	})
}

func hasNull(r row) bool { return slices.ContainsFunc(r, func(v column.Value) bool { return v.Null }) }

func nulls(n plan.Node) row { return slices.Repeat(row{{Null: true}}, len(n.Fields())) }

func (m *model) run(n plan.Node) (out []row) {
	var in []row
	var fields []column.Field
	if inputs := n.Inputs(); len(inputs) > 0 {
		in, fields = m.run(inputs[0]), inputs[0].Fields()
	}
	switch n := n.(type) {
	case *plan.Values:
		return slices.Clone(n.Rows)
	case *plan.Scan:
		for _, p := range n.Table.Partitions {
			for _, r := range m.tables[n.Table.Name] {
				if r = slices.Concat(r, p.Values); m.passes(n.Table.Fields, r, n.Filter) {
					picked := make(row, len(n.Columns))
					for i, c := range n.Columns {
						picked[i] = r[c]
					}
					out = append(out, picked)
				}
			}
		}
	case *plan.Filter:
		return slices.DeleteFunc(in, func(r row) bool { return !m.passes(fields, r, n.Condition) })
	case *plan.Project:
		for _, r := range in {
			out = append(out, m.eval(fields, r, n.Exprs...))
		}
	case *plan.Sort:
		slices.SortFunc(in, func(a, b row) int {
			return compareRows(m.eval(fields, a, plan.Exprs(n)...), m.eval(fields, b, plan.Exprs(n)...))
		})
		return in
	case *plan.Limit:
		return in[:min(len(in), int(n.Count))]
	case *plan.Union:
		for _, part := range n.Parts[1:] {
			in = append(in, m.run(part)...)
		}
		return in
	case *plan.Flatten:
		for _, r := range in {
			tuple := column.NewBatch(column.Types(fields[n.Column].Type.Fields))
			for rest := r[n.Column].Bytes; len(rest) > 0; tuple.Clear() {
				rest = tuple.Decode(rest)
				var values row
				for _, v := range tuple.Columns {
					values = append(values, v.Value(0))
				}
				out = append(out, slices.Concat(r[:n.Column], values, r[n.Column+1:]))
			}
		}
	case *plan.Join:
		return m.join(n, in, m.run(n.Right))
	case *plan.Aggregate:
		return m.group(n, fields, in)
	}
	return out
}

func (m *model) join(n *plan.Join, lefts, rights []row) (out []row) {
	fields, matched := n.Fields(), make([]bool, len(rights))
	width := len(n.Left.Fields())
	keys := make([]row, len(rights))
	for i, r := range rights {
		keys[i] = m.eval(fields[width:], r, n.RightKeys...)
	}
	for _, l := range lefts {
		before, key := len(out), m.eval(fields[:width], l, n.LeftKeys...)
		for i, r := range rights {
			if both := slices.Concat(l, r); !hasNull(key) && compareRows(key, keys[i]) == 0 && m.passes(fields, both, n.On) {
				out, matched[i] = append(out, both), true
			}
		}
		if len(out) == before && n.Kind&plan.LeftOuter != 0 {
			out = append(out, slices.Concat(l, nulls(n.Right)))
		}
	}
	for i, r := range rights {
		if !matched[i] && n.Kind&plan.RightOuter != 0 {
			out = append(out, slices.Concat(nulls(n.Left), r))
		}
	}
	return out
}

func (m *model) group(n *plan.Aggregate, fields []column.Field, in []row) (out []row) {
	var groups [][]row
	if len(n.Keys) == 0 {
		out, groups = []row{nil}, [][]row{nil}
	}
	for _, r := range in {
		key := m.eval(fields, r, n.Keys...)
		i := slices.IndexFunc(out, func(known row) bool { return compareRows(known, key) == 0 })
		if i < 0 {
			i, out, groups = len(out), append(out, key), append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	for i, group := range groups {
		for _, call := range n.Calls {
			out[i] = append(out[i], m.aggregate(call, fields, group))
		}
	}
	return out
}

func (m *model) aggregate(call aggregate.Call, fields []column.Field, group []row) column.Value {
	var args []row
	for _, r := range group {
		args = append(args, m.eval(fields, r, call.Args...))
	}
	args = slices.DeleteFunc(args, hasNull)
	if slices.SortFunc(args, compareRows); call.Distinct {
		args = slices.CompactFunc(args, func(a, b row) bool { return compareRows(a, b) == 0 })
	}
	switch {
	case call.Name == "count":
		return column.Value{Int: int64(len(args))}
	case len(args) == 0:
		return column.Value{Null: true}
	case call.Name == "min":
		return args[0][0]
	}
	var sum column.Value
	for _, r := range args {
		sum.Int += r[0].Int
	}
	return sum
}

// A generator draws plans of bigints.
type generator struct{ *rapid.T }

func (g generator) below(n int) int { return rapid.IntRange(0, n-1).Draw(g.T, "") }

func (g generator) oneOf(choices ...string) string { return choices[g.below(len(choices))] }

func (g generator) column(width int) string { return fmt.Sprint("$", g.below(width)) }

func (g generator) value(width int) string {
	return fmt.Sprintf(g.oneOf("%[1]s", "%[1]s", "%[1]s", "%[3]d", "(%% %[1]s 2)", "(coalesce %[1]s %[2]s)", "(coalesce %[1]s %[3]d)"),
		g.column(width), g.column(width), g.below(3))
}

func (g generator) condition(width, depth int) string {
	if depth == 0 || g.below(3) == 0 {
		overflows := fmt.Sprintf("(> (* %%[1]s %d) 0)", int64(math.MaxInt64/2)) // from 3 on
		return fmt.Sprintf(g.oneOf("(= %[1]s %[2]s)", "(= %[1]s %[2]s)", "(<= %[1]s %[2]s)", "(<> %[1]s %[2]s)", "(<=> %[1]s %[2]s)",
			"(isnull %[1]s)", "(isnotnull %[1]s)", "(in %[1]s 1 2)", "(< %[1]s 3)", overflows), g.value(width), g.value(width))
	}
	return fmt.Sprintf(g.oneOf("(and %[1]s %[2]s)", "(and %[1]s %[2]s)", "(or %[1]s %[2]s)", "(not %[1]s)", "(or (and %[1]s %[2]s) (and %[3]s %[1]s))"),
		g.condition(width, depth-1), g.condition(width, depth-1), g.condition(width, 0))
}

// sorted orders rows wholly, so that a limit has one right answer.
func sorted(in q) q {
	var keys []string
	for i := range in.Fields() {
		keys = append(keys, fmt.Sprint("$", i))
	}
	return in.sort(keys...)
}

func (g generator) plan(depth int) q {
	if depth == 0 {
		return []q{table("s", "a b"), table("t", "c d"), partitioned("u", "e f p", column.Value{Int: 1}, column.Value{Int: 3}, column.Value{Null: true})}[g.below(3)]
	}
	in := g.plan(depth - 1)
	width := len(in.Fields())
	switch g.oneOf("inner", "inner", "inner", "outer", "outer", "where", "where", "where", "project", "group", "union", "limit", "flatten") {
	case "inner":
		right := g.plan(g.below(min(depth, 2)))
		on := fmt.Sprintf("(= %s $%d)", g.column(width), width+g.below(len(right.Fields())))
		return in.join(plan.Inner, right, g.oneOf(on, on, g.condition(width+len(right.Fields()), 1)))
	case "outer":
		right := g.plan(g.below(min(depth, 2)))
		on := fmt.Sprintf("(and (= %s $%d) %s)", g.column(width), width, g.condition(width+len(right.Fields()), 1))
		return in.join(plan.JoinKind(1+g.below(3)), right, on)
	case "where":
		return in.where(g.condition(width, 2))
	case "project":
		return in.project("x:"+g.value(width), "y:"+g.value(width), "z:"+g.column(width))
	case "group":
		call := func() string {
			form := g.oneOf("count", "count A", "sum A", "min A", "sum distinct A", "count distinct A B")
			return strings.NewReplacer("A", g.column(width), "B", g.column(width)).Replace(form)
		}
		return in.group(g.oneOf("", g.column(width), g.column(width)+" "+g.column(width)), call(), call())
	case "union":
		return in.project("x:"+g.column(width), "y:"+g.column(width)).union(g.plan(0).project("$0", "$1"))
	case "limit":
		return sorted(in).project("x:"+g.column(width), "y:"+g.value(width)).limit(int64(g.below(4)))
	default:
		p := in.project("x:"+g.column(width), "bag:0", "y:"+g.column(width)).Node.(*plan.Project)
		v := column.Vector{Type: bigint, Ints: []int64{0, 1, 2, 3}}
		var tuples []byte
		for i := range 2 * g.below(3) {
			tuples = v.Encode(tuples, i, column.Order{})
		}
		p.Exprs[1] = expr.Literal(column.Type{Kind: column.Bag, Fields: small.Fields()}, column.Value{Bytes: tuples})
		return q{&plan.Flatten{Input: p, Column: 1}}
	}
}

func TestOptimizingKeepsTheRowsAndAddsNoFailure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := generator{t}
		m := &model{tables: map[string][]row{}, programs: map[*expr.Expr]*expr.Program{}}
		sizes := map[string]int64{}
		for _, name := range []string{"s", "t", "u"} {
			for range 4 - g.below(5) {
				m.tables[name] = append(m.tables[name], row{g.cell(), g.cell()})
			}
			sizes[name] = 1 << g.below(12)
		}
		for range 5 {
			n, ordered := g.plan(5-g.below(5)), g.below(4) == 0
			if ordered {
				n = sorted(n).where(g.condition(len(n.Fields()), 0))
			}
			m.err = nil
			want := m.run(n.Node)
			if m.err != nil {
				continue
			}
			best, err := optimize.Plan(n.Node, optimize.Options{BroadcastBytes: 1000, Estimate: func(t format.Table) (format.Size, error) {
				return format.Size{Rows: sizes[t.Name]}, nil
			}})
			if err != nil {
				t.Fatalf("%v, for\n%s", err, plan.Describe(n.Node))
			}
			got := m.run(best)
			if !ordered {
				slices.SortFunc(got, compareRows)
				slices.SortFunc(want, compareRows)
			}
			if m.err != nil || slices.CompareFunc(got, want, compareRows) != 0 || !slices.Equal(plan.Names(best.Fields()), plan.Names(n.Fields())) {
				t.Fatalf("%s gives %v, but\n%s gives %v and %v", plan.Describe(n.Node), want, plan.Describe(best), got, m.err)
			}
		}
	})
}

func (g generator) cell() column.Value {
	if n := g.below(5); n < 4 {
		return column.Value{Int: int64(n)}
	}
	return column.Value{Null: true}
}
