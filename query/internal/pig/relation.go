package pig

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/query/internal/syntax"
)

// A relation is what an alias stands for. Its columns are computed from the rows of its node.
// That lets GROUP put off making bags, which most scripts only want to count or sum.
type relation struct {
	node    plan.Node
	columns []value
}

// over returns the relation whose columns are those of a node.
func over(node plan.Node, fields []field) relation { return relation{node, refs(fields, 0)} }

// refs returns the columns of an input, from an offset on.
func refs(fields []field, offset int) []value {
	values := make([]value, len(fields))
	for i, f := range fields {
		values[i] = value{field: f, expr: expr.Ref(offset+i, f.columnType())}
	}
	return values
}

// made returns the same rows as a relation whose columns are just those of its node.
func (s *script) made(r relation) relation {
	s.enter(r)
	fields := fieldsOf(r.columns)
	project := &plan.Project{Exprs: s.exprs(r.columns)}
	project.Input = s.scope.node // to which making bags has added
	for i, f := range fields {
		project.Names = append(project.Names, cmp.Or(f.name, "$"+strconv.Itoa(i)))
	}
	if same := slices.EqualFunc(project.Input.Fields(), project.Names, func(f column.Field, name string) bool { return f.Name == name }); same &&
		slices.EqualFunc(project.Exprs, refs(fields, 0), func(e *expr.Expr, ref value) bool { return e.Equal(ref.expr) }) {
		return over(project.Input, fields)
	}
	return over(project, fields)
}

// madeInput is [script.input] for an operator that takes whole rows.
func (s *script) madeInput() (alias string, r relation) {
	alias, r = s.input()
	return alias, s.made(r)
}

// filter returns the rows of the scope for which a condition holds.
func (s *script) filter(condition *expr.Expr) relation {
	return relation{&plan.Filter{Input: s.scope.node, Condition: condition}, s.scope.columns}
}

func (s *script) distinct() relation {
	_, r := s.madeInput()
	return relation{&plan.Aggregate{Input: r.node, Keys: s.exprs(r.columns)}, r.columns}
}

func (s *script) group() relation {
	alias, r := s.madeInput()
	grouped := &plan.Aggregate{Input: r.node}
	bag := bagOf(alias, rows{columns: r.columns})
	var result relation
	if s.Accept("ALL") {
		// An empty input has no group, whereas an Aggregate without keys always has a row.
		s.enter(relation{grouped, []value{typed(text("all")), bag}})
		result = s.filter(s.call(">", s.aggregate("count", false), integer(0)))
	} else {
		s.Refuse("ANY")
		s.Expect("BY")
		s.enter(r)
		keys := s.keys()
		grouped.Keys = s.exprs(keys)
		keys = refs(fieldsOf(keys), 0)
		result = relation{grouped, []value{keys[0], bag}}
		if len(keys) > 1 {
			result.columns[0] = s.tuple(keys)
		}
	}
	result.columns[0].name = "group"
	if s.Accept("INNER", "OUTER"); s.At(",") {
		s.Fail(s.Token.Pos, "a GROUP of several relations (COGROUP) is not supported; for several keys, write BY (a, b)")
	}
	s.strategy("collected", "merge", "regular")
	return result
}

// keys reads what follows BY in GROUP or JOIN.
func (s *script) keys() []value {
	start, listed := s.Token.Pos, s.At("(")
	keys := s.item()
	if listed && keys[0].parts != nil {
		keys = keys[0].parts
	}
	s.comparable(start, keys)
	return keys
}

func (s *script) comparable(pos int, keys []value) {
	for _, key := range keys {
		switch key.kind {
		case bag:
			s.Fail(pos, "a bag cannot be a key")
		case line:
			s.Fail(pos, "without a schema, the keys must be listed, as in $0, $1")
		}
	}
}

// strategy reads a USING clause, which changes nothing: the optimizer chooses from the sizes of the inputs.
func (s *script) strategy(known ...string) {
	if !s.Accept("USING") {
		return
	}
	if how := s.Take(syntax.String, "a strategy in quotes, such as '"+known[0]+"'"); !slices.Contains(known, how.Text) {
		s.Fail(how.Pos, "USING %q is not supported%s", how.Text, syntax.Suggest(how.Text, known))
	}
}

// sortKeys reads the BY clause of ORDER.
func (s *script) sortKeys() (keys []plan.SortKey) {
	s.Expect("BY")
	for more := true; more; more = s.Accept(",") {
		start, values := s.Token.Pos, s.item()
		if len(values) == 1 && values[0].parts != nil {
			values = values[0].parts
		}
		s.comparable(start, values)
		descending := s.Accept("ASC", "DESC") && s.Last.Is("DESC")
		for _, v := range values {
			keys = append(keys, plan.SortKey{Expr: v.expr, Order: column.Order{Descending: descending, NullsLast: descending}})
		}
	}
	s.Refuse("USING")
	return keys
}

// count reads the number of a LIMIT.
func (s *script) count() int64 {
	defer func(outer scope) { s.scope = outer }(s.scope)
	if s.enter(relation{}); s.Token.Kind != syntax.Number && !s.At("(") && s.Token.Kind != syntax.Word {
		s.Expected("a number of rows")
	}
	start, n := s.Token.Pos, s.expression()
	if !n.integral() || n.expr.Op != expr.OpLiteral || n.expr.Value.Null || n.expr.Value.Int < 0 {
		s.Fail(start, "LIMIT takes a constant whole number that is not negative")
	}
	return n.expr.Value.Int
}
