package hive

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
	"github.com/sluice/sluice/query/internal/syntax"
)

// literal reads a constant, if one is next.
func (p parser) literal() *term {
	switch first := p.Token; {
	case first.Kind == syntax.Number:
		return p.number(first.Pos, p.Next().Text)
	case first.Kind == syntax.String:
		return bound(first.Pos, text(p.string("a string")))
	case p.Accept("NULL"):
		return bound(first.Pos, null(column.Of(column.Null)))
	case p.Accept("TRUE"):
		return literal(first.Pos, column.Of(column.Bool), column.Value{Int: 1})
	case p.Accept("FALSE"):
		return literal(first.Pos, column.Of(column.Bool), column.Value{})
	case (first.Is("DATE") || first.Is("TIMESTAMP")) && p.Peek(1).Kind == syntax.String:
		t, _ := plainType(strings.ToLower(p.Next().Text))
		return p.parsed(p.Token.Pos, p.Next().Text, t)
	case first.Is("INTERVAL") && p.startsAmount(p.Peek(1)):
		return p.interval(p.Next().Pos)
	}
	return nil
}

// startsAmount tells an interval from a column that is called interval.
func (p parser) startsAmount(t syntax.Token) bool {
	if t.Kind == syntax.String || t.Kind == syntax.Number || t.Is("(") {
		return true
	}
	_, unitSecond := unitOf(p.Peek(2))
	_, unitThird := unitOf(p.Peek(3))
	return isName(t) && unitSecond || t.Is("-") && unitThird
}

// parsed returns the value that a text stands for.
func (p parser) parsed(pos int, s string, t column.Type) *term {
	v := column.Vector{Type: t}
	if v.Parse([][]byte{[]byte(s)}); v.IsNull(0) {
		p.Fail(pos, "%q is not a valid %s", s, t)
	}
	return literal(pos, t, v.Value(0))
}

func (p parser) number(pos int, s string) *term {
	digits := strings.TrimRight(strings.ToUpper(s), "BDFLSY")
	suffix := strings.ToUpper(s)[len(digits):]
	bits := map[string]int{"Y": 8, "S": 16, "L": 64}[suffix]
	n, err := strconv.ParseInt(digits, 10, cmp.Or(bits, 64))
	switch {
	case err == nil && bits > 0:
		return literal(pos, column.IntOf(bits), column.Value{Int: n})
	case err == nil && suffix == "":
		return integer(pos, n)
	case suffix == "D" || suffix == "F" || suffix == "" && strings.Contains(digits, "E"):
		if f, err := strconv.ParseFloat(digits, 64); err == nil {
			return literal(pos, column.Of(column.Double), column.Value{Double: f})
		}
	case suffix == "" || suffix == "BD":
		if d, precision, scale, ok := decimal.Literal(digits); ok {
			return literal(pos, column.DecimalOf(precision, scale), column.Value{Int: d.Low, High: d.High})
		}
	}
	p.Fail(pos, "%.50s is not a number, or is too large for its type", s)
	return nil
}

// A unit is what an interval counts: so many months, days or microseconds.
type unit struct {
	name  string
	adder string // the function that adds those to a date
	size  int64
}

var units = []unit{
	{"year", "$plus_months", 12}, {"quarter", "$plus_months", 3}, {"month", "$plus_months", 1},
	{"week", "$plus_days", 7}, {"day", "$plus_days", 1},
	{"hour", "add_micros", 3600e6}, {"minute", "add_micros", 60e6}, {"second", "add_micros", 1e6},
}

func unitOf(t syntax.Token) (unit, bool) {
	i := slices.IndexFunc(units, func(u unit) bool { return t.Is(u.name) || t.Is(u.name+"s") })
	return units[max(i, 0)], i >= 0
}

// interval reads an amount and its unit.
func (p parser) interval(pos int) *term {
	defer p.Nest()()
	var amount *term
	first := p.Token
	if first.Kind != syntax.String {
		amount = p.signed()
	} else {
		p.Next()
	}
	u, ok := unitOf(p.Token)
	if !ok {
		p.Expected("the interval's unit, as in INTERVAL '3' MONTH")
	}
	if p.Next(); p.At("TO") {
		p.unsupported(p.Token.Pos, "an INTERVAL of several units", "add an interval for each")
	}
	if p.Accept("(") { // the standard's precision of the amount, as in TPC-H
		p.count("the precision", 0, math.MaxInt32)
		p.Expect(")")
	}
	if amount == nil {
		amount = p.number(first.Pos, strings.TrimSpace(first.Text))
	}
	amount = p.call(first.Pos, "*", amount, integer(pos, u.size))
	if u.name == "second" { // the only unit that has fractions
		amount = p.cast(first.Pos, amount, column.Of(column.Int))
	}
	return compose(p.Source, term{op: opInterval, pos: pos, name: u.adder}, amount)
}

func plainType(name string) (column.Type, bool) {
	switch name {
	case "tinyint":
		return column.IntOf(8), true
	case "smallint":
		return column.IntOf(16), true
	case "int", "integer":
		return column.IntOf(32), true
	case "bigint":
		return column.IntOf(64), true
	case "float", "real", "double":
		return column.Of(column.Double), true
	case "boolean":
		return column.Of(column.Bool), true
	case "string":
		return column.Of(column.String), true
	case "date":
		return column.Of(column.Date), true
	case "timestamp":
		return column.Of(column.Timestamp), true
	}
	return column.Type{}, false
}

// columnType reads a type, and the length of a VARCHAR or CHAR.
func (p parser) columnType() (t column.Type, length int64) {
	p.refuse(unsupportedTypes)
	switch {
	case p.Accept("DOUBLE PRECISION"):
		return column.Of(column.Double), 0
	case p.Accept("VARCHAR", "CHAR"):
		if p.Accept("(") {
			length = p.count("the length", 1, math.MaxUint16)
			p.Expect(")")
		}
		return column.Of(column.String), length
	case p.Accept("DECIMAL", "NUMERIC", "DEC"):
		t = column.DecimalOf(10, 0)
		if p.Accept("(") {
			if t.Precision = int(p.count("the precision", 1, column.MaxPrecision)); p.Accept(",") {
				t.Scale = int(p.count("the scale", 0, int64(t.Precision)))
			}
			p.Expect(")")
		}
		return t, 0
	}
	typed := p.anyName("a type")
	t, ok := plainType(typed.text)
	if !ok {
		known := strings.Fields("TINYINT SMALLINT INT BIGINT FLOAT DOUBLE DECIMAL BOOLEAN STRING VARCHAR DATE TIMESTAMP")
		hint := syntax.Suggest(typed.text, known)
		if hint == "" {
			hint = "; the types are " + strings.Join(known, ", ")
		}
		p.Fail(typed.pos, "there is no type %s%s", typed.text, hint)
	}
	return t, 0
}
