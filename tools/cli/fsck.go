package cli

import (
	"bufio"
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
)

type fsckOptions struct{ json, files, blocks bool }

func newFsck() *cobra.Command {
	var options fsckOptions
	cmd := &cobra.Command{
		Use:   "fsck [PATH]",
		Short: "Find files with missing, corrupt or under-replicated blocks",
		Long: `Find the files under PATH (or /) with missing, corrupt or under-replicated blocks.
It asks the NameNode what it knows, and neither reads nor changes any data.
Exit with status 1 if a block is missing or corrupt, or a directory may not be listed.`,
		Example: `  sluice fsck
  sluice fsck /data/events --blocks
  sluice fsck --json | jq -r '.damaged_files[].path'`,
		Args: arguments(0, 1),
	}
	cmd.Flags().BoolVar(&options.json, "json", false, "print the result as one JSON object")
	cmd.Flags().BoolVar(&options.files, "files", false, "list every file, not only the damaged ones")
	cmd.Flags().BoolVar(&options.blocks, "blocks", false, "list every file, its blocks and where their replicas are")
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
	if where.NameNode != "" {
		options, err = blockstore.OptionsFor(where.NameNode)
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

func (o fsckOptions) check(ctx context.Context, stdout io.Writer, client *blockstore.Client, path string) error {
	out := bufio.NewWriter(stdout)
	result := struct {
		fsck.Report
		Damaged []fsck.File `json:"damaged_files"`
		All     []fsck.File `json:"file_list,omitempty"`
	}{Damaged: []fsck.File{}}
	var err error
	result.Report, err = fsck.Check(ctx, client, path, func(file fsck.File) {
		if !o.blocks {
			file.BlockList = nil
		}
		all := o.files || o.blocks
		if o.json && all {
			result.All = append(result.All, file)
		}
		if o.json && file.Damaged() {
			result.Damaged = append(result.Damaged, file)
		}
		if !o.json && (all || file.Damaged()) {
			printVerdict(out, file)
		}
	})
	if err == nil && o.json {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(result)
	} else if err == nil {
		printReport(out, result.Report)
	}
	if err := errors.Join(err, out.Flush()); err != nil {
		return err
	}
	switch report := result.Report; {
	case report.Damaged():
		return fmt.Errorf("%s under %s cannot be read; start any DataNodes that are down, or restore the damaged files", plural(report.Corrupt+report.Missing, "block"), report.Path)
	case len(report.Skipped) > 0:
		return errors.New("some directories may not be listed; run as the superuser, or name a PATH that you can read")
	}
	return nil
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

func printReport(w io.Writer, report fsck.Report) {
	for _, dir := range report.Skipped {
		fmt.Fprintf(w, "%s: skipped, permission denied\n", dir)
	}
	status := "healthy"
	switch {
	case report.Damaged():
		status = "damaged"
	case len(report.Skipped) > 0:
		status = "not fully checked"
	case report.UnderReplicated > 0:
		status = "readable, but short of replicas"
	}
	row(w, "Checked", report.Path)
	row(w, "Found", append([]string{plural(report.Files, "file"), decimal(report.Bytes)}, describeBlocks(report.Counts)...)...)
	row(w, "Status", status)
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
