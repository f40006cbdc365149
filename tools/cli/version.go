package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/tools/version"
)

func newVersion() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the release, and the commit that it was built from",
		Example: `  sluice version
  sluice version --json | jq -r .commit`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var output printer
	output.addFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := output.print(cmd.OutOrStdout(), newOutcome(version.Current(), printVersion)); err != nil {
			return failure{err}
		}
		return nil
	}
	return cmd
}

func printVersion(w io.Writer, info version.Info) {
	fmt.Fprintln(w, "sluice version", info.Version)
	if info.Commit != "" {
		fmt.Fprintln(w, "commit", info.Commit, "of", info.Time.Format(time.RFC3339))
	}
	fmt.Fprintln(w, "built by", info.Go, "for", info.Platform)
}
