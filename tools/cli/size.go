package cli

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/bench/sizing"
	"github.com/sluice/sluice/tools/localcluster"
)

// maxBenchmarkFile is far more than the JSON of a thousand disks.
const maxBenchmarkFile = 16 << 20

func newSize() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "size",
		Short: "Work out the nodes and disks that some data needs, and its sort time",
		Long: `Choose the fewest nodes, and then the fewest disks, that hold the data at the
horizon, survive the failures and meet the deadlines. Name the limit that binds,
and show the arithmetic. With --nodes and --disks, describe that cluster instead.

A figure that is not typed comes from the --json of 'bench terasort', 'bench
dfsio' or 'bench disk', named with --from, or else has a default. The result says
which. Nothing is run, and no cluster is needed.`,
		Example: `  sluice size --data 500TB --growth 20TB/month --disk-size 16TB --network 25Gbit
  sluice size --data 100TB --deadline 1h --from terasort.json --from disk.json
  sluice size --sort 2GB --one-machine --nodes 3 --disks 1 --disk-rate 100MB --memory 1GiB`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}
	var (
		in       sizing.Inputs
		files    []string
		output   printer
		compress = oneOf{choices: "auto|lz4|none"}
		pipeline = oneOf{choices: "quic|tcp"}
	)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(sizeFigure(&in.Data), "data", "bytes today, before compression and replication")
	flags.Var(growth{&in}, "growth", "as in 2TB/day, 50TB/month or 40%/year")
	flags.Var(timeFigure(&in.Horizon), "horizon", "how long the cluster must hold the growth (default 1y)")
	flags.Var(countFigure(&in.Replication), "replication", "copies of each block (default 3)")
	flags.Var(figure{"RATIO", parseRatio, into(&in.Compression)}, "compression", "how many times smaller the files are than the data (default 1)")
	flags.Var(sizeFigure(&in.FileSize), "file-size", "bytes in the average file, as stored (default 128MiB)")
	flags.Var(sizeFigure(&in.BlockSize), "block-size", "bytes in each block (default 128MiB)")
	flags.Var(figure{"N", parseFailures, into(&in.Failures)}, "failures", "nodes that may be lost at once (default 1)")
	flags.Var(figure{"SHARE", parseFill, into(&in.Fill)}, "fill", "how full the disks may then be (default 80%)")
	flags.Var(rateFigure(&in.RepairRate), "repair-rate", "the NameNode's repair_rate (default 50MB)")
	flags.Var(timeFigure(&in.RebuildWithin), "rebuild-within", "how soon what they held must be copied")
	flags.Var(sizeFigure(&in.Sort), "sort", "bytes to sort (default: --data)")
	flags.Var(timeFigure(&in.Deadline), "deadline", "how long the sort may take")
	flags.Var(countFigure(&in.SortReplication), "sort-replication", "copies of its output (default: --replication if that is given, else 1)")
	flags.Var(&compress, "compress", "LZ4 for its map output (default auto)")
	flags.Var(&pipeline, "pipeline", "what carries blocks between DataNodes (default quic)")
	flags.Var(countFigure(&in.Nodes), "nodes", "DataNodes, if they are settled")
	flags.Var(countFigure(&in.Disks), "disks", "disks of each node, if they are settled")
	flags.Var(countFigure(&in.MaxDisks), "max-disks", "the most disks that a node takes (default 12)")
	flags.Var(sizeFigure(&in.DiskSize), "disk-size", "bytes on each disk (default 8TB)")
	flags.Var(rateFigure(&in.DiskRead, &in.DiskWrite), "disk-rate", "a disk's speed, for reads and writes together (default 200MB)")
	flags.Var(figure{"RATE", parseLinkSpeed, into(&in.Network)}, "network", "a node's link, as in 25Gbit (default 10Gbit)")
	flags.Var(figure{"N", parsePositive, into(&in.Cores)}, "cores", "cores of each node (default 16)")
	flags.Var(sizeFigure(&in.Memory), "memory", "what each node offers to jobs (default 32GiB)")
	flags.Var(figure{"SECONDS", parsePositive, into(&in.SortCost)}, "sort-cpu", "CPU time to sort a GB on one node (default 2.7)")
	flags.Var(figure{"SECONDS", parsePositive, into(&in.ReplicaCost)}, "replica-cpu", "CPU time for a further replica of a GB (default 4.5, or 0.5 over TCP)")
	flags.BoolVar(&in.OneMachine, "one-machine", false, "the nodes share --cores (default: this machine's) and need no network, as in a local cluster")
	flags.StringArrayVar(&files, "from", nil, "take figures from a benchmark's JSON in this `FILE`; may be repeated")
	output.addFlag(cmd)
	_ = cmd.RegisterFlagCompletionFunc("from", cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt))
	cmd.MarkFlagsMutuallyExclusive("disks", "max-disks")
	cmd.MarkFlagsMutuallyExclusive("one-machine", "network")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		in.Compress, in.Pipeline = compress.chosen, pipeline.chosen
		if err := (localcluster.Shape{Memory: size(in.Memory.Value)}).Validate(); err != nil {
			return err
		}
		if err := measure(&in, files); err != nil {
			return failure{err}
		}
		if in.OneMachine && in.Cores.Source == "" {
			in.Cores = sizing.Figure{Value: float64(runtime.GOMAXPROCS(0)), Source: sizing.Default, Origin: "this machine's"}
		}
		report, err := sizing.Size(in)
		if err != nil {
			return err
		}
		if err := output.print(cmd.OutOrStdout(), newOutcome(report, printSizing)); err != nil {
			return failure{err}
		}
		return nil
	}
	return cmd
}

func measure(in *sizing.Inputs, paths []string) error {
	var benchmarks []sizing.Benchmark
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		data, err := io.ReadAll(io.LimitReader(file, maxBenchmarkFile+1))
		if _ = file.Close(); err != nil {
			return err
		} else if len(data) > maxBenchmarkFile {
			return fmt.Errorf("%s has over %s, and so is not a benchmark's --json", path, binary(maxBenchmarkFile))
		}
		benchmarks = append(benchmarks, sizing.Benchmark{Name: path, JSON: data})
	}
	return in.Measure(benchmarks)
}

// printSizing puts the answer last, where a terminal leaves it in view.
func printSizing(w io.Writer, r *sizing.Report) {
	table := newTable(w, "Figures")
	for _, in := range r.Inputs {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", in.Name, in.Text, strings.TrimSuffix(string(in.Source)+": "+indented(in.Origin), ": "))
	}
	section := ""
	for _, step := range r.Steps {
		if step.Section != section {
			section = step.Section
			fmt.Fprintf(table, "\n%s%s\n", strings.ToUpper(section[:1]), section[1:])
		}
		fmt.Fprintf(table, "  %s\t%s\t= %s\n", step.Name, step.Text, step.Formula)
	}
	fmt.Fprintf(table, "\nNodes that each limit asks for, with %s in each\n", plural(int64(r.Disks), "disk"))
	for _, limit := range r.Limits {
		nodes := fmt.Sprint(limit.Nodes)
		if limit.Nodes == 0 {
			nodes = "too many"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", limit.Name, nodes, limit.Why)
	}
	_ = table.Flush() // into memory
	fmt.Fprintln(w)
	for _, line := range r.Summary {
		row(w, line[0], line[1])
	}
}
