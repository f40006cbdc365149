package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// tightenUsage gives a finished tree of commands the checks and completions
// that cobra lacks.
func tightenUsage(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.SetFlagErrorFunc(suggestTwoDashes)
	var visit func(parent *cobra.Command)
	visit = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			if cmd.HasSubCommands() {
				cmd.Args, cmd.RunE = cobra.ArbitraryArgs, needCommand
			} else if cmd.Name() == "help" {
				cmd.Args = helpTopic
			}
			cmd.Flags().VisitAll(func(flag *pflag.Flag) {
				if flag.NoOptDefVal != "" {
					allowBeforeCommand(root, flag)
				} else {
					_ = cmd.RegisterFlagCompletionFunc(flag.Name, completion(flag.Value)) // a command's own comes first
				}
			})
			visit(cmd)
		}
	}
	visit(root)
}

// suggestTwoDashes is for hands that are used to Hadoop's "fsck -files".
func suggestTwoDashes(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if name, _, _ := strings.Cut(unknown.GetSpecifiedShortnames(), "="); cmd.Flags().Lookup(name) != nil {
			return fmt.Errorf("unknown flag -%s; write --%[1]s", name)
		}
	}
	return err
}

// needCommand runs a group of commands when none of them was named.
func needCommand(group *cobra.Command, args []string) error {
	var names []string
	for _, cmd := range group.Commands() {
		names = append(names, cmd.Name())
	}
	if len(args) > 0 {
		return fmt.Errorf("unknown command %q; choose from: %s", args[0], strings.Join(names, ", "))
	}
	return fmt.Errorf("expected a command; choose from: %s", strings.Join(names, ", "))
}

func helpTopic(help *cobra.Command, args []string) error {
	cmd, rest, err := help.Root().Find(args)
	if err == nil && cmd.HasSubCommands() && len(rest) > 0 {
		return needCommand(cmd, rest)
	}
	return err
}

// allowBeforeCommand tells root that a flag takes no value. Otherwise it would
// read the command in "sluice --json teragen" as one.
func allowBeforeCommand(root *cobra.Command, flag *pflag.Flag) {
	if root.PersistentFlags().Lookup(flag.Name) == nil {
		root.PersistentFlags().BoolP(flag.Name, flag.Shorthand, false, "")
		root.Flag(flag.Name).Hidden = true
	}
}

// completion returns what the shell offers for a flag's value.
func completion(value pflag.Value) cobra.CompletionFunc {
	switch kind := value.Type(); {
	case kind == "DIR":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case strings.Contains(kind, "|"):
		return cobra.FixedCompletions(strings.Split(kind, "|"), cobra.ShellCompDirectiveNoFileComp)
	}
	return cobra.NoFileCompletions
}

// arguments accepts from least to most arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) >= least && len(args) <= most {
			return nil
		}
		if _, expected, ok := strings.Cut(cmd.Use, " "); ok {
			return fmt.Errorf("expected the arguments %s, but got %d", expected, len(args))
		}
		return fmt.Errorf("expected only flags, but got the argument %q", args[0])
	}
}
