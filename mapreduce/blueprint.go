package mapreduce

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce/internal/input"
	"github.com/sluice/sluice/scheduler/budget"
	"github.com/sluice/sluice/scheduler/container"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/worker"
)

// A blueprint is what a worker needs to plan a job just as its client did. Both are
// the same build of one program.
type blueprint struct {
	Name      string
	Arguments []byte

	Inputs      []input.Manifest
	Output      string
	Replication int

	// OutputOn is as [survey.numberOf], and Drafts is set unless that is zero.
	Foreigners []foreigner
	OutputOn   int
	Drafts     string

	Reducers, Maps int
	BlockSize      int64
	Compression    Compression

	Cluster   budget.Budget // that the stages were planned for
	Worker    worker.Share
	Allowance allowance
}

var errUnsteady = errors.New("the job is different each time that it is made; " +
	"let the function given to Define depend on nothing but its arguments")

// initialized says that this program serves as a worker if it is started as one.
var initialized atomic.Bool

// Init must be the first call in the main function of a program that sends jobs
// to a cluster. It returns at once, unless a node has started the program to run
// tasks: then it runs them, and exits.
func Init() {
	initialized.Store(true)
	env, err := container.Inherited()
	if env == nil && err == nil {
		return
	}
	if err == nil {
		err = RunWorker(context.Background(), env)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// RunWorker is how sluice's daemon runs the tasks of built-in jobs in its own
// process. Other programs call [Init].
func RunWorker(ctx context.Context, env *container.Env) error {
	return worker.Run(ctx, env, func(plan *protocol.Plan, cluster vfs.Cluster) (worker.Program, error) {
		var b blueprint
		if err := gob.NewDecoder(bytes.NewReader(plan.Recipe)).Decode(&b); err != nil {
			return worker.Program{}, fmt.Errorf("read the job's plan: %w", err)
		}
		job, err := b.job(container.BuiltIn(env.Job))
		if err != nil {
			return worker.Program{}, err
		}
		if (job.RunsCommands || len(b.Foreigners) > 0) && container.BuiltIn(env.Job) {
			return worker.Program{}, fmt.Errorf("job %s runs commands or uses another cluster, but was not submitted as one that does", b.Name)
		}
		p, err := b.plan(ctx, job, cluster)
		if err != nil {
			return worker.Program{}, err
		}
		if !slices.EqualFunc(plan.Stages, p.job.Graph.Stages, sameStage) {
			return worker.Program{}, errUnsteady
		}
		return worker.Program{Operators: p.job.Operators, Shuffles: p.job.Shuffles, Compression: b.Compression, Share: b.Worker}, nil
	})
}

func (b *blueprint) job(inDaemon bool) (*Job, error) {
	found, defined := builders.Load(b.Name)
	if !defined {
		return nil, fmt.Errorf("job %s is not defined when Init is called; give the result of Define to a variable of a package", b.Name)
	}
	maker := found.(builder)
	if inDaemon && maker.mayOverflow(b.Arguments) {
		return nil, fmt.Errorf("the arguments of job %s are too large for a daemon, but it was submitted to run in one", b.Name)
	}
	return maker.build(b.Arguments)
}

func (b *blueprint) plan(ctx context.Context, job *Job, cluster vfs.Cluster) (*planner, error) {
	clusters := []vfs.Cluster{cluster}
	for _, other := range b.Foreigners {
		dialled, err := other.dial(ctx) // it lasts as long as the worker's process
		if err != nil {
			return nil, err
		}
		clusters = append(clusters, dialled)
	}
	if b.OutputOn < 0 || b.OutputOn >= len(clusters) {
		return nil, errors.New("the job's output is on a cluster that its plan does not name")
	}
	s := &survey{output: vfs.Path{FS: clusters[b.OutputOn], Name: b.Output}, replication: b.Replication, final: true}
	if b.OutputOn > 0 {
		s.drafts = vfs.Path{FS: s.output.FS, Name: b.Drafts}
	}
	for _, manifest := range b.Inputs {
		listing, err := manifest.Listing(clusters...)
		if err != nil {
			return nil, err
		}
		s.listings = append(s.listings, listing)
	}
	p := &planner{
		ctx: ctx, budget: b.Cluster, allowance: b.Allowance, survey: s, replanning: true,
		options: Options{Maps: b.Maps, Reducers: b.Reducers, BlockSize: b.BlockSize},
	}
	return p, job.planWith(p)
}
