// Package hive is HiveQL: it parses statements, binds their names and types to make plans,
// and runs them on an engine and a catalog. docs/hiveql.md describes the language.
//
// Parsing and binding give up through package syntax, so that every mistake has a position.
// What Hive has and this package lacks is refused by name: see unsupported.go.
package hive

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/query/internal/catalog"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/engine"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/query/internal/syntax"
)

// A Session runs scripts, one at a time.
type Session struct {
	Engine  *engine.Engine
	Catalog *catalog.Catalog

	// Variables are under the names that SET takes: "hivevar:day", or "hive.execution.engine".
	Variables map[string]string
}

// A statement has been parsed.
type statement interface {
	run(context.Context, *runner) error
}

// A parsed statement is one with the text that its positions are in.
type parsed struct {
	statement
	source syntax.Source
}

// Run runs a script's statements in order, up to the first that fails. None runs if one cannot be parsed.
func (s *Session) Run(ctx context.Context, script syntax.Source) (err error) {
	defer syntax.Catch(&err)
	if s.Variables == nil {
		s.Variables = map[string]string{}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		if err := apply(name, s.Variables[name], &s.Engine.Options); err != nil {
			return err
		}
	}
	for _, next := range parse(script, maps.Clone(s.Variables)) {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := next.run(ctx, s.runner(ctx, next.source)); err != nil {
			return err
		}
	}
	return nil
}

// parse reads a script, and changes the variables as running it will.
func parse(script syntax.Source, v variables) (statements []parsed) {
	room := maxSubstituted
	for c := syntax.NewCursor(script, syntax.Hive); c.Token.Kind != syntax.End && !c.AtQuit(); {
		start := *c
		c.SkipStatement()
		p := parser{syntax.NewCursor(v.substitute(start, c.Last.End, &room), syntax.Hive)}
		if !p.At(";") && p.Token.Kind != syntax.End {
			next := p.statement()
			if set, ok := next.(set); ok {
				v[set.name] = set.value
			}
			statements = append(statements, parsed{next, p.Source})
		}
		if p.Accept(";"); p.Token.Kind != syntax.End {
			p.Expected("the end of the statement")
		}
	}
	return statements
}

// A runner is what one statement runs with.
type runner struct {
	*Session
	*binder
	reading *catalog.Reading
}

func (s *Session) runner(ctx context.Context, source syntax.Source) *runner {
	r := &runner{s, &binder{Source: source, now: time.Now(), common: map[string][]relation{}}, s.Catalog.Read()}
	r.open = func(table name) format.Table {
		t, err := r.reading.Table(ctx, table.text)
		r.checkTable(ctx, table, err)
		return t
	}
	return r
}

// table returns a table's definition.
func (r *runner) table(ctx context.Context, table name) *catalog.Table {
	t, err := r.Catalog.Get(ctx, table.text)
	r.checkTable(ctx, table, err)
	return t
}

// checkTable gives up at a table's name unless err is nil.
func (r *runner) checkTable(ctx context.Context, table name, err error) {
	if errors.Is(err, catalog.ErrNoTable) {
		known, _ := r.Catalog.List(ctx) // only for the hint
		for name, namesakes := range r.common {
			if len(namesakes) > 0 {
				known = append(known, name)
			}
		}
		slices.Sort(known)
		r.Fail(table.pos, "%w%s", err, choices(table.text, known))
	}
	r.Check(table.pos, err)
}

// show passes on rows of strings as a result.
func (r *runner) show(rows [][]string, names ...string) error {
	fields := make([]column.Field, len(names))
	for i, name := range names {
		fields[i] = column.Field{Name: name, Type: column.Of(column.String)}
	}
	batch := column.NewBatch(column.Types(fields))
	for _, row := range rows {
		for i, value := range row {
			batch.Columns[i].Append(column.Value{Bytes: []byte(value)})
		}
		batch.Rows++
	}
	return r.Engine.Listener.Rows(fields, func(yield func(*column.Batch, error) bool) {
		if batch.Rows > 0 {
			yield(batch, nil)
		}
	})
}

// A planner is a statement that runs a query.
type planner interface {
	plan(context.Context, *runner) plan.Node
}

type explain struct{ planner }

func (e explain) run(ctx context.Context, r *runner) error {
	return r.Engine.Explain(ctx, e.plan(ctx, r))
}

// showRows is a query that stands alone.
type showRows struct {
	pos   int
	query query
}

func (s showRows) plan(_ context.Context, r *runner) plan.Node {
	result := s.query.bind(r.binder)
	return r.finish(s.pos, result, result.visible())
}

// maxReadings is how often a query is tried while other statements change its tables.
const maxReadings = 3

func (s showRows) run(ctx context.Context, r *runner) error {
	for attempt := 1; ; attempt++ {
		verified := false // after which rows may have been shown
		err := r.Engine.Show(ctx, s.plan(ctx, r), func(outcome error) error {
			outcome = r.reading.Verify(ctx, outcome)
			verified = outcome == nil
			return outcome
		})
		if err == nil || verified {
			return err
		}
		if err = r.reading.Verify(ctx, err); attempt == maxReadings || !errors.Is(err, catalog.ErrChanged) {
			return err
		}
		r = r.runner(ctx, r.Source)
	}
}
