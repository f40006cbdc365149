package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/query"
)

const queryHelp = `

With neither -e nor -f, statements come from standard input, or from a prompt if
that is a terminal. Rows are a table on a terminal, and tab-separated otherwise.
Flags take one dash or two.`

func newSQL() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sql [-e STATEMENTS | -f FILE]",
		Short: "Run HiveQL",
		Long:  "Run HiveQL on tables of delimited text, CSV or Parquet. Each query is one job." + queryHelp,
		Example: `  sluice sql -e "CREATE EXTERNAL TABLE songs (title STRING, artist STRING, user STRING, date DATE)
      ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' LOCATION 'plays'"
  sluice sql -e 'SELECT artist, count(*) AS plays FROM songs GROUP BY artist ORDER BY plays DESC LIMIT 2'
  sluice sql -f report.sql --hivevar day=2013-01-31`,
	}
	q := &queryCommand{language: query.HiveQL, options: query.Options{Variables: map[string]string{}}}
	q.addScriptFlags(cmd)
	flags := cmd.Flags()
	flags.Var((*location)(&q.options.Warehouse), "warehouse", "where the tables are (default: warehouse in your directory on the cluster, or else in SLUICE_HOME)")
	flags.Func("hivevar", "`NAME=VALUE` for ${NAME}; may be repeated", assignment(func(name, value string) error {
		q.options.Variables["hivevar:"+name] = value
		return nil
	}))
	flags.Func("hiveconf", "`NAME=VALUE`, as SET takes it; may be repeated", assignment(func(name, value string) error {
		if name == "hive.metastore.warehouse.dir" {
			return flags.Set("warehouse", value)
		}
		q.options.Variables[name] = value
		return nil
	}))
	q.finish(cmd, func(args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("expected only flags, but got %q; write -f FILE, or -e and the statements in one pair of quotes", args[0])
		}
		return nil
	})
	return dialect{
		spellings: map[string]spelling{"S": {flag: "quiet"}, "silent": {flag: "quiet"}, "d": {flag: "hivevar"}},
		refusals: map[string]string{
			"i":        "write -f, which may be repeated",
			"database": "there is one database, and --warehouse keeps tables apart",
		},
	}.adopt(cmd)
}

func newPig() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pig [FILE | -e STATEMENTS]",
		Short: "Run Pig Latin",
		Long:  "Run Pig Latin. Each DUMP or STORE is one job." + queryHelp,
		Example: `  sluice pig -x local top.pig
  sluice pig -p input=books -p output=counts wordcount.pig
  sluice pig -e "songs = LOAD 'songs.txt' AS (title, artist); few = LIMIT songs 5; DUMP few;"`,
	}
	q := &queryCommand{language: query.PigLatin, options: query.Options{Parameters: map[string]string{}}}
	q.addScriptFlags(cmd)
	flags := cmd.Flags()
	flags.FuncP("exectype", "x", "the `MODE` local is --local; mapreduce, tez and spark change nothing", func(mode string) error {
		switch strings.ToLower(mode) {
		case "local", "tez_local", "spark_local":
			return flags.Set("local", "true")
		case "mapreduce", "mapred", "mr", "tez", "spark":
			return nil
		}
		return errors.New("write local, mapreduce, tez or spark")
	})
	var given, files []string
	flags.StringArrayVarP(&given, "param", "p", nil, "`NAME=VALUE` for $NAME; may be repeated")
	flags.StringArrayVarP(&files, "param_file", "m", nil, "a local `FILE` with such a definition on each line")
	q.finish(cmd, func(args []string) error {
		if len(args) > 1 {
			return fmt.Errorf("expected one script, but got %q too; put the statements after -e in one pair of quotes", args[1])
		} else if len(args) == 1 {
			q.scripts = append(q.scripts, script{file: args[0]})
		}
		return defineParameters(q.options.Parameters, files, given)
	})
	return dialect{}.adopt(cmd)
}

// assignment returns the function of a flag that takes NAME=VALUE.
func assignment(assign func(name, value string) error) func(string) error {
	return func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return errors.New("write NAME=VALUE")
		}
		return assign(name, value)
	}
}

// defineParameters takes Pig's parameters from files, and then from those that were given directly.
func defineParameters(parameters map[string]string, files, given []string) error {
	define := assignment(func(name, value string) error {
		value = strings.TrimSpace(value)
		if last := len(value) - 1; last > 0 && value[0] == value[last] && strings.ContainsRune(`'"`, rune(value[0])) {
			value = value[1:last]
		}
		parameters[name] = value
		return nil
	})
	remarked := regexp.MustCompile(`^([^=]*=\s*(?:'[^']*'|"[^"]*"|[^'"\s].*?))\s+#.*`) // a comment after the value
	for _, file := range files {
		text, err := readLocalScript(file)
		if err != nil {
			return failure{err}
		}
		for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			} else if strings.Contains(line, "`") {
				return failure{fmt.Errorf(`%s has the line %.80q; a command as a value is not supported, so pass -p NAME="$(COMMAND)"`, file, line)}
			} else if err := define(remarked.ReplaceAllString(line, "$1")); err != nil {
				return failure{fmt.Errorf("%s has the line %.80q; %w", file, line, err)}
			}
		}
	}
	for _, text := range given {
		if err := define(text); err != nil {
			return fmt.Errorf("invalid parameter %q: %w", text, err)
		}
	}
	return nil
}
