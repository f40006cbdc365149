package pig

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/syntax"
)

// A builtin is one of Pig's functions. Most are one of package expr's, which op names.
type builtin struct {
	params string // kinds, "number" or "any"; a question mark makes one optional, and "..." repeats the last
	op     string
	bind   func(s *script, args []value) value // in the place of op
}

var builtins = map[string]builtin{
	"COUNT":      {params: "bag", bind: func(s *script, a []value) value { return typed(s.size(a[0], false)) }},
	"COUNT_STAR": {params: "bag", bind: func(s *script, a []value) value { return typed(s.size(a[0], true)) }},
	"IsEmpty":    {params: "bag", bind: func(s *script, a []value) value { return typed(s.call("=", s.size(a[0], true), integer(0))) }},
	"SUM":        folding("sum"), "AVG": folding("avg"), "MIN": folding("min"), "MAX": folding("max"),

	"SIZE":     {params: "any", bind: (*script).sizeOf},
	"TOTUPLE":  {params: "any...", bind: (*script).tuple},
	"TOKENIZE": {params: "chararray chararray?", bind: (*script).tokenize},

	"CONCAT":            {params: "chararray chararray...", op: "concat"},
	"UPPER":             {params: "chararray", op: "upper"},
	"LOWER":             {params: "chararray", op: "lower"},
	"UCFIRST":           {params: "chararray", op: "$ucfirst"},
	"LCFIRST":           {params: "chararray", op: "$lcfirst"},
	"TRIM":              {params: "chararray", op: "$trim"},
	"LTRIM":             {params: "chararray", op: "ltrim"},
	"RTRIM":             {params: "chararray", op: "rtrim"},
	"SUBSTRING":         {params: "chararray long long", op: "$substring"},
	"INDEXOF":           {params: "chararray chararray long?", op: "$indexof"},
	"STARTSWITH":        {params: "chararray chararray", op: "$startswith"},
	"ENDSWITH":          {params: "chararray chararray", op: "$endswith"},
	"EqualsIgnoreCase":  {params: "chararray chararray", op: "$equalfold"},
	"REPLACE":           {params: "chararray chararray chararray", op: "regexp_replace"},
	"REGEX_EXTRACT":     {params: "chararray chararray long", op: "$extract"},
	"REGEX_EXTRACT_ALL": {params: "chararray chararray", bind: (*script).extractAll},
	"STRSPLIT":          {params: "chararray chararray? long?", bind: (*script).strsplit},

	"ABS": {params: "number", op: "abs"}, "ROUND_TO": {params: "double long", op: "bround"},
	"ROUND": ofDouble("$round"), "FLOOR": ofDouble("$floor"), "CEIL": ofDouble("$ceil"),
	"SQRT": ofDouble("sqrt"), "CBRT": ofDouble("cbrt"), "EXP": ofDouble("exp"), "LOG": ofDouble("ln"), "LOG10": ofDouble("log10"),
	"SIN": ofDouble("sin"), "COS": ofDouble("cos"), "TAN": ofDouble("tan"),
	"ASIN": ofDouble("asin"), "ACOS": ofDouble("acos"), "ATAN": ofDouble("atan"),

	"ToDate":   {params: "any chararray?", bind: (*script).toDate},
	"ToString": {params: "datetime chararray?", bind: (*script).toString},
	"GetYear":  ofTime("year"), "GetMonth": ofTime("month"), "GetDay": ofTime("day"), "GetWeek": ofTime("weekofyear"),
	"GetHour": ofTime("hour"), "GetMinute": ofTime("minute"), "GetSecond": ofTime("second"),
	"ToMilliSeconds": ofTime("$millis"), "ToUnixTime": ofTime("unix_timestamp"),
	"DaysBetween": between(24 * time.Hour), "HoursBetween": between(time.Hour),
	"MinutesBetween": between(time.Minute), "SecondsBetween": between(time.Second),
	"CurrentTime": {bind: func(s *script, _ []value) value {
		return typed(literal(datetime, column.Value{Int: s.now.UnixMilli() * 1000}))
	}},
}

func ofDouble(op string) builtin { return builtin{params: "double", op: op} }
func ofTime(op string) builtin   { return builtin{params: "datetime", op: op} }

func folding(name string) builtin {
	return builtin{params: "bag", bind: func(s *script, a []value) value { return s.fold(name, a[0]) }}
}

func between(unit time.Duration) builtin {
	return builtin{params: "datetime datetime", bind: func(s *script, a []value) value {
		millis := s.call("-", s.call("$millis", a[0].expr), s.call("$millis", a[1].expr))
		return typed(s.call("div", millis, integer(int(unit.Milliseconds()))))
	}}
}

func (s *script) atCall() bool {
	ahead := *s.Cursor
	for ahead.Token.Kind == syntax.Word {
		if ahead.Next(); !ahead.Accept(".") {
			return ahead.At("(")
		}
	}
	return false
}

