package pig

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

// A value is an expression with its name and type in Pig.
type value struct {
	field
	expr *expr.Expr // nil if there are rows

	parts []value // of a tuple that is made from them, and so need not be taken apart
	rows  *rows   // of a bag that has not been made
}

func fieldsOf(values []value) []field {
	fields := make([]field, len(values))
	for i, v := range values {
		fields[i] = v.field
	}
	return fields
}

// typed returns the value of an expression that is neither a tuple nor a bag.
func typed(e *expr.Expr) value {
	for _, k := range []kind{chararray, boolean, int32Kind, long, double, datetime} {
		if simpleTypes[k].Equal(e.Type) {
			return value{field: field{kind: k}, expr: e}
		}
	}
	return null() // all that remains is the NULL without a type
}

func literal(k kind, v column.Value) *expr.Expr { return expr.Literal(simpleTypes[k], v) }
func text(s string) *expr.Expr                  { return literal(chararray, column.Value{Bytes: []byte(s)}) }
func integer(n int) *expr.Expr                  { return literal(int32Kind, column.Value{Int: int64(n)}) }
func nullOf(t column.Type) *expr.Expr           { return expr.Literal(t, column.Value{Null: true}) }

func truth(is bool) *expr.Expr {
	if is {
		return literal(boolean, column.Value{Int: 1})
	}
	return literal(boolean, column.Value{})
}

// null returns the constant, which like any bytearray takes the type that is wanted.
func null() value { return value{field: field{kind: bytearray}, expr: nullOf(simpleTypes[bytearray])} }

func (v value) isNull() bool {
	return v.kind == bytearray && v.expr.Op == expr.OpLiteral && v.expr.Value.Null
}

// call applies an operator or a function of package expr.
func (s *script) call(name string, args ...*expr.Expr) *expr.Expr {
	e, err := expr.Call(name, args...)
	s.Check(s.blame, err)
	return e
}

// when returns e where a condition, which may be nil, holds, and NULL elsewhere.
func (s *script) when(condition, e *expr.Expr) *expr.Expr {
	if condition == nil {
		return e
	}
	return s.call("case", condition, e, nullOf(e.Type))
}

// exprs returns the expression of each value, for which it makes the bags among them.
func (s *script) exprs(values []value) []*expr.Expr {
	exprs := make([]*expr.Expr, len(values))
	for i, v := range values {
		exprs[i] = s.expr(v)
	}
	return exprs
}

// cast converts a value, which keeps its name.
func (s *script) cast(v value, to field) value {
	to.name = v.name
	t := to.columnType()
	switch {
	case v.isNull():
		return value{field: to, expr: nullOf(t)}
	case v.kind == to.kind && t.Equal(v.columnType()):
		return v
	case to.nested() || v.nested() && to.kind != chararray,
		v.kind == datetime && t.Kind != column.String || to.kind == datetime && v.columnType().Kind != column.String:
		s.failf("%s cannot be cast to %s", v.kind.withArticle(), to.kind)
	case v.nested():
		return value{field: to, expr: s.text(v)}
	}
	e, err := expr.Cast(v.expr, t)
	if v.kind == bytearray {
		e, err = expr.Parse(v.expr, t, cmp.Or(v.name, "a field without a name"))
	}
	s.Check(s.blame, err)
	return value{field: to, expr: e}
}

// as returns a value as a kind that it has, or to which Pig casts it unasked.
func (s *script) as(v value, to kind, what string) *expr.Expr {
	if v.kind != to && v.kind != bytearray && (!v.numeric() || slices.Index(numbers, v.kind) > slices.Index(numbers, to)) {
		s.failf("%s must be %s, but this is %s", what, to.withArticle(), v.kind.withArticle())
	}
	return s.cast(v, field{kind: to}).expr
}

// common returns the type in which two meet. Where Pig would cast a bytearray to int, and
// so lose a large number, that is long.
func (s *script) common(a, b field) field {
	if b.kind == bytearray || a.numeric() && b.numeric() && slices.Index(numbers, a.kind) > slices.Index(numbers, b.kind) {
		a, b = b, a
	}
	switch {
	case a.kind == bytearray && b.kind == int32Kind:
		return field{kind: long}
	case a.kind == bytearray && !b.nested(), a.numeric() && b.numeric():
		return b
	case a.kind != b.kind || !a.columnType().Equal(b.columnType()):
		a.name, b.name = "", ""
		s.failf("the types %v and %v do not match; cast one to the other", a, b)
	}
	return a
}

// unified casts values to their common type.
func (s *script) unified(values ...value) []value {
	common := field{kind: undeclared}
	for _, v := range values {
		switch {
		case v.isNull():
		case common.kind == undeclared:
			common = v.field
		default:
			common = s.common(common, v.field)
		}
	}
	if common.kind == undeclared {
		return values
	}
	result := make([]value, len(values))
	for i, v := range values {
		result[i] = s.cast(v, common)
	}
	return result
}

func (s *script) tuple(parts []value) value {
	parts = s.row(parts)
	s.bound(fieldsOf(parts))
	v := value{field: field{kind: tuple, fields: fieldsOf(parts)}, expr: s.call("$tuple", s.exprs(parts)...)}
	v.parts = slices.Clone(parts)
	for i, part := range parts {
		v.parts[i].expr, v.parts[i].rows = s.expr(part), nil
	}
	return v
}

// parts returns the fields of a tuple.
func (s *script) parts(v value) []value {
	if v.parts != nil {
		return v.parts
	}
	parts := make([]value, len(v.fields))
	for i, f := range v.fields {
		parts[i] = value{field: f, expr: s.call("$field", v.expr, integer(i))}
	}
	return parts
}

// maxFields bounds the fields of a row, with those within its tuples and bags. A few
// statements that each double them could otherwise fill any memory.
const maxFields = plan.MaxColumns

func (s *script) bound(fields []field) {
	var count func(fields []field) (n int)
	count = func(fields []field) (n int) {
		for i := 0; i < len(fields) && n <= maxFields; i++ {
			n += 1 + count(fields[i].fields)
		}
		return n
	}
	if count(fields) > maxFields {
		s.failf("a row has over %d fields, counting those within tuples and bags", maxFields)
	}
}
