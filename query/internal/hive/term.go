package hive

import (
	"slices"

	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/syntax"
)

// The values of term.op that name no function.
const (
	opColumn   = "$column"
	opStar     = "$star"
	opBound    = "$bound" // a literal, or a column that has been found
	opCast     = "$cast"
	opInterval = "$interval"
)

// maxTerms bounds an expression's size once BETWEEN, CASE and aliases have repeated its parts.
const maxTerms = 200_000

// A term is an expression as it was typed, with its shorthands spelled out.
type term struct {
	op   string // an operator or a function, as [expr.Call] names it
	pos  int
	args []*term

	table, name string      // of a column or a star; an interval's name is the function that adds it
	value       *expr.Expr  // of a term that is bound
	to          column.Type // of a cast
	distinct    bool        // of an aggregate

	// About the terms below it, all told.
	height, size      int
	columns, gathered bool // whether there is a column, or an aggregate, among them
}

// compose returns t with the given arguments. Every walk of a term relies on its limits.
func compose(source syntax.Source, t term, args ...*term) *term {
	t.args, t.height, t.size, t.columns, t.gathered = args, 0, 0, false, false
	for _, arg := range args {
		t.height, t.size = max(t.height, arg.height+1), t.size+arg.size+1
		t.columns, t.gathered = t.columns || arg.varies(), t.gathered || arg.aggregates()
	}
	if t.height > syntax.MaxDepth {
		source.Fail(t.pos, "this is nested more than %d deep, counting each operator in a row but AND, OR and ||", syntax.MaxDepth)
	}
	if t.size > maxTerms {
		source.Fail(t.pos, "this expression has more than %d parts", maxTerms)
	}
	return &t
}

func bound(pos int, e *expr.Expr) *term { return &term{op: opBound, pos: pos, value: e} }

func literal(pos int, t column.Type, v column.Value) *term { return bound(pos, expr.Literal(t, v)) }

func integer(pos int, n int64) *term {
	if int64(int32(n)) == n {
		return literal(pos, column.IntOf(32), column.Value{Int: n})
	}
	return literal(pos, column.IntOf(64), column.Value{Int: n})
}

func text(s string) *expr.Expr {
	return expr.Literal(column.Of(column.String), column.Value{Bytes: []byte(s)})
}

func null(t column.Type) *expr.Expr { return expr.Literal(t, column.Value{Null: true}) }

func (t *term) isLiteral() bool { return t.op == opBound && t.value.Op == expr.OpLiteral }

func (t *term) isColumn() bool { return t.op == opColumn || t.op == opBound && !t.isLiteral() }

func (t *term) isAggregate() bool { return t.op[0] != '$' && aggregate.Exists(t.op) }

func (t *term) aggregates() bool { return t.gathered || t.isAggregate() }

// varies reports whether t may differ from row to row.
func (t *term) varies() bool { return t.columns || t.isColumn() || t.aggregates() }

// title is a column's name as it was typed.
func (t *term) title() string {
	if t.table == "" {
		return t.name
	}
	return t.table + "." + t.name
}

// rewrite puts what replace returns in the place of t, or if that is nil, does so for t's arguments.
func rewrite(source syntax.Source, t *term, replace func(*term) *term) *term {
	if other := replace(t); other != nil {
		return other
	}
	args := slices.Clone(t.args)
	for i, arg := range args {
		args[i] = rewrite(source, arg, replace)
	}
	return compose(source, *t, args...)
}
