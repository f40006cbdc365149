package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/tools/dfs"
	"github.com/sluice/sluice/tools/doctor"
	"github.com/sluice/sluice/tools/localcluster"
)

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [PATH...]",
		Short: "Check this host and its way to the cluster, and print the fixes",
		Long: `Try O_DIRECT, socket buffers, GSO and GRO, BTF and the probes, the limit on open
files, cgroups, and each NameNode's and DataNode's ports. Nothing is changed. Run it
as the user who runs the daemons.

A PATH is a disk, an image, or a directory for images or spills. The default is this
host's disks or, without any, SLUICE_HOME.

Exit with status 1 if a check fails. A warning means that sluice works, but slower
or with less insight.`,
		Example: `  sluice doctor
  sudo sluice doctor /dev/nvme1n1 /data --json`,
	}
	var output printer
	output.addFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := doctorOptions(cmd, args)
		if err != nil {
			return failure{err}
		}
		report := doctor.Examine(cmd.Context(), options)
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		if err := output.print(cmd.OutOrStdout(), newOutcome(report, printCheckup)); err != nil {
			return failure{err}
		} else if !report.OK {
			return exitStatus(exitFailure)
		}
		return nil
	}
	return cmd
}

func doctorOptions(cmd *cobra.Command, paths []string) (options doctor.Options, err error) {
	local, err := localcluster.New(notifier(cmd))
	if err != nil {
		return options, err
	}
	own, uri, err := local.Holdings()
	if errors.Is(err, fs.ErrPermission) { // another user's, which the check of the path reports
		own = []string{blockstore.Home()}
	} else if err != nil {
		return options, err
	}
	if options.Paths = paths; len(paths) == 0 {
		options.Paths = own
	}
	if options.Cluster, err = optionalCluster(cmd); errors.Is(err, fs.ErrPermission) {
		options.Cluster, err = blockstore.Options{NameNode: cmd.Root().Flag("cluster").Value.String()}, nil
	}
	options.HasDaemons = uri != "" && blockstore.SameCluster(uri, options.Cluster.NameNode)
	return options, err
}

func printCheckup(w io.Writer, report doctor.Report) {
	for _, f := range report.Findings {
		fmt.Fprintf(w, "%-4s  %-14s  %s\n", f.Verdict, f.Check, dfs.Printable(f.Detail))
		if f.Fix != "" {
			fmt.Fprintf(w, "%20s  %s\n", "fix:", dfs.Printable(f.Fix))
		}
	}
}
