package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/clock"
)

func newNode() *cobra.Command {
	cmd := &cobra.Command{Use: "node", Short: "List, drain and remove DataNodes"}
	cmd.AddCommand(newNodeList(), newNodeDrain(), newNodeUndrain(), newNodeRemove())
	for _, sub := range cmd.Commands() {
		sub.ValidArgsFunction = cobra.NoFileCompletions
	}
	return cmd
}

// A nodeView is a node as --json shows it.
type nodeView struct {
	ID       string `json:"id"`
	Address  string `json:"address"`
	Rack     string `json:"rack"`
	State    string `json:"state"`
	Draining bool   `json:"draining"`
	Capacity int64  `json:"capacity_bytes"`
	Used     int64  `json:"used_bytes"`
	Free     int64  `json:"free_bytes"`
	Replicas int64  `json:"replicas"`
}

func nodeViews(nodes []*admin.NodeSummary) []nodeView {
	views := make([]nodeView, len(nodes))
	for i, n := range nodes {
		views[i] = nodeView{n.Id, n.Address, n.Rack, n.State, n.Draining, n.CapacityBytes, n.UsedBytes, n.FreeBytes, n.Replicas}
	}
	return views
}

func printNodes(w io.Writer, nodes []nodeView) {
	table := newTable(w, "node\tstate\taddress\track\treplicas\tused\tfree\tshare")
	for _, n := range nodes {
		if n.Draining {
			n.State += ", draining"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\t%s\t%s\n",
			n.ID, n.State, n.Address, indented(n.Rack), n.Replicas, decimal(n.Used), decimal(n.Free), percent(n.Used, n.Capacity))
	}
	_ = table.Flush() // into memory
}

func newNodeList() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show each DataNode's state and space",
		Long: `Show each DataNode's state and space. A node is joining while it reports its
blocks, and then live. Without a connection it is away, and after repair_after it
is lost: its blocks are then copied to other nodes.`,
		Example: "  sluice node list",
		Args:    arguments(0, 0),
	}
	var output printer
	output.addFlag(cmd)
	type listing struct {
		Nodes   []nodeView `json:"nodes"`
		Removed []string   `json:"removed,omitempty"`
	}
	cmd.RunE = asOperator(func(operator *blockstore.Extension, _ []string) error {
		var list admin.NodeList
		if err := operator.Call(cmd.Context(), admin.ListNodes, &admin.Empty{}, &list); err != nil {
			return err
		}
		return output.print(cmd.OutOrStdout(), newOutcome(listing{nodeViews(list.Nodes), list.Removed}, func(w io.Writer, l listing) {
			if printNodes(w, l.Nodes); len(l.Removed) > 0 {
				fmt.Fprintln(w, "\nremoved:", strings.Join(l.Removed, ", "))
			}
		}))
	})
	return cmd
}

func newNodeDrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain NODE",
		Short: "Copy a node's blocks to others, so that it can be switched off",
		Long: `Give a node no new blocks and no new containers, and copy its blocks to other
nodes. It keeps its own copies and serves them, so no block ever has fewer
replicas. Running containers, and blocks that are being written, are waited for.

Draining goes on without this command, and through restarts. Run it again to see
what is left. It exits with status 1 if draining cannot finish, and says why.
NODE is an ID, a host name or an address.`,
		Example: "  sluice node drain node3 --wait && sluice node remove node3",
		Args:    arguments(1, 1),
	}
	wait := cmd.Flags().Bool("wait", false, "return when the node is safe to switch off")
	cmd.RunE = asOperator(func(operator *blockstore.Extension, args []string) error {
		name, method := &admin.NodeName{Node: args[0]}, admin.DrainNode
		return poll(cmd, func(ctx context.Context) (left string, err error) {
			var p admin.DrainProgress
			if err := operator.Call(ctx, method, name, &p); err != nil {
				return "", err
			}
			method = admin.WatchDrain
			switch left = p.Id + " is draining: " + strings.Join(p.Waits, "; "); {
			case !p.Draining:
				return "", errors.New(p.Id + " has been put back in service")
			case len(p.Obstacles) > 0:
				return "", fmt.Errorf("%s is draining, but cannot finish: %s", p.Id, strings.Join(p.Obstacles, "; "))
			case p.Done():
				left = p.Id + " is drained, and safe to switch off"
			case *wait:
				return left, nil
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), left)
			return "", err
		})
	})
	return cmd
}

// poll calls step until that has nothing left to say, and shows on standard error
// what it says, now and then.
func poll(cmd *cobra.Command, step func(context.Context) (left string, err error)) error {
	const longestPause, showEvery = time.Second, 5 * time.Second
	var shown time.Time
	for pause := longestPause / 16; ; pause = min(2*pause, longestPause) {
		left, err := step(cmd.Context())
		if left == "" || err != nil {
			return err
		}
		if time.Since(shown) >= showEvery {
			cmd.PrintErrln(left)
			shown = time.Now()
		}
		if !clock.Sleep(cmd.Context(), pause) {
			return context.Cause(cmd.Context())
		}
	}
}

func newNodeUndrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "undrain NODE",
		Short:   "Put a draining node back in service",
		Long:    "Put a draining node back in service. Replicas that this makes surplus are deleted.",
		Example: "  sluice node undrain node3",
		Args:    arguments(1, 1),
	}
	cmd.RunE = asOperator(func(operator *blockstore.Extension, args []string) error {
		var p admin.DrainProgress
		err := operator.Call(cmd.Context(), admin.UndrainNode, &admin.NodeName{Node: args[0]}, &p)
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), p.Id, "is in service")
		}
		return err
	})
	return cmd
}

func newNodeRemove() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove NODE",
		Short: "Forget a drained or dead node for good",
		Long: `Forget a drained or dead node for good. Nothing waits for it any more, its blocks
are copied at once, and it can never join again under its name. Its disks are left
as they are. A node that may hold the last copy of a block is refused.`,
		Example: "  sluice node remove node3",
		Args:    arguments(1, 1),
	}
	var request admin.RemoveNodeRequest
	cmd.Flags().BoolVar(&request.LoseData, "lose-data", false, "remove a dead node even if no live one has some of its blocks")
	cmd.RunE = asOperator(func(operator *blockstore.Extension, args []string) error {
		request.Node = args[0]
		var removed admin.RemovedNode
		if err := operator.Call(cmd.Context(), admin.RemoveNode, &request, &removed); err != nil {
			return err
		}
		if removed.LostBlocks > 0 {
			notifier(cmd)("no live node has " + plural(removed.LostBlocks, "block") + "; 'sluice fsck' names the files")
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "removed", removed.Id)
		return err
	})
	return cmd
}
