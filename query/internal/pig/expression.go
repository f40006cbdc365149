package pig

import (
	"strconv"
	"strings"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/syntax"
)

func (s *script) expression() value {
	defer s.Nest()()
	start := s.Token.Pos
	v := s.logical("or", func() value { return s.logical("and", s.negation) })
	if !s.Accept("?") {
		return v
	}
	pos, condition := s.Last.Pos, s.asCondition(start, v)
	yes := s.expression()
	s.Expect(":")
	return s.choice(pos, []*expr.Expr{condition}, []value{yes, s.expression()})
}

// condition reads an expression that must be a boolean.
func (s *script) condition() *expr.Expr {
	start := s.Token.Pos
	return s.asCondition(start, s.expression())
}

func (s *script) asCondition(pos int, v value) *expr.Expr {
	s.blame = pos
	return s.as(v, boolean, "a condition")
}

// choice returns the result for the first condition that holds, or else the last result.
// Unlike SQL, Pig gives NULL at a condition that is NULL.
func (s *script) choice(pos int, conditions []*expr.Expr, results []value) value {
	s.blame = pos
	results = s.unified(results...)
	var args []*expr.Expr
	for i, condition := range conditions {
		args = append(args, condition, s.expr(results[i]), s.call("isnull", condition), nullOf(results[0].columnType()))
	}
	v := value{field: results[0].field, expr: s.call("case", append(args, s.expr(results[len(conditions)]))...)}
	v.name = ""
	return v
}

// logical reads operands with AND or OR between them.
func (s *script) logical(operator string, operand func() value) value {
	start, first := s.Token.Pos, operand()
	if !s.At(operator) {
		return first
	}
	operands := []*expr.Expr{s.asCondition(start, first)}
	for s.Accept(operator) {
		start = s.Token.Pos
		operands = append(operands, s.asCondition(start, operand()))
	}
	return typed(s.junction(operator, operands))
}

func (s *script) junction(operator string, operands []*expr.Expr) *expr.Expr {
	if len(operands) == 1 {
		return operands[0]
	}
	return s.call(operator, operands...)
}

func (s *script) negation() value {
	if !s.Accept("NOT") {
		return s.comparison()
	}
	defer s.Nest()()
	start := s.Token.Pos
	return typed(s.call("not", s.asCondition(start, s.negation())))
}

var comparisons = map[string]string{
	"==": "=", "!=": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">=",
	"eq": "=", "neq": "<>", "lt": "<", "lte": "<=", "gt": ">", "gte": ">=",
}

// foreignOperators are those of other languages, with what Pig has for them.
var foreignOperators = map[string]string{
	"=": "==", "<>": "!=", "&&": "AND", "||": "OR, or CONCAT", "like": "MATCHES", "rlike": "MATCHES", "between": ">= and <=",
}

func (s *script) comparison() value {
	left := s.sum()
	t := s.Token
	word := strings.ToLower(t.Text)
	s.blame = t.Pos
	switch {
	case t.Kind != syntax.Word && t.Kind != syntax.Symbol:
	case comparisons[word] != "":
		s.Next()
		return typed(s.compare(t.Pos, comparisons[word], left, s.sum()))
	case foreignOperators[word] != "":
		s.failf("Pig has no %s; write %s", t.Text, foreignOperators[word])
	case s.Accept("IS NOT"):
		s.Expect("NULL")
		return typed(s.call("isnotnull", s.expr(left)))
	case s.Accept("IS"):
		s.Expect("NULL")
		return typed(s.call("isnull", s.expr(left)))
	case s.Accept("IN", "NOT IN"):
		if s.Expect("("); s.At(")") {
			s.Expected("a value")
		}
		in := s.compare(t.Pos, "in", append([]value{left}, s.items()...)...)
		if t.Is("NOT") {
			in = s.call("not", in)
		}
		return typed(in)
	case s.Accept("MATCHES"):
		start, pattern := s.Token.Pos, s.sum()
		s.blame = t.Pos
		subject := s.as(left, chararray, "what MATCHES tests")
		s.blame = start
		return typed(s.call("rlike", subject, s.wholly(s.as(pattern, chararray, "a pattern"))))
	}
	return left
}

// wholly returns a pattern that must match all of a string.
func (s *script) wholly(pattern *expr.Expr) *expr.Expr {
	s.call("rlike", expr.Ref(0, pattern.Type), pattern) // a mistake is reported as it was typed
	return s.call("concat", text(`\A(?:`), pattern, text(`)\z`))
}

func (s *script) compare(pos int, operator string, operands ...value) *expr.Expr {
	s.blame = pos
	operands = s.unified(operands...)
	if k := operands[0].kind; k == bag || k == line {
		s.failf("a %s cannot be compared", k)
	}
	return s.call(operator, s.exprs(operands)...)
}

func (s *script) sum() value {
	v := s.product()
	for s.At("+") || s.At("-") {
		operator := s.Next()
		v = s.arithmetic(operator, v, s.product())
	}
	return v
}

