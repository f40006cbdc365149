package hive

import (
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/syntax"
)

// expression finds a term's columns and checks its types. clause says where it stands.
func (b *binder) expression(t *term, s scope, clause string) *expr.Expr {
	b.spend(t.pos, 1)
	switch {
	case t.op == opBound:
		return t.value
	case t.op == opColumn:
		return b.column(t, s)
	case t.op == opInterval:
		b.Fail(t.pos, "an INTERVAL is not supported here; it can only be added to a date or a timestamp, or taken from one")
	case t.isAggregate():
		b.Fail(t.pos, "the aggregate function %s cannot be used in %s", t.op, clause)
	case len(t.args) == 0:
		if now := b.clock(t.op); now != nil {
			return now
		}
	}
	b.checkFunction(t)
	args := b.expressions(t.args, s, clause)
	if t.op == opCast {
		return b.cast(t.pos, args[0], t.to)
	}
	return b.call(t.pos, t.op, args...)
}

func (b *binder) expressions(terms []*term, s scope, clause string) []*expr.Expr {
	exprs := make([]*expr.Expr, len(terms))
	for i, t := range terms {
		exprs[i] = b.expression(t, s, clause)
	}
	return exprs
}

func (b *binder) checkFunction(t *term) {
	if t.op[0] != '$' && !expr.Exists(t.op) {
		b.Fail(t.pos, "the function %s is unknown or not supported%s", t.op, syntax.Suggest(t.op, functions()))
	}
}

func functions() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(expr.Names(), aggregate.Names()))))
}

func (b *binder) call(pos int, op string, args ...*expr.Expr) *expr.Expr {
	e, err := expr.Call(op, args...)
	b.Check(pos, err)
	return e
}

func (b *binder) cast(pos int, e *expr.Expr, to column.Type) *expr.Expr {
	e, err := expr.Cast(e, to)
	b.Check(pos, err)
	return e
}

// clock returns the value of a function that tells the time, which is one throughout a statement.
func (b *binder) clock(function string) *expr.Expr {
	switch function {
	case "current_date":
		return expr.Literal(column.Of(column.Date), column.Value{Int: b.now.UnixMicro() / column.MicrosPerDay})
	case "current_timestamp", "now":
		return expr.Literal(column.Of(column.Timestamp), column.Value{Int: b.now.Truncate(time.Millisecond).UnixMicro()})
	case "unix_timestamp":
		return expr.Literal(column.Of(column.Int), column.Value{Int: b.now.Unix()})
	}
	return nil
}

func (b *binder) condition(t *term, s scope, clause string) *expr.Expr {
	e := b.expression(t, s, clause)
	if e.Type.Kind != column.Bool && e.Type.Kind != column.Null {
		b.Fail(t.pos, "%s needs a condition, but this is of type %s", clause, e.Type)
	}
	return b.cast(t.pos, e, column.Of(column.Bool))
}

func (b *binder) column(t *term, s scope) *expr.Expr {
	switch found := s.find(t); {
	case len(found) == 1:
		return found[0].value
	case len(found) > 1 && found[0].table != found[1].table && found[0].table != "" && found[1].table != "":
		b.Fail(t.pos, "the column %s is ambiguous; write %s.%[1]s or %[3]s.%[1]s", t.name, found[0].table, found[1].table)
	case len(found) > 1:
		b.Fail(t.pos, "the column %s is ambiguous; give the columns, or their tables, different aliases", t.title())
	}
	columns, tables := s.names(t.table)
	switch {
	case t.table != "" && len(columns) == 0:
		b.Fail(t.pos, "there is no table or alias %s here%s", t.table, syntax.Suggest(t.table, tables))
	case strings.Contains(t.name, "__"):
		b.Fail(t.pos, "there is no column %s, and virtual columns are not supported", t.title())
	case strings.ContainsAny(t.name, "*+?|"):
		b.Fail(t.pos, "there is no column %s, and choosing columns by a regular expression is not supported", t.title())
	}
	b.Fail(t.pos, "there is no column %s%s", t.title(), choices(t.name, columns))
	return nil
}

// choices suggests the name that was meant, or else lists those there are, if they are few.
func choices(typed string, names []string) string {
	const few = 12
	if hint := syntax.Suggest(typed, names); hint != "" || len(names) == 0 || len(names) > few {
		return hint
	}
	return "; choose from " + strings.Join(names, ", ")
}

// constant computes an expression that has no columns.
func (b *binder) constant(pos int, e *expr.Expr) column.Value {
	if e.Op == expr.OpLiteral {
		return e.Value
	}
	program, err := expr.Compile(e)
	b.Check(pos, err)
	results, err := program.Eval(&column.Batch{Rows: 1})
	b.Check(pos, err)
	return results[0].Value(0)
}

// stored computes a constant for a column. Unlike a CAST, it refuses one that would become NULL.
func (b *binder) stored(t *term, field column.Field, clause string) column.Value {
	e := b.expression(t, nil, clause)
	given := b.constant(t.pos, e)
	value := b.constant(t.pos, b.cast(t.pos, expr.Literal(e.Type, given), field.Type))
	if value.Null && !given.Null {
		b.Fail(t.pos, "this value does not fit the column %s, of type %s", field.Name, field.Type)
	}
	return value
}
