package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore/disk"
)

func newDisk() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "disk",
		Short: "Prepare, examine, add, tune and remove a DataNode's disks",
	}
	cmd.AddCommand(newDiskFormat(), newDiskInfo(), newDiskAdd(), newDiskSet(), newDiskShow(), newDiskDrain(), newDiskRemove())
	return cmd
}

func newDiskFormat() *cobra.Command {
	var options disk.FormatOptions
	cmd := &cobra.Command{
		Use:   "format PATH",
		Short: "Make an empty store on a block device or an image file",
		Long: `Make an empty store on a block device, or on a sparse image file, which is
created if need be and takes space only as it fills.

A device that is mounted or in use is refused. So is one that holds a partition
table, a file system, a sluice store or anything else in its first MiB, unless
--erase-existing is given. A refusal changes nothing.`,
		Example: `  sluice disk format /dev/nvme1n1
  sluice disk format --size 500GB /data/d0.img`,
	}
	cmd.Flags().Var((*size)(&options.Size), "size", "length of an image, or how much of a device to use (default: all that exists)")
	cmd.Flags().BoolVar(&options.Erase, "erase-existing", false, "destroy whatever PATH holds")
	return onDisk(cmd, func(path string) error { return disk.Format(path, options) })
}

func newDiskInfo() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "info PATH",
		Short:   "Describe a store, even while its DataNode runs",
		Example: "  sluice disk info /dev/nvme1n1 --json",
	}
	return onDisk(cmd, func(string) error { return nil })
}

// onDisk makes cmd act on its one argument, and then describe the store there.
func onDisk(cmd *cobra.Command, act func(path string) error) *cobra.Command {
	var output printer
	output.addFlag(cmd)
	cmd.Args = arguments(1, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := act(args[0]); err != nil {
			return failure{err}
		}
		info, err := disk.Inspect(args[0])
		if err == nil {
			err = output.print(cmd.OutOrStdout(), newOutcome(info, printDisk))
		}
		if err != nil {
			return failure{err}
		}
		return nil
	}
	return cmd
}

func printDisk(w io.Writer, info disk.Info) {
	kind := "block device"
	if info.Image {
		kind = "image file"
	}
	row(w, "disk", info.Path, kind, binary(info.Size))
	row(w, "store", info.ID, fmt.Sprint("format version ", info.Version))
	row(w, "cluster", cmp.Or(info.ClusterID, "none yet"))
	row(w, "space", binary(info.Used)+" used", binary(info.Free)+" free", binary(info.Capacity)+" in all")
	row(w, "holds", plural(int64(info.Replicas), "replica"), fmt.Sprint(info.OpenReplicas, " open"))
}
