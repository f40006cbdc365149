package query_test

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// A phrase is one thing in three dialects.
type phrase struct{ hive, duck, pig string }

func same(text string) phrase { return phrase{text, text, text} }

// fill puts parts in the places $1, $2 and so on.
func (p phrase) fill(parts ...phrase) phrase {
	var hive, duck, pig []string
	for i, part := range parts {
		place := fmt.Sprint("$", i+1)
		hive, duck, pig = append(hive, place, part.hive), append(duck, place, part.duck), append(pig, place, part.pig)
	}
	return phrase{strings.NewReplacer(hive...).Replace(p.hive), strings.NewReplacer(duck...).Replace(p.duck), strings.NewReplacer(pig...).Replace(p.pig)}
}

func list(parts []phrase, separator string) phrase {
	var hive, duck, pig []string
	for _, part := range parts {
		hive, duck, pig = append(hive, part.hive), append(duck, part.duck), append(pig, part.pig)
	}
	return phrase{strings.Join(hive, separator), strings.Join(duck, separator), strings.Join(pig, separator)}
}

// A form is a way to make a value. Its signature is the kinds of the result and the arguments, in which
// * is any one kind. An empty duck means Hive's text, and a pig of "=" does; an empty pig means none.
type form struct{ signature, hive, duck, pig string }

