package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
)

func newQuota() *cobra.Command {
	cmd := &cobra.Command{Use: "quota", Short: "Limit the names and bytes under a directory"}
	cmd.AddCommand(newQuotaSet(), newQuotaClear(), newQuotaShow())
	return cmd
}

func newQuotaSet() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set DIR",
		Short: "Set a directory's quotas, as the superuser",
		Long: `Limit DIR and all that is under it. A quota that is not given is kept.

Each file and directory is a name, DIR included. Bytes count every replica, and
a block counts in full while it is written: each open file needs 384 MiB with the
default block size and replication. A directory that is over its quota loses
nothing, but cannot grow.`,
		Example: `  sluice quota set /user/ann --bytes 3TB --names 1m`,
		Args:    arguments(1, 1),
	}
	var names count
	var bytes size
	cmd.Flags().Var(&names, "names", "the most files and directories")
	cmd.Flags().Var(&bytes, "bytes", "the most bytes, counting every replica")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if names == 0 && bytes == 0 {
			return errors.New("give --names N, --bytes SIZE or both")
		}
		return nil
	}
	cmd.RunE = onCluster(func(fs *blockstore.Client, args []string) error {
		quota := blockstore.Quota{Names: blockstore.KeepQuota, Bytes: blockstore.KeepQuota}
		if names > 0 {
			quota.Names = int64(names)
		}
		if bytes > 0 {
			quota.Bytes = int64(bytes)
		}
		if err := fs.SetQuota(cmd.Context(), args[0], quota); err != nil {
			return err
		}
		return showQuota(cmd.Context(), cmd.OutOrStdout(), fs, args[0], printer{})
	})
	return cmd
}

func newQuotaClear() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clear DIR",
		Short: "Remove a directory's quotas, as the superuser",
		Long:  "Remove both of DIR's quotas. Those of the directories above and below it stay.",
		Args:  arguments(1, 1),
	}
	cmd.RunE = onCluster(func(fs *blockstore.Client, args []string) error {
		return fs.SetQuota(cmd.Context(), args[0], blockstore.Quota{Names: blockstore.NoQuota, Bytes: blockstore.NoQuota})
	})
	return cmd
}

func newQuotaShow() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show DIR",
		Short: "Show a directory's quotas, and how much of them is used",
		Long:  "Show DIR's own quotas, and how much of them is used. Those of the directories above it apply too.",
		Args:  arguments(1, 1),
	}
	var output printer
	output.addFlag(cmd)
	cmd.Flag("json").Usage += ", with -1 for no quota"
	cmd.RunE = onCluster(func(fs *blockstore.Client, args []string) error {
		return showQuota(cmd.Context(), cmd.OutOrStdout(), fs, args[0], output)
	})
	return cmd
}

type quotaView struct {
	Path      string `json:"path"`
	Names     int64  `json:"names"`
	NameQuota int64  `json:"name_quota"`
	Bytes     int64  `json:"bytes"`
	ByteQuota int64  `json:"byte_quota"`
}

func showQuota(ctx context.Context, w io.Writer, fs *blockstore.Client, dir string, output printer) error {
	u, err := fs.QuotaUsage(ctx, dir)
	if err != nil {
		return err
	}
	return output.print(w, newOutcome(quotaView{fs.Abs(dir), u.Names, u.Quota.Names, u.Bytes, u.Quota.Bytes}, printQuota))
}

func printQuota(w io.Writer, q quotaView) {
	row(w, "Path", q.Path)
	row(w, "Names", describeQuota(q.Names, q.NameQuota, humanize.Comma))
	row(w, "Bytes", describeQuota(q.Bytes, q.ByteQuota, decimal))
}

func describeQuota(used, quota int64, format func(int64) string) string {
	switch {
	case quota == blockstore.NoQuota:
		return format(used) + ", no quota"
	case used > quota:
		return fmt.Sprintf("%s of %s, over the quota by %s", format(used), format(quota), format(used-quota))
	}
	return fmt.Sprintf("%s of %s, %s left", format(used), format(quota), format(quota-used))
}
