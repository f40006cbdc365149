package cli

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/bench/tera"
)

func newBench() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure this machine or a cluster",
	}
	cmd.AddCommand(newBenchTeraSort(), newBenchDFSIO(), newBenchNN())
	return cmd
}

func newBenchTeraSort() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "terasort",
		Short: "Generate, sort and validate, beside the hardware's limits",
		Long: `Measure the disk, run teragen, terasort and teravalidate, and compare their
checksums. Each phase is shown beside the rate that the disk allows for its I/O
and the rate that the cores allow for its CPU time; the lower is its bottleneck.

The run needs twice --size in --dir, and what the sort spills. It removes its
files when it ends. With a cluster, it measures and uses that, and needs room
for every replica; --local keeps to plain files.`,
		Example: `  sluice bench terasort --size 1GB
  sluice bench terasort --size 100GB --memory 8GiB --dir /mnt/data --json`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	bytes, dir := size(1e9), location(".")
	cmd.Flags().Var(&bytes, "size", "bytes to sort")
	cmd.Flags().Var(&dir, "dir", "a directory on the disk or the cluster to measure")
	return asJob(cmd, func([]string) (jobFunc, error) {
		if bytes < tera.RecordLength {
			return nil, fmt.Errorf("--size is less than one record of %d bytes; write a size such as 1GB", tera.RecordLength)
		}
		return func(progress *progress) (*outcome, error) {
			result, err := tera.Bench(cmd.Context(), int64(bytes)/tera.RecordLength, string(dir), progress.options)
			if err != nil {
				return nil, err
			}
			return newOutcome(result, printBenchmark), nil
		}, nil
	})
}

func printBenchmark(w io.Writer, b tera.Benchmark) {
	sort := b.Phases[1]
	row(w, "data", plural(b.Rows, "row"), decimal(b.Bytes))
	disk := []string{"writes " + megabytes(b.Disk.WriteBytesPerSecond) + " MB/s", "reads " + megabytes(b.Disk.ReadBytesPerSecond) + " MB/s"}
	if !b.Disk.Direct {
		disk = append(disk, "through the page cache: it refuses O_DIRECT")
	}
	storage := "disk allows"
	if b.Cluster != nil {
		rates := []string{b.Cluster.URI}
		for _, write := range b.Cluster.Writes {
			rates = append(rates, fmt.Sprintf("writes %s MB/s x%d", megabytes(write.BytesPerSecond), write.Replication))
		}
		row(w, "cluster", append(rates, "reads "+megabytes(b.Cluster.ReadBytesPerSecond)+" MB/s")...)
		storage, disk[0] = "storage allows", "for spills: "+disk[0]
	}
	row(w, "disk", disk...)
	row(w, "sort", plural(int64(sort.Budget.Cores), "core"), binary(sort.Budget.Memory)+" of memory", decimal(sort.SpilledBytes)+" spilled")

	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "\n%-12s\tseconds\tCPU s\tMB/s\t%s\tcores allow\t  bottleneck\n", "phase", storage)
	for _, p := range b.Phases {
		fmt.Fprintf(table, "%-12s\t%.2f\t%.2f\t%s\t%s\t%s\t  %s, at %.0f%% of the limit\n",
			p.Name, p.Seconds, p.CPUSeconds, megabytes(p.BytesPerSecond), megabytes(p.DiskAllows), megabytes(p.CoresAllow),
			p.Bottleneck, 100*p.BytesPerSecond/min(p.DiskAllows, p.CoresAllow))
	}
	_ = table.Flush() // into memory
	fmt.Fprintf(w, "\nThe output is sorted, and its checksum %s matches the input's.\n", b.Checksum)
}
