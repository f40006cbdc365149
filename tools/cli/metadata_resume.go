package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/admin"
)

// A holdView is what is left of a restore.
type holdView struct {
	Held          string `json:"deletions_held,omitempty"`
	UnknownBlocks int64  `json:"unknown_blocks"`
	UnknownBytes  int64  `json:"unknown_bytes"`
}

func viewOfHold(h *admin.Hold) holdView { return holdView{h.Reason, h.UnknownBlocks, h.UnknownBytes} }

// askHold finds none on a real HDFS.
func askHold(ctx context.Context, client *blockstore.Client) (holdView, error) {
	operator := client.Extension(admin.Protocol)
	defer operator.Close() //nolint:errcheck // every call has been answered
	var hold admin.Hold
	if err := operator.Call(ctx, admin.GetHold, &admin.Empty{}, &hold); err != nil && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, fs.ErrPermission) {
		return holdView{}, err
	}
	return viewOfHold(&hold), nil
}

func (h holdView) unknown() string {
	return fmt.Sprintf("%s (%s with all replicas)", plural(h.UnknownBlocks, "unknown block"), decimal(h.UnknownBytes))
}

// notice is for the right side of a row, and is empty if there is nothing to tell.
func (h holdView) notice() string {
	const advice = "; see 'sluice metadata resume --dry-run'"
	switch {
	case h.Held != "":
		return indented("nothing is deleted, since " + h.Held + "\nkeeping " + h.unknown() + advice)
	case h.UnknownBlocks > 0:
		return "keeping " + h.unknown() + advice
	}
	return ""
}

// A resumeView is how things stood before the command.
type resumeView struct {
	holdView
	Changed int64    `json:"changed_blocks"`
	Waiting int64    `json:"waiting_replicas"`
	Absent  []string `json:"absent_nodes"`
	DryRun  bool     `json:"dry_run"`
	Reclaim bool     `json:"reclaim"`
}

func newResume() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume",
		Short: "Let a restored cluster delete again",
		Long: `Let a cluster delete again after its metadata was restored, or put back by hand.
It then deletes the blocks of removed files and surplus replicas, empties the trash,
and closes the files that were left open.

Blocks that were written after the backup belong to no file. They are kept, in case
newer metadata turns up, until you run this with --delete-unknown.`,
		Example: `  sluice metadata resume --dry-run
  sluice metadata resume
  sluice metadata resume --delete-unknown`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var request admin.ResumeRequest
	var output printer
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only say what would be deleted")
	cmd.Flags().BoolVar(&request.Reclaim, "delete-unknown", false, "also destroy the blocks that the metadata does not know")
	output.addFlag(cmd)
	cmd.RunE = asOperator(func(operator *blockstore.Extension, _ []string) error {
		var hold admin.Hold
		if err := operator.Call(cmd.Context(), admin.Resume, &request, &hold); err != nil {
			return err
		}
		view := resumeView{viewOfHold(&hold), hold.ChangedBlocks, hold.WaitingReplicas, append([]string{}, hold.AbsentNodes...), request.DryRun, request.Reclaim}
		return output.print(cmd.OutOrStdout(), newOutcome(view, printResume))
	})
	return cmd
}

func printResume(w io.Writer, v resumeView) {
	resumed, deleting, keeping := "resumed", "deleting", "keeping"
	if v.DryRun {
		resumed, deleting, keeping = "would resume", "would delete", "would keep"
	}
	if v.Held == "" {
		row(w, "Deletions", "are not held")
	} else {
		row(w, "Deletions", resumed+"; they were held since "+v.Held)
		row(w, "Replicas", deleting+" "+plural(v.Waiting, "replica")+" of removed files, or surplus or stale")
	}
	if v.Reclaim {
		row(w, "Unknown", deleting+" "+v.unknown())
	} else if v.UnknownBlocks > 0 {
		row(w, "Unknown", keeping+" "+v.unknown()+"; --delete-unknown frees the space")
	}
	if v.Changed > 0 {
		row(w, "Changed", keeping+" "+plural(v.Changed, "block")+" appended to or truncated since; 'sluice fsck' names the files")
	}
	if len(v.Absent) > 0 {
		row(w, "Absent", strings.Join(v.Absent, ", ")+": not counted, and their unknown blocks stay")
	}
}
