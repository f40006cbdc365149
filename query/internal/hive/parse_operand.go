package hive

import (
	"strings"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/syntax"
)

func (p parser) primary() *term {
	p.refuse(unsupportedOperands)
	if t := p.literal(); t != nil {
		return t
	}
	switch first := p.Token; {
	case p.Accept("("):
		t := p.expression()
		if p.At(",") {
			p.unsupported(first.Pos, "a row of values in parentheses", "")
		}
		p.Expect(")")
		return t
	case p.Accept("CASE"):
		return p.conditional(first.Pos)
	case p.Accept("CAST (", "TRY_CAST ("):
		t := p.expression()
		p.Expect("AS")
		to, length := p.columnType()
		p.Refuse("FORMAT")
		p.Expect(")")
		if t = p.cast(first.Pos, t, to); length > 0 {
			t = p.call(first.Pos, "substr", t, integer(first.Pos, 1), integer(first.Pos, length))
		}
		return t
	case p.Accept("EXTRACT ("):
		return p.extract(first.Pos)
	case first.Kind == syntax.Word && (isName(first) || first.Is("LEFT") || first.Is("RIGHT")) && p.Peek(1).Is("("):
		return p.function()
	case p.Accept("CURRENT_DATE", "CURRENT_TIMESTAMP"):
		return p.call(first.Pos, strings.ToLower(first.Text))
	case first.Kind != syntax.Word && first.Kind != syntax.Quoted:
		p.Expected("an expression")
	}
	first := p.name("an expression")
	t := &term{op: opColumn, pos: first.pos, name: first.text}
	for p.Accept(".") {
		if t.table != "" && t.table != "default" {
			p.unsupported(p.Last.Pos, "a field of a STRUCT", "")
		}
		t.table, t.name = t.name, p.anyName("a column's name").text
	}
	return t
}

// conditional reads what follows CASE.
func (p parser) conditional(pos int) *term {
	var subject *term
	if !p.At("WHEN") {
		subject = p.expression()
	}
	var args []*term
	for len(args) == 0 || p.At("WHEN") {
		p.Expect("WHEN")
		when := p.expression()
		if subject != nil {
			when = p.call(when.pos, "=", subject, when)
		}
		p.Expect("THEN")
		args = append(args, when, p.expression())
	}
	otherwise := bound(pos, null(column.Of(column.Null)))
	if p.Accept("ELSE") {
		otherwise = p.expression()
	}
	p.Expect("END")
	return p.call(pos, "case", append(args, otherwise)...)
}

func (p parser) extract(pos int) *term {
	field := p.anyName("a part of a date, such as YEAR")
	switch field.text {
	case "year", "quarter", "month", "day", "dayofweek", "hour", "minute", "second":
	case "week":
		field.text = "weekofyear"
	default:
		p.unsupported(field.pos, "EXTRACT of "+field.text, "use YEAR, QUARTER, MONTH, WEEK, DAY, DAYOFWEEK, HOUR, MINUTE or SECOND")
	}
	p.Expect("FROM")
	t := p.call(pos, field.text, p.expression())
	p.Expect(")")
	return t
}

func (p parser) function() *term {
	f := p.anyName("a function")
	p.Expect("(")
	t := term{op: f.text, pos: f.pos, distinct: p.Accept("DISTINCT")}
	if t.distinct && !t.isAggregate() {
		p.Fail(p.Last.Pos, "DISTINCT is for aggregate functions, and %s is not one that is supported", t.op)
	}
	var args []*term
	switch {
	case t.op == "count" && !t.distinct && p.Accept("*"):
	case t.isAggregate() && !t.distinct && p.Accept("ALL"), t.isAggregate(), !p.At(")"):
		args = commas(p, p.expression)
	}
	if t.op == "substring" && len(args) == 1 && p.Accept("FROM") {
		if args = append(args, p.expression()); p.Accept("FOR") {
			args = append(args, p.expression())
		}
	}
	if p.At("ORDER BY") {
		p.unsupported(p.Token.Pos, "ORDER BY inside a call", "")
	}
	if !p.Accept(")") {
		p.Expected(`"," or ")"`)
	}
	if t.op == "split" {
		if !p.Accept("[") {
			p.unsupported(f.pos, "the ARRAY that split makes", "pick one element, as in split(s, ',')[0]")
		}
		t.op, args = "$split", append(args, p.expression())
		p.Expect("]")
	}
	if to, ok := plainType(t.op); ok && len(args) == 1 {
		return p.cast(f.pos, args[0], to) // as in date(played)
	}
	return compose(p.Source, t, args...)
}
