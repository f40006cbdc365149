package pig

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/query/internal/engine"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/query/internal/syntax"
)

// A script is one that is being read.
type script struct {
	*syntax.Cursor
	names
	actions []action
	outputs []syntax.Token // the directories of its STOREs
	now     time.Time      // for CurrentTime

	scope scope // what expressions refer to
	blame int   // the position of the operator, function or statement that is being bound
}

func (s *script) failf(format string, args ...any) { s.Fail(s.blame, format, args...) }

// unsupported has the statements and operators that are refused, some with what to do instead.
var unsupported = map[string]string{
	"REGISTER": "; sluice runs no Java, but a Go program can register functions, and STREAM runs any command",
	"COGROUP":  "; JOIN the relations, or GROUP each",
	"SAMPLE":   "; use LIMIT", "ILLUSTRATE": "; DUMP a LIMIT of the relation",
	"RANK": "", "CUBE": "", "ASSERT": "", "IMPORT": "", "MAPREDUCE": "", "NATIVE": "", "EXEC": "", "RUN": "", "SH": "",
	"FS": useDFS, "RM": useDFS, "RMF": useDFS, "LS": useDFS, "CAT": useDFS, "CP": useDFS, "MV": useDFS, "MKDIR": useDFS,
	"CD": useDFS, "PWD": useDFS, "COPYFROMLOCAL": useDFS, "COPYTOLOCAL": useDFS,
}

const useDFS = "; use sluice dfs, or the shell for local files"

var operators = []string{"LOAD", "FILTER", "FOREACH", "GROUP", "JOIN", "CROSS", "UNION", "DISTINCT", "ORDER", "LIMIT", "STREAM"}

func (s *script) statement() {
	s.blame = s.Token.Pos
	short := s.AtShortCommand()
	switch {
	case s.At(";"):
	case s.Token.Kind == syntax.Word && s.Peek(1).Is("="):
		alias := s.Next().Text
		s.Next()
		if s.relations[alias] = s.operation(alias); s.Last.Is("}") {
			return // a block needs no semicolon
		}
	case s.Accept("DUMP"):
		s.dump()
	case s.Accept("STORE"):
		s.store()
	case s.Accept("SPLIT"):
		s.split()
	case s.Accept("DEFINE"):
		s.define()
	case s.Accept("DESCRIBE"):
		alias, r := s.input()
		text := r.describe(alias)
		s.act(func(_ context.Context, e *engine.Engine) error { return e.Listener.Text(text) })
	case s.Accept("EXPLAIN"):
		_, r := s.input()
		node := s.printable(r).node
		s.act(func(ctx context.Context, e *engine.Engine) error { return e.Explain(ctx, node) })
	case s.Accept("SET"):
		s.set()
	case slices.ContainsFunc(operators, s.At):
		s.failf("the result of %s needs a name; write NAME = %[1]s ...", strings.ToUpper(s.Token.Text))
	default:
		s.refuseUnsupported()
		s.Expected("NAME = ..., DUMP, STORE, DESCRIBE, EXPLAIN, SPLIT, DEFINE or SET")
	}
	if s.Token.Kind != syntax.End && !short {
		s.Expect(";")
	}
}

func (s *script) act(a action) { s.actions = append(s.actions, a) }

func (s *script) refuseUnsupported() {
	word := strings.ToUpper(s.Token.Text)
	if advice, refused := unsupported[word]; refused && s.Token.Kind == syntax.Word {
		s.Fail(s.Token.Pos, "%s is not supported%s", word, advice)
	}
}

// set accepts the settings that change no result.
func (s *script) set() {
	pos := s.Token.Pos
	if name := s.dottedName("a setting"); name != "default_parallel" && name != "job.name" {
		s.Fail(pos, "the setting %s is not supported; only default_parallel and job.name are accepted", name)
	}
	s.Raw()
}

// operation reads what follows NAME =.
func (s *script) operation(alias string) (r relation) {
	defer s.Nest()()
	start := s.Token.Pos
	s.blame = start
	switch {
	case s.Accept("LOAD"):
		r = s.load(alias)
	case s.Accept("FILTER"):
		_, r = s.input()
		s.Expect("BY")
		s.enter(r)
		r = s.filter(s.condition())
	case s.Accept("FOREACH"):
		r = s.foreach()
	case s.Accept("GROUP"):
		r = s.group()
	case s.Accept("JOIN"):
		r = s.join()
	case s.Accept("CROSS"):
		r = s.cross()
	case s.Accept("UNION"):
		r = s.union()
	case s.Accept("DISTINCT"):
		r = s.distinct()
	case s.Accept("ORDER"):
		_, r = s.input()
		s.enter(r)
		keys := s.sortKeys()
		r.node = &plan.Sort{Input: s.scope.node, Keys: keys}
	case s.Accept("LIMIT"):
		_, r = s.input()
		r.node = &plan.Limit{Input: r.node, Count: s.count()}
	case s.Accept("STREAM"):
		r = s.stream()
	case s.relations[s.Token.Text].node != nil:
		_, r = s.input()
	default:
		s.refuseUnsupported()
		if s.Token.Kind == syntax.Word && s.Peek(1).Is("(") {
			s.failf("macros are not supported")
		}
		s.Expected("one of " + strings.Join(operators, ", "))
	}
	s.Refuse("PARTITION BY")
	if s.Accept("PARALLEL") { // the engine chooses the number of tasks from the size of the input
		s.Take(syntax.Number, "a number of tasks")
	}
	s.blame = start
	return s.checked(r)
}

// checked returns a relation that is within the limits on size.
func (s *script) checked(r relation) relation {
	s.bound(fieldsOf(r.columns))
	s.Check(s.blame, plan.Check(r.node))
	return r
}

// input reads an alias, or an operation in parentheses, which has none.
func (s *script) input() (alias string, r relation) {
	if s.Accept("(") {
		r = s.operation("input")
		s.Expect(")")
		return "", r
	}
	name := s.Take(syntax.Word, "the name of a relation")
	r, known := s.relations[name.Text]
	if !known {
		s.Fail(name.Pos, "there is no relation %s%s", name.Text, syntax.Suggest(name.Text, slices.Sorted(maps.Keys(s.relations))))
	}
	return name.Text, r
}

// split reads what follows SPLIT. As in Pig, OTHERWISE does not take the rows for which a
// condition is NULL, unless ALL follows it.
func (s *script) split() {
	_, r := s.input()
	s.Expect("INTO")
	s.enter(r)
	var conditions []*expr.Expr
	for more := true; more; more = s.Accept(",") {
		alias := s.Take(syntax.Word, "the name of a relation").Text
		if len(conditions) > 0 && s.Accept("OTHERWISE") {
			taken := s.junction("or", conditions)
			if s.Accept("ALL") {
				taken = s.call("coalesce", taken, truth(false))
			}
			s.relations[alias] = s.checked(s.filter(s.call("not", taken)))
			return
		}
		s.Expect("IF")
		conditions = append(conditions, s.condition())
		s.relations[alias] = s.checked(s.filter(conditions[len(conditions)-1]))
	}
}

// dottedName reads a name such as org.apache.pig.builtin.PigStorage.
func (s *script) dottedName(what string) string {
	parts := []string{s.Take(syntax.Word, what).Text}
	for s.At(".") && s.Peek(1).Kind == syntax.Word {
		s.Next()
		parts = append(parts, s.Next().Text)
	}
	return strings.Join(parts, ".")
}
