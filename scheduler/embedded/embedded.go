// Package embedded runs a whole job in the calling process.
//
// One loop owns the job's state: it asks [dag.Job] what to run, lends each
// attempt a worker's memory, and commits what succeeds. Output appears with
// one rename when every task has succeeded, and not otherwise.
package embedded

import (
	"cmp"
	"context"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/scheduler/budget"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/report"
	"github.com/sluice/sluice/scheduler/staging"
	"github.com/sluice/sluice/scheduler/task"
	"github.com/sluice/sluice/shuffle"
	"github.com/sluice/sluice/shuffle/scratch"
)

// A Job is a graph and the code of its stages. The last stage makes its output.
type Job struct {
	Graph     dag.Graph
	Operators []task.Operator      // by stage
	Shuffles  map[int]shuffle.Spec // by producing stage

	// Output is a new directory for the last stage's files, each named
	// FilePrefix and its task's number. If it is zero, the stage's payloads
	// are the job's output.
	Output     vfs.Path
	FilePrefix string

	// OutputBytes is the size of the output, if that is known.
	OutputBytes int64
}

// Options configures [Run].
type Options struct {
	Budget      budget.Budget
	Compression shuffle.Compression

	// Scratch is the local directory for spills. Empty means the one that holds
	// the output, or a temporary directory if that is not on this machine.
	Scratch string

	// Progress, if set, is called several times a second and as stages finish.
	Progress func([]report.Stage)

	// MaxAttempts is how often a task may fail. Zero means [dag.MaxAttempts].
	MaxAttempts int

	// Dir and Log are those of each attempt's [task.Env].
	Dir string
	Log io.Writer
}

// Run runs job until it succeeds, fails or ctx is canceled. In every case its
// tasks have ended and its memory and scratch space are free on return.
func Run(ctx context.Context, job Job, options Options) (report.Report, error) {
	state, err := dag.Start(job.Graph, dag.Options{MaxAttempts: options.MaxAttempts, Reliable: true})
	if err != nil {
		return report.Report{}, err
	}
	r := newRunner(job, options, state)

	var staged *staging.Dir
	if job.Output.FS != nil {
		if staged, err = staging.Begin(ctx, job.Output); err != nil {
			return report.Report{}, err
		}
		defer staged.Close() //nolint:errcheck // the next run sweeps what is left
		if err := staging.CheckSpace(ctx, job.Output, job.OutputBytes); err != nil {
			return report.Report{}, err
		}
		r.parts = &staging.Parts{
			Dir: staged.Path, Prefix: job.FilePrefix, Tasks: job.Graph.Stages[len(job.Graph.Stages)-1].Tasks,
			Drafts: staged.Path.Join("_attempt"), Output: job.Output.String(),
		}
	}

	config := shuffle.Config{
		Memory:      options.Budget.RunMemory(),
		SortBuffer:  int(options.Budget.SortBuffer),
		MaxRecord:   options.Budget.MaxRecord(),
		Compression: options.Compression,
		Queue:       &r.queue,
	}
	if len(job.Shuffles) > 0 {
		dir, err := scratch.Open(cmp.Or(options.Scratch, DefaultScratch(job.Output)))
		if err != nil {
			return report.Report{}, err
		}
		defer dir.Close() //nolint:errcheck // nothing in it is wanted
		config.Scratch = dir
	}

	if err := r.run(ctx, shuffle.NewNode(config)); err != nil {
		return report.Report{}, err
	}
	if staged != nil {
		if err := staged.Publish(ctx); err != nil {
			return report.Report{}, err
		}
	}
	return r.report(), nil
}

// DefaultScratch returns where a job with the given output spills, unless it is
// told otherwise.
func DefaultScratch(output vfs.Path) string {
	switch {
	case output.IsLocal():
		return output.Dir().Name
	case output.FS != nil:
		return DiskTempDir()
	}
	return os.TempDir()
}

// DiskTempDir is [os.TempDir], but avoids /tmp, which is often in memory.
func DiskTempDir() string {
	const onDisk = "/var/tmp"
	if os.Getenv("TMPDIR") == "" && unix.Access(onDisk, unix.W_OK) == nil {
		return onDisk
	}
	return os.TempDir()
}
