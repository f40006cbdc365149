package optimize

import (
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
)

const (
	// maxInlined is the size to which a condition may grow by taking in the expressions
	// that it refers to, which could otherwise double it at each step.
	maxInlined = 500

	// maxCopied bounds the size of the conditions in all of a union's parts.
	maxCopied = 50_000
)

// push returns the rows of n that pass each condition in turn. ordered says that their order is seen.
func (o *optimizer) push(n plan.Node, conds []*expr.Expr, ordered bool) plan.Node {
	if slices.ContainsFunc(conds, func(e *expr.Expr) bool { return e.Op == expr.OpLiteral && e.Value.Int == 0 }) {
		return &plan.Values{Schema: n.Fields()}
	}
	switch n := n.(type) {
	case *plan.Scan:
		return o.scan(n, conds)
	case *plan.Filter:
		return o.push(n.Input, append(o.conjuncts(n.Condition), conds...), ordered)
	case *plan.Project:
		below, above := o.inline(conds, n.Exprs)
		return filter(plan.WithInputs(n, o.push(n.Input, below, ordered)), above)
	case *plan.Aggregate:
		below, above := []*expr.Expr(nil), conds
		if len(n.Keys) > 0 { // or there is a row whatever the input
			below, above = o.inline(conds, n.Keys)
		}
		return filter(o.plain(&plan.Aggregate{Input: o.push(n.Input, below, false), Keys: n.Keys, Calls: n.Calls}), above)
	case *plan.Join:
		return o.join(n, conds)
	case *plan.Sort:
		input := o.push(n.Input, conds, false)
		if !ordered {
			return input
		}
		return plan.WithInputs(n, input)
	case *plan.Union:
		return o.union(n, conds)
	case *plan.Flatten:
		width, inner := len(n.Fields()), len(n.Input.Fields()[n.Column].Type.Fields)
		before, rest := o.divide(conds, columns{0, n.Column})
		after, rest := o.divide(rest, columns{n.Column + inner, width})
		return filter(plan.WithInputs(n, o.push(n.Input, slices.Concat(before, shift(after, n.Column+1)), ordered)), rest)
	case *plan.Limit, *plan.Stream:
		return filter(plan.WithInputs(n, o.push(n.Inputs()[0], nil, true)), conds)
	default:
		return filter(n, conds)
	}
}

func filter(n plan.Node, conds []*expr.Expr) plan.Node {
	if len(conds) == 0 {
		return n
	}
	return &plan.Filter{Input: n, Condition: expr.And(conds...)}
}

// inline rewrites conditions over the input of a node whose first columns are exprs, as far as it can.
func (o *optimizer) inline(conds, exprs []*expr.Expr) (below, above []*expr.Expr) {
	for _, cond := range conds {
		growth, movable := 0, len(above) == 0 || !cond.MayFail()
		cond.Refs(func(i int) { movable = movable && i < len(exprs) && !exprs[i].UsesRegistered() })
		if movable {
			cond.Refs(func(i int) { growth += exprs[i].Size() - 1 })
		}
		if movable && (growth == 0 || cond.Size()+growth <= maxInlined) {
			below = append(below, o.conjuncts(substitute(cond, exprs))...)
		} else {
			above = append(above, cond)
		}
	}
	return below, above
}

func substitute(e *expr.Expr, exprs []*expr.Expr) *expr.Expr {
	return e.Substitute(func(ref *expr.Expr) *expr.Expr { return exprs[ref.Column] })
}

func (o *optimizer) union(n *plan.Union, conds []*expr.Expr) plan.Node {
	var parts []plan.Node
	var gather func(plan.Node)
	gather = func(n plan.Node) {
		if _, nested := n.(*plan.Union); !nested {
			parts = append(parts, n)
			return
		}
		for _, part := range n.Inputs() {
			gather(part)
		}
	}
	gather(n)
	var above []*expr.Expr
	if len(conds) > 0 && len(parts)*expr.And(conds...).Size() > maxCopied {
		conds, above = nil, conds
	}
	return filter(&plan.Union{Parts: mapped(parts, func(part plan.Node) plan.Node { return o.push(part, conds, false) })}, above)
}

// scan gives the conditions to a scan, less those that its choice of partitions settles.
func (o *optimizer) scan(n *plan.Scan, conds []*expr.Expr) plan.Node {
	conds = append(o.conjuncts(n.Filter), mapped(conds, func(cond *expr.Expr) *expr.Expr {
		return renumber(cond, func(i int) int { return n.Columns[i] })
	})...)
	t := n.Table
	keys := columns{len(t.Fields) - t.PartitionFields, len(t.Fields)}
	var rest []*expr.Expr
	for _, cond := range conds {
		if t.PartitionFields > 0 {
			if keys.cover(cond) && choosePartitions(&t, keys.local(cond)) {
				continue
			} else if weaker := o.implied(cond, keys); weaker != nil {
				choosePartitions(&t, keys.local(weaker))
			}
		}
		rest = append(rest, cond)
	}
	return &plan.Scan{Table: t, Columns: n.Columns, Filter: expr.And(rest...)}
}

// choosePartitions keeps those whose values pass cond. If that fails, it leaves the
// verdict to the scan, which may have no row to fail on, and returns false.
func choosePartitions(t *format.Table, cond *expr.Expr) bool {
	selector, err := expr.NewFilter(cond)
	if err != nil {
		return false
	}
	batch := column.NewBatch(column.Types(t.Fields[len(t.Fields)-t.PartitionFields:]))
	var kept []format.Partition
	for some := range slices.Chunk(t.Partitions, column.BatchRows) {
		batch.Clear()
		for _, p := range some {
			for i, value := range p.Values {
				batch.Columns[i].Append(value)
			}
			batch.Rows++
		}
		rows, err := selector.Select(batch)
		if err != nil {
			return false
		}
		for _, row := range rows {
			kept = append(kept, some[row])
		}
	}
	t.Partitions = kept
	return true
}
