package cli

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/mapreduce"
)

// jobFlags are the flags that every job takes.
type jobFlags struct {
	options            mapreduce.Options
	local, json, quiet bool
}

// An outcome is a command's result in both its forms.
type outcome struct {
	json func(*json.Encoder) error
	text func(io.Writer)
}

func newOutcome[T any](result T, text func(io.Writer, T)) *outcome {
	return &outcome{
		json: func(e *json.Encoder) error { return e.Encode(result) },
		text: func(w io.Writer) { text(w, result) },
	}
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
		run, err := prepare(args)
		if err != nil {
			return err
		}
		if err := f.options.Validate(); err != nil {
			return err
		}
		if !f.local {
			if f.options.Cluster, err = optionalCluster(cmd); err != nil {
				return failure{err}
			}
		}
		progress := newProgress(f)
		result, err := run(progress)
		progress.close()
		if result != nil {
			if printErr := f.print(cmd.OutOrStdout(), result); err == nil {
				err = printErr
			}
		}
		switch {
		case err == nil:
			return nil
		case cmd.Context().Err() != nil && result == nil:
			return errJobInterrupted
		}
		return failure{err}
	}
	return cmd
}

func (f *jobFlags) register(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.SortFlags = false
	flags.Var((*size)(&o.Memory), "memory", "memory for the whole job (default: half of what is available)")
	flags.Var((*count)(&o.Maps), "maps", "number of map tasks (default: from the input and the cores)")
	flags.Var((*count)(&o.Reducers), "reducers", "number of reduce tasks, and so of output files (default: from the input and the cores)")
	flags.Var(compression{&o.Compression}, "compress", "LZ4 for map output; auto uses it when it saves time")
	flags.Var((*directory)(&o.Scratch), "scratch", "local directory for spills (default: the one that holds a local output, else TMPDIR or /var/tmp)")
	flags.Var((*size)(&o.SplitSize), "split-size", "input for each map task, instead of --maps")
	flags.Var((*size)(&o.SortBuffer), "sort-buffer", "bytes that a task sorts at a time (default: from the input and the memory)")
	flags.Var((*count)(&o.Workers), "workers", "tasks that run at once (default: two a core, if memory allows)")
	flags.Var((*count)(&o.Replication), "replication", "copies of the output on a cluster (default: the cluster's, but 1 for terasort)")
	flags.BoolVar(&f.local, "local", false, "take plain paths for local files, though a cluster is set up")
	flags.BoolVar(&f.json, "json", false, "print the result as one JSON object")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "show no progress")
}

// withoutShuffle keeps the flags that only a shuffle heeds out of a job's help.
func withoutShuffle(cmd *cobra.Command) *cobra.Command {
	for _, name := range []string{"reducers", "compress", "scratch", "sort-buffer"} {
		cmd.Flag(name).Hidden = true
	}
	return cmd
}

func (f *jobFlags) print(w io.Writer, result *outcome) error {
	if f.json {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		return result.json(encoder)
	}
	var text strings.Builder
	result.text(&text)
	_, err := io.WriteString(w, text.String())
	return err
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
