package hive

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/query/internal/syntax"
)

// comparisonsPerStep is how many comparisons of terms cost as much as binding one.
const comparisonsPerStep = 64

// A binder makes the plan of one statement.
type binder struct {
	syntax.Source
	open   func(table name) format.Table
	now    time.Time
	common map[string][]relation // the subqueries of WITH, with the innermost of a name last
	steps  int
}

// spend bounds the work that a short statement can cause by using its parts many times.
func (b *binder) spend(pos, steps int) {
	if b.steps += steps; b.steps > plan.MaxTerms {
		b.Fail(pos, "the statement has over %d columns, operators and operands", plan.MaxTerms)
	}
}

func (b *binder) checkWidth(pos, columns int) {
	if columns > plan.MaxColumns {
		b.Fail(pos, "this makes more than %d columns", plan.MaxColumns)
	}
}

// finish returns the plan of the given columns of a relation.
func (b *binder) finish(pos int, r relation, columns []named) plan.Node {
	node := project(r.node, columns).node
	b.Check(pos, plan.Check(node))
	return node
}

func (t tableRef) bind(b *binder) relation {
	if namesakes := b.common[t.text]; len(namesakes) > 0 && !t.stored {
		return namesakes[len(namesakes)-1]
	}
	table := b.open(t.name)
	b.spend(t.pos, len(table.Fields))
	return relationOf(plan.NewScan(table), t.text, table.Fields)
}

func (a aliased) bind(b *binder) relation {
	r := a.query.bind(b)
	r.columns = r.visible()
	b.spend(a.name.pos, len(r.columns))
	if a.columns != nil && len(a.columns) != len(r.columns) {
		b.Fail(a.columns[0].pos, "%s has %s, but this names %d", a.name.text, counted(len(r.columns), "column"), len(a.columns))
	}
	for i := range r.columns {
		if r.columns[i].table = a.name.text; a.columns != nil {
			r.columns[i].name = a.columns[i].text
		}
	}
	return r
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (w with) bind(b *binder) relation {
	defined := map[string]bool{}
	for _, table := range w.tables {
		name := table.name.text
		if defined[name] {
			b.Fail(table.name.pos, "this WITH already has a subquery called %s", name)
		}
		r := table.bind(b)
		defined[name], b.common[name] = true, append(b.common[name], r)
	}
	r := w.body.bind(b)
	for name := range defined {
		b.common[name] = b.common[name][:len(b.common[name])-1]
	}
	return r
}

func (j join) bind(b *binder) relation {
	left, right := j.left.bind(b), j.right.bind(b)
	node := &plan.Join{Left: left.node, Right: right.node, Kind: j.kind}
	r := relation{node: node, width: left.width + right.width, columns: slices.Clone(left.columns)}
	b.checkWidth(j.pos, r.width)
	b.spend(j.pos, r.width)
	for _, c := range right.columns {
		c.value = c.value.Substitute(func(ref *expr.Expr) *expr.Expr { return expr.Ref(left.width+ref.Column, ref.Type) })
		r.columns = append(r.columns, c)
	}
	if j.on != nil {
		node.On = b.condition(j.on, scopeOf(r.columns), "ON")
	}

	var shared []named
	var equalities []*expr.Expr
	for _, key := range j.using {
		b.spend(key.pos, r.width/comparisonsPerStep)
		l := b.shadow(key, r.columns[:len(left.columns)], "left")
		r := b.shadow(key, r.columns[len(left.columns):], "right")
		equalities = append(equalities, b.call(key.pos, "=", l, r))
		switch j.kind {
		case plan.RightOuter:
			l = r
		case plan.FullOuter:
			l = b.call(key.pos, "coalesce", l, r)
		}
		shared = append(shared, named{name: key.text, value: l})
	}
	if j.using != nil {
		node.On, r.columns = expr.And(equalities...), append(shared, r.columns...)
	}
	return r
}

// shadow hides the column of one side that USING names, and returns it.
func (b *binder) shadow(key name, side []named, which string) *expr.Expr {
	matches := func(c named) bool { return c.name == key.text && !c.shadowed }
	i := slices.IndexFunc(side, matches)
	if i < 0 {
		b.Fail(key.pos, "the %s side of this join has no column %s", which, key.text)
	}
	if slices.ContainsFunc(side[i+1:], matches) {
		b.Fail(key.pos, "the %s side of this join has two columns called %s; use ON", which, key.text)
	}
	side[i].shadowed = true
	return side[i].value
}

func (u union) bind(b *binder) relation {
	parts := make([]relation, len(u.parts))
	var fields []column.Field
	for i, part := range u.parts {
		parts[i] = part.bind(b)
		columns := parts[i].visible()
		if i == 0 {
			fields = make([]column.Field, len(columns))
		}
		if len(columns) != len(fields) {
			b.Fail(u.positions[i], "the query before this UNION has %s, but the one after it has %d", counted(len(fields), "column"), len(columns))
		}
		for k, c := range columns {
			if i == 0 {
				fields[k].Name = c.name
			}
			b.widen(u.positions[i], &fields[k], c.value.Type)
		}
	}
	var nodes []plan.Node
	for i, part := range parts {
		nodes = append(nodes, project(part.node, b.converted(u.positions[i], part.visible(), fields)).node)
		if i+1 == u.distinct {
			nodes = []plan.Node{relationOf(&plan.Union{Parts: nodes}, "", fields).deduplicated().node}
		}
	}
	if len(nodes) == 1 {
		return relationOf(nodes[0], "", fields)
	}
	return relationOf(&plan.Union{Parts: nodes}, "", fields)
}

// widen makes a field's type hold the values of another too.
func (b *binder) widen(pos int, field *column.Field, other column.Type) {
	common, err := expr.Common(field.Type, other)
	if err != nil {
		b.Fail(pos, "column %s: %w", field.Name, err)
	}
	field.Type = common
}

// converted casts each column to the type of a field, and gives it that field's name.
func (b *binder) converted(pos int, columns []named, fields []column.Field) []named {
	result := make([]named, len(fields))
	for i, field := range fields {
		value, err := expr.Cast(columns[i].value, field.Type)
		if err != nil {
			b.Fail(pos, "column %s: %w", field.Name, err)
		}
		result[i] = named{name: field.Name, value: value}
	}
	return result
}

func (v values) bind(b *binder) relation {
	fields := make([]column.Field, len(v[0]))
	for i := range fields {
		fields[i].Name = fmt.Sprint("col", i+1)
	}
	for _, row := range v {
		for i, t := range row[:min(len(row), len(fields))] {
			b.widen(t.pos, &fields[i], b.expression(t, nil, "VALUES").Type)
		}
	}
	return v.as(b, fields)
}

// as converts each value straight to the type of its field.
func (v values) as(b *binder, fields []column.Field) relation {
	node := &plan.Values{Schema: fields, Rows: make([][]column.Value, len(v))}
	for i, row := range v {
		if len(row) != len(fields) {
			b.Fail(row[0].pos, "this row has %s, but needs %d", counted(len(row), "value"), len(fields))
		}
		for k, t := range row {
			node.Rows[i] = append(node.Rows[i], b.stored(t, fields[k], "VALUES"))
		}
	}
	return relationOf(node, "", fields)
}
