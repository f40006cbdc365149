package pig

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/syntax"
)

// A scope is what the names in an expression refer to.
type scope struct {
	relation
	locals map[string]value // of a nested FOREACH
	outer  *scope           // if the columns are those of a bag
}

func (s *script) enter(r relation) { s.scope = scope{relation: r} }

// qualified returns values with names that say where they are from, such as songs::artist.
func qualified(alias string, values []value) []value {
	values = slices.Clone(values)
	for i, v := range values {
		if alias != "" && v.name != "" && v.name != alias {
			values[i].name = alias + "::" + v.name
		}
	}
	return values
}

func qualifies(long, short string) bool { return strings.HasSuffix(long, "::"+short) }

// name reads the name of a field.
func (s *script) name() string {
	parts := []string{s.Take(syntax.Word, "a field").Text}
	for s.Accept("::") {
		parts = append(parts, s.Take(syntax.Word, "a field").Text)
	}
	if len(parts) == 1 && s.Last.Is("group") {
		return "group"
	}
	return strings.Join(parts, "::")
}

// matches returns the columns that have a name, or else those whose names end in it.
func matches(columns []value, name string) []int {
	var exact, partial []int
	for i, v := range columns {
		if v.name == name {
			exact = append(exact, i)
		} else if qualifies(v.name, name) {
			partial = append(partial, i)
		}
	}
	if exact != nil {
		return exact
	}
	return partial
}

// index reads a name or $n, and returns its position among columns.
func (s *script) index(columns []value) int {
	s.blame = s.Token.Pos
	unknown := len(columns) > 0 && columns[0].kind == line
	if s.Token.Kind == syntax.Position {
		n, err := strconv.Atoi(s.Next().Text)
		if unknown && (err != nil || n >= maxFields) {
			s.failf("the last position is $%d", maxFields-1)
		} else if !unknown && (err != nil || n >= len(columns)) {
			s.failf("there is no field $%s; there are %d, from $0", s.Last.Text, len(columns))
		}
		return n
	}
	name := s.name()
	found := matches(columns, name)
	switch _, isRelation := s.relations[name]; {
	case len(found) == 1:
		return found[0]
	case len(found) > 1:
		s.failf("%s is ambiguous: it may be %s ($%d) or %s ($%d)", name, columns[found[0]].name, found[0], columns[found[1]].name, found[1])
	case s.scope.outer != nil && s.scope.outer.has(name):
		s.failf("%s is not a field of the bag, and using others in a nested FILTER or ORDER is not supported", name)
	case isRelation && s.At("."):
		s.failf("%s is not a field here, and a relation as a scalar is not supported; name the field alone, or CROSS with a relation of one row", name)
	case unknown:
		s.failf("there is no field %s, as there is no schema; write $0, $1 and so on, or add AS (...) to the LOAD", name)
	}
	s.failf("there is no field %s%s", name, advice(columns, name))
	return 0
}

func (c *scope) has(name string) bool {
	_, local := c.locals[name]
	return local || matches(c.columns, name) != nil
}

// advice says what may have been meant by a name that no column has.
func advice(columns []value, name string) string {
	var known []string
	for _, v := range columns {
		if v.nested() && v.name != "" && matches(refs(v.fields, 0), name) != nil {
			return "; did you mean " + v.name + "." + name + "?"
		}
		if v.name != "" {
			known = append(known, v.name[strings.LastIndexByte(v.name, ':')+1:])
		}
	}
	if suggestion := syntax.Suggest(name, known); suggestion != "" || len(known) == 0 || len(known) > 20 {
		return suggestion
	}
	return "; there are " + strings.Join(known, ", ")
}

// reference reads a field of the scope.
func (s *script) reference() value {
	if v, local := s.scope.locals[s.Token.Text]; local && s.Token.Kind == syntax.Word && !s.Peek(1).Is("::") {
		s.Next()
		return v
	}
	return s.position(s.scope.columns, s.index(s.scope.columns))
}

// item reads an expression, a star, or a range of fields such as a .. c.
func (s *script) item() []value {
	columns := s.scope.columns
	if len(columns) > 0 && s.Accept("*") {
		return slices.Clone(columns)
	}
	if len(columns) == 0 || !s.atRange() {
		return []value{s.expression()}
	}
	first, last := 0, len(columns)-1
	if !s.At("..") {
		first = s.index(columns)
	}
	dots := s.Next().Pos
	if s.Token.Kind == syntax.Position || s.Token.Kind == syntax.Word && !slices.ContainsFunc(afterRange, s.At) {
		last = s.index(columns)
	} else if s.scope.schemaless() {
		s.Fail(dots, "without a schema, a range that has no end is not supported")
	}
	if first > last {
		s.Fail(dots, "this range ends before it starts")
	}
	var values []value
	for i := first; i <= last; i++ {
		values = append(values, s.position(columns, i))
	}
	return values
}

// afterRange are the keywords that may follow a range without an end.
var afterRange = []string{"AS", "ASC", "DESC", "USING", "PARALLEL", "LEFT", "RIGHT", "FULL"}

func (s *script) atRange() bool {
	ahead := *s.Cursor
	for ahead.Token.Kind == syntax.Position || ahead.Token.Kind == syntax.Word {
		if ahead.Next(); !ahead.Accept("::") {
			break
		}
	}
	return ahead.At("..")
}

// items reads a list up to its closing parenthesis.
func (s *script) items() (values []value) {
	for more := !s.At(")"); more; more = s.Accept(",") {
		if values = append(values, s.item()...); len(values) > expr.MaxSize {
			s.failf("a list has over %d values", expr.MaxSize)
		}
	}
	s.Expect(")")
	return values
}

// dereference reads what follows the dot after a tuple or a bag.
func (s *script) dereference(v value) value {
	var inner []value
	switch {
	case !v.nested():
		s.Fail(s.Last.Pos, "%s has no fields", v.kind.withArticle())
	case v.kind == tuple:
		inner = s.parts(v)
	case v.rows != nil:
		inner = v.rows.columns
	default:
		inner = refs(v.fields, 0)
	}
	var picked []value
	several := s.Accept("(")
	for more := true; more; more = several && s.Accept(",") {
		picked = append(picked, s.position(inner, s.index(inner)))
	}
	if several {
		s.Expect(")")
	}
	switch {
	case v.kind == bag:
		return s.projected(v, picked)
	case len(picked) == 1:
		return picked[0]
	}
	return s.tuple(picked)
}
