package hive

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/syntax"
)

func (p parser) call(pos int, op string, args ...*term) *term {
	return compose(p.Source, term{op: op, pos: pos}, args...)
}

func (p parser) cast(pos int, t *term, to column.Type) *term {
	return compose(p.Source, term{op: opCast, pos: pos, to: to}, t)
}

func (p parser) negated(not bool, t *term) *term {
	if not {
		return p.call(t.pos, "not", t)
	}
	return t
}

// expression reads operators from the loosest, here, to the tightest.
func (p parser) expression() *term {
	defer p.Nest()()
	return p.chain("or", func() *term { return p.chain("and", p.negation, "AND", "&&") }, "OR")
}

// chain makes one call of all the operands, so that thousands of them are not deep.
func (p parser) chain(op string, operand func() *term, spellings ...string) *term {
	args := []*term{operand()}
	pos := p.Token.Pos
	for p.Accept(spellings...) {
		args = append(args, operand())
	}
	if len(args) == 1 {
		return args[0]
	}
	return p.call(pos, op, args...)
}

func (p parser) negation() *term {
	if pos := p.Token.Pos; p.Accept("NOT", "!") {
		defer p.Nest()()
		return p.call(pos, "not", p.negation())
	}
	return p.comparison()
}

func (p parser) comparison() *term {
	for left := p.bitwise(); ; {
		pos := p.Token.Pos
		switch {
		case p.Accept("=", "=="):
			left = p.call(pos, "=", left, p.bitwise())
		case p.Accept("<>", "!="):
			left = p.call(pos, "<>", left, p.bitwise())
		case p.Accept("<", "<=", ">", ">=", "<=>"):
			op := p.Last.Text
			left = p.call(pos, op, left, p.bitwise())
		case p.Accept("IS"):
			left = p.is(pos, left)
		case slices.ContainsFunc([]string{"NOT", "IN", "BETWEEN", "LIKE", "RLIKE", "REGEXP"}, p.At):
			not := p.Accept("NOT")
			left = p.negated(not, p.match(pos, left))
		default:
			return left
		}
	}
}

func (p parser) is(pos int, left *term) *term {
	switch not := p.Accept("NOT"); {
	case p.Accept("NULL", "UNKNOWN"):
		if not {
			return p.call(pos, "isnotnull", left)
		}
		return p.call(pos, "isnull", left)
	case p.At("TRUE") || p.At("FALSE"):
		return p.negated(not, p.call(pos, "<=>", left, p.primary()))
	case p.Accept("DISTINCT FROM"):
		return p.negated(!not, p.call(pos, "<=>", left, p.bitwise()))
	}
	p.Expected("NULL, TRUE, FALSE or DISTINCT FROM")
	return nil
}

func (p parser) match(pos int, left *term) *term {
	switch {
	case p.Accept("IN"):
		p.refuse(unsupportedOperands)
		return p.call(pos, "in", append([]*term{left}, list(p, p.expression)...)...)
	case p.Accept("BETWEEN"):
		low := p.bitwise()
		p.Expect("AND")
		return p.call(pos, "and", p.call(pos, ">=", left, low), p.call(pos, "<=", left, p.bitwise()))
	case p.Accept("LIKE"):
		return p.call(pos, "like", left, p.bitwise())
	case p.Accept("RLIKE", "REGEXP"):
		return p.call(pos, "rlike", left, p.bitwise())
	}
	p.Expected("IN, BETWEEN, LIKE or RLIKE")
	return nil
}

// binary reads operators of one precedence, which group from the left.
func (p parser) binary(operand func() *term, operators ...string) *term {
	left := operand()
	for p.Accept(operators...) {
		op := p.Last
		left = p.call(op.Pos, strings.ToLower(op.Text), left, operand())
	}
	return left
}

func (p parser) bitwise() *term {
	return p.binary(func() *term { return p.binary(p.concatenation, "&") }, "|")
}

func (p parser) concatenation() *term { return p.chain("concat", p.sum, "||") }

func (p parser) sum() *term {
	left := p.product()
	for p.Accept("+", "-") {
		op := p.Last
		var right *term
		if _, ok := unitOf(p.Peek(1)); ok && (p.Token.Kind == syntax.Number || p.Token.Kind == syntax.String) {
			right = p.interval(p.Token.Pos) // as in day + 30 days
		} else {
			right = p.product()
		}
		if left.op == opInterval && op.Is("+") {
			left, right = right, left
		}
		switch {
		case right.op != opInterval:
			left = p.call(op.Pos, op.Text, left, right)
		case op.Is("+"):
			left = p.call(op.Pos, right.name, left, right.args[0])
		default:
			left = p.call(op.Pos, right.name, left, p.call(op.Pos, "negate", right.args[0]))
		}
	}
	return left
}

func (p parser) product() *term {
	return p.binary(func() *term { return p.binary(p.signed, "^") }, "*", "/", "%", "DIV")
}

func (p parser) signed() *term {
	pos := p.Token.Pos
	if !p.Accept("+", "-", "~") {
		t := p.primary()
		p.refuse(unsupportedClauses)
		return t
	}
	defer p.Nest()()
	switch {
	case p.Last.Is("+"):
		return p.signed()
	case p.Last.Is("~"):
		return p.call(pos, "~", p.signed())
	case p.Token.Kind == syntax.Number: // the least BIGINT has no opposite
		return p.number(pos, "-"+p.Next().Text)
	}
	return p.call(pos, "negate", p.signed())
}