// Factors are kept small, as DuckDB and Hive overflow at different points.
var scalarForms = []form{
	{"iii", "($1 + $2)", "", "="}, {"iii", "($1 - $2)", "", "="}, {"iii", "($1 % 99 * ($2 % 99))", "", "="}, {"ii", "(- $1)", "", "="},
	{"iii", "($1 % $2)", "", "="}, {"iii", "($1 DIV $2)", "($1 // $2)", "($1 / $2)"}, {"ii", "abs($1)", "", "ABS($1)"},
	{"ii", "pmod($1, 7)", "(($1 % 7 + 7) % 7)", ""},
	{"id", "floor($1)", "floor($1)::BIGINT", ""}, {"id", "ceil($1)", "ceil($1)::BIGINT", ""},
	{"id", "CAST($1 AS BIGINT)", "trunc($1)::BIGINT", "((long) $1)"}, {"in", "CAST($1 AS BIGINT)", "trunc($1)::BIGINT", ""},
	{"ib", "CAST($1 AS INT)", "", ""}, {"ii", "CAST(CAST($1 AS STRING) AS BIGINT)", "", ""},
	{"is", "length($1)", "", "SIZE($1)"}, {"is", "instr($1, 'b')", "", ""},
	{"it", "year($1)", "", ""}, {"it", "month($1)", "", ""}, {"it", "day($1)", "", ""}, {"it", "quarter($1)", "", ""}, {"it", "weekofyear($1)", "", ""},
	{"iz", "hour($1)", "", ""}, {"iz", "second($1)", "", ""}, {"itt", "datediff($1, $2)", "($1 - $2)", ""},

	{"nnn", "($1 + $2)", "", ""}, {"nni", "($1 - $2)", "", ""}, {"nn", "(- $1)", "", ""}, {"nn", "abs($1)", "", ""},
	{"nnn", "CAST($1 % 99 * ($2 % 99) AS DECIMAL(12,2))", "", ""}, {"nn", "round($1, 1)", "", ""}, {"nn", "round($1)", "", ""},
	{"ni", "CAST($1 AS DECIMAL(20,2))", "", ""}, {"nnn", "($1 % $2)", "", ""},

	{"ddd", "($1 + $2)", "", "="}, {"ddi", "($1 - $2 % 999)", "", "="}, {"dd", "(- $1)", "", "="}, {"dd", "abs($1)", "", "ABS($1)"},
	{"di", "($1 % 999 / 4)", "", "((double) ($1 % 999) / 4)"}, {"di", "CAST($1 % 999 AS DOUBLE)", "", "((double) ($1 % 999))"}, {"dd", "round($1)", "", ""},

	{"qii", "($1 / $2)", "($1 / nullif($2, 0))", ""}, {"qdd", "($1 / $2)", "($1 / nullif($2, 0))", ""}, {"qnn", "($1 / $2)", "($1 / nullif($2, 0))", ""},
	{"qdn", "($1 * $2)", "", ""}, {"qd", "sqrt(abs($1))", "", ""},

	{"sss", "concat($1, $2)", "($1 || $2)", "CONCAT($1, $2)"}, {"sss", "concat_ws('-', $1, $2)", "", ""},
	{"ss", "upper($1)", "", "UPPER($1)"}, {"ss", "lower($1)", "", "LOWER($1)"}, {"ss", "trim($1)", "", "TRIM($1)"}, {"ss", "rtrim($1)", "", ""},
	{"ss", "substr($1, 2)", "", ""}, {"ss", "substr($1, 1, 2)", "", ""}, {"ss", "reverse($1)", "", ""}, {"ss", "lpad($1, 3, 'xy')", "", ""},
	{"ss", "replace($1, 'a', 'bb')", "", "REPLACE($1, 'a', 'bb')"}, {"ss", "regexp_replace($1, '[ab]+', '_')", "regexp_replace($1, '[ab]+', '_', 'g')", ""},
	{"si", "CAST($1 AS STRING)", "", "((chararray) $1)"}, {"st", "CAST($1 AS STRING)", "", ""}, {"sz", "CAST($1 AS STRING)", "", ""},
	{"sn", "CAST(CAST($1 AS DECIMAL(30,1)) AS STRING)", "", ""},

	{"tti", "date_add($1, CAST($2 % 99 AS INT))", "($1 + CAST($2 % 99 AS INT))", ""}, {"tt", "date_sub($1, 31)", "($1 - 31)", ""},
	{"tt", "last_day($1)", "", ""}, {"tz", "CAST($1 AS DATE)", "", ""}, {"tt", "CAST($1 + INTERVAL '1' MONTH AS DATE)", "", ""},
	{"zt", "CAST($1 AS TIMESTAMP)", "", ""}, {"zz", "($1 - INTERVAL '36' HOUR)", "", ""},

	{"b**", "($1 = $2)", "", "($1 == $2)"}, {"b**", "($1 <> $2)", "", "($1 != $2)"}, {"b**", "($1 < $2)", "", "="}, {"b**", "($1 >= $2)", "", "="},
	{"b**", "($1 <=> $2)", "($1 IS NOT DISTINCT FROM $2)", ""}, {"bin", "($1 <= $2)", "", ""}, {"bdi", "($1 > $2)", "", "="}, {"btz", "($1 < $2)", "", ""},
	{"b*", "($1 IS NULL)", "", "="}, {"b*", "($1 IS NOT NULL)", "", "="},
	{"b***", "($1 BETWEEN $2 AND $3)", "", ""}, {"b***", "($1 NOT BETWEEN $2 AND $3)", "", ""},
	{"b***", "($1 IN ($2, $3))", "", "="}, {"b**", "($1 NOT IN ($2, NULL))", "", ""}, {"bi", "($1 NOT IN (0, 2, 255))", "", ""},
	{"bbb", "($1 AND $2)", "", "="}, {"bbb", "($1 OR $2)", "", "="}, {"bb", "(NOT $1)", "", "="}, {"bbbb", "($1 AND $2 OR $1 AND $3)", "", "="},
	{"bs", "($1 LIKE 'a%')", "", "($1 MATCHES 'a.*')"}, {"bs", "($1 NOT LIKE '%b%')", "", ""}, {"bs", "($1 LIKE '_')", "", "($1 MATCHES '.')"},
	{"bss", "($1 LIKE $2)", "", ""}, {"bs", "($1 RLIKE 'b ?$|^A')", "regexp_matches($1, 'b ?$|^A')", ""}, {"bt", "($1 >= '2013-01-01')", "", ""},

	{"***", "coalesce($1, $2)", "", "($1 IS NULL ? $2 : $1)"}, {"***", "nullif($1, $2)", "", ""}, {"*b**", "if($1, $2, $3)", "", ""},
	{"*b*b*", "CASE WHEN $1 THEN $2 WHEN $3 THEN $4 END", "", ""}, {"*i**", "CASE $1 WHEN 1 THEN $2 ELSE $3 END", "", ""},
	{"*b**", "CASE WHEN $1 THEN $2 WHEN NOT $1 THEN $3 END", "", "($1 ? $2 : $3)"},
}

