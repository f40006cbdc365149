package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/mapreduce"
)

// Data is counted in powers of ten, as disks are, and memory in powers of two.
func decimal(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
func binary(bytes int64) string  { return humanize.IBytes(uint64(bytes)) }

func megabytes(bytes float64) string { return humanize.Comma(int64(bytes/1e6 + 0.5)) }

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// row prints one labelled line of a summary.
func row(w io.Writer, label string, parts ...string) {
	fmt.Fprintf(w, "%-9s %s\n", label, strings.Join(parts, ", "))
}

func printSummary(w io.Writer, s mapreduce.Summary) {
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
		row(w, "shuffle", decimal(s.ShuffledBytes)+" in "+plural(s.Runs, "run"), decimal(s.SpilledBytes)+" spilled",
			fmt.Sprintf("%.0f%% compressed (%s)", 100*s.CompressedShare, s.Compression))
	}
	var tasks []string
	for _, stage := range s.Stages {
		tasks = append(tasks, humanize.Comma(int64(stage.Tasks))+" "+stage.Name)
	}
	if s.FailedAttempts > 0 {
		tasks = append(tasks, plural(int64(s.FailedAttempts), "failed attempt"))
	}
	row(w, "tasks", append(tasks, fmt.Sprintf("%d at a time", s.Budget.Workers))...)
	memory := []string{"up to " + binary(s.Budget.Memory), binary(s.Budget.TaskMemory) + " a task"}
	if s.Runs > 0 {
		memory = append(memory, binary(s.Budget.SortBuffer)+" sorted at a time")
	}
	row(w, "memory", memory...)
	row(w, "time", fmt.Sprintf("%.2f s", s.Seconds), megabytes(float64(max(s.InputBytes, s.OutputBytes))/s.Seconds)+" MB/s",
		fmt.Sprintf("%.2f s of CPU", s.CPUSeconds))
}
