package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/tools/dfs"
)

func newDirSnapshot() *cobra.Command {
	cmd := &cobra.Command{Use: "snapshot", Short: "Allow and list read-only snapshots of directories"}
	cmd.AddCommand(newDirSnapshotAllow(), newDirSnapshotDisallow(), newDirSnapshotList())
	return cmd
}

func newDirSnapshotAllow() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "allow DIR",
		Short: "Let a directory's owner take snapshots of it, as the superuser",
		Long: `Let DIR's owner take snapshots of it with 'sluice dfs -createSnapshot'. Each is then
read as DIR/.snapshot/NAME. No directory above or below DIR may allow snapshots, and
while DIR has any it can be neither deleted nor moved.`,
		Example: `  sluice snapshot allow /projects/maps
  sluice dfs -createSnapshot /projects/maps monday`,
		Args: arguments(1, 1),
	}
	cmd.RunE = onCluster(func(fs *blockstore.Client, args []string) error { return fs.AllowSnapshots(cmd.Context(), args[0]) })
	return cmd
}

func newDirSnapshotDisallow() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "disallow DIR",
		Short: "Forbid snapshots of a directory that has none, as the superuser",
		Long:  "Forbid snapshots of DIR. Delete those that it has first, with 'sluice dfs -deleteSnapshot'.",
		Args:  arguments(1, 1),
	}
	cmd.RunE = onCluster(func(fs *blockstore.Client, args []string) error { return fs.DisallowSnapshots(cmd.Context(), args[0]) })
	return cmd
}

func newDirSnapshotList() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [DIR]",
		Short: "List the directories that allow snapshots, or the snapshots of one",
		Long: `List your directories that allow snapshots; the superuser sees everyone's.
With DIR, list its snapshots, the oldest first.`,
		Args: arguments(0, 1),
	}
	var output printer
	cmd.Flags().BoolVar(&output.json, "json", false, "print the result as one JSON array")
	cmd.RunE = onCluster(func(fs *blockstore.Client, args []string) error {
		if len(args) == 0 {
			return listSnapshottables(cmd.Context(), cmd.OutOrStdout(), fs, output)
		}
		return listDirSnapshots(cmd.Context(), cmd.OutOrStdout(), fs, args[0], output)
	})
	return cmd
}

func listSnapshottables(ctx context.Context, w io.Writer, fs *blockstore.Client, output printer) error {
	dirs, err := fs.SnapshottableDirs(ctx)
	if err != nil {
		return err
	}
	type line struct {
		Path      string `json:"path"`
		Owner     string `json:"owner"`
		Snapshots int    `json:"snapshots"`
	}
	lines := []line{}
	for _, dir := range dirs {
		lines = append(lines, line{dir.Path(), dir.Owner(), dir.Snapshots})
	}
	return output.print(w, newOutcome(lines, func(w io.Writer, lines []line) {
		table := newTable(w, "snapshots\towner\tdirectory")
		for _, l := range lines {
			fmt.Fprintf(table, "%d\t%s\t%s\n", l.Snapshots, dfs.Printable(l.Owner), dfs.Printable(l.Path))
		}
		_ = table.Flush() // into memory
	}))
}

func listDirSnapshots(ctx context.Context, w io.Writer, fs *blockstore.Client, dir string, output printer) error {
	snapshots, err := fs.Snapshots(ctx, dir)
	if err != nil {
		return err
	}
	type line struct {
		Name  string    `json:"name"`
		Path  string    `json:"path"`
		Taken time.Time `json:"taken"`
	}
	lines := []line{}
	for _, s := range snapshots {
		lines = append(lines, line{s.Name(), s.Path(), s.Taken()})
	}
	return output.print(w, newOutcome(lines, func(w io.Writer, lines []line) {
		table := newTable(w, "taken\tpath")
		for _, l := range lines {
			fmt.Fprintf(table, "%s\t%s\n", l.Taken.Format(time.DateTime), dfs.Printable(l.Path))
		}
		_ = table.Flush() // into memory
	}))
}
