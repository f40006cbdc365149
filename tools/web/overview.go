package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/monitor"
)

// overviewRows bounds each of the overview's tables.
const overviewRows = 6

type overview struct {
	Cluster    string             `json:"cluster_id"`
	Bottleneck monitor.Bottleneck `json:"bottleneck"`
	Problems   []problem          `json:"problems"`

	// These are of the live nodes' disks.
	Capacity int64 `json:"capacity_bytes"`
	Used     int64 `json:"used_bytes"`
	Free     int64 `json:"free_bytes"`
	monitor.Traffic

	Nodes        int `json:"nodes"`
	LiveNodes    int `json:"live_nodes"`
	Disks        int `json:"disks"`
	WorkingDisks int `json:"working_disks"`

	admin.Counts

	// ProbedNodes have eBPF. SourceReason says why one of the others has not.
	Source       string `json:"source"`
	SourceReason string `json:"source_reason,omitempty"`
	ProbedNodes  int    `json:"probed_nodes"`

	NameNodes    []nameNode     `json:"namenodes"`
	BusiestDisks []monitor.Disk `json:"busiest_disks"`
	HotFiles     []monitor.File `json:"hot_files"`
	BusiestJobs  []monitor.Job  `json:"busiest_jobs"`
}

// A problem needs an operator. A grave one keeps users from their data.
type problem struct {
	Grave   bool   `json:"grave"`
	What    string `json:"what"`
	Command string `json:"command"` // that tells more
}

type nameNode struct {
	ID        string `json:"id"`
	Address   string `json:"address"`
	Leader    bool   `json:"leader"`
	Voter     bool   `json:"voter"`
	Reachable bool   `json:"reachable"`
}

func loadOverview(v visit) (*overview, error) {
	seen, err := v.observe(admin.WatchOptions{})
	if err != nil {
		return nil, err
	}
	return newOverview(seen.Status, seen.View), nil
}

func newOverview(status *control.ClusterStatus, view *monitor.View) *overview {
	o := &overview{
		Cluster: status.ClusterId, Bottleneck: view.Bottleneck, Source: view.Source, Nodes: len(status.Nodes),
		Counts: admin.CountsOf(status), HotFiles: firstFew(view.Files, overviewRows), BusiestJobs: firstFew(view.Jobs, overviewRows),
	}
	for _, m := range status.Members {
		o.NameNodes = append(o.NameNodes, nameNode{m.Id, m.Clients, m.Leader, m.Voter, m.Reachable})
	}
	for _, node := range status.Nodes {
		if node.Live {
			o.addLive(node)
		}
	}
	for _, node := range view.Nodes {
		if node.Live && node.Source == monitor.SourceEBPF {
			o.ProbedNodes++
		} else if node.Live {
			o.SourceReason = cmp.Or(o.SourceReason, node.SourceReason)
		}
	}
	for _, d := range view.Disks {
		o.Read, o.Write = o.Read+d.Read, o.Write+d.Write
	}
	slices.SortStableFunc(view.Disks, func(a, b monitor.Disk) int {
		return cmp.Or(monitor.TrueFirst(isAiling(a), isAiling(b)), monitor.CompareDisks(a, b))
	})
	o.BusiestDisks = firstFew(view.Disks, overviewRows)
	o.findProblems(status)
	return o
}

func (o *overview) addLive(node *control.NodeStatus) {
	o.LiveNodes++
	for _, d := range node.Disks {
		o.Disks++
		if d.State != control.DiskFailed && d.State != control.DiskHung {
			o.WorkingDisks++
		}
		o.Capacity, o.Used, o.Free = o.Capacity+d.CapacityBytes, o.Used+d.UsedBytes, o.Free+d.FreeBytes
	}
}

func (o *overview) findProblems(status *control.ClusterStatus) {
	const fsck, inquire = "sluice fsck /", "sluice cluster status"
	o.Problems = []problem{}
	note := func(found, grave bool, command, format string, args ...any) {
		if found {
			o.Problems = append(o.Problems, problem{grave, fmt.Sprintf(format, args...), command})
		}
	}
	away := 0
	for _, m := range o.NameNodes {
		if !m.Reachable {
			away++
		}
	}
	note(status.SafeMode != "", true, inquire, "Writes are refused: %s.", status.SafeMode)
	note(o.Missing > 0, true, fsck, "Blocks with no replica on a live node: %s.", formatCount(o.Missing))
	note(o.Corrupt > 0, true, fsck, "Blocks with only damaged replicas: %s.", formatCount(o.Corrupt))
	note(o.Nodes == 0, true, inquire, "No DataNode has joined, so nothing can be stored.")
	note(o.LiveNodes < o.Nodes, false, inquire, "DataNodes down: %d of %d.", o.Nodes-o.LiveNodes, o.Nodes)
	note(away > 0, false, inquire, "NameNodes out of reach: %d of %d.", away, len(o.NameNodes))
	note(o.WorkingDisks < o.Disks, false, inquire, "Disks failed or hung: %d of %d.", o.Disks-o.WorkingDisks, o.Disks)
	note(o.Free < o.Capacity/10, false, "sluice dfs -du -h /", "Only %s is free, of %s.", formatBytes(o.Free), formatBytes(o.Capacity))
	note(status.Hold != "", false, inquire, "Nothing is being deleted: %s.", status.Hold)
}
