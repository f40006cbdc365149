package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/tools/localcluster"
)

// statusPrinter adds the flag --json, which the function that it returns obeys.
func statusPrinter(cmd *cobra.Command) func(*localcluster.Status) error {
	var output printer
	output.addFlag(cmd)
	return func(status *localcluster.Status) error {
		return output.print(cmd.OutOrStdout(), newOutcome(status, printClusterStatus))
	}
}

func printClusterStatus(w io.Writer, s *localcluster.Status) {
	if s.Up {
		live := 0
		for _, node := range s.DataNodes {
			if node.Live {
				live++
			}
		}
		row(w, "cluster", s.URI+" is up", fmt.Sprintf("%d of %s live", live, plural(int64(len(s.DataNodes)), "node")))
		row(w, "holds", plural(s.Files, "file"), plural(s.Blocks, "block"))
		row(w, "blocks", fmt.Sprintf("%d under-replicated, %d corrupt, %d missing, %d being copied", s.UnderReplicated, s.Corrupt, s.Missing, s.CopiesInFlight))
	} else {
		row(w, "cluster", s.URI+" is down")
	}
	if s.SafeMode != "" {
		row(w, "safe mode", s.SafeMode)
	}
	if notice := (holdView{s.DeletionsHeld, s.UnknownBlocks, s.UnknownBytes}).notice(); notice != "" {
		row(w, "restored", notice)
	}
	row(w, "home", s.Dir)
	if s.WebURL != "" {
		row(w, "web", s.WebURL)
	}

	table := newTable(w, "\ndaemon\tstate\tpid\taddress\track\tused\tfree\tscrubbed\tdisk")
	for _, node := range s.NameNodes {
		fmt.Fprintf(table, "%s\t-\t-\t-\t-\t-\n", processColumns(node.Process, node.Live, nameNodeState(node)))
	}
	for _, node := range s.DataNodes {
		columns := processColumns(node.Process, node.Live, dataNodeState(node)) + "\t" + node.Rack
		if len(node.Disks) == 0 {
			fmt.Fprintf(table, "%s\t-\t-\t-\t-\n", columns)
		}
		for _, disk := range node.Disks {
			used, free, name := "-", "-", strings.TrimPrefix(disk.Path, s.Dir+"/")
			name += describeDisk(disk.State, disk.Failure+disk.Detail)
			if node.Live && disk.Failure == "" {
				used, free = decimal(disk.Used), decimal(disk.Free)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", columns, used, free, describeScrub(disk), name)
			columns = "\t\t\t\t"
		}
	}
	_ = table.Flush() // into memory
	if len(s.Queues) > 0 {
		printResources(table, s)
	}
}

func printResources(table *tabwriter.Writer, s *localcluster.Status) {
	fmt.Fprintln(table, "\nnode\tmemory used\tcores used")
	for _, node := range s.DataNodes {
		if node.RunsJobs {
			fmt.Fprintf(table, "%s\t%s of %s\t%v of %v\n", node.Name, binary(node.UsedMemory), binary(node.Memory), node.UsedCores, node.Cores)
		} else {
			fmt.Fprintf(table, "%s\t-\t-\n", node.Name)
		}
	}
	fmt.Fprintln(table, "\nqueue\tmemory used\tcores used\tjobs\tweight")
	for _, queue := range s.Queues {
		fmt.Fprintf(table, "%s\t%s\t%v\t%d\t%v\n", queue.Name, binary(queue.UsedMemory), queue.UsedCores, queue.Jobs, queue.Weight)
	}
	_ = table.Flush() // into memory
}

func dataNodeState(node localcluster.DataNodeStatus) string {
	if node.Draining {
		return "draining"
	}
	return "live"
}

func nameNodeState(node localcluster.NameNodeStatus) string {
	switch {
	case node.Leader:
		return "leader"
	case node.Voter:
		return "follower"
	}
	return "catching up"
}

func processColumns(p localcluster.Process, serving bool, state string) string {
	pid := "-"
	if p.PID != 0 {
		pid = strconv.Itoa(p.PID)
	}
	if !serving && p.PID == 0 {
		state = "down"
	} else if !serving {
		state = "not ready"
	}
	return strings.Join([]string{p.Name, state, pid, p.Address}, "\t")
}
