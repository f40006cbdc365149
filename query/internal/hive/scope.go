package hive

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

// A relation is a plan, and the names by which its columns can be reached.
type relation struct {
	node    plan.Node
	width   int // of the node's rows
	columns []named
}

// A named value is usually a column of the node. That of a FULL JOIN's USING is computed from two.
type named struct {
	table, name string
	value       *expr.Expr
	shadowed    bool // by USING, so that only table.name reaches it
}

// relationOf names each of a node's columns.
func relationOf(node plan.Node, table string, fields []column.Field) relation {
	r := relation{node: node, width: len(fields)}
	for i, field := range fields {
		r.columns = append(r.columns, named{table: table, name: field.Name, value: expr.Ref(i, field.Type)})
	}
	return r
}

// visible returns the columns that * stands for.
func (r relation) visible() []named {
	return slices.DeleteFunc(slices.Clone(r.columns), func(c named) bool { return c.shadowed })
}

// project returns a relation of just the given columns, whose values are over input.
func project(input plan.Node, columns []named) relation {
	node := &plan.Project{Input: input}
	for _, c := range columns {
		node.Exprs, node.Names = append(node.Exprs, c.value), append(node.Names, c.name)
	}
	return relationOf(node, "", node.Fields())
}

func fieldsOf(columns []named) []column.Field { return project(nil, columns).node.Fields() }

// deduplicated returns the distinct rows of a relation whose columns are its node's.
func (r relation) deduplicated() relation {
	node := &plan.Aggregate{Input: r.node}
	for _, c := range r.columns {
		node.Keys = append(node.Keys, c.value)
	}
	r.node = node
	return r
}

// A scope is a relation's columns by name.
type scope map[string][]named

func scopeOf(columns []named) scope {
	s := scope{}
	for _, c := range columns {
		s[c.name] = append(s[c.name], c)
	}
	return s
}

// find returns the columns that a term may mean.
func (s scope) find(t *term) (found []named) {
	for _, c := range s[t.name] {
		if t.table == "" && !c.shadowed || t.table != "" && t.table == c.table {
			found = append(found, c)
		}
	}
	return found
}

// value returns what a column or a literal stands for, or nil.
func (s scope) value(t *term) *expr.Expr {
	if t.op == opColumn {
		if found := s.find(t); len(found) == 1 {
			return found[0].value
		}
	}
	return t.value
}

// same reports whether two terms are one expression, however their columns are qualified.
func (s scope) same(a, b *term) bool {
	if a.size != b.size {
		return false
	}
	if x, y := s.value(a), s.value(b); x != nil || y != nil {
		return x != nil && y != nil && x.Equal(y)
	}
	return a.op == b.op && a.op != opColumn && a.distinct == b.distinct && a.to.Equal(b.to) &&
		slices.EqualFunc(a.args, b.args, s.same)
}

// index returns the place of t among terms, or -1.
func (s scope) index(terms []*term, t *term) int {
	return slices.IndexFunc(terms, func(other *term) bool { return s.same(t, other) })
}

// names returns, in order, the columns of a table, or of all, and the tables.
func (s scope) names(table string) (columns, tables []string) {
	for _, namesakes := range s {
		for _, c := range namesakes {
			if tables = append(tables, c.table); c.table == cmp.Or(table, c.table) {
				columns = append(columns, c.name)
			}
		}
	}
	slices.Sort(columns)
	slices.Sort(tables)
	return slices.Compact(columns), slices.Compact(tables)
}
