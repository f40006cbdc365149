package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/bench/dfsio"
	"github.com/sluice/sluice/bench/nnbench"
	"github.com/sluice/sluice/bench/sizing"
	"github.com/sluice/sluice/blockstore"
	crc "github.com/sluice/sluice/net/hadoop/checksum"
)

func newBenchDFSIO() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dfsio",
		Short: "Write and read large files on a cluster, sluice or HDFS",
		Long: `Write several files at once, durably, then read them and compare every byte.
Rates count each byte once, however many replicas it has.

The run works in a directory of its own and removes it. --only write leaves the
files in DIR/` + dfsio.KeptName + `, so that you can empty the servers' caches; --only read
then reads whatever is there, and removes it unless you add --keep.

With --request, the read phase asks for pieces of that size in random order,
each at most once, so that a cache which starts empty does not help.`,
		Example: `  sluice bench dfsio --files 4 --size 1GB --replication 3
  sluice bench dfsio --cluster hdfs://namenode:8020 --only write
  sluice bench dfsio --request 4KiB --reads 100000 --clients 16`,
	}
	options, only := dfsio.Options{Files: 4, Size: 256e6}, oneOf{choices: "write|read"}
	flags := cmd.Flags()
	flags.Var((*count)(&options.Files), "files", "files, all streamed at once")
	flags.Var((*size)(&options.Size), "size", "bytes in each file")
	flags.Var((*size)(&options.Random.Request), "request", "read pieces of this size at random, instead of whole files")
	flags.Var((*count)(&options.Random.Reads), "reads", "how many such pieces (default: all)")
	flags.Var((*count)(&options.Clients), "clients", "reads in flight (default: one for each file)")
	flags.Var(&only, "only", "run one phase")
	flags.BoolVar(&options.Keep, "keep", false, "leave the files for a later --only read")
	flags.Var((*size)(&options.Create.BlockSize), "block-size", "bytes in each block (default: the cluster's)")
	return asClusterBench(cmd, &options.Dir, &options.Create, func() error {
		options.SkipWrite, options.SkipRead = only.chosen == "read", only.chosen == "write"
		return options.Validate()
	}, func(client *blockstore.Client) (*outcome, error) {
		result, err := dfsio.Run(cmd.Context(), client, options)
		if err != nil {
			return nil, err
		}
		return newOutcome(streamed{result, hardwareOf(cmd.Context(), client)}, printDFSIO), nil
	})
}

// A streamed is the result of 'bench dfsio'.
type streamed struct {
	dfsio.Result
	Hardware sizing.Hardware `json:"hardware,omitzero"`
}

func newBenchNN() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nnbench",
		Short: "Count operations on small files on a cluster, sluice or HDFS",
		Long: `Create, stat, rename and delete empty files, which only the NameNode sees. Then
write small files durably, and read them back. A directory holds 1,000 files.

The run works in a directory of its own and removes it.`,
		Example: `  sluice bench nnbench --threads 64
  sluice bench nnbench --cluster hdfs://namenode:8020 --only empty --json`,
	}
	options := nnbench.Options{Threads: 16, Files: 50_000, SmallFiles: 10_000, SmallSize: 4 << 10}
	only := oneOf{choices: "empty|small"}
	flags := cmd.Flags()
	flags.Var((*count)(&options.Threads), "threads", "operations in flight")
	flags.Var((*count)(&options.Files), "files", "empty files")
	flags.Var((*count)(&options.SmallFiles), "small-files", "small files")
	flags.Var((*size)(&options.SmallSize), "size", "bytes in each small file")
	flags.Var(&only, "only", "run the phases of one kind of file")
	return asClusterBench(cmd, &options.Dir, &options.Create, func() error {
		switch only.chosen {
		case "empty":
			options.SmallFiles = 0
		case "small":
			options.Files = 0
		}
		return options.Validate()
	}, func(client *blockstore.Client) (*outcome, error) {
		result, err := nnbench.Run(cmd.Context(), client, options)
		return newOutcome(result, printNNBench), err
	})
}