// function reads a call. Unlike in Pig, its name may be in any case.
func (s *script) function() value {
	pos, name := s.Token.Pos, s.dottedName("a function")
	if d := s.definitions[name]; d.args != nil {
		s.Fail(pos, "%s is defined with arguments for its constructor, which are not supported", name)
	} else if d.function != "" {
		name = d.function
	}
	name = strings.TrimPrefix(name, "org.apache.pig.builtin.")
	known := slices.Sorted(maps.Keys(builtins))
	i := slices.IndexFunc(known, func(each string) bool { return strings.EqualFold(each, name) })
	switch s.blame = pos; {
	case s.At("( * )") && strings.HasPrefix(strings.ToUpper(name), "COUNT"):
		s.failf("%s takes a bag; after G = GROUP A ..., write COUNT_STAR(A)", name)
	case i >= 0 || registered(strings.ToLower(name)):
	case strings.EqualFold(name, "FLATTEN"):
		s.failf("FLATTEN must be a whole item of GENERATE")
	case strings.Contains(name, "."):
		s.failf("the function %s is not supported; sluice runs no Java, but a Go program can register functions", name)
	default:
		s.failf("the function %s is not supported%s", name, syntax.Suggest(name, known))
	}
	s.Expect("(")
	args := s.items()
	if s.blame = pos; i < 0 {
		return typed(s.call(strings.ToLower(name), s.exprs(args)...))
	}
	f := builtins[known[i]]
	if s.conform(known[i], f.params, args); f.bind != nil {
		return f.bind(s, args)
	}
	return typed(s.call(f.op, s.exprs(args)...))
}

// registered reports whether a function is the program's own. Hive's are not offered, as Pig has none of them.
func registered(name string) bool {
	return expr.Exists(name) && (&expr.Expr{Op: name}).UsesRegistered()
}

// conform checks a builtin's arguments, and casts them.
func (s *script) conform(name, signature string, args []value) {
	list, repeats := strings.CutSuffix(signature, "...")
	params := strings.Fields(strings.ReplaceAll(list, "?", ""))
	if len(args) < len(params)-strings.Count(list, "?") || len(args) > len(params) && !repeats {
		s.failf("wrong number of arguments for %s(%s)", name, strings.ReplaceAll(signature, " ", ", "))
	}
	for i, arg := range args {
		switch param := kind(params[min(i, len(params)-1)]); {
		case param == "any" || param == arg.kind || param == "number" && arg.numeric():
		case param == bag:
			s.failf("%s takes a bag, such as A or A.x after GROUP A, but this is %s", name, arg.kind.withArticle())
		default:
			if param == "number" {
				param = double
			}
			args[i] = typed(s.as(arg, param, fmt.Sprintf("argument %d of %s", i+1, name)))
		}
	}
}

func (s *script) sizeOf(args []value) value {
	var size *expr.Expr
	switch v := args[0]; {
	case v.kind == bag:
		size = s.size(v, true)
	case v.kind == line:
		size = s.width(v)
	case v.kind == tuple && v.fields[0].kind == line:
		size = s.width(s.parts(v)[0])
	default:
		if op := map[kind]string{tuple: "$size", chararray: "length", bytearray: "octet_length"}[v.kind]; op != "" {
			size = s.call(op, v.expr)
		} else {
			size = s.when(s.call("isnotnull", v.expr), integer(1))
		}
	}
	return s.cast(typed(size), field{kind: long})
}

func (s *script) tokenize(args []value) value {
	words := field{name: "bag_of_tokenTuples_from_" + cmp.Or(args[0].name, "null"), kind: bag, fields: []field{{name: "token", kind: chararray}}}
	return value{field: words, expr: s.call("$tokenize", s.exprs(args)...)}
}

func (s *script) extractAll(args []value) value {
	e := s.call("$groups", args[0].expr, s.wholly(args[1].expr))
	return value{field: field{kind: tuple, fields: slices.Repeat([]field{{kind: chararray}}, len(e.Type.Fields))}, expr: e}
}

func (s *script) strsplit(args []value) value {
	if len(args) == 1 {
		args = append(args, typed(text(`\s`)))
	}
	pieces := s.tuple([]value{{field: field{kind: line, separator: lineEnd, strings: true}, expr: s.call("$strsplit", s.exprs(args)...)}})
	pieces.expr = s.when(s.call("isnotnull", args[0].expr), pieces.expr)
	return pieces
}

func (s *script) toDate(args []value) value {
	if args[0].integral() && len(args) == 1 {
		return typed(s.call("add_micros", literal(datetime, column.Value{}), s.call("*", args[0].expr, integer(1000))))
	}
	written := typed(s.as(args[0], chararray, "argument 1 of ToDate"))
	if len(args) == 1 {
		return s.cast(written, field{kind: datetime})
	}
	return typed(s.call("$parse_time", written.expr, s.timePattern(args[1])))
}

func (s *script) toString(args []value) value {
	if len(args) == 1 {
		args = append(args, typed(text("yyyy-MM-dd'T'HH:mm:ss.SSS'Z'")))
	}
	return typed(s.call("date_format", args[0].expr, s.timePattern(args[1])))
}

// timePattern turns Joda's notation into Java's, where YYYY would be the year of the week.
func (s *script) timePattern(joda value) *expr.Expr {
	return s.call("replace", joda.expr, text("YYYY"), text("yyyy"))
}
