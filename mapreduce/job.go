package mapreduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/scheduler/budget"
	"github.com/sluice/sluice/scheduler/client"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/embedded"
	"github.com/sluice/sluice/shuffle"
)

// A Job writes a dataset to a directory.
type Job struct {
	plan       func(*planner) error
	definition *definition // nil unless it comes from Define

	// OutputBytes, if the size of the output is known, makes the job fail at
	// once on a disk that cannot hold it.
	OutputBytes int64

	// Replication is how many copies of the output a cluster keeps, unless
	// [Options.Replication] says otherwise. Zero means the cluster's default.
	Replication int

	// Files are copied to [Attempt.Dir], which tasks may share.
	Files []File

	// FilePrefix starts the names of the output's files, in place of part-m- or part-r-.
	FilePrefix string

	// SplitByFile keeps small input files from sharing a task.
	SplitByFile bool

	// RunsCommands must be set if the job's functions start programs. On a cluster
	// they then run as the job's user, and never inside a daemon.
	RunsCommands bool

	// KeepsState sets up to half of the job's memory aside for what its functions
	// hold: see [Attempt.Memory].
	KeepsState bool
}

// A File is a side file of a job, or a directory of them.
type File = client.Source

// Permanent marks an error of a job's function as one that another attempt would
// repeat, so that it fails the job at once. Nil stays nil.
func Permanent(err error) error { return dag.Permanent(err) }

// Run runs the job where [Options.Cluster] says, and returns when its output is
// durable. If it fails or ctx is canceled, nothing is left of it. While it runs
// in this process, it raises GOMAXPROCS so that I/O does not wait behind computation.
func (j *Job) Run(ctx context.Context, options Options) (Summary, error) {
	summary, _, err := j.Results(ctx, options)
	return summary, err
}

// Results is [Job.Run], and also returns each task's [Files.Result] for a job from [WriteFiles].
func (j *Job) Results(ctx context.Context, options Options) (summary Summary, payloads [][]byte, err error) {
	start := time.Now()
	defer func() {
		// A call that the end of ctx cut short knows only that it ended.
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) && !errors.Is(err, context.Cause(ctx)) {
			err = context.Cause(ctx)
		}
	}()
	if err := options.Validate(); err != nil {
		return Summary{}, nil, err
	}
	options.Replication = cmp.Or(options.Replication, j.Replication)
	here, err := budget.New(options.Memory, options.Workers)
	if err != nil {
		return Summary{}, nil, err
	}
	resolver := &vfs.Resolver{Cluster: options.Cluster}
	defer resolver.Close() //nolint:errcheck // the output is durable, or is not wanted

	// Only planning tells where the job's paths are, and so where it can run.
	p := &planner{ctx: ctx, resolver: resolver, options: options, budget: here, survey: new(survey)}
	if err := j.planWith(p); err != nil {
		return Summary{}, nil, err
	}
	files, err := client.ListSideFiles(ctx, resolver, j.Files)
	if err != nil {
		return Summary{}, nil, err
	}
	summary, payloads, err = j.runOnCluster(p, files)
	if why, stays := errors.AsType[staysHere](err); stays && options.Detach {
		err = fmt.Errorf("cannot leave the job running, as it would run in this process: %s", string(why))
	} else if stays {
		summary, payloads, err = j.runHere(p, files)
		if options.Cluster.NameNode != "" {
			summary.EmbeddedBecause = string(why)
		}
	}
	if err != nil {
		return Summary{}, nil, err
	}
	summary.Seconds, summary.Compression = time.Since(start).Seconds(), options.Compression
	if output := p.job.Output; output.FS != nil && !output.IsLocal() {
		summary.OutputURI, summary.Replication = output.URI(), p.survey.replication
	}
	return summary, payloads, nil
}

// planWith has a new planner plan the job.
func (j *Job) planWith(p *planner) error {
	if j.definition != nil && j.definition.err != nil {
		return j.definition.err
	}
	p.job = embedded.Job{Shuffles: map[int]shuffle.Spec{}, OutputBytes: j.OutputBytes}
	p.splitByFile = j.SplitByFile
	err := j.plan(p)
	p.job.FilePrefix = cmp.Or(j.FilePrefix, p.job.FilePrefix)
	if err == nil && j.KeepsState && !p.replanning {
		err = p.allowHere()
	}
	return err
}
