package pig

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/query/internal/syntax"
)

// rows are the tuples of a bag that GROUP has promised. All their expressions are over
// GROUP's input, so that a function of them can be one of its aggregates.
type rows struct {
	columns  []value
	where    *expr.Expr   // or nil
	distinct []*expr.Expr // unless it is nil, there is one row for each value of these
	order    []plan.SortKey
}

func bagOf(name string, r rows) value {
	return value{field: field{name: name, kind: bag, fields: fieldsOf(r.columns)}, rows: &r}
}

// aggregate has the GROUP that the scope comes from compute a function, and returns the result.
func (s *script) aggregate(name string, distinct bool, args ...*expr.Expr) *expr.Expr {
	call, err := aggregate.New(name, distinct, args...)
	s.Check(s.blame, err)
	var index int
	s.scope.node, index = withCall(s.scope.node, call)
	return expr.Ref(index, call.Type)
}

// withCall returns a copy of an Aggregate, and of the steps after it, that has a call's result as a column.
func withCall(node plan.Node, call aggregate.Call) (_ plan.Node, index int) {
	found, is := node.(*plan.Aggregate)
	if !is {
		input, index := withCall(node.Inputs()[0], call)
		return plan.WithInputs(node, input), index
	}
	group := *found
	index = slices.IndexFunc(group.Calls, func(c aggregate.Call) bool {
		return c.Name == call.Name && c.Distinct == call.Distinct && slices.EqualFunc(c.Args, call.Args, (*expr.Expr).Equal)
	})
	if index < 0 {
		index, group.Calls = len(group.Calls), append(slices.Clip(group.Calls), call)
	}
	return &group, len(group.Keys) + index
}

// expr returns a value's expression. If it is a bag that has only been promised, that is made.
func (s *script) expr(v value) *expr.Expr {
	r := v.rows
	if r == nil {
		return v.expr
	}
	gathered := s.exprs(r.columns)
	place := func(e *expr.Expr) int {
		if !slices.ContainsFunc(gathered, e.Equal) {
			gathered = append(gathered, e)
		}
		return slices.IndexFunc(gathered, e.Equal)
	}
	var kept *expr.Expr
	var order []*expr.Expr
	if r.where != nil {
		kept = integer(place(s.when(r.where, truth(true))))
	}
	for _, key := range r.order {
		order = append(order, sortArgument(place(key.Expr), key))
	}
	for _, e := range r.distinct {
		place(e)
	}
	made := s.aggregate(aggregate.Bag, false, gathered...)
	if kept != nil {
		made = s.call("$bagpresent", made, kept)
	}
	if r.distinct != nil {
		made = s.call("$bagdistinct", made)
	}
	if order != nil {
		made = s.call("$bagsort", append([]*expr.Expr{made}, order...)...)
	}
	if len(gathered) > len(r.columns) {
		made = s.projected(value{expr: made}, refs(v.fields, 0)).expr
	}
	return made
}

// sortArgument tells $bagsort of a key, which is a field of the bag.
func sortArgument(index int, key plan.SortKey) *expr.Expr {
	if key.Order.Descending {
		return integer(-index - 1)
	}
	return integer(index + 1)
}

// projected returns a bag of some of another's fields.
func (s *script) projected(v value, picked []value) value {
	result := value{field: field{kind: bag, fields: fieldsOf(picked)}}
	if len(picked) == 1 {
		result.name = picked[0].name
	}
	if v.rows != nil {
		r := *v.rows
		r.columns = picked
		return bagOf(result.name, r)
	}
	args := []*expr.Expr{v.expr}
	for _, each := range picked {
		args = append(args, integer(s.fieldNumber(each.expr)))
	}
	result.expr = s.call("$bagproject", args...)
	return result
}

// fieldNumber returns which field of a bag that has been made an expression is.
func (s *script) fieldNumber(e *expr.Expr) int {
	if e.Op != expr.OpRef {
		s.failf("in a bag that is not straight from GROUP, only whole fields of a schema are supported")
	}
	return e.Column
}