var aggregateForms = []form{
	{"i", "count(*)", "", ""}, {"i*", "count($1)", "", ""}, {"i*", "count(DISTINCT $1)", "", ""},
	{"ii", "sum($1)", "sum($1)::BIGINT", ""}, {"ii", "sum(DISTINCT $1)", "sum(DISTINCT $1)::BIGINT", ""}, {"dd", "sum($1)", "", ""},
	{"nn", "sum($1)", "sum($1)::DECIMAL(28,8)", ""}, // with all 38 digits, DuckDB would round what it meets in a UNION
	{"**", "min($1)", "", ""}, {"**", "max($1)", "", ""},
	{"qi", "avg($1)", "", ""}, {"qn", "avg($1)", "", ""}, {"qd", "avg(DISTINCT $1)", "", ""}, {"qd", "stddev($1)", "stddev_pop($1)", ""},
}

// literals are those of each kind. DuckDB's doubles need a cast, and its integers one against overflow.
var literals = map[kind][]phrase{
	integer:   {same("1"), same("0"), same("2"), same("(-1)"), same("30"), {"CAST(NULL AS INT)", "NULL::INT", "((int) null)"}},
	decimal:   {same("1.00"), same("0.05"), same("(-2.5)"), same("CAST(NULL AS DECIMAL(4,2))")},
	double:    {{"5e-1", "0.5::DOUBLE", "0.5"}, {"2e0", "2::DOUBLE", "2.0"}, {"CAST(NULL AS DOUBLE)", "NULL::DOUBLE", "((double) null)"}},
	chars:     {same("'a'"), same("'ab'"), same("''"), same("'%b_'"), same("'é'"), {"CAST(NULL AS STRING)", "NULL::STRING", "((chararray) null)"}},
	boolean:   {same("true"), same("false"), {"CAST(NULL AS BOOLEAN)", "NULL::BOOLEAN", "((boolean) null)"}},
	date:      {same("DATE '2013-01-31'"), same("DATE '1970-01-01'"), same("CAST(NULL AS DATE)")},
	timestamp: {same("TIMESTAMP '2013-01-01 00:00:00'"), same("CAST(NULL AS TIMESTAMP)")},
}

// A value is an expression of a known kind.
type value struct {
	phrase
	kind kind
}

// An author draws the parts of one query. Each first choice is the simplest, to which failures shrink.
type author struct {
	t     *rapid.T
	pig   bool // only what Pig can say too
	names int
	views []relation // of the WITH clause
}

func pick[T any](a *author, from []T) T { return from[a.upTo(len(from)-1)] }

// upTo is uniform, unlike rapid's ranges, which would seldom reach the end of a long list.
func (a *author) upTo(most int) int {
	return rapid.Custom(func(t *rapid.T) int {
		n := 0
		for range bits.Len(uint(most)) + 2 {
			if n *= 2; rapid.Bool().Draw(t, "bit") {
				n++
			}
		}
		return n % (most + 1)
	}).Draw(a.t, "choice")
}

func (a *author) oneIn(n int) bool { return a.upTo(n-1) == n-1 }

func (a *author) name(prefix string) string {
	a.names++
	return fmt.Sprint(prefix, a.names)
}

func (a *author) kind() kind {
	if a.pig {
		return pick(a, []kind("iids"))
	}
	return pick(a, []kind("iiisndbtz"))
}

// expression returns one over the values in scope, nested up to depth.
func (a *author) expression(k kind, scope []value, depth int) phrase {
	if k == quotient || depth > 0 && !a.oneIn(3) {
		return a.apply(scalarForms, k, scope, depth-1)
	}
	columns := slices.DeleteFunc(slices.Clone(scope), func(v value) bool { return v.kind != k })
	if len(columns) == 0 || a.oneIn(5) {
		return pick(a, literals[k])
	}
	return pick(a, columns).phrase
}

func (a *author) apply(forms []form, k kind, scope []value, depth int) phrase {
	f := pick(a, slices.DeleteFunc(slices.Clone(forms), func(f form) bool {
		return kind(f.signature[0]) != k && (f.signature[0] != '*' || k == quotient) || a.pig && f.pig == ""
	}))
	if f.signature[0] != '*' {
		k = a.kind()
	}
	var args []phrase
	for _, argument := range strings.ReplaceAll(f.signature[1:], "*", string(k)) {
		args = append(args, a.expression(argument, scope, depth))
	}
	if f.pig == "=" {
		f.pig = f.hive
	}
	return phrase{f.hive, "(" + cmp.Or(f.duck, f.hive) + ")", f.pig}.fill(args...)
}
