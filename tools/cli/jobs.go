package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/scheduler/client"
	"github.com/sluice/sluice/scheduler/protocol"
)

func newJobs() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "job",
		Short: "List, inspect and kill the jobs of a cluster",
		Long: `List, inspect and kill your jobs; the cluster's superuser sees everyone's.
JOB is an ID, or any start or end of one that no other job has.`,
	}
	cmd.AddCommand(newJobList(), newJobStatus(), newJobLogs(), newJobKill())
	return cmd
}

// onScheduler returns the RunE of a command that needs a cluster's scheduler.
func onScheduler(run func(jobs *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return onCluster(func(fs *blockstore.Client, args []string) error {
		jobs := client.New(fs)
		defer jobs.Close()
		return run(jobs, args)
	})
}

func newJobList() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the jobs that run or have run, oldest first",
		Example: `  sluice job list --running`,
		Args:    arguments(0, 0),
	}
	running := cmd.Flags().Bool("running", false, "leave out the jobs that have ended")
	var output printer
	output.addFlag(cmd)
	cmd.RunE = onScheduler(func(jobs *client.Client, _ []string) error {
		statuses, err := jobs.List(cmd.Context())
		if err != nil {
			return err
		}
		list := jobList{Jobs: []jobView{}}
		for _, status := range statuses {
			if !*running || !status.State.Ended() {
				list.Jobs = append(list.Jobs, viewOf(status))
			}
		}
		return output.print(cmd.OutOrStdout(), newOutcome(list, printJobList))
	})
	return cmd
}

func newJobStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status JOB",
		Short: "Show a job's stages, containers, counters and failures",
		Example: `  sluice job status 7f3a9c
  sluice job status --wait $(sluice terasort in out --detach)`,
		Args: arguments(1, 1),
	}
	wait := cmd.Flags().Bool("wait", false, "wait until the job has ended, and exit with status 1 unless it succeeded")
	var output printer
	output.addFlag(cmd)
	cmd.RunE = onScheduler(func(jobs *client.Client, args []string) error {
		status, err := jobs.Status(cmd.Context(), args[0])
		for err == nil && *wait && !status.State.Ended() {
			status, err = jobs.Next(cmd.Context(), status)
		}
		if err != nil {
			return err
		}
		if err := output.print(cmd.OutOrStdout(), newOutcome(viewOf(status), printJob)); err != nil || !*wait {
			return err
		}
		return client.Failure(status)
	})
	return cmd
}

func newJobKill() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "kill JOB",
		Short:   "Stop a job, and remove what it has written",
		Example: `  sluice job kill 7f3a9c`,
		Args:    arguments(1, 1),
	}
	cmd.RunE = onScheduler(func(jobs *client.Client, args []string) error {
		status, err := jobs.Kill(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if status.State != protocol.State_STATE_KILLED {
			return fmt.Errorf("job %s had already %s", status.Id, status.State.Word())
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "killed job %s\n", status.Id)
		return err
	})
	return cmd
}

func newJobLogs() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs JOB",
		Short: "Print what a job's master and containers have printed",
		Example: `  sluice job logs 7f3a9c
  sluice job logs 7f3a9c --follow`,
		Args: arguments(1, 1),
	}
	follow := cmd.Flags().Bool("follow", false, "go on until the job has ended")
	cmd.RunE = onScheduler(func(jobs *client.Client, args []string) error {
		status, err := jobs.Status(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		out := &headedLogs{w: cmd.OutOrStdout(), atLineStart: true}
		logs := jobs.Logs(status.Id)
		if *follow {
			_, err = logs.Follow(cmd.Context(), out.print)
		} else {
			err = logs.Drain(cmd.Context(), out.print)
		}
		if err == nil && len(logs.Unreachable) > 0 {
			err = fmt.Errorf("the logs on %s are missing, as that does not answer; see 'sluice cluster status'", strings.Join(logs.Unreachable, ", "))
		}
		return err
	})
	return cmd
}

// headedLogs prints pieces of logs as tail does those of several files.
type headedLogs struct {
	w           io.Writer
	heading     string
	atLineStart bool
}

func (h *headedLogs) print(piece *protocol.Logs_Piece, skipped int64) error {
	var text strings.Builder
	if heading := fmt.Sprintf("==> %s on %s, %s <==\n", piece.Container, piece.Node, piece.Stream); heading != h.heading || skipped > 0 {
		if !h.atLineStart {
			text.WriteString("\n")
		}
		text.WriteString(heading)
		h.heading = heading
	}
	if skipped > 0 {
		fmt.Fprintf(&text, "[%s that the log had no room for]\n", decimal(skipped))
	}
	text.Write(piece.Text)
	h.atLineStart = strings.HasSuffix(text.String(), "\n")
	_, err := io.WriteString(h.w, text.String())
	return err
}
