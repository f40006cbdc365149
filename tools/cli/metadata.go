package cli

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/backup"
	"github.com/sluice/sluice/tools/daemon"
	"github.com/sluice/sluice/tools/localcluster"
)

func newMetadata() *cobra.Command {
	cmd := &cobra.Command{Use: "metadata", Short: "Back up and restore the NameNodes' metadata"}
	cmd.AddCommand(newBackup(), newRestore(), newResume())
	return cmd
}

// A backupView is a backup as --json shows it.
type backupView struct {
	Path      string    `json:"path"`
	Bytes     int64     `json:"bytes"`
	ClusterID string    `json:"cluster_id"`
	Taken     time.Time `json:"taken"`
	Files     int64     `json:"files"`
	Blocks    int64     `json:"blocks"`
	HoldsKeys bool      `json:"holds_keys"`

	// Aside has the directories that a restore has replaced.
	Aside []string `json:"kept_aside,omitempty"`
}

func viewOfBackup(path string, f *backup.File) backupView {
	return backupView{path, f.Size, f.ClusterID, f.Taken, f.Files, f.Blocks, f.Keys != "", nil}
}

func (v backupView) print(w io.Writer, label string) {
	row(w, label, indented(v.Path), decimal(v.Bytes))
	row(w, "Holds", plural(v.Files, "file"), plural(v.Blocks, "block"), "as of "+v.Taken.Format(time.RFC3339))
}

func newBackup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the metadata of a running cluster to a local file",
		Long: `Copy the namespace as it is at one moment to a local FILE, which only you can read.
It replaces an earlier backup only once it is whole. It holds no file's contents.

FILE also holds the cluster's keys, so that it can be restored after every NameNode's
host is lost. Whoever can read it can therefore act as any user or daemon.`,
		Example: "  sluice metadata backup /var/backups/sluice-$(date +%F)",
		Args:    arguments(1, 1),
	}
	var output printer
	noKeys := cmd.Flags().Bool("no-keys", false, "leave the keys out; a restore then needs a NameNode's authority.pem")
	output.addFlag(cmd)
	cmd.RunE = asOperator(func(operator *blockstore.Extension, args []string) error {
		file, err := backup.Save(cmd.Context(), operator, args[0], !*noKeys)
		if err != nil {
			return err
		}
		return output.print(cmd.OutOrStdout(), newOutcome(viewOfBackup(args[0], file), func(w io.Writer, v backupView) {
			if v.print(w, "Wrote"); v.HoldsKeys {
				row(w, "Keys", "included: whoever can read the file can act as any user or daemon")
			} else {
				row(w, "Keys", "left out: a restore needs a NameNode's authority.pem")
			}
		}))
	})
	return cmd
}

type restoreOptions struct {
	config  string
	address netip.Addr
	output  printer
}

func newRestore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make this host the only NameNode of a backup's cluster",
		Long: `Make this host the only NameNode of the cluster that FILE is a backup of. Stop all
NameNodes first. The old directory is kept beside the new one, and a damaged or
foreign FILE changes nothing. NameNodes on other hosts must join anew.

The restored cluster has forgotten all jobs, refuses all earlier tokens, and deletes
nothing until 'sluice metadata resume'.`,
		Example: `  sluice cluster stop && sluice metadata restore backup && sluice cluster start
  sluice metadata restore backup --address 192.0.2.1    on a new host`,
		Args: arguments(1, 1),
	}
	var o restoreOptions
	cmd.Flags().TextVar(&o.address, "address", netip.Addr{}, "the `IP` address for a NameNode, on a host that has none")
	cmd.Flags().StringVar(&o.config, "config", "", "restore the NameNode of this configuration `FILE`, not the one in SLUICE_HOME")
	o.output.addFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("address", "config")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := o.run(cmd, args[0]); err != nil {
			return failure{err}
		}
		return nil
	}
	return cmd
}

func (o *restoreOptions) run(cmd *cobra.Command, path string) error {
	file, err := backup.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it was only read
	view := viewOfBackup(path, file)
	if view.Aside, err = o.restore(cmd.Context(), file); err != nil {
		return err
	}
	return o.output.print(cmd.OutOrStdout(), newOutcome(view, func(w io.Writer, v backupView) {
		v.print(w, "Restored")
		for _, dir := range v.Aside {
			row(w, "Kept", indented(dir))
		}
		fmt.Fprintln(w, "\nStart the cluster, and check it with 'sluice fsck'. It deletes nothing until 'sluice metadata resume'.")
	}))
}

func (o *restoreOptions) restore(ctx context.Context, file *backup.File) ([]string, error) {
	if o.config == "" {
		cluster, err := localcluster.New(func(message string) { fmt.Fprintln(os.Stderr, message) })
		if err != nil {
			return nil, err
		}
		return cluster.Restore(ctx, file, o.address)
	}
	config, err := daemon.LoadNameNode(o.config)
	if err != nil {
		return nil, err
	}
	aside, err := config.Restore(file)
	if aside == "" {
		return nil, err
	}
	return []string{aside}, err
}
