package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/fsck"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/tools/dfs"
)

type fsckOptions struct{ json, files, blocks, verify, skipSnapshots bool }

func newFsck() *cobra.Command {
	var options fsckOptions
	cmd := &cobra.Command{
		Use:   "fsck [PATH]",
		Short: "Find files with missing, corrupt or under-replicated blocks",
		Long: `Find the files under PATH (or /) with missing, corrupt or under-replicated blocks.
It asks the NameNode what it knows, and neither reads nor changes any data.
Exit with status 1 if a block is missing or corrupt, or a directory or file may not be read.

With --verify, the DataNodes first read every replica of the files that you may read
against its checksums, and the cluster replaces those that are damaged. Then the
status is also 1 if a replica was damaged, or could not be checked.`,
		Example: `  sluice fsck
  sluice fsck /data/events --blocks
  sluice fsck --verify /data/events
  sluice fsck --json | jq -r '.damaged_files[].path'`,
		Args: arguments(0, 1),
	}
	cmd.Flags().BoolVar(&options.json, "json", false, "print the result as one JSON object")
	cmd.Flags().BoolVar(&options.files, "files", false, "list every file, not only the damaged ones")
	cmd.Flags().BoolVar(&options.blocks, "blocks", false, "list every file, its blocks and where their replicas are")
	cmd.Flags().BoolVar(&options.verify, "verify", false, "have every replica read against its checksums")
	cmd.Flags().BoolVar(&options.skipSnapshots, "skip-snapshots", false, "leave out the blocks that only snapshots of directories have")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		where, err := vfs.Parse(append(args, "/")[0])
		if err != nil {
			return err
		}
		if where.Scheme == "file" {
			return errors.New("only a cluster's files have blocks to check; leave out file://")
		}
		if err := options.run(cmd, where); err != nil {
			return failure{err}
		}
		return nil
	}
	return cmd
}

func (o fsckOptions) run(cmd *cobra.Command, where vfs.Location) error {
	options, err := clientOptions(cmd)
	if where.NameNode != "" && !blockstore.SameCluster(where.NameNode, options.NameNode) {
		options, err = blockstore.OptionsForPath(where.NameNode)
	}
	if err != nil {
		return err
	}
	client, err := blockstore.Dial(cmd.Context(), options)
	if err != nil {
		return err
	}
	return errors.Join(o.check(cmd.Context(), cmd.OutOrStdout(), client, where.Name), client.Close())
}

// An fsckResult is what --json prints.
type fsckResult struct {
	fsck.Report
	holdView
	DamagedFiles []fsck.File        `json:"damaged_files"`
	All          []fsck.File        `json:"file_list,omitempty"`
	Verified     *fsck.Verification `json:"verified,omitempty"`
}

func (o fsckOptions) check(ctx context.Context, stdout io.Writer, client *blockstore.Client, path string) (err error) {
	result, scope := fsckResult{DamagedFiles: []fsck.File{}}, fsck.Scope{Path: path, SkipSnapshots: o.skipSnapshots}
	if o.verify {
		if result.Verified, err = verifyReplicas(ctx, client, scope); err != nil {
			return err
		}
	}
	out := bufio.NewWriter(stdout)
	result.Report, err = fsck.Check(ctx, client, scope, func(file fsck.File) {
		if !o.blocks {
			file.BlockList = nil
		}
		all := o.files || o.blocks
		if o.json && all {
			result.All = append(result.All, file)
		}
		if o.json && file.Damaged() {
			result.DamagedFiles = append(result.DamagedFiles, file)
		}
		if !o.json && (all || file.Damaged()) {
			printVerdict(out, file)
		}
	})
	if err == nil {
		result.holdView, err = askHold(ctx, client)
	}
	status, problem := result.verdict()
	if err == nil && o.json {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(result)
	} else if err == nil {
		result.print(out, status)
	}
	return cmp.Or(errors.Join(err, out.Flush()), problem)
}

// verdict sums up in a few words, and with an error if the command is to fail.
func (r fsckResult) verdict() (string, error) {
	const partly = "not fully checked"
	switch v := cmp.Or(r.Verified, &fsck.Verification{}); {
	case r.Damaged():
		return "damaged", fmt.Errorf("%s under %s cannot be read; start any DataNodes that are down, or restore the damaged files", plural(r.Corrupt+r.Missing, "block"), r.Path)
	case len(v.Damaged) > 0:
		return "readable, but had damaged replicas", fmt.Errorf("found %s, which the cluster is replacing", plural(int64(len(v.Damaged)), "damaged replica"))
	case len(v.Unchecked) > 0:
		return partly, errors.New("some replicas could not be checked; start any DataNodes that are down, and run this again")
	case len(r.Skipped) > 0:
		return partly, errors.New("some directories may not be listed; run as the superuser, or name a PATH that you can read")
	case len(r.Denied)+len(v.Denied) > 0:
		return partly, errors.New("some files may not be read; run as the superuser, or name a PATH that you can read")
	case r.UnderReplicated > 0:
		return "readable, but short of replicas", nil
	}
	return "healthy", nil
}

func printVerdict(w io.Writer, file fsck.File) {
	fmt.Fprintf(w, "%s: %s, %s\n", file.Path, decimal(file.Bytes), strings.Join(describeBlocks(file.Counts), ", "))
	for _, b := range file.BlockList {
		fmt.Fprintf(w, "  %s  %d bytes  %s", b.ID, b.Bytes, b.State)
		for _, replica := range b.Replicas {
			fmt.Fprintf(w, "  %s%s", replica.Address, replica.Rack)
		}
		fmt.Fprintln(w)
	}
}

func (r fsckResult) print(w io.Writer, status string) {
	for _, dir := range r.Skipped {
		fmt.Fprintf(w, "%s: skipped, permission denied\n", dir)
	}
	if r.Verified != nil {
		printFindings(w, r.Verified)
	} else {
		for _, path := range r.Denied {
			fmt.Fprintf(w, "%s: skipped, permission denied\n", dfs.Printable(path))
		}
	}
	row(w, "Checked", r.Path)
	row(w, "Found", append([]string{plural(r.Files, "file"), decimal(r.Bytes)}, describeBlocks(r.Counts)...)...)
	if v := r.Verified; v != nil {
		row(w, "Verified", plural(v.Replicas, "replica"), decimal(v.Bytes), fmt.Sprint(len(v.Damaged), " damaged"))
	}
	row(w, "Status", status)
	if notice := r.notice(); notice != "" {
		row(w, "Restored", notice)
	}
}

func describeBlocks(counts fsck.Counts) []string {
	parts := []string{plural(counts.Blocks, "block")}
	note := func(n int64, state fsck.State) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, state))
		}
	}
	note(counts.Missing, fsck.Missing)
	note(counts.Corrupt, fsck.Corrupt)
	note(counts.UnderReplicated, fsck.UnderReplicated)
	return parts
}
