package cli

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/tools/localcluster"
)

func newCluster() *cobra.Command {
	cmd := &cobra.Command{Use: "cluster", Short: "Make, start, examine and stop a cluster, on one host or several"}
	for _, sub := range []*cobra.Command{newClusterStart(), newClusterStatus(), newClusterStop()} {
		sub.Args, sub.ValidArgsFunction = arguments(0, 0), cobra.NoFileCompletions
		cmd.AddCommand(sub)
	}
	cmd.AddCommand(newClusterCreate(), newClusterInvite(), newClusterJoin(), newClusterRemoveNameNode(), newClusterHadoopConf())
	return cmd
}

func onLocalCluster(run func(*localcluster.Cluster, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if cmd.Root().Flag("cluster").Changed {
			return errors.New("--cluster does not apply here; set SLUICE_HOME to choose among local clusters")
		}
		cluster, err := localcluster.New(notifier(cmd))
		if err == nil {
			err = run(cluster, args)
		}
		if err != nil {
			return failure{err}
		}
		return nil
	}
}

func notifier(cmd *cobra.Command) func(message string) {
	return func(message string) { cmd.PrintErrf("%s: %s\n", cmd.CommandPath(), message) }
}

func newClusterStart() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Make the cluster, or start its daemons that are down",
		Long: `Run a NameNode and DataNodes in the background, and return when they are ready.

The first start makes the cluster in SLUICE_HOME (~/.local/share/sluice), with
sparse image files as disks, and makes it the default for other commands. Later
starts keep its data and any edits to its configuration files. A larger --nodes
or --namenodes adds daemons, and --memory changes a stopped cluster; other flags
must agree with the cluster, or be left out.

After 'cluster create' or 'cluster join', it starts this host's daemons.`,
		Example: `  sluice cluster start
  sluice cluster start --nodes 6 --racks 2 --disks 4 --disk-rate 50MB`,
	}
	var shape localcluster.Shape
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var((*count)(&shape.Nodes), "nodes", "DataNodes (default 3)")
	flags.Var((*count)(&shape.NameNodes), "namenodes", "NameNodes: 1, 3 or 5 (default 1)")
	flags.Var((*count)(&shape.Disks), "disks", "disks of each node (default 1)")
	flags.Var((*count)(&shape.Racks), "racks", "racks to spread the nodes over (default 1)")
	flags.Var(&shape.DiskSize, "disk-size", "size of each disk (default: an equal share of the free space)")
	flags.Var(&shape.DiskRate, "disk-rate", "bytes a second that each disk reads and writes (default: no limit)")
	flags.Var(&shape.Memory, "memory", "memory that each node offers to jobs (default: an equal share of half of what is available)")
	flags.Var(&shape.Pipeline, "pipeline", "what carries blocks between nodes (default quic)")
	flags.Var(ipAddress{&shape.Address}, "address", "where the daemons listen (default 127.0.0.1)")
	show := statusPrinter(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error { return shape.Validate() }
	cmd.RunE = onLocalCluster(func(cluster *localcluster.Cluster, _ []string) error {
		status, err := cluster.Start(cmd.Context(), shape)
		if err != nil {
			return err
		}
		return show(status)
	})
	return cmd
}

// An ipAddress is a flag that holds an IP address.
type ipAddress struct{ *netip.Addr }

func (a ipAddress) Set(text string) error {
	addr, err := netip.ParseAddr(text)
	if err != nil {
		return errors.New("write an IP address of this machine, without a port")
	}
	*a.Addr = addr.Unmap()
	return nil
}

func (ipAddress) String() string { return "" }
func (ipAddress) Type() string   { return "IP" }

func newClusterStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the daemons, their disks and the queues",
		Long:  "Show the daemons, their disks, memory and cores, and the queues.\nExit with status 1 if no NameNode leads.",
		Example: `  sluice cluster status
  sluice cluster status --json | jq -r .hdfs_uri`,
	}
	show := statusPrinter(cmd)
	cmd.RunE = onLocalCluster(func(cluster *localcluster.Cluster, _ []string) error {
		status, err := cluster.Status(cmd.Context())
		if err != nil {
			return err
		}
		if err := show(status); err != nil || status.Up {
			return err
		}
		return errors.New("the cluster is down: " + status.Problem)
	})
	return cmd
}

func newClusterStop() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stop",
		Short:   "Stop this host's daemons and their containers, and keep the data",
		Example: "  sluice cluster stop",
	}
	cmd.RunE = onLocalCluster(func(cluster *localcluster.Cluster, _ []string) error {
		stopped, err := cluster.Stop(cmd.Context())
		switch {
		case err != nil:
		case stopped == 0:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "no daemon was running")
		default:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "stopped", plural(int64(stopped), "daemon"))
		}
		return err
	})
	return cmd
}
