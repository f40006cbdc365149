package query_test

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// A pipeline is a question that is built step by step: in Pig as aliases, and in SQL as the
// views of a WITH clause, under the same names. No two of its columns have the same name.
type pipeline struct {
	*author
	dir   string
	steps []phrase
}

func (a *author) pipeline(dir string) (phrase, comparison) {
	p := &pipeline{author: a, dir: dir}
	r, how := p.flow(1+a.upTo(4), mostRows), comparison{ordered: a.oneIn(2)}
	end := both("SELECT * FROM $1", "DUMP $1;")
	if how.ordered {
		end = both("SELECT * FROM $1 ORDER BY $2", "sorted = ORDER $1 BY $2; DUMP sorted;")
	}
	steps := list(p.steps, ",\n")
	steps.pig = list(p.steps, "\n").pig
	return both("WITH $1\n$2", "$1\n$2").fill(steps, end.fill(r.phrase, a.order(r.columns))), how
}

func both(sql, pig string) phrase { return phrase{sql, sql, pig} }

// step gives the next step a name.
func (p *pipeline) step(text phrase, columns []value, rows int) relation {
	name := p.name("r")
	p.steps = append(p.steps, both(name+" AS ($1)", name+" = $1;").fill(text))
	return relation{same(name), columns, rows}
}

// named gives expressions the names of new columns.
func (p *pipeline) named(values []value) (items phrase, columns []value) {
	var all []phrase
	for _, v := range values {
		name := p.name("c")
		all, columns = append(all, same("$1 AS "+name).fill(v.phrase)), append(columns, value{same(name), v.kind})
	}
	return list(all, ", "), columns
}

func (p *pipeline) load(rows int) relation {
	name, rows := p.size(rows)
	var fields []value
	for _, column := range baseColumns[:5] {
		fields = append(fields, value{same(column.name), column.kind})
	}
	items, columns := p.named(fields)
	var schema []string
	for i, pigType := range []string{"int", "long", "double", "chararray", "boolean"} {
		schema = append(schema, columns[i].pig+":"+pigType)
	}
	load := fmt.Sprintf("LOAD '%s/%s_pig' AS (%s)", p.dir, name, strings.Join(schema, ", "))
	return p.step(both("SELECT $1 FROM "+name+"_pig", load).fill(items), columns, rows)
}

func (p *pipeline) flow(steps, rows int) relation {
	if steps == 0 {
		return p.load(rows)
	}
	in := p.flow(steps-1, rows)
	switch p.upTo(7) {
	case 0:
		condition := p.apply(scalarForms, boolean, in.columns, 1)
		return p.step(both("SELECT * FROM $1 WHERE $2", "FILTER $1 BY $2").fill(in.phrase, condition), in.columns, in.rows)
	case 1:
		return p.generate(in, p.kinds())
	case 2:
		return p.step(both("SELECT DISTINCT * FROM $1", "DISTINCT $1").fill(in.phrase), in.columns, in.rows)
	case 3:
		order := p.order(in.columns)
		sorted := p.step(both("SELECT * FROM $1", "ORDER $1 BY $2").fill(in.phrase, order), in.columns, in.rows)
		return p.step(both("SELECT * FROM $1 ORDER BY $2 LIMIT $3", "LIMIT $1 $3").fill(sorted.phrase, order, p.limit()), in.columns, in.rows)
	case 4:
		kinds := p.kinds()
		first, second := p.generate(in, kinds), p.generate(p.flow(steps/2, rows), kinds)
		return p.step(both("SELECT * FROM $1 UNION ALL SELECT * FROM $2", "UNION $1, $2").fill(first.phrase, second.phrase), first.columns, first.rows+second.rows)
	case 5:
		return p.join(in, p.flow(steps/2, rows/in.rows))
	default:
		return p.group(in)
	}
}

func (p *pipeline) generate(in relation, kinds []kind) relation {
	var values []value
	for _, k := range kinds {
		values = append(values, value{p.expression(k, in.columns, p.upTo(2)), k})
	}
	items, columns := p.named(values)
	return p.step(both("SELECT $2 FROM $1", "FOREACH $1 GENERATE $2").fill(in.phrase, items), columns, in.rows)
}

func (p *pipeline) join(left, right relation) relation {
	key := pick(p.author, left.columns)
	i := slices.IndexFunc(right.columns, func(v value) bool { return v.kind == key.kind })
	if i < 0 {
		return left
	}
	how := pick(p.author, []string{"", " LEFT", " RIGHT", " FULL OUTER"})
	text := both("SELECT * FROM $1"+how+" JOIN $2 ON $3 = $4", "JOIN $1 BY $3"+how+", $2 BY $4")
	return p.step(text.fill(left.phrase, right.phrase, key.phrase, right.columns[i].phrase), slices.Concat(left.columns, right.columns), left.rows*right.rows)
}

func (p *pipeline) group(in relation) relation {
	keys := rapid.Permutation(in.columns).Draw(p.t, "keys")[:p.upTo(min(len(in.columns), 2))]
	var names []phrase
	var values []value
	for _, key := range keys {
		names = append(names, key.phrase)
		if key.pig = "group." + key.pig; len(keys) == 1 {
			key.pig = "group"
		}
		values = append(values, key)
	}
	for range 1 + p.upTo(2) {
		column := pick(p.author, in.columns)
		calls := []value{{both("count(*)", "COUNT_STAR($1)"), integer}, {both("count($2)", "COUNT($1.$2)"), integer}}
		if column.kind != boolean {
			calls = append(calls, value{both("min($2)", "MIN($1.$2)"), column.kind}, value{both("max($2)", "MAX($1.$2)"), column.kind})
		}
		if column.kind == integer || column.kind == double {
			calls = append(calls, value{both("sum($2)", "SUM($1.$2)"), column.kind})
		}
		call := pick(p.author, calls)
		values = append(values, value{call.fill(in.phrase, column.phrase), call.kind})
	}
	items, columns := p.named(values)
	text := both("SELECT $2 FROM $1 GROUP BY $3", "FOREACH (GROUP $1 BY ($3)) GENERATE $2")
	if len(keys) == 0 { // of no rows, Pig makes no group
		text = both("SELECT $2 FROM $1 HAVING count(*) > 0", "FOREACH (GROUP $1 ALL) GENERATE $2")
	}
	return p.step(text.fill(in.phrase, items, list(names, ", ")), columns, in.rows)
}
