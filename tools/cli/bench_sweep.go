package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/bench/sweep"
	"github.com/sluice/sluice/bench/tera"
	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/scheduler/container"
	"github.com/sluice/sluice/tools/daemon"
	"github.com/sluice/sluice/tools/localcluster"
)

func newBenchSweep() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep [terasort|dfsio]",
		Short: "Run TeraSort or dfsio over a grid of throw-away clusters",
		Long: `Run the workload, TeraSort unless one is named, at every combination of the
listed values. Each run has a new cluster on image files in --dir, and its output
is checked. Every point is visited once before any is repeated.

The results go to ` + sweep.ResultsFile + ` and ` + sweep.ReportFile + ` in --out after each run. Give the
command again to go on after an interruption, to retry the runs that failed, or
with more values or repeats. A grid has at most 10,000 runs.`,
		Example: `  sluice bench sweep --nodes 1,2,4 --disks 1,2 --disk-rate 50MB --size 500MB
  sluice bench sweep dfsio --replication 1,2,3 --pipeline quic,tcp --out pipelines
  sluice bench sweep --memory 256MiB,1GiB --compress none,lz4 --dry-run`,
		Args: arguments(0, 1), ValidArgs: []string{sweep.TeraSort, sweep.DFSIO},
	}
	var output jobFlags
	o, dir, out := sweep.Options{Repeats: 3}, directory("."), directory("sweep")
	flags, g := cmd.Flags(), &o.Grid
	flags.SortFlags = false
	flags.Var(newList(&g.Size, "SIZES", "1GB", sizeItem), "size", "bytes to sort, or to write and read")
	flags.Var(newList(&g.Nodes, "NUMBERS", "3", countItem), "nodes", "DataNodes")
	flags.Var(newList(&g.Disks, "NUMBERS", "1", countItem), "disks", "disks of each node")
	flags.Var(newList(&g.DiskRate, "RATES", "unlimited", limitItem), "disk-rate", "bytes a second for each disk, reads and writes together")
	flags.Var(newList(&g.Replication, "NUMBERS", "1", countItem), "replication", "copies of each block, of input and output")
	flags.Var(newList(&g.BlockSize, "SIZES", "128MiB", sizeItem), "block-size", "bytes in each block")
	flags.Var(newList(&g.Memory, "SIZES", "1GiB", sizeItem), "memory", "what each node offers to TeraSort")
	flags.Var(wordList(&g.Compress, "auto|lz4|none"), "compress", "LZ4 for TeraSort's map output")
	flags.Var(wordList(&g.Pipeline, "quic|tcp"), "pipeline", "what carries blocks between DataNodes")
	flags.Var((*count)(&o.Repeats), "repeats", "runs at each point")
	flags.Var(&dir, "dir", "a directory on the disk to measure")
	flags.Var(&out, "out", "the directory of the results")
	flags.BoolVar(&o.DryRun, "dry-run", false, "list the runs that are left, and make none")
	output.addFlag(cmd)
	flags.BoolVarP(&output.quiet, "quiet", "q", false, "show no progress")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Workload, o.Dir, o.Out = append(args, sweep.TeraSort)[0], string(dir), string(out)
		if err := checkSweep(cmd, o); err != nil {
			return err
		}
		if err := runSweep(cmd, o, &output); err != nil {
			return failure{err}
		}
		return nil
	}
	return cmd
}

// checkSweep refuses a value that would fail at every point that has it.
func checkSweep(cmd *cobra.Command, o sweep.Options) error {
	g, given := o.Grid, cmd.Flags().Changed
	switch {
	case o.Workload != sweep.TeraSort && o.Workload != sweep.DFSIO:
		return fmt.Errorf("unknown workload %q; choose terasort or dfsio", o.Workload)
	case o.Workload == sweep.DFSIO && (given("memory") || given("compress")):
		return fmt.Errorf("--memory and --compress are for jobs, and %s runs none; leave them out", o.Workload)
	case slices.Min(g.Size) < tera.RecordLength:
		return fmt.Errorf("--size is less than one record of %d bytes; write a size such as 1GB", tera.RecordLength)
	}
	for _, blockSize := range g.BlockSize {
		if err := (mapreduce.Options{BlockSize: blockSize}).Validate(); err != nil {
			return err
		}
	}
	extreme := sweep.Point{Nodes: slices.Max(g.Nodes), Disks: slices.Max(g.Disks), Memory: slices.Min(g.Memory)}
	for _, extreme.DiskRate = range g.DiskRate {
		if err := shapeAt(extreme).Validate(); err != nil {
			return err
		}
	}
	return o.Validate()
}

func shapeAt(p sweep.Point) localcluster.Shape {
	return localcluster.Shape{
		Nodes: int(p.Nodes), Disks: int(p.Disks), DiskRate: size(p.DiskRate), Memory: size(p.Memory), Pipeline: daemon.Pipeline(p.Pipeline),
	}
}

