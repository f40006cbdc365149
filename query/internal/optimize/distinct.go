package optimize

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

// MaxDistinct is how many different arguments the DISTINCT calls of one aggregate may have.
const MaxDistinct = 100

// plain rewrites an aggregate with distinct calls as two without. The first groups by
// the calls' arguments too, so that the second sees each once.
//
// If there are several lists of arguments, or plain calls, each row is first repeated
// with a tag for each list and one for the plain calls. A copy has NULL for the arguments
// that are not its tag's, which the calls leave out. So the input is read only once.
func (o *optimizer) plain(n *plan.Aggregate) plan.Node {
	const plainTag = -1
	var lists [][]*expr.Expr
	tags := make([]int, len(n.Calls))
	for i, call := range n.Calls {
		if tags[i] = plainTag; !call.Distinct {
			continue
		}
		tags[i] = slices.IndexFunc(lists, func(list []*expr.Expr) bool { return slices.EqualFunc(list, call.Args, (*expr.Expr).Equal) })
		if tags[i] < 0 {
			tags[i], lists = len(lists), append(lists, call.Args)
		}
		if len(lists) > MaxDistinct {
			o.err = cmp.Or(o.err, fmt.Errorf("a query may have %d different DISTINCT aggregates; compute some in another", MaxDistinct))
			return n
		}
	}
	if len(lists) == 0 {
		return n
	}

	inner := &plan.Aggregate{Input: n.Input, Keys: slices.Clone(n.Keys)}
	all := slices.Compact(slices.Sorted(slices.Values(tags)))
	tagged := len(all) > 1
	only := func(_ *expr.Expr, _ int, args []*expr.Expr) []*expr.Expr { return args }
	var tag *expr.Expr
	if tagged {
		inner.Input, tag = repeat(n.Input, all)
		inner.Keys = append(inner.Keys, tag)
		only = func(tag *expr.Expr, value int, args []*expr.Expr) []*expr.Expr {
			return mapped(args, func(arg *expr.Expr) *expr.Expr { return o.when(o.call("=", tag, integer(value)), arg) })
		}
	}
	starts := make([]int, len(lists))
	for i, list := range lists {
		starts[i], inner.Keys = len(inner.Keys), append(inner.Keys, only(tag, i, list)...)
	}
	for _, call := range n.Calls {
		if !call.Distinct {
			call.Args = only(tag, plainTag, call.Args)
			inner.Calls = append(inner.Calls, call)
		} else if tagged && call.Name == aggregate.Bag {
			o.err = cmp.Or(o.err, errors.New("a distinct bag beside other aggregates is not supported; compute it in a step of its own"))
		}
	}

	refs := plan.Refs(inner.Fields())
	outer := &plan.Aggregate{Input: inner, Keys: refs[:len(n.Keys)]}
	results := refs[len(inner.Keys):]
	for i, call := range n.Calls {
		if call.Distinct {
			call.Distinct, call.Args = false, refs[starts[tags[i]]:][:len(call.Args)]
		} else { // a group has one row with its result
			call.Name, call.Args, results = "min", only(refs[len(n.Keys)], plainTag, results[:1]), results[1:]
		}
		outer.Calls = append(outer.Calls, call)
	}
	exprs := plan.Refs(outer.Fields())
	for i, call := range n.Calls {
		if call.Name == "count" && !call.Distinct && len(n.Keys) == 0 { // but none if there is no input
			exprs[i] = o.call("coalesce", exprs[i], integer(0))
		}
	}
	return project(outer, exprs, plan.Names(n.Fields()))
}

func integer(n int) *expr.Expr {
	return expr.Literal(column.Of(column.Int), column.Value{Int: int64(n)})
}

// repeat returns each row once for each tag, which it adds as a last column.
func repeat(n plan.Node, tags []int) (_ plan.Node, tag *expr.Expr) {
	field := column.Field{Name: "tag", Type: column.Of(column.Int)}
	values := column.Vector{Type: field.Type}
	var encoded []byte
	for row, tag := range tags {
		values.Append(column.Value{Int: int64(tag)})
		encoded = values.Encode(encoded, row, column.Order{})
	}
	bag := expr.Literal(column.Type{Kind: column.Bag, Fields: []column.Field{field}}, column.Value{Bytes: encoded})
	fields := n.Fields()
	p := &plan.Project{Input: n, Exprs: append(plan.Refs(fields), bag), Names: append(plan.Names(fields), "tags")}
	return &plan.Flatten{Input: p, Column: len(fields)}, expr.Ref(len(fields), field.Type)
}
