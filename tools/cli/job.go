package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/mapreduce/properties"
	"github.com/sluice/sluice/scheduler/client"
)

// jobFlags are the flags that every job takes.
type jobFlags struct {
	printer
	options      mapreduce.Options
	properties   properties.Set
	local, quiet bool
	submitted    string // the ID of the last job that went to a cluster
}

// A jobFunc runs a command whose usage has been checked. It gets each job's
// options from progress, and may return an outcome together with an error.
type jobFunc func(progress *progress) (*outcome, error)

var errJobInterrupted = failure{errors.New("interrupted; no output was written")}

// asJob gives cmd the flags of a job. Errors from prepare are wrong usage.
func asJob(cmd *cobra.Command, prepare func(args []string) (jobFunc, error)) *cobra.Command {
	f := new(jobFlags)
	f.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := applyProperties(cmd, &f.properties, &f.options); err != nil {
			return err
		}
		run, err := prepare(args)
		if err != nil {
			return err
		}
		if err := f.complete(cmd); err != nil {
			return err
		}
		progress := newProgress(f)
		f.reportTo(progress)
		result, err := run(progress)
		progress.close()
		if f.options.Detach && err == nil {
			result = newOutcome(detached{f.submitted}, func(w io.Writer, d detached) { fmt.Fprintln(w, d.JobID) })
		}
		if result != nil {
			if printErr := f.print(cmd.OutOrStdout(), result); err == nil {
				err = printErr
			}
		}
		switch {
		case err == nil:
			return nil
		case errors.Is(err, client.ErrUnknownOutcome): // Main would call it a plain interruption
			cmd.PrintErrf("%s: %v\n", cmd.CommandPath(), err)
			return exitStatus(exitFailure)
		case cmd.Context().Err() != nil && result == nil:
			return errJobInterrupted
		}
		return failure{err}
	}
	return cmd
}

// detached is the result of a job that was left running.
type detached struct {
	JobID string `json:"job_id"`
}

// complete checks the options, and adds the ones that no flag gave.
func (f *jobFlags) complete(cmd *cobra.Command) (err error) {
	o := &f.options
	if err := o.Validate(); err != nil {
		return err
	}
	if !f.local {
		if o.Cluster, err = optionalCluster(cmd); err != nil {
			return failure{err}
		}
	}
	switch {
	case !o.Detach:
	case cmd.Flag("detach").Hidden:
		return errors.New("--detach would lose the result, which this command works out itself; leave it out")
	case o.Embedded || f.local:
		return errors.New("--detach leaves a job running on a cluster, and --embedded and --local run it in this process; choose one")
	case o.Cluster.NameNode == "":
		return errors.New("--detach needs a cluster to run the job; start one with 'sluice cluster start', or name one with --cluster")
	}
	o.Name = cmp.Or(o.Name, strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" "))
	return reportIgnored(cmd, &f.properties)
}

// reportTo sends what a job has to say to standard error, above any bars.
func (f *jobFlags) reportTo(p *progress) {
	f.options.Log = os.Stderr
	if p.terminal != nil {
		f.options.Log = p.terminal
	}
	f.options.Submitted = func(id string) {
		if f.options.Scratch != "" && f.submitted == "" {
			fmt.Fprintln(f.options.Log, "ignoring --scratch, as a job on a cluster spills to its nodes' disks; --embedded runs it here")
		}
		if f.submitted = id; !f.quiet {
			fmt.Fprintf(f.options.Log, "job %s submitted\n", id)
		}
	}
}

func (f *jobFlags) register(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.SortFlags = false
	flags.Var((*size)(&o.Memory), "memory", "memory for the whole job, or on a cluster for each node (default: half of what is available, or what a node can spare)")
	flags.Var((*count)(&o.Maps), "maps", "number of map tasks (default: from the input and the cores)")
	flags.Var((*count)(&o.Reducers), "reducers", "number of reduce tasks, and so of output files (default: from the input and the cores)")
	flags.Var(compression{&o.Compression}, "compress", "LZ4 for map output; auto uses it when it saves time")
	flags.Var((*directory)(&o.Scratch), "scratch", "local directory for the spills of a job in this process (default: the one that holds a local output, else TMPDIR or /var/tmp)")
	flags.Var((*size)(&o.SplitSize), "split-size", "input for each map task, instead of --maps")
	flags.Var((*size)(&o.SortBuffer), "sort-buffer", "bytes that a task sorts at a time (default: from the input and the memory)")
	flags.Var((*count)(&o.Workers), "workers", "tasks that run at once, on a cluster on each node (default: two a core, if memory allows)")
	flags.Var((*count)(&o.Replication), "replication", "copies of the output on a cluster (default: the cluster's, but 1 for terasort)")
	flags.Var((*size)(&o.ContainerMemory), "container-memory", "limit for each task on a cluster, with the programs that it runs (default: from --memory)")
	flags.StringVar(&o.Queue, "queue", "", "the cluster's queue `NAME` to run in (default \"default\")")
	flags.StringVar(&o.Name, "name", "", "the job's `NAME` in 'sluice job list' (default: the command's)")
	flags.BoolVar(&o.NoSpeculation, "no-speculation", false, "never try a slow task on a second node at once")
	flags.BoolVar(&o.Detach, "detach", false, "print the job's ID, and leave it running on the cluster")
	flags.BoolVar(&o.Embedded, "embedded", false, "run in this process, though the files are on a cluster")
	flags.VarP(definitions{&f.properties}, "define", "D", "a Hadoop property; those that mean nothing here are named")
	flags.BoolVar(&f.local, "local", false, "take plain paths for local files, though a cluster is set up")
	f.addFlag(cmd)
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "show no progress")
}

// withoutShuffle keeps the flags that only a shuffle heeds out of a job's help.
func withoutShuffle(cmd *cobra.Command) *cobra.Command {
	for _, name := range []string{"reducers", "compress", "scratch", "sort-buffer"} {
		cmd.Flag(name).Hidden = true
	}
	return cmd
}

// withoutDetach marks a command that has work to do when its job has ended.
func withoutDetach(cmd *cobra.Command) *cobra.Command {
	cmd.Flag("detach").Hidden = true
	return cmd
}

// runJob returns the jobFunc of a command that is one job.
func runJob(cmd *cobra.Command, job *mapreduce.Job) jobFunc {
	return func(progress *progress) (*outcome, error) {
		summary, err := job.Run(cmd.Context(), progress.options(cmd.Name()))
		if err != nil {
			return nil, err
		}
		return newOutcome(summary, printSummary), nil
	}
}
