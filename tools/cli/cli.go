// Package cli is the sluice command.
//
// Results go to standard output, and progress and errors to standard error. The
// exit status is 0 for success, 1 for failure and 2 for wrong usage.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/tools/version"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// A failure is an error that is not the fault of the command line.
type failure struct{ error }

// An exitStatus ends a command that has already said what went wrong.
type exitStatus int //nolint:errname // it is the status that matters

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command in os.Args, and returns its exit status.
func Main() int {
	ctx, stop := untilInterrupted()
	defer stop()
	cmd, err := NewRoot().ExecuteContextC(ctx)
	pprof.StopCPUProfile()
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case ctx.Err() != nil && !errors.Is(err, errJobInterrupted):
		cmd.PrintErrf("%s: interrupted\n", cmd.CommandPath())
		return exitFailure
	case errors.As(err, new(failure)):
		cmd.PrintErrf("%s: %v\n", cmd.CommandPath(), err)
		return exitFailure
	}
	cmd.PrintErrf("%s: %s\nRun '%[1]s --help' for usage.\n", cmd.CommandPath(), strings.TrimSpace(err.Error()))
	return exitUsage
}

// NewRoot returns the tree of commands.
func NewRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	var profile string
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Hadoop's file system and batch engine as one binary, at the speed of its disks",
		Example: `  sluice bench terasort --size 1GB    generate, sort and validate, beside the hardware's limits
  sluice wordcount books/ counts      count the words of every file in books/
  sluice cluster start                run a replicated file system on this machine
  sluice dfs -put books               copy books/ into it`,
		Version:           version.Current().Version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return startProfile(profile) },
	}
	root.PersistentFlags().StringVar(&profile, "cpu-profile", "", "write a profile for 'go tool pprof' to this new `FILE`")
	addClusterFlag(root)
	root.AddCommand(newDFS(), newDistcp())
	root.AddCommand(newMount())
	root.AddCommand(newTeraGen(), newTeraSort(), newTeraValidate(), newWordCount(), newSort(), newBench())
	root.AddCommand(newGrep(), newWordMean(), newPi(), newJoin(), newPageRank())
	root.AddCommand(newJobs(), newRun())
	root.AddCommand(newStreaming(), newSQL(), newPig())
	root.AddCommand(newCluster(), newToken(), newNameNode(), newDataNode())
	root.AddCommand(newFsck(), newMetadata())
	root.AddCommand(newNode(), newBalancer())
	root.AddCommand(newDisk())
	root.AddCommand(newQuota(), newDirSnapshot())
	root.AddCommand(newDoctor())
	root.AddCommand(newSize())
	root.AddCommand(newTop())
	root.AddCommand(newVersion())
	tightenUsage(root)
	return root
}

func startProfile(path string) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return failure{fmt.Errorf("--cpu-profile: %w", err)}
	}
	return pprof.StartCPUProfile(file)
}
