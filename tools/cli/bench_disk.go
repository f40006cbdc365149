package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/bench/diskbench"
	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/tools/dfs"
	"github.com/sluice/sluice/tools/localcluster"
	"github.com/sluice/sluice/tools/quantity"
)

func newBenchDisk() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "disk [PATH...]",
		Short: "Measure and rank disks, and print the settings to use",
		Long: `Read and write each disk with a grid of request sizes and queue depths, alone and
then all together. Rank the disks, flag those that fall behind, say whether they
hold each other back, and print the settings to use.

Each PATH is a directory, which is measured with a file that has no name, or a
sluice disk, of which only free space is written. Anything else is refused. With
no PATH it takes the disks of this host's cluster, or else the current directory.

A running DataNode makes the trials itself, in its scratch space and within the
disk's rate. Other work on the disk slows down, and lowers the figures.`,
		Example: `  sluice bench disk
  sluice bench disk /mnt/a /mnt/b --time 2m --json
  sluice bench disk --node node3 /dev/sdb /dev/sdc
  sluice bench disk /dev/nvme1n1 --request-size 4KiB,128KiB --queue-depth 1,8,64`,
	}
	var (
		output  jobFlags
		options = diskbench.Options{Area: diskbench.DefaultArea}
		length  = quantity.Duration{Duration: diskbench.DefaultTime}
	)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(&length, "time", "about how long the whole run takes")
	flags.Var((*size)(&options.Area), "size", "the most to write of each disk, up to half of what is free")
	flags.Var(&list[int64]{values: &options.RequestSizes, kind: "SIZES", preset: "64KiB,256KiB,1MiB,4MiB", parse: sizeItem}, "request-size", "those to try")
	flags.Var(&list[int64]{values: &options.QueueDepths, kind: "NUMBERS", preset: "1,4,16", parse: countItem}, "queue-depth", "those to try")
	node := flags.String("node", "", "the paths are disks of this running `NODE`, which may be on another host")
	output.addFlag(cmd)
	flags.BoolVarP(&output.quiet, "quiet", "q", false, "show no progress")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Time = length.Duration; options.Time == 0 {
			return errors.New("--time is 0; write one such as 30s")
		} else if *node != "" && len(args) == 0 {
			return errors.New("expected the paths of that node's disks, which 'sluice cluster status' lists")
		} else if err := options.Check(); err != nil {
			return err
		}
		targets, err := diskTargets(cmd, *node, args)
		if err != nil {
			return failure{err}
		}
		run := func() error {
			progress := newProgress(&output)
			options.Progress = progress.steps()
			report, err := diskbench.Run(cmd.Context(), targets, options)
			if progress.close(); err != nil {
				return err
			}
			return output.print(cmd.OutOrStdout(), newOutcome(report, printDiskBenchmark))
		}
		if slices.ContainsFunc(targets, func(t diskbench.Target) bool { return t.Held }) {
			return asOperator(func(operator *blockstore.Extension, _ []string) error {
				options.Operator = operator
				return run()
			})(cmd, args)
		} else if err := run(); err != nil {
			return failure{err}
		}
		return nil
	}
	return cmd
}

// diskTargets finds out whose disks the paths are, or chooses some if there are none.
func diskTargets(cmd *cobra.Command, node string, paths []string) (targets []diskbench.Target, err error) {
	var listed []diskbench.Target
	notDirectory := func(path string) bool { info, err := os.Stat(path); return err == nil && !info.IsDir() }
	if node == "" && (len(paths) == 0 || slices.ContainsFunc(paths, notDirectory)) {
		if listed, err = hostDisks(cmd, len(paths) == 0); err != nil {
			return nil, err
		}
	}
	if len(paths) == 0 && len(listed) > 0 {
		return listed, nil
	} else if len(paths) == 0 {
		dir, err := os.Getwd()
		return []diskbench.Target{{Path: dir}}, err
	}
	for _, path := range paths {
		target := diskbench.Target{Path: path, Node: node, Held: node != "", Elsewhere: node != ""}
		given, _ := os.Stat(path)
		for _, disk := range listed {
			if info, _ := os.Stat(disk.Path); os.SameFile(given, info) {
				target = disk
			}
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// hostDisks returns those of this host's DataNodes, or only those that can be measured.
func hostDisks(cmd *cobra.Command, onlyUsable bool) (targets []diskbench.Target, err error) {
	cluster, err := localcluster.New(notifier(cmd))
	if err != nil {
		return nil, err
	}
	disks, err := cluster.Disks(cmd.Context())
	for _, disk := range disks {
		if _, err := os.Stat(disk.Path); onlyUsable && (disk.Failed || disk.Drain || err != nil) {
			notifier(cmd)(fmt.Sprintf("leaving out %s, which is not in service", dfs.Printable(disk.Path)))
			continue
		}
		targets = append(targets, diskbench.Target{Path: disk.Path, Node: disk.Node, Held: disk.Held, Rate: int64(disk.Rate)})
	}
	return targets, err
}
