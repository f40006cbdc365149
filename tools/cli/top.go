package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/monitor"
	"github.com/sluice/sluice/tools/top"
)

func newTop() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch the disks, links, hot files and jobs, and name the bottleneck",
		Long: `Watch the disks, links, hot files and jobs, with one sentence that names the
bottleneck. A disk or link is marked with ! if it holds work back where its like
do not. Rates are over the last three seconds. You see the files that you can
read, and your own jobs.

The keys d, l, f and j give one table the whole screen, p pauses and q quits.
With --once or --json, or without a terminal, it prints one view and ends.`,
		Example: `  sluice top
  sluice top --once --node datanode-2
  sluice top --json | jq '.disks[] | select(.hot)'`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var output printer
	cmd.Flags().BoolVar(&output.json, "json", false, "print one view as a JSON object")
	once := cmd.Flags().Bool("once", false, "print one view as text")
	node := cmd.Flags().String("node", "", "list only the disks and links of this `NODE`: an ID, a host name or an address")
	cmd.RunE = asOperator(func(operator *blockstore.Extension, _ []string) error {
		source := func(ctx context.Context, heat bool) (*monitor.View, error) {
			seen, err := admin.Watch(ctx, operator, admin.WatchOptions{Heat: heat, Node: *node})
			if err != nil {
				return nil, err
			}
			return seen.View, nil
		}
		width, _, err := term.GetSize(int(os.Stdout.Fd()))
		if err != nil {
			width = 0
		} else if !*once && !output.json && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(os.Stdin.Fd())) {
			return top.Run(cmd.Context(), source, os.Stdout)
		}
		view, err := top.Once(cmd.Context(), source)
		if err != nil {
			return err
		}
		return output.print(cmd.OutOrStdout(), newOutcome(view, func(w io.Writer, v *monitor.View) { top.Print(w, v, width) }))
	})
	return cmd
}
