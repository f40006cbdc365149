package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/admin"
)

// A balanceView is what the balancer prints at its end.
type balanceView struct {
	Balanced bool       `json:"balanced"`
	Mean     float64    `json:"mean_share"`
	ToMove   int64      `json:"bytes_to_move"`
	Nodes    []nodeView `json:"nodes"`
}

func newBalancer() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "balancer",
		Short: "Move blocks until all nodes are about equally full",
		Long: `Move blocks from fuller nodes to emptier ones, until the used share of each live
node is within the threshold of the cluster's. A block is copied before its old
replica is deleted, and never ends up in fewer racks. Moves share repair_rate with
repairs, which go first.

It is safe to interrupt, to run again, and to run twice at once. It exits with
status 1 if no more blocks can move while a node is still beyond the threshold.`,
		Example: `  sluice balancer --dry-run
  sluice balancer --threshold 5`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var (
		request admin.BalanceRequest
		output  printer
	)
	threshold := cmd.Flags().Float64("threshold", 10, "by how many `PERCENT` of its capacity a node's use may differ")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only show how much there is to move")
	output.addFlag(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if request.Threshold = *threshold / 100; !(request.Threshold > 0 && request.Threshold <= 1) {
			return fmt.Errorf("--threshold is %v; write a number above 0 and up to 100", *threshold)
		}
		return nil
	}
	cmd.RunE = asOperator(func(operator *blockstore.Extension, _ []string) error {
		var p admin.BalanceProgress
		err := poll(cmd, func(ctx context.Context) (string, error) {
			p.Reset()
			switch err := operator.Call(ctx, admin.Balance, &request, &p); {
			case err != nil || request.DryRun || p.Done() || p.Stuck:
				return "", err
			case p.Wait != "":
				return p.Wait, nil
			}
			return fmt.Sprintf("%s left to move, %s on the way", decimal(p.BytesToMove), plural(p.BlocksMoving, "block")), nil
		})
		if err != nil {
			return err
		}
		view := balanceView{p.BytesToMove == 0, p.MeanShare, p.BytesToMove, nodeViews(p.Nodes)}
		if err := output.print(cmd.OutOrStdout(), newOutcome(view, printBalanceView)); err != nil || request.DryRun || !p.Stuck {
			return err
		}
		return errors.New("no more blocks can move: the emptier nodes have them already, are slow or are in the wrong racks, or the blocks are too large; raise --threshold, or add a node")
	})
	return cmd
}

func printBalanceView(w io.Writer, v balanceView) {
	printNodes(w, v.Nodes)
	if fmt.Fprintf(w, "\nthe cluster is %.0f%% full, and ", 100*v.Mean); v.Balanced {
		fmt.Fprintln(w, "balanced")
	} else {
		fmt.Fprintln(w, "at least", decimal(v.ToMove), "must move to balance it")
	}
}
