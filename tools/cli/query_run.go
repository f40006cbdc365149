package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/query"
	"github.com/sluice/sluice/tools/console"
	"github.com/sluice/sluice/tools/dfs"
)

// A queryCommand is what 'sluice sql' and 'sluice pig' share.
type queryCommand struct {
	jobFlags jobFlags
	language query.Language
	options  query.Options
	scripts  []script
	header   bool

	cmd      *cobra.Command
	session  *query.Session
	progress *slowProgress
	report   *console.Report // nil without --json
}

func (q *queryCommand) addScriptFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.FuncP("execute", "e", "run these `STATEMENTS`; may be repeated", func(text string) error {
		q.scripts = append(q.scripts, script{text: text})
		return nil
	})
	flags.FuncP("file", "f", "run the script in a local `FILE`, an hdfs:// one, or - for standard input; may be repeated", func(file string) error {
		if q.scripts = append(q.scripts, script{file: file}); file == "" {
			return errors.New("the name is empty")
		}
		return nil
	})
	_ = cmd.RegisterFlagCompletionFunc("file", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)) // the flag exists
	flags.BoolVar(&q.header, "header", false, "print the columns' names before tab-separated rows")
}

// finish adds the flags of a job. prepare takes the arguments, and its errors are wrong usage.
func (q *queryCommand) finish(cmd *cobra.Command, prepare func(args []string) error) {
	f := &q.jobFlags
	f.register(cmd)
	withoutDetach(cmd).RunE = func(cmd *cobra.Command, args []string) error {
		if err := applyProperties(cmd, &f.properties, &f.options); err != nil {
			return err
		} else if err := prepare(args); err != nil {
			return err
		} else if err := f.complete(cmd); err != nil {
			return err
		}
		// Without this, a reader that leaves would end the process before it had cleaned up.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		q.cmd = cmd
		switch err := q.run(cmd.Context()); {
		case err == nil:
			return nil
		case errors.Is(err, syscall.EPIPE) && errors.As(err, new(*os.PathError)):
			return exitStatus(128 + int(syscall.SIGPIPE))
		default:
			return failure{err}
		}
	}
}

func (q *queryCommand) run(ctx context.Context) (err error) {
	q.progress = &slowProgress{flags: &q.jobFlags, name: q.cmd.Name()}
	q.options.Job = q.progress.options()
	if q.session, err = query.Open(q.options); err != nil {
		return err
	}
	defer q.session.Close() //nolint:errcheck // each statement has finished its own work
	if q.jobFlags.json {
		q.report = console.NewReport(q.cmd.OutOrStdout())
		defer func(start time.Time) { err = cmp.Or(err, q.report.Close(time.Since(start).Seconds(), err)) }(time.Now())
	}
	if len(q.scripts) == 0 && term.IsTerminal(int(os.Stdin.Fd())) {
		return console.Prompt{
			Name: q.cmd.Name(), Language: q.language, History: filepath.Join(blockstore.Home(), q.cmd.Name()+"_history"),
			Terminal: os.Stdin, Screen: os.Stderr, Run: q.runScript,
		}.Loop(ctx)
	}
	scripts, err := q.readScripts(ctx)
	for i := 0; err == nil && i < len(scripts); i++ {
		err = q.runScript(ctx, scripts[i])
	}
	return err
}

// readScripts reads them all first, so that none runs if one is missing.
func (q *queryCommand) readScripts(ctx context.Context) (scripts []query.Script, err error) {
	resolver := &vfs.Resolver{Cluster: q.options.Job.Cluster}
	defer resolver.Close() //nolint:errcheck // it only read
	if len(q.scripts) == 0 {
		q.scripts = []script{{file: "-"}}
	}
	for _, s := range q.scripts {
		text, err := s.read(ctx, resolver)
		if err != nil {
			return nil, err
		} else if s.file == "-" {
			s.file = ""
		}
		scripts = append(scripts, query.Script{Language: q.language, Name: s.file, Text: text})
	}
	return scripts, nil
}

func (q *queryCommand) runScript(ctx context.Context, s query.Script) error {
	defer q.progress.end()
	return q.session.Run(ctx, s, query.Handler{Rows: q.showRows, Text: q.showText, Ran: q.ran})
}

func (q *queryCommand) showRows(columns []query.Column, rows query.Rows) error {
	q.progress.end()
	switch out := q.cmd.OutOrStdout(); {
	case q.report != nil:
		return q.report.Rows(columns, rows)
	case term.IsTerminal(int(os.Stdout.Fd())):
		return console.WriteTable(out, columns, rows)
	default:
		return console.WriteTabs(out, columns, rows, q.header || strings.EqualFold(q.session.Variable("hive.cli.print.header"), "true"))
	}
}

func (q *queryCommand) showText(text string) error {
	if q.report != nil {
		return q.report.Text(text)
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = dfs.Printable(line)
	}
	_, err := io.WriteString(q.cmd.OutOrStdout(), strings.Join(lines, "\n"))
	return err
}

func (q *queryCommand) ran(outcome query.Outcome) {
	if q.progress.end(); q.report != nil {
		q.report.Ran(outcome)
	}
	for _, field := range slices.Sorted(maps.Keys(outcome.BadFields)) {
		q.cmd.PrintErrf("%s: %s: %s did not parse, and became NULL\n", q.cmd.CommandPath(), dfs.Printable(field), plural(outcome.BadFields[field], "field"))
	}
}
