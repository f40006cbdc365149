// Package engine runs a plan as one job of package mapreduce, here or on a cluster.
//
// Steps that need no other task's rows are fused into one stage. Those that hold rows keep
// to [mapreduce.Attempt.Memory], and leave whatever is larger to the shuffle, which spills.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/optimize"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/scheduler/budget"
)

// A Listener is told what statements produce.
type Listener interface {
	// Rows takes a result. It may stop early, and may range over batches again.
	Rows(fields []column.Field, batches iter.Seq2[*column.Batch, error]) error

	// Text takes an explanation or a description.
	Text(text string) error

	// Ran is called after each job, and after Rows if the job has a result.
	Ran(Outcome)
}

// An Outcome describes a job that succeeded.
type Outcome struct {
	Summary   mapreduce.Summary
	Rows      int64            // of its result
	BadFields map[string]int64 // how many did not parse, by table.column
}

// An Engine runs plans.
type Engine struct {
	Options  mapreduce.Options
	Resolver *vfs.Resolver
	Listener Listener
}

// Explain tells the listener how a plan would run.
func (e *Engine) Explain(ctx context.Context, n plan.Node) error {
	return e.optimized(ctx, n, func(n plan.Node) error { return e.Listener.Text(plan.Describe(n)) })
}

// Notef tells the user of something that is not an error, where tasks would.
func (e *Engine) Notef(format string, args ...any) {
	fmt.Fprintf(cmp.Or[io.Writer](e.Options.Log, os.Stderr), format+"\n", args...)
}

// optimized passes run the best plan, and then one without broadcasts if those were too large.
func (e *Engine) optimized(ctx context.Context, n plan.Node, run func(plan.Node) error) error {
	if err := plan.Check(n); err != nil {
		return err
	}
	try := func(broadcastBytes int64) error {
		best, err := optimize.Plan(n, optimize.Options{
			Estimate:       func(t format.Table) (format.Size, error) { return format.Estimate(ctx, e.Resolver, t) },
			BroadcastBytes: broadcastBytes,
		})
		if err != nil {
			return err
		}
		return run(best)
	}
	err := try(e.broadcastBytes(n))
	if refusesBroadcast(err) {
		return try(0)
	}
	return err
}

// broadcastBytes returns the size of the largest side of a join that is likely to fit in a worker.
func (e *Engine) broadcastBytes(n plan.Node) int64 {
	here, _ := budget.New(e.Options.Memory, 0) // the job reports an error
	if e.mayUseCluster(n) {
		return min(here.Memory/256, 16<<20) // each container has a copy
	}
	return min(here.Memory/64, 64<<20)
}

// mayUseCluster reports whether a plan reads files, and none that a cluster cannot.
func (e *Engine) mayUseCluster(n plan.Node) bool {
	reads, local := false, false
	walk(n, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			for _, partition := range scan.Table.Partitions {
				for _, path := range partition.Paths {
					location, _ := vfs.Parse(path) // the job reports an error
					reads, local = true, local || location.Scheme == "file"
				}
			}
		}
	})
	return e.Options.Cluster.NameNode != "" && !e.Options.Embedded && reads && !local
}

// run returns each task's result.
func (e *Engine) run(ctx context.Context, q query) (Outcome, [][]byte, error) {
	options := e.Options
	options.Embedded = !e.mayUseCluster(q.Plan)
	summary, results, err := queryJob(q).Results(ctx, options)
	if summary.EmbeddedBecause != "" && options.Embedded != e.Options.Embedded {
		summary.EmbeddedBecause = "it reads local files, or none"
	}
	outcome := Outcome{Summary: summary, Rows: summary.OutputRecords, BadFields: map[string]int64{}}
	for _, counter := range slices.Sorted(maps.Keys(summary.Counters)) {
		if field, bad := strings.CutPrefix(counter, expr.BadFields); bad {
			outcome.BadFields[field] = summary.Counters[counter]
		} else if strings.HasPrefix(counter, format.Undivided) && err == nil {
			e.Notef("%s: %d; all but their first field are NULL, so check that the files have this separator", counter, summary.Counters[counter])
		}
	}
	return outcome, results, err
}
