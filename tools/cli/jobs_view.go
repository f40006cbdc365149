package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/report"
	"github.com/sluice/sluice/tools/dfs"
)

// A jobView is a job's status as it is shown.
type jobView struct {
	ID        string    `json:"job_id"`
	Name      string    `json:"name"`
	User      string    `json:"user"`
	Queue     string    `json:"queue"`
	State     string    `json:"state"`
	Reason    string    `json:"reason,omitempty"`
	Epoch     uint32    `json:"epoch"`
	Submitted time.Time `json:"submitted"`
	Seconds   float64   `json:"seconds"`
	Output    string    `json:"output,omitempty"`

	Containers []containerView `json:"containers,omitempty"`
	Report     *report.Report  `json:"report,omitempty"`
}

type containerView struct {
	ID       string `json:"id"`
	Role     string `json:"role"`
	Node     string `json:"node"`
	PID      int64  `json:"pid"`
	InDaemon bool   `json:"in_daemon"`
	Memory   int64  `json:"memory"`
}

type jobList struct {
	Jobs []jobView `json:"jobs"`
}

func viewOf(s *protocol.JobStatus) jobView {
	submitted, until := time.Unix(0, s.SubmittedUnixNano), time.Now()
	if s.State.Ended() {
		until = time.Unix(0, s.FinishedUnixNano)
	}
	v := jobView{
		ID: s.Id, Name: s.Name, User: s.User, Queue: s.Queue, State: s.State.Word(), Reason: s.Reason, Epoch: s.Epoch,
		Submitted: submitted, Seconds: max(until.Sub(submitted).Seconds(), 0), Output: s.Output,
	}
	for _, c := range s.Containers {
		role := strings.ToLower(strings.TrimPrefix(c.Role.String(), "ROLE_"))
		v.Containers = append(v.Containers, containerView{c.Id, role, c.Node, c.Pid, c.InDaemon, c.Resources.GetMemory()})
	}
	if json.Unmarshal(s.Report, &v.Report) != nil {
		v.Report = nil // a command has none
	}
	return v
}

func printJobList(w io.Writer, list jobList) {
	table := newTable(w, "job\tstate\tuser\tqueue\tsubmitted\tseconds\tname")
	for _, job := range list.Jobs {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%.1f\t%s\n",
			job.ID, job.State, dfs.Printable(job.User), job.Queue, job.Submitted.Format(time.DateTime), job.Seconds, dfs.Printable(job.Name))
	}
	_ = table.Flush() // into memory
}

func printJob(w io.Writer, job jobView) {
	row(w, "job", job.ID, dfs.Printable(job.Name), "of "+dfs.Printable(job.User), "in queue "+job.Queue)
	row(w, "state", fmt.Sprintf("%s, %.1f s after %s", job.State, job.Seconds, job.Submitted.Format(time.DateTime)))
	if job.Reason != "" {
		row(w, "reason", indented(job.Reason))
	}
	if job.Output != "" {
		row(w, "output", dfs.Printable(job.Output))
	}
	if job.Epoch > 1 {
		row(w, "masters", plural(int64(job.Epoch-1), "restart"))
	}
	if r := job.Report; r != nil {
		printAttempts(w, r.FailedAttempts, r.KilledAttempts, r.SpeculativeAttempts, r.RerunTasks)
		printCounters(w, r.Counters)
		printNotes(w, "status", r.Statuses)
		printNotes(w, "failure", r.Failures)
		printStages(w, r.Stages)
	}
	if len(job.Containers) > 0 {
		table := newTable(w, "\ncontainer\trole\tnode\tmemory\tpid")
		for _, c := range job.Containers {
			pid := fmt.Sprint(c.PID)
			if c.InDaemon {
				pid += " (the DataNode)"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", c.ID, c.Role, c.Node, binary(c.Memory), pid)
		}
		_ = table.Flush() // into memory
	}
}

func printNotes(w io.Writer, label string, notes []report.Note) {
	for _, n := range notes {
		row(w, label, indented(fmt.Sprintf("%s task %d, attempt %d on %s: %s", n.Stage, n.Task, n.Attempt, n.Node, n.Message)))
	}
}

func printStages(w io.Writer, stages []report.Stage) {
	table := newTable(w, "\nstage\tdone\ttasks\trunning\tseconds\trecords in\trecords out\tnode-local\tskew")
	for _, s := range stages {
		local, skew := "-", "-"
		if placed := s.NodeLocal + s.RackLocal + s.OffRack; placed > 0 {
			local = percent(s.NodeLocal, placed)
		}
		if s.Skew > 0 {
			skew = fmt.Sprintf("%.2f", s.Skew)
		}
		fmt.Fprintf(table, "%s\t%.0f%%\t%d/%d\t%d\t%.1f\t%s\t%s\t%s\t%s\n", dfs.Printable(s.Name), 100*s.Progress, s.Succeeded, s.Tasks, s.Running,
			s.Seconds, humanize.Comma(s.InputRecords), humanize.Comma(s.OutputRecords), local, skew)
	}
	_ = table.Flush() // into memory
}
