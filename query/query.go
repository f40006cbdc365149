// Package query runs HiveQL and Pig Latin.
//
// Both languages are translated to one plan, which runs as one job of package mapreduce:
// in the calling process, or on the cluster that the options name. [Session.Query] returns
// a result as Go values, and [Session.Run] passes on a script's results as they come.
// [Register] adds Go functions to both languages.
//
// A program whose queries run on a cluster is sent there, so its main must begin with
// [mapreduce.Init].
package query

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/catalog"
	"github.com/sluice/sluice/query/internal/engine"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/hive"
	"github.com/sluice/sluice/query/internal/pig"
	"github.com/sluice/sluice/query/internal/syntax"
)

// A Language is one of the two that a [Session] speaks.
type Language = syntax.Language

// The languages.
const (
	HiveQL   = syntax.Hive
	PigLatin = syntax.Pig
)

// A Script is any number of statements.
type Script struct {
	Language Language
	Name     string // for errors; usually that of its file
	Text     string
}

// Complete reports whether the script ends with a whole statement. A prompt reads on until it does.
func (s Script) Complete() bool { return syntax.Complete(s.Text, s.Language) }

// A ScriptError is a mistake at a Line and Column of a script, such as one of syntax or
// of types. Its message shows the line, with a caret.
type ScriptError = syntax.Error

// Options configures [Open].
type Options struct {
	// Job says where plain paths are, where queries run, and what each may use.
	Job mapreduce.Options

	// Warehouse is the directory of HiveQL's tables. Empty means "warehouse" in the user's
	// directory on the cluster, or without a cluster in [blockstore.Home].
	Warehouse string

	// Variables are the first values of HiveQL's variables, under the names that SET takes,
	// such as "hivevar:day". Parameters are Pig's.
	Variables, Parameters map[string]string
}

// A Session keeps what lasts from one script to the next: HiveQL's variables, and Pig's
// aliases and parameters. It is not safe for concurrent use, but any number of sessions,
// in any number of processes, may share a warehouse.
type Session struct {
	engine *engine.Engine
	hive   hive.Session
	pig    pig.Session
}

// Open returns a session, which the caller must close. It touches no file until a statement does.
func Open(options Options) (*Session, error) {
	if err := options.Job.Validate(); err != nil {
		return nil, err
	}
	if options.Job.Detach {
		return nil, errors.New("a query cannot be left running, as its session finishes it; leave out Detach")
	}
	e := &engine.Engine{Options: options.Job, Resolver: &vfs.Resolver{Cluster: options.Job.Cluster}}
	return &Session{
		engine: e,
		hive:   hive.Session{Engine: e, Catalog: catalog.New(e.Resolver, options.warehouse()), Variables: maps.Clone(options.Variables)},
		pig:    pig.Session{Engine: e, Parameters: maps.Clone(options.Parameters)},
	}, nil
}

func (o Options) warehouse() string {
	switch {
	case o.Warehouse != "":
		return o.Warehouse
	case o.Job.Cluster.NameNode != "":
		return "warehouse"
	}
	return filepath.Join(blockstore.Home(), "warehouse")
}

// Close ends the session's connections.
func (s *Session) Close() error { return s.engine.Resolver.Close() }

// Variable returns the value that SET or the options have given a variable of HiveQL, if any.
func (s *Session) Variable(name string) string { return s.hive.Variables[name] }

// Run runs the statements in order, and stops at the first that fails. That one changes
// nothing, and those before it stand. A syntax error anywhere keeps all from running.
func (s *Session) Run(ctx context.Context, script Script, handler Handler) error {
	s.engine.Listener = listener{handler}
	source := syntax.NewSource(script.Name, script.Text)
	if script.Language == PigLatin {
		return s.pig.Run(ctx, source)
	}
	return s.hive.Run(ctx, source)
}

// A Result is what a script has produced.
type Result struct {
	// Columns and Rows are those of its last statement that has any. [Row.Value] lists the types of the values.
	Columns []Column
	Rows    [][]any

	Text     string    // of all its explanations and descriptions
	Outcomes []Outcome // of all its jobs
}

// Query is [Session.Run] for a script whose result fits in memory.
func (s *Session) Query(ctx context.Context, language Language, text string) (*Result, error) {
	r := new(Result)
	err := s.Run(ctx, Script{Language: language, Text: text}, Handler{
		Rows: func(columns []Column, rows Rows) error {
			r.Columns, r.Rows = columns, nil
			for row, err := range rows {
				if err != nil {
					return err
				}
				r.Rows = append(r.Rows, row.Values())
			}
			return nil
		},
		Text: func(text string) error {
			r.Text += text
			return nil
		},
		Ran: func(outcome Outcome) { r.Outcomes = append(r.Outcomes, outcome) },
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Register adds a function to both languages, in which its name may be written in any case.
//
// fn takes and returns int64, float64, bool, string or time.Time, and may also return an
// error, which fails the query, as a panic does. If an argument is NULL, so is the result,
// without a call; a function that wants to see or to return NULL uses pointers.
//
// Tasks run at once and may run twice, so fn must be safe for concurrent use, and its result
// must follow from its arguments. Call Register from an init function, so that the copies of
// the program on a cluster do too. It panics if the name is taken or fn is of another form.
func Register(name string, fn any) {
	if aggregate.Exists(strings.ToLower(name)) {
		panic("query: " + name + " is an aggregate function; choose another name")
	}
	if err := expr.Register(name, fn); err != nil {
		panic("query: " + err.Error())
	}
}
