package cli

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/mapreduce/examples"
)

const textInputHelp = `

Each IN is a file, a directory or a glob; .gz, .bz2 and .zst are decompressed.
Lines end in LF, CRLF or CR. OUT is a new directory, which appears when the job
has succeeded.`

func newWordCount() *cobra.Command {
	return asTextJob(examples.WordCount, &cobra.Command{
		Use:   "wordcount IN... OUT",
		Short: "Count the words of text files",
		Long: `Write each word with a tab and its count, as Hadoop's WordCount does. Words are
separated by spaces, tabs, line ends and form feeds.` + textInputHelp,
		Example: `  sluice wordcount books/ counts
  sluice wordcount 'logs/*.gz' notes.txt counts --reducers 1
  sort -k2,2nr counts/part-* | head`,
	})
}

func newSort() *cobra.Command {
	return asTextJob(examples.SortLines, &cobra.Command{
		Use:   "sort IN... OUT",
		Short: "Sort the lines of text files",
		Long: `Sort lines by their bytes, as LC_ALL=C sort does. The output files, in name
order, hold the lines in total order.` + textInputHelp,
		Example: `  sluice sort access.log sorted && cat sorted/part-*
  sluice sort huge.txt.zst sorted --memory 1GiB --scratch /mnt/fast --reducers 1`,
	})
}

func asTextJob(job func(inputs []string, output string) *mapreduce.Job, cmd *cobra.Command) *cobra.Command {
	cmd.Args = arguments(2, math.MaxInt)
	return asJob(cmd, func(args []string) (jobFunc, error) {
		last := len(args) - 1
		return runJob(cmd, job(args[:last], args[last])), checkPaths(args...)
	})
}
