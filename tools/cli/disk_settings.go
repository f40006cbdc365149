package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/tools/daemon"
	"github.com/sluice/sluice/tools/dfs"
)

func newDiskSet() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NODE PATH",
		Short: "Change a disk's queue depth, request size and limits while it runs",
		Long: `Change a disk's settings at once, and write them to its [[disk]] table in the
node's configuration. Editing that file does the same within two seconds.

They govern all of the disk's reads and writes: of blocks, of jobs' scratch space
and of the scrubber. The value 'default' removes a setting. The end of PATH is
enough. 'sluice bench disk' finds the queue depth and the request size to use.`,
		Example: `  sluice disk set node3 /dev/sdc --queue-depth 4 --request-size 1MiB
  sluice disk set node3 sdc --rate 100MB --scratch-share 0
  sluice disk set node3 sdc --rate default`,
	}
	changes := map[string]string{}
	cmd.Flags().SortFlags = false
	for _, flag := range []struct{ key, usage string }{
		{"queue_depth", "have at most `N` requests in flight (default: no limit)"},
		{"request_size", "cut requests that are longer than `SIZE` (default: no limit)"},
		{"rate", "read and write at most `SIZE` a second, together (default: no limit)"},
		{"scratch_share", "let jobs spill to this `FRACTION` of the disk (default: the node's, or 0.5)"},
		{"scrub_rate", "let the scrubber read `SIZE` a second (default: 32MiB)"},
	} {
		cmd.Flags().Func(strings.ReplaceAll(flag.key, "_", "-"), flag.usage, func(text string) error {
			changes[flag.key] = text
			_, err := new(daemon.DiskConfig).Set(flag.key, text)
			return err
		})
	}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(changes) == 0 {
			return errors.New("expected a setting to change, such as --rate 100MB; 'sluice disk show' prints them")
		}
		return nil
	}
	return onSettings(cmd, changes)
}

func newDiskShow() *cobra.Command {
	return onSettings(&cobra.Command{
		Use:     "show NODE PATH",
		Short:   "Print the settings that are in force for a running DataNode's disk",
		Example: "  sluice disk show node3 /dev/sdc --json",
	}, nil)
}

// diskSettings are those in force. Zero is no limit for the first three.
type diskSettings struct {
	Path         string  `json:"path"`
	QueueDepth   int64   `json:"queue_depth"`
	RequestSize  int64   `json:"request_size"`
	Rate         int64   `json:"rate"`
	ScratchShare float64 `json:"scratch_share"`
	ScrubRate    int64   `json:"scrub_rate"`
}

// onSettings makes cmd send changes, if there are any, and print the disk's settings.
func onSettings(cmd *cobra.Command, changes map[string]string) *cobra.Command {
	var output printer
	output.addFlag(cmd)
	cmd.Args = arguments(2, 2)
	cmd.RunE = asOperator(func(operator *blockstore.Extension, args []string) error {
		var disk control.DiskStatus
		if err := operator.Call(cmd.Context(), admin.SetDisk, &admin.DiskRequest{Node: args[0], Path: args[1], Settings: changes}, &disk); err != nil {
			return err
		}
		s := disk.Settings
		if s == nil {
			return fmt.Errorf("%s is %s, so its settings take effect once 'sluice disk add' has opened it again", dfs.Printable(disk.Path), disk.State)
		}
		return output.print(cmd.OutOrStdout(), newOutcome(diskSettings{disk.Path, s.QueueDepth, s.RequestSize, s.Rate, s.ScratchShare, s.ScrubRate}, printDiskSettings))
	})
	return cmd
}

func printDiskSettings(w io.Writer, s diskSettings) {
	const unlimited = "no limit"
	depth := unlimited
	if s.QueueDepth != 0 {
		depth = strconv.FormatInt(s.QueueDepth, 10)
	}
	fmt.Fprintf(w, "path           %s\nqueue_depth    %s\nrequest_size   %s\nrate           %s\nscratch_share  %v\nscrub_rate     %v\n",
		dfs.Printable(s.Path), depth, cmp.Or(size(s.RequestSize).String(), unlimited), cmp.Or(size(s.Rate).String(), unlimited), s.ScratchShare, size(s.ScrubRate))
}
