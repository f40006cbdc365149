package engine

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
)

// A query is all that a worker needs to make the job. A daemon may get one from anybody. It
// reads only the files that package mapreduce has listed on the cluster, and is refused
// if the plan runs a command or a registered function.
type query struct {
	Plan plan.Node
	Dir  string // for the tasks' files

	// Format is that of the files, and is zero for a result that is shown.
	Format          format.Format
	PartitionFields int
}

var queryJob = mapreduce.Define("query", func(q query) *mapreduce.Job {
	if err := plan.Check(q.Plan); err != nil {
		panic(err) // a client has checked it, so this is a worker, which recovers
	}
	sink := writeJob
	if q.Format.Kind == "" {
		sink = showJob
	}
	job := sink(new(builder).rows(q.Plan), q)
	job.KeepsState = true
	walk(q.Plan, func(n plan.Node) {
		job.RunsCommands = job.RunsCommands || slices.ContainsFunc(plan.Exprs(n), (*expr.Expr).UsesRegistered)
		if command, ok := n.(*plan.Stream); ok {
			job.RunsCommands = true
			for _, file := range shipped(command) {
				if !slices.Contains(job.Files, file) {
					job.Files = append(job.Files, file)
				}
			}
		}
	})
	return job
})

func walk(n plan.Node, visit func(plan.Node)) {
	visit(n)
	for _, input := range n.Inputs() {
		walk(input, visit)
	}
}

// A builder turns one job's plan into datasets.
type builder struct{ broadcasts footprints }

func (b *builder) rows(n plan.Node) rows {
	switch n := n.(type) {
	case *plan.Scan:
		return format.Scan(n.Table, n.Columns, n.Filter)
	case *plan.Values:
		return values(n)
	case *plan.Filter:
		return filter(b.rows(n.Input), n.Condition)
	case *plan.Project:
		return project(b.rowsFor(n.Input, n.Exprs), n.Exprs)
	case *plan.Aggregate:
		return group(b.rowsFor(n.Input, plan.Exprs(n)), n)
	case *plan.Join:
		return b.rowsFor(n, plan.Refs(n.Fields()))
	case *plan.Sort:
		return sorted(b.rows(n.Input), n, streams(n.Input))
	case *plan.Limit:
		if order, ok := n.Input.(*plan.Sort); ok {
			return top(b.rows(order.Input), order, n)
		}
		return limit(b.rows(n.Input), n)
	case *plan.Union:
		parts := make([]rows, len(n.Parts))
		for i, part := range n.Parts {
			parts[i] = b.rows(part)
		}
		return mapreduce.Union(parts...)
	case *plan.Flatten:
		return flatten(b.rows(n.Input), n)
	case *plan.Stream:
		return streamed(b.rows(n.Input), n)
	}
	panic(fmt.Sprintf("engine: no step for a %T", n))
}

// rowsFor returns batches that may lack the columns which the given expressions do not use.
func (b *builder) rowsFor(n plan.Node, uses []*expr.Expr) rows {
	switch joined, ok := n.(*plan.Join); {
	case !ok:
		return b.rows(n)
	case joined.Broadcast:
		return newJoin(joined, b.rows(joined.Left), b.rows(joined.Right), uses).byBroadcast(&b.broadcasts)
	default:
		return newJoin(joined, b.rows(joined.Left), b.rows(joined.Right), uses).byShuffle()
	}
}

// streams reports whether a command runs in the stage that makes a node's rows.
func streams(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Stream:
		return true
	case *plan.Join:
		return n.Broadcast && streams(n.Left)
	case *plan.Aggregate, *plan.Sort, *plan.Limit:
		return false
	}
	return slices.ContainsFunc(n.Inputs(), streams)
}
