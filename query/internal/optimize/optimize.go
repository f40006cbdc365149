// Package optimize turns a plan into one that gives the same rows for less work.
//
// There are three passes. The first moves filters toward the tables and orders the
// joins, the second drops the columns that nothing uses, and the third, which then
// knows how wide rows are, chooses what to broadcast.
//
// An expression that may fail is not moved to where it would see a row that an earlier
// condition or a join keeps from it. The exception is a join that has no other key.
package optimize

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
)

// Options configures [Plan].
type Options struct {
	// Estimate is asked only about the tables of a plan with joins, once their partitions
	// have been pruned. If it is nil or fails, a table is taken to be large.
	Estimate func(format.Table) (format.Size, error)

	// BroadcastBytes is the largest side of a join to broadcast, by its estimate. Zero means none.
	BroadcastBytes int64
}

type optimizer struct {
	Options
	tables    map[tableKey]format.Size
	estimates map[plan.Node]estimate
	err       error // the first
}

// Plan returns a plan with the same fields and rows, in the same order if they have one.
// Its joins have their keys, and none of its aggregates is distinct.
func Plan(n plan.Node, options Options) (plan.Node, error) {
	if err := plan.Check(n); err != nil {
		return nil, err
	}
	o := &optimizer{Options: options, tables: map[tableKey]format.Size{}, estimates: map[plan.Node]estimate{}}
	names := plan.Names(n.Fields())
	all := span(0, len(names))
	if n = o.push(n, nil, true); o.err != nil {
		return nil, o.err
	}
	n = prune(o.broadcast(prune(n, all)), all)
	if fields := n.Fields(); !slices.Equal(plan.Names(fields), names) {
		n = merged(n, plan.Refs(fields), names)
	}
	return n, plan.Check(n)
}

// call is [expr.Call] for arguments that are known to suit.
func (o *optimizer) call(name string, args ...*expr.Expr) *expr.Expr {
	return o.must(expr.Call(name, args...))
}

func (o *optimizer) must(e *expr.Expr, err error) *expr.Expr {
	if err != nil {
		o.err = cmp.Or(o.err, err)
		return null(column.Of(column.Bool))
	}
	return e
}

// when returns e where cond is true, and NULL elsewhere.
func (o *optimizer) when(cond, e *expr.Expr) *expr.Expr {
	return o.call("case", cond, e, null(e.Type))
}

func null(t column.Type) *expr.Expr { return expr.Literal(t, column.Value{Null: true}) }

// span returns the numbers from start up to end.
func span(start, end int) []int {
	numbers := make([]int, end-start)
	for i := range numbers {
		numbers[i] = start + i
	}
	return numbers
}

func mapped[A, B any](items []A, f func(A) B) []B {
	out := make([]B, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func pick[T any](items []T, indexes []int) []T {
	return mapped(indexes, func(i int) T { return items[i] })
}