// A swept is the result of 'bench sweep'.
type swept struct {
	sweep.Experiment
	CSV    string         `json:"csv"`
	Report string         `json:"report"`
	Points []sweep.Result `json:"points"`

	// Pending is the runs that a dry run would make.
	Pending []sweep.Run `json:"pending,omitzero"`
}

func runSweep(cmd *cobra.Command, o sweep.Options, output *jobFlags) (err error) {
	if o.Dir, err = filepath.Abs(o.Dir); err == nil {
		o.Dir, err = filepath.EvalSymlinks(o.Dir)
	}
	if err == nil {
		err = unix.Access(o.Dir+"/.", unix.W_OK) // or every run would fail
	}
	if err != nil {
		return fmt.Errorf("--dir: %w; name a directory that you can write to", err)
	}
	host, _ := os.Hostname()
	o.Machine = host + " with " + plural(int64(runtime.GOMAXPROCS(0)), "core")
	o.Build = fmt.Sprintf("sluice %.12s", container.Build())
	s, err := sweep.Open(o)
	if err != nil {
		return err
	}
	defer s.Close()
	progress, ended, failed := cmd.ErrOrStderr(), 0, int64(0)
	if output.quiet {
		progress = io.Discard
	}
	runs := len(s.Points) * o.Repeats
	fmt.Fprintf(progress, "%s at %s: %d done, %d impossible, %d to make\n", plural(int64(runs), "run"), plural(int64(len(s.Points)), "point"),
		runs-len(s.Pending)-len(s.Impossible), len(s.Impossible), len(s.Pending))
	result := swept{Experiment: o.Experiment, CSV: filepath.Join(o.Out, sweep.ResultsFile), Report: filepath.Join(o.Out, sweep.ReportFile)}
	if o.DryRun {
		result.Points, result.Pending = s.Results(), append([]sweep.Run{}, s.Pending...)
		return output.print(cmd.OutOrStdout(), newOutcome(result, func(w io.Writer, _ swept) {
			for _, run := range s.Pending {
				fmt.Fprintf(w, "%s, repeat %d\n", s.Describe(run.Point), run.Repeat)
			}
		}))
	}
	err = s.Run(cmd.Context(), throwAwayRunner(cmd, o.Experiment), func(r sweep.Row) {
		said := fmt.Sprintf("%.2f s", cmp.Or(r.SortSeconds, r.WriteSeconds+r.ReadSeconds))
		if ended++; r.Status != sweep.OK {
			failed, said = failed+1, "failed: "+r.Note
		}
		fmt.Fprintf(progress, "[%d/%d] %s, repeat %d: %s\n", ended, len(s.Pending), s.Describe(r.Point), r.Repeat, said)
	})
	if cmd.Context().Err() != nil {
		fmt.Fprintln(progress, "the runs that ended are saved; give the same command to go on")
	}
	if err != nil {
		return err
	}
	result.Points = s.Results()
	err = output.print(cmd.OutOrStdout(), newOutcome(result, func(w io.Writer, r swept) { printSweep(w, r, s.Describe) }))
	if err == nil && failed > 0 {
		err = fmt.Errorf("%s failed; %s says why, and the same command tries again", plural(failed, "run"), result.CSV)
	}
	return err
}

func throwAwayRunner(cmd *cobra.Command, e sweep.Experiment) sweep.Runner {
	return func(ctx context.Context, p sweep.Point) (m sweep.Measurement, err error) {
		dir := vfs.Path{FS: vfs.Local{}, Name: e.Dir}
		err = localcluster.Borrow(ctx, dir, benchPrefix, shapeAt(p), notifier(cmd), func(cluster *localcluster.Status) (err error) {
			m, err = sweep.Measure(ctx, e.Workload, p, blockstore.Options{NameNode: cluster.URI})
			return err
		})
		return m, err
	}
}

func printSweep(w io.Writer, s swept, describe func(sweep.Point) string) {
	phases := []string{"sort"}
	if s.Workload == sweep.DFSIO {
		phases = []string{"write", "read"}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, r := range s.Points {
		fmt.Fprintf(table, "%s", describe(r.Point))
		for _, phase := range phases {
			if seconds, ok := r.Seconds[phase]; ok {
				fmt.Fprintf(table, "\t%s %.1f MB/s, %.2f s (%.2f to %.2f)", phase, r.Rate(phase).Median, seconds.Median, seconds.Least, seconds.Most)
			}
		}
		if r.Note != "" {
			fmt.Fprintf(table, "\t%s", r.Note)
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // into memory
	fmt.Fprintln(w)
	row(w, "results", indented(s.CSV))
	row(w, "report", indented(s.Report))
}