func (s *script) product() value {
	v := s.unary()
	for s.At("*") || s.At("/") || s.At("%") {
		operator := s.Next()
		v = s.arithmetic(operator, v, s.unary())
	}
	return v
}

func (s *script) arithmetic(operator syntax.Token, operands ...value) value {
	s.blame = operator.Pos
	for _, v := range operands {
		if !v.numeric() && v.kind != bytearray {
			s.failf("%s takes numbers, but this is %s%s", operator.Text, v.kind.withArticle(), arithmeticAdvice[v.kind])
		}
	}
	name := operator.Text
	operands = s.unified(operands...)
	for i, v := range operands {
		if v.kind == bytearray && name == "%" {
			operands[i] = s.cast(v, field{kind: long})
		} else if v.kind == bytearray {
			operands[i] = s.cast(v, field{kind: double})
		}
	}
	switch {
	case len(operands) == 1:
		name = "negate"
	case name == "/" && operands[0].integral():
		name = "div"
	}
	return typed(s.call(name, s.exprs(operands)...))
}

var arithmeticAdvice = map[kind]string{
	chararray: "; cast it, as in (int)x, or use CONCAT",
	bag:       "; compute the value in a FOREACH before the GROUP",
}

func (s *script) unary() value {
	switch t := s.Token; {
	case s.Accept("-"):
		if s.Token.Kind == syntax.Number {
			return s.number("-")
		}
		defer s.Nest()()
		return s.arithmetic(t, s.unary())
	case s.atCast():
		defer s.Nest()()
		s.Next()
		to := s.kind()
		s.Expect(")")
		v := s.unary()
		s.blame = t.Pos
		return s.cast(v, field{kind: to})
	}
	v := s.primary()
	for s.Accept(".") {
		v = s.dereference(v)
	}
	if s.At("#") {
		s.Fail(s.Token.Pos, "maps are not supported")
	}
	return v
}

func (s *script) atCast() bool {
	if !s.At("(") {
		return false
	}
	_, simple := simpleTypes[kind(strings.ToLower(s.Peek(1).Text))]
	return simple && s.Peek(1).Kind == syntax.Word && s.Peek(2).Is(")") ||
		s.At("( bigdecimal )") || s.At("( biginteger )") || s.At("( map [") || s.At("( bag {") || s.At("( tuple (")
}

func (s *script) primary() value {
	switch t := s.Token; {
	case t.Kind == syntax.Number:
		return s.number("")
	case t.Kind == syntax.String:
		return typed(text(s.Next().Text))
	case s.Accept("NULL"):
		return null()
	case s.Accept("TRUE", "FALSE"):
		return typed(truth(t.Is("TRUE")))
	case s.Accept("CASE"):
		return s.cases()
	case s.Accept("("):
		if s.At(")") {
			s.Expected("a value")
		}
		values := s.items()
		if s.blame = t.Pos; len(values) == 1 && values[0].kind != line {
			return values[0]
		}
		return s.tuple(values)
	case s.At("["):
		s.Fail(t.Pos, "maps are not supported")
	case s.At("{"):
		s.Fail(t.Pos, "a bag written in braces is not supported")
	case s.atCall():
		return s.function()
	case t.Kind != syntax.Word && t.Kind != syntax.Position:
		s.Expected("a value")
	}
	return s.reference()
}

// cases reads what follows CASE.
func (s *script) cases() value {
	pos := s.Last.Pos
	var subject value
	if !s.At("WHEN") {
		subject = s.expression()
	}
	var conditions []*expr.Expr
	var results []value
	for len(results) == 0 || s.At("WHEN") {
		s.Expect("WHEN")
		if start := s.Token.Pos; subject.kind == undeclared {
			conditions = append(conditions, s.condition())
		} else {
			conditions = append(conditions, s.compare(start, "=", subject, s.expression()))
		}
		s.Expect("THEN")
		results = append(results, s.expression())
	}
	otherwise := null()
	if s.Accept("ELSE") {
		otherwise = s.expression()
	}
	s.Expect("END")
	return s.choice(pos, conditions, append(results, otherwise))
}

// number reads a constant. One that is too large for an int is a long, even without its L.
func (s *script) number(sign string) value {
	t := s.Next()
	digits := strings.ToUpper(sign + t.Text)
	whole, isLong := strings.CutSuffix(digits, "L")
	if n, err := strconv.ParseInt(whole, 10, 64); err == nil && (isLong || n != int64(int32(n))) {
		return typed(literal(long, column.Value{Int: n}))
	} else if err == nil {
		return typed(integer(int(n)))
	}
	if strings.HasSuffix(digits, "BD") || strings.HasSuffix(digits, "BI") {
		s.Fail(t.Pos, "bigdecimal and biginteger are not supported")
	}
	fraction, isFloat := strings.CutSuffix(digits, "F")
	x, err := strconv.ParseFloat(fraction, 64)
	if err != nil || !strings.ContainsAny(digits, ".EF") {
		s.Fail(t.Pos, "%.40s is not a number that a long or a double can hold", t.Text)
	}
	v := typed(literal(double, column.Value{Double: x}))
	if isFloat {
		v.kind = float
	}
	return v
}
