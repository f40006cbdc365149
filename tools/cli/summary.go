package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/tools/dfs"
)

func printSummary(w io.Writer, s mapreduce.Summary) {
	if s.JobID != "" {
		row(w, "job", s.JobID, plural(int64(s.Containers), "container")+" on "+plural(int64(s.Nodes), "node"))
	} else if s.EmbeddedBecause != "" {
		row(w, "job", "ran in this process, as "+dfs.Printable(s.EmbeddedBecause))
	}
	if s.InputBytes > 0 || s.InputRecords == 0 {
		row(w, "input", plural(s.InputRecords, "record"), decimal(s.InputBytes))
	}
	if s.OutputBytes > 0 {
		row(w, "output", plural(s.OutputRecords, "record"), decimal(s.OutputBytes))
	}
	if s.OutputURI != "" {
		row(w, "stored", s.OutputURI, plural(int64(s.Replication), "replica"))
	}
	if s.Runs > 0 {
		shuffle := []string{
			decimal(s.ShuffledBytes) + " in " + plural(s.Runs, "run"), decimal(s.SpilledBytes) + " spilled",
			fmt.Sprintf("%.0f%% compressed (%s)", 100*s.CompressedShare, s.Compression),
		}
		if s.JobID != "" {
			shuffle = append(shuffle, percent(s.RemoteBytes, s.ShuffledBytes)+" between nodes")
		}
		row(w, "shuffle", shuffle...)
	}
	row(w, "tasks", append(tasksByKind(s.Stages), fmt.Sprintf("%d at a time", s.Budget.Workers))...)
	printAttempts(w, s.FailedAttempts, s.KilledAttempts, s.SpeculativeAttempts, s.RerunTasks)
	printBalance(w, s.Stages)
	printMemory(w, s)
	printCounters(w, s.Counters)
	time := []string{fmt.Sprintf("%.2f s", s.Seconds)}
	if bytes := max(s.InputBytes, s.OutputBytes); bytes > 0 {
		time = append(time, megabytes(float64(bytes)/s.Seconds)+" MB/s")
	}
	row(w, "time", append(time, fmt.Sprintf("%.2f s of CPU", s.CPUSeconds))...)
}

// tasksByKind counts the tasks of "join", "join-2" and so on together.
func tasksByKind(stages []mapreduce.Stage) (counts []string) {
	var kinds []string
	tasks := map[string]int64{}
	for _, stage := range stages {
		kind, _, _ := strings.Cut(stage.Name, "-")
		if tasks[kind] == 0 {
			kinds = append(kinds, kind)
		}
		tasks[kind] += int64(stage.Tasks)
	}
	for _, kind := range kinds {
		counts = append(counts, humanize.Comma(tasks[kind])+" "+kind)
	}
	return counts
}

func printAttempts(w io.Writer, failed, killed, speculative, rerun int) {
	var parts []string
	for i, n := range []int{failed, killed, speculative, rerun} {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, []string{"failed", "stopped or lost", "speculative", "to remake lost output"}[i]))
		}
	}
	if len(parts) > 0 {
		row(w, "attempts", parts...)
	}
}

// printBalance shows how near tasks ran to their input, and the most uneven stage.
func printBalance(w io.Writer, stages []mapreduce.Stage) {
	var node, rack, placed int
	var worst mapreduce.Stage
	for _, s := range stages {
		node, rack, placed = node+s.NodeLocal, rack+s.RackLocal, placed+s.NodeLocal+s.RackLocal+s.OffRack
		if s.Tasks > 1 && s.Skew > worst.Skew {
			worst = s
		}
	}
	if placed > 0 {
		row(w, "locality", percent(node, placed)+" of maps on a node with their input", percent(rack, placed)+" in its rack")
	}
	if worst.Skew > 0 {
		row(w, "skew", fmt.Sprintf("the largest %s task had %.2f times the mean of records", worst.Name, worst.Skew),
			fmt.Sprintf("the slowest took %.2f s", worst.SlowestSeconds))
	}
}

func printMemory(w io.Writer, s mapreduce.Summary) {
	memory := []string{"up to " + binary(s.Budget.Memory), binary(s.Budget.TaskMemory) + " a task"}
	if s.JobID != "" {
		memory = []string{memory[0] + " a node", binary(s.Budget.ContainerMemory) + " a container"}
	}
	if s.Runs > 0 {
		memory = append(memory, binary(s.Budget.SortBuffer)+" sorted at a time")
	}
	row(w, "memory", memory...)
}

func printCounters(w io.Writer, counters map[string]int64) {
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		row(w, "counter", dfs.Printable(name)+" = "+humanize.Comma(counters[name]))
	}
}
