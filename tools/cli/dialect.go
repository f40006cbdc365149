package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A dialect is how one of Hadoop's tools writes its flags: with one dash, and with some
// names of its own.
type dialect struct {
	spellings map[string]spelling
	refusals  map[string]string // flags that sluice cannot honour, each with what to do

	// lists take all the words up to the next flag, which is what a shell makes of a glob.
	lists []string
}

// A spelling is a flag's name here, and what goes before its value.
type spelling struct{ flag, prefix string }

// adopt makes a finished command take the dialect's flags as well as its own.
func (d dialect) adopt(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.DisableFlagParsing = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		args, err := d.respell(cmd.Flags(), args)
		if err != nil {
			return err
		}
		if err := cmd.Flags().Parse(args); err != nil {
			return err
		}
		if cmd.Flag("help").Changed {
			return pflag.ErrHelp
		}
		if err := cmd.Root().PersistentPreRunE(cmd, nil); err != nil {
			return err
		}
		return run(cmd, cmd.Flags().Args())
	}
	return cmd
}

// respell writes each flag as --NAME=VALUE.
func (d dialect) respell(flags *pflag.FlagSet, args []string) (respelled []string, err error) {
	var repeating string
	for ; len(args) > 0; args = args[1:] {
		word := args[0]
		if !strings.HasPrefix(word, "-") || word == "-" {
			respelled = append(respelled, repeating+word)
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
		if definition, ok := strings.CutPrefix(word, "-D"); ok {
			name, value, hasValue = "define", definition, definition != ""
		}
		if refusal, ok := d.refusals[name]; ok {
			return nil, fmt.Errorf("-%s is not supported; %s", name, refusal)
		}
		spelling, ok := d.spellings[name]
		if !ok {
			spelling.flag = name
		}
		flag := flags.Lookup(spelling.flag)
		if len(spelling.flag) == 1 {
			flag = flags.ShorthandLookup(name)
		}
		switch {
		case flag == nil:
			return nil, fmt.Errorf("unknown flag %s", word)
		case hasValue:
		case flag.NoOptDefVal != "":
			value = flag.NoOptDefVal
		case len(args) == 1:
			return nil, fmt.Errorf("%s needs a value", word)
		default:
			value, args = args[1], args[1:]
		}
		respelled, repeating = append(respelled, "--"+flag.Name+"="+spelling.prefix+value), ""
		if slices.Contains(d.lists, name) {
			repeating = "--" + name + "="
		}
	}
	return respelled, nil
}
