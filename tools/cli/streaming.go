package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/mapreduce/streaming"
)

func newStreaming() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "streaming -input IN -output OUT [-mapper COMMAND] [-reducer COMMAND]",
		Short: "Run any programs as mapper and reducer, as Hadoop Streaming does",
		Long: `The mapper reads the lines of IN and writes lines, whose key ends at the first
tab. The reducer reads those sorted by key, and its lines go to OUT. Commands
are split at spaces outside quotes, and run without a shell, in a directory that
holds what -file, -files and -archives name.

Flags take one dash, as in Hadoop, or two. -numReduceTasks, -background, -fs,
-jobconf, -cacheFile and -cacheArchive work too.`,
		Example: `  sluice streaming -input books -output counts -files map.py,reduce.py -mapper map.py -reducer reduce.py
  sluice streaming -input logs -output errors -mapper "awk '/ERROR/'" -reducer NONE
  sluice streaming -input logs -output hosts -mapper 'cut -d" " -f1' -reducer 'uniq -c' -numReduceTasks 8`,
	}
	config := streaming.Config{Reducers: 1}
	var files, archives []string
	var verbose, lazy bool
	flags := cmd.Flags()
	flags.StringArrayVar(&config.Inputs, "input", nil, "a `PATH` of a file or a directory, or a glob; may be repeated")
	flags.StringVar(&config.Output, "output", "", "a new `DIR`, which appears when the job has succeeded")
	flags.StringVar(&config.Mapper, "mapper", "", "the `COMMAND` that reads the input (default: lines pass unchanged)")
	flags.StringVar(&config.Reducer, "reducer", "", "the `COMMAND` that reads sorted lines, or aggregate, or NONE for no sorting (default: lines pass unchanged)")
	flags.StringVar(&config.Combiner, "combiner", "", "a `COMMAND` that reduces batches of each mapper's output")
	flags.StringArrayVar(&config.Files, "file", nil, "a local `FILE` or directory to ship to the tasks; may be repeated")
	flags.StringArrayVar(&files, "files", nil, "several to ship, as `PATH[#NAME],...`")
	flags.StringArrayVar(&archives, "archives", nil, "tar or zip files to ship and unpack, as `PATH[#NAME],...`")
	flags.StringArrayVar(&config.Environment, "cmdenv", nil, "`NAME=VALUE` for the commands' environment; may be repeated")
	flags.StringVar(&config.Partitioner, "partitioner", "", "a `CLASS`: HashPartitioner (the default) or KeyFieldBasedPartitioner")
	flags.StringVar(&config.InputFormat, "inputformat", "", "a `CLASS`: TextInputFormat (the default) or KeyValueTextInputFormat")
	flags.StringVar(&config.OutputFormat, "outputformat", "", "a `CLASS`: only TextOutputFormat")
	flags.Func("conf", "an XML `FILE` of Hadoop properties", func(path string) error { return config.Properties.Load(path) })
	flags.BoolVar(&verbose, "verbose", false, "print the variables that -D and -cmdenv give the commands")
	flags.BoolVar(&lazy, "lazyOutput", false, "")
	cmd.Flag("lazyOutput").Hidden = true
	for _, name := range []string{"input", "output", "file", "files", "archives", "conf"} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)) // the flag exists
	}

	asJob(cmd, func(args []string) (jobFunc, error) {
		if len(args) > 0 {
			return nil, fmt.Errorf("expected only flags, but got %q; put a command and its arguments in one pair of quotes", args[0])
		}
		config.Files, config.Archives = append(config.Files, splitLists(files)...), splitLists(archives)
		job, err := streaming.New(config)
		if err != nil {
			return nil, err
		}
		if lazy {
			cmd.PrintErrf("%s: ignoring -lazyOutput; a task without output writes an empty file\n", cmd.CommandPath())
		}
		if verbose {
			for _, variable := range append(config.Properties.Environment(), config.Environment...) {
				cmd.PrintErrln(variable)
			}
		}
		return runJob(cmd, job), checkPaths(append(slices.Clip(config.Inputs), config.Output)...)
	})
	config.Properties = cmd.Flag("define").Value.(definitions).set
	reducers := cmd.Flag("reducers")
	reducers.Value, reducers.Usage = (*countFromZero)(&config.Reducers), "number of reduce tasks, and so of output files; 0 for no sorting (default 1)"
	return streamingDialect.adopt(cmd)
}

// splitLists returns the items of comma-separated lists.
func splitLists(lists []string) []string {
	return strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool { return r == ',' })
}

// A countFromZero is a flag that holds a number that is not negative.
type countFromZero int

func (c *countFromZero) Set(text string) error {
	if strings.TrimSpace(text) == "0" {
		*c = 0
	} else if (*count)(c).Set(text) != nil {
		return errors.New("write a whole number, 0 or more")
	}
	return nil
}

func (c *countFromZero) String() string { return strconv.Itoa(int(*c)) }
func (*countFromZero) Type() string     { return "N" }

const noDebug = "a failed program's last lines are in the job's error, and the rest in 'sluice job logs'"

var streamingDialect = dialect{
	spellings: map[string]spelling{
		"numReduceTasks": {flag: "reducers"},
		"background":     {flag: "detach"},
		"cacheFile":      {flag: "files"},
		"cacheArchive":   {flag: "archives"},
		"jobconf":        {flag: "define"},
		"info":           {flag: "help"},
		"fs":             {"define", "fs.defaultFS="},
	},
	refusals: map[string]string{
		"mapdebug":    noDebug,
		"reducedebug": noDebug,
		"libjars":     "sluice runs no Java",
		"inputreader": "records are lines of text",
		"io":          "records are lines of text",
		"jt":          "write --embedded or --cluster URI",
	},
	lists: []string{"input", "file"},
}
