package optimize

import (
	"slices"

	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

// prune returns just the wanted columns of n, which are in order, and makes no more than those need.
func prune(n plan.Node, wanted []int) plan.Node {
	switch n := n.(type) {
	case *plan.Scan:
		return &plan.Scan{Table: n.Table, Columns: pick(n.Columns, wanted), Filter: n.Filter}
	case *plan.Values:
		rows := mapped(n.Rows, func(row []column.Value) []column.Value { return pick(row, wanted) })
		return &plan.Values{Schema: pick(n.Schema, wanted), Rows: rows}
	case *plan.Project:
		exprs := pick(n.Exprs, wanted)
		in := narrow(n.Input, used(nil, exprs...))
		return project(in.Node, mapped(exprs, in.local), pick(n.Names, wanted))
	case *plan.Filter:
		in := narrow(n.Input, used(wanted, n.Condition))
		return choose(&plan.Filter{Input: in.Node, Condition: in.local(n.Condition)}, mapped(wanted, in.at))
	case *plan.Aggregate:
		return pruneAggregate(n, wanted)
	case *plan.Join:
		return pruneJoin(n, wanted)
	case *plan.Sort:
		in := narrow(n.Input, used(wanted, plan.Exprs(n)...))
		keys := mapped(n.Keys, func(key plan.SortKey) plan.SortKey { return plan.SortKey{Expr: in.local(key.Expr), Order: key.Order} })
		return choose(&plan.Sort{Input: in.Node, Keys: keys}, mapped(wanted, in.at))
	case *plan.Limit:
		return limit(n, prune(n.Input, wanted))
	case *plan.Union:
		return &plan.Union{Parts: mapped(n.Parts, func(part plan.Node) plan.Node { return prune(part, wanted) })}
	case *plan.Flatten:
		return pruneFlatten(n, wanted)
	default: // a Stream, whose command sees every column
		input := n.Inputs()[0]
		return choose(plan.WithInputs(n, prune(input, span(0, len(input.Fields())))), wanted)
	}
}

// A narrowed is a pruned input, which knows where its columns have gone.
type narrowed struct {
	plan.Node
	at func(int) int
}

func narrow(n plan.Node, wanted []int) narrowed { return narrowed{prune(n, wanted), positions(wanted)} }

func (n narrowed) local(e *expr.Expr) *expr.Expr { return renumber(e, n.at) }

// positions returns a function that finds a column among some.
func positions(columns []int) func(int) int {
	index := make(map[int]int, len(columns))
	for i, c := range columns {
		index[c] = i
	}
	return func(c int) int { return index[c] }
}

// rank returns how many of some columns, which are in order, come before one.
func rank(columns []int, c int) int {
	n, _ := slices.BinarySearch(columns, c)
	return n
}

func plus(columns []int, n int) []int { return mapped(columns, func(c int) int { return c + n }) }

// pruneAggregate keeps every key, as the keys decide the rows.
func pruneAggregate(n *plan.Aggregate, wanted []int) plan.Node {
	keys := len(n.Keys)
	called := wanted[rank(wanted, keys):]
	pruned := &plan.Aggregate{Keys: n.Keys, Calls: pick(n.Calls, plus(called, -keys))}
	if keys+len(called) == 0 {
		return &plan.Values{Rows: [][]column.Value{nil}}
	}
	in := narrow(n.Input, used(nil, plan.Exprs(pruned)...))
	pruned.Input, pruned.Keys = in.Node, mapped(pruned.Keys, in.local)
	pruned.Calls = mapped(pruned.Calls, func(call aggregate.Call) aggregate.Call {
		call.Args = mapped(call.Args, in.local)
		return call
	})
	return choose(pruned, mapped(wanted, positions(slices.Concat(span(0, keys), called))))
}

func pruneJoin(n *plan.Join, wanted []int) plan.Node {
	width := len(n.Left.Fields())
	needed := used(wanted, slices.Concat(n.LeftKeys, shift(n.RightKeys, width), []*expr.Expr{n.On})...)
	cut, at := rank(needed, width), positions(needed)
	left, right := narrow(n.Left, needed[:cut]), narrow(n.Right, plus(needed[cut:], -width))
	return choose(&plan.Join{
		Left: left.Node, Right: right.Node, Kind: n.Kind, On: renumber(n.On, at), Broadcast: n.Broadcast,
		LeftKeys: mapped(n.LeftKeys, left.local), RightKeys: mapped(n.RightKeys, right.local),
	}, mapped(wanted, at))
}

// pruneFlatten keeps the whole bag.
func pruneFlatten(n *plan.Flatten, wanted []int) plan.Node {
	end := n.Column + len(n.Input.Fields()[n.Column].Type.Fields)
	before, after := wanted[:rank(wanted, n.Column)], wanted[rank(wanted, end):]
	input := prune(n.Input, slices.Concat(before, []int{n.Column}, plus(after, n.Column+1-end)))
	return choose(&plan.Flatten{Input: input, Column: len(before)}, mapped(wanted, positions(slices.Concat(before, span(n.Column, end), after))))
}

// limit puts a limit on an input, and right on its sort if only projections lie between.
func limit(n *plan.Limit, input plan.Node) plan.Node {
	under := input
	for p, ok := under.(*plan.Project); ok; p, ok = under.(*plan.Project) {
		under = p.Input
	}
	if _, sorted := under.(*plan.Sort); sorted && under != input {
		return plan.WithInputs(input, limit(n, input.Inputs()[0]))
	}
	return plan.WithInputs(n, input)
}

// choose returns some columns of n.
func choose(n plan.Node, wanted []int) plan.Node {
	fields := n.Fields()
	return project(n, pick(plan.Refs(fields), wanted), pick(plan.Names(fields), wanted))
}

// project returns a projection, or its input if it would change only names.
func project(input plan.Node, exprs []*expr.Expr, names []string) plan.Node {
	p := merged(input, exprs, names)
	if slices.EqualFunc(p.Exprs, plan.Refs(p.Input.Fields()), (*expr.Expr).Equal) {
		return p.Input
	}
	return p
}

// merged makes one projection of two if either only chooses columns.
func merged(input plan.Node, exprs []*expr.Expr, names []string) *plan.Project {
	computes := func(e *expr.Expr) bool { return len(e.Args) > 0 }
	if inner, ok := input.(*plan.Project); ok && (!slices.ContainsFunc(exprs, computes) || !slices.ContainsFunc(inner.Exprs, computes)) {
		input, exprs = inner.Input, mapped(exprs, func(e *expr.Expr) *expr.Expr { return substitute(e, inner.Exprs) })
	}
	return &plan.Project{Input: input, Exprs: exprs, Names: names}
}
