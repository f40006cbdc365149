package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/tools/dfs"
)

func newDFS() *cobra.Command {
	cmd := &cobra.Command{
		Use:                "dfs [-D NAME=VALUE] -VERB [ARG...]",
		Short:              "List, copy and change files, as 'hdfs dfs' does",
		DisableFlagParsing: true, // the verbs look like flags
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return dfs.Verbs(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			args, err := takeGlobalFlags(cmd, args)
			if err != nil {
				cmd.PrintErrf("dfs: %v\n", err)
				return exitStatus(dfs.ExitUsage)
			}
			if status := newShell(cmd).Run(cmd.Context(), args); status != 0 {
				return exitStatus(status)
			}
			return nil
		},
	}
	cmd.SetHelpFunc(func(cmd *cobra.Command, _ []string) { newShell(cmd).Run(context.Background(), []string{"-help"}) })
	return cmd
}

func newShell(cmd *cobra.Command) dfs.Shell {
	return dfs.Shell{
		Stdin: cmd.InOrStdin(), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
		NameNode: cmd.Root().Flag("cluster").Value.String(),
	}
}

// takeGlobalFlags does for the flags of every command what cobra has been told
// not to, and returns the other arguments.
func takeGlobalFlags(cmd *cobra.Command, args []string) (rest []string, err error) {
	root := cmd.Root()
	for ; len(args) > 0 && args[0] != "--"; args = args[1:] {
		word, isLong := strings.CutPrefix(args[0], "--")
		name, value, hasValue := strings.Cut(word, "=")
		flag := root.PersistentFlags().Lookup(name)
		if !isLong || flag == nil || flag.Hidden {
			rest = append(rest, args[0])
			continue
		}
		if !hasValue {
			if args = args[1:]; len(args) == 0 {
				return nil, fmt.Errorf("--%s needs a value", name)
			}
			value = args[0]
		}
		if err := flag.Value.Set(value); err != nil {
			return nil, fmt.Errorf("--%s: %w", name, err)
		}
	}
	return append(rest, args...), root.PersistentPreRunE(cmd, nil)
}