// nested reads what follows NAME = in the block of a FOREACH.
func (s *script) nested() value {
	operator := s.Token
	if next := s.Peek(1); next.Kind != syntax.Word && next.Kind != syntax.Position {
		return s.expression()
	}
	if s.At("FOREACH") || s.At("CROSS") {
		s.Fail(operator.Pos, "a nested %s is not supported", operator.Text)
	}
	if !s.Accept("FILTER", "DISTINCT", "ORDER", "LIMIT") {
		return s.expression()
	}
	start, v := s.Token.Pos, s.unary()
	if v.kind != bag {
		s.Fail(start, "a nested %s takes a bag, but this is %s", operator.Text, v.kind.withArticle())
	}
	if operator.Is("LIMIT") {
		n := s.count()
		return value{field: v.field, expr: s.call("$baglimit", s.expr(v), literal(long, column.Value{Int: n}))}
	}
	r := rows{columns: refs(v.fields, 0)}
	if v.rows != nil {
		r = *v.rows
	}
	outer := s.scope
	defer func() { s.scope = outer }()
	s.scope = scope{relation: relation{columns: r.columns}, outer: &outer}
	switch {
	case operator.Is("DISTINCT"):
		r.distinct, r.order = s.exprs(r.columns), nil
	case operator.Is("ORDER"):
		r.order = s.sortKeys()
	case v.rows == nil:
		s.Fail(operator.Pos, "a nested FILTER is supported only on a bag from GROUP, before any LIMIT; FLATTEN the bag, and FILTER the rows")
	default:
		s.Expect("BY")
		r.where = s.call("and", cmp.Or(r.where, truth(true)), s.condition())
	}
	switch s.blame = operator.Pos; {
	case v.rows != nil:
		return bagOf(v.name, r)
	case r.distinct != nil:
		return value{field: v.field, expr: s.call("$bagdistinct", v.expr)}
	}
	args := []*expr.Expr{v.expr}
	for _, key := range r.order {
		args = append(args, sortArgument(s.fieldNumber(key.Expr), key))
	}
	return value{field: v.field, expr: s.call("$bagsort", args...)}
}

// size counts the tuples of a bag: all of them, or those whose first field is not NULL.
func (s *script) size(v value, all bool) *expr.Expr {
	r := v.rows
	switch {
	case r == nil && all:
		return s.call("$size", v.expr)
	case r == nil:
		return s.call("$size", s.call("$bagpresent", v.expr, integer(s.fieldNumber(s.position(refs(v.fields, 0), 0).expr))))
	case r.distinct == nil && all && r.where == nil:
		return s.aggregate("count", false)
	case r.distinct == nil && all:
		return s.aggregate("count", false, s.when(r.where, truth(true)))
	}
	first, where := s.position(r.columns, 0).expr, r.where
	if r.distinct == nil || !all && r.distinctIn(first) {
		return s.aggregate("count", r.distinct != nil, s.when(where, first))
	}
	if !all {
		where = expr.And(where, s.call("isnotnull", first))
	}
	return s.aggregate("count", true, s.when(where, s.call("$tuple", r.distinct...)))
}

func (r *rows) distinctIn(e *expr.Expr) bool { return len(r.distinct) == 1 && r.distinct[0].Equal(e) }

// fold computes sum, avg, min or max of a bag.
func (s *script) fold(name string, v value) value {
	r, extreme := v.rows, name == "min" || name == "max"
	switch {
	case r == nil:
		s.failf("this function is supported only on a bag from GROUP, before any LIMIT, JOIN or UNION of it; FLATTEN the bag, and GROUP again")
	case len(r.columns) != 1 || r.columns[0].kind == line:
		s.failf("this function takes a bag of one field; pick it, as in %s.$0", v.name)
	}
	each := r.columns[0]
	if each.kind == bytearray {
		each = s.cast(each, field{kind: double})
	}
	distinct := r.distinct != nil && !extreme
	switch {
	case each.nested() || !extreme && !each.numeric():
		s.failf("this function does not take a bag of %s", each.kind)
	case distinct && !r.distinctIn(each.expr):
		s.failf("after a nested DISTINCT, this function is supported only on its one field, which needs a type")
	}
	result := typed(s.aggregate(name, distinct, s.when(r.where, each.expr)))
	if extreme {
		result.kind = each.kind
	}
	return result
}