// asClusterBench gives cmd the flags that both benchmarks take. Errors from
// prepare are wrong usage.
func asClusterBench(cmd *cobra.Command, dir *string, create *blockstore.CreateOptions, prepare func() error, run func(*blockstore.Client) (*outcome, error)) *cobra.Command {
	var output jobFlags
	kind := oneOf{choices: "crc32c|crc32"}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var((*count)(&create.Replication), "replication", "copies of each block (default: the cluster's)")
	flags.Var(&kind, "checksum", "the files' checksum (default: the cluster's)")
	flags.StringVar(dir, "dir", "", "work under this `PATH` on the cluster (default: /user/NAME)")
	flags.BoolVar(&output.json, "json", false, "print the result as one JSON object")
	cmd.Args, cmd.ValidArgsFunction = arguments(0, 0), cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if strings.Contains(*dir, ":") {
			return errors.New("--dir takes a plain path; name the cluster with --cluster")
		}
		create.Checksum = map[string]crc.Kind{"crc32c": crc.CRC32C, "crc32": crc.CRC32}[kind.chosen]
		if err := prepare(); err != nil {
			return err
		}
		options, err := clientOptions(cmd)
		if err != nil {
			return failure{err}
		}
		client, err := blockstore.Dial(cmd.Context(), options)
		if err != nil {
			return failure{err}
		}
		defer client.Close() //nolint:errcheck // every file is closed or removed by then
		result, err := run(client)
		if err == nil {
			err = output.print(cmd.OutOrStdout(), result)
		}
		if err != nil {
			return failure{err}
		}
		return nil
	}
	return cmd
}

// A oneOf is a flag that holds one of a few words.
type oneOf struct{ choices, chosen string }

func (o *oneOf) Set(text string) error {
	if o.chosen = strings.ToLower(text); !slices.Contains(strings.Split(o.choices, "|"), o.chosen) {
		return errors.New("choose " + strings.ReplaceAll(o.choices, "|", " or "))
	}
	return nil
}

func (o *oneOf) String() string { return o.chosen }
func (o *oneOf) Type() string   { return o.choices }

func printDFSIO(w io.Writer, r streamed) {
	row(w, "cluster", r.URI)
	replicas := plural(int64(r.Replicas), "replica")
	if r.Replicas < r.Replication {
		replicas = fmt.Sprintf("as few as %s of the %d asked for", replicas, r.Replication)
	}
	row(w, "data", plural(int64(r.Files), "file")+" of "+decimal(r.FileBytes), replicas)
	if r.Kept != "" {
		row(w, "kept", r.Kept)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "\n%-7s\tseconds\tclient CPU s\tMB/s\t\n", "phase")
	line := func(name string, p *dfsio.Phase) {
		if p != nil {
			fmt.Fprintf(table, "%-7s\t%.2f\t%.2f\t%s\t\n", name, p.Seconds, p.CPUSeconds, megabytes(p.BytesPerSecond))
		}
	}
	line("write", r.Write)
	line("read", r.Read)
	line("random", r.RandomRead)
	_ = table.Flush() // into memory
	if p := r.RandomRead; p != nil {
		fmt.Fprintf(w, "\n%s, %s a second\n", plural(int64(p.Requests), "random read"), humanize.Comma(int64(p.RequestsPerSecond+0.5)))
	}
}

func printNNBench(w io.Writer, r nnbench.Result) {
	row(w, "cluster", r.URI)
	row(w, "load", plural(int64(r.Threads), "thread"))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "\n%-14s\tfiles\tseconds\tclient CPU s\tfiles/s\t\n", "phase")
	for _, p := range r.Phases {
		if p.Name == "write" || p.Name == "read" {
			p.Name += " " + binary(r.SmallBytes)
		}
		fmt.Fprintf(table, "%-14s\t%s\t%.2f\t%.2f\t%s\t\n", p.Name, humanize.Comma(int64(p.Files)), p.Seconds, p.CPUSeconds, humanize.Comma(int64(p.PerSecond+0.5)))
	}
	_ = table.Flush() // into memory
}
