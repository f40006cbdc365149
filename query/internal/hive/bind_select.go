package hive

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

// A selector binds one SELECT. It rewrites terms until they have no aliases, positions or
// aggregates, and so can be bound as any others are.
type selector struct {
	*binder
	input scope
	items []*term
	names []string
	keys  []*term // of GROUP BY

	grouping   *plan.Aggregate // nil if the rows are not grouped
	aggregates []*term         // one for each of its calls
}

func (q *selection) bind(b *binder) relation {
	from := relation{node: &plan.Values{Rows: [][]column.Value{{}}}}
	if q.from != nil {
		from = q.from.bind(b)
	}
	s := &selector{binder: b, input: scopeOf(from.columns)}
	node := from.node
	if q.where != nil {
		node = &plan.Filter{Input: node, Condition: b.condition(q.where, s.input, "WHERE")}
	}
	for _, item := range q.items {
		s.add(item, from)
	}
	for _, key := range q.groupBy {
		s.keys = append(s.keys, s.groupKey(key))
	}

	// What ORDER BY needs and is not selected is computed after the items, and dropped at the end.
	computed := slices.Clone(s.items)
	sortKeys := make([]*term, len(q.orderBy))
	for i, o := range q.orderBy {
		sortKeys[i] = s.sortKey(o.term)
		if !q.distinct && s.input.index(computed, sortKeys[i]) < 0 {
			computed = append(computed, sortKeys[i])
		}
	}
	if q.groupBy != nil || q.having != nil || slices.ContainsFunc(computed, (*term).aggregates) {
		s.grouping = &plan.Aggregate{Input: node, Keys: b.expressions(s.keys, s.input, "GROUP BY")}
		node = s.grouping
	}
	columns := make([]named, len(computed))
	for i, t := range computed {
		columns[i] = named{name: fmt.Sprint("_c", i), value: b.expression(s.grouped(t), s.input, "SELECT")}
		if i < len(s.names) && s.names[i] != "" {
			columns[i].name = s.names[i]
		}
	}
	if q.having != nil {
		node = &plan.Filter{Input: node, Condition: b.condition(s.grouped(s.havingCondition(q.having)), s.input, "HAVING")}
	}
	if s.grouping != nil && len(s.keys)+len(s.aggregates) == 0 {
		s.aggregate(&term{op: "count", pos: q.having.pos}) // so that the one group has a column
	}

	result := project(node, columns)
	if q.distinct {
		result = result.deduplicated()
	}
	if q.orderBy != nil {
		sort := &plan.Sort{Input: result.node}
		for i, o := range q.orderBy {
			sort.Keys = append(sort.Keys, plan.SortKey{Expr: s.over(result, computed, sortKeys[i]), Order: o.order})
		}
		result.node = sort
	}
	if q.limit != nil {
		result.node = &plan.Limit{Input: result.node, Offset: q.limit.Offset, Count: q.limit.Count}
	}
	if len(computed) > len(s.items) {
		return project(result.node, result.columns[:len(s.items)])
	}
	return result
}

// add adds an item, or the columns that a star stands for.
func (s *selector) add(it item, from relation) {
	t := it.term
	if t.op != opStar {
		if it.name == "" && t.op == opColumn {
			it.name = t.name
		}
		s.items, s.names = append(s.items, t), append(s.names, it.name)
		s.checkWidth(t.pos, len(s.items))
		return
	}
	before := len(s.items)
	columns := from.visible()
	if t.table != "" { // in the table's own order, which USING does not keep for *
		columns = slices.DeleteFunc(slices.Clone(from.columns), func(c named) bool { return c.table != t.table })
	}
	for _, c := range columns {
		s.add(item{&term{op: opBound, pos: t.pos, name: c.name, value: c.value}, c.name}, from)
	}
	switch {
	case len(s.items) > before:
	case t.table == "":
		s.Fail(t.pos, "* needs a FROM")
	default:
		s.column(t, s.input)
	}
}

// numbered returns the item that a number stands for, or nil if t is no number.
func (s *selector) numbered(t *term, clause string) *term {
	if !t.isLiteral() || t.value.Type.Kind != column.Int {
		return nil
	}
	n := t.value.Value.Int
	if n < 1 || n > int64(len(s.items)) {
		s.Fail(t.pos, "%s %d names no column; those of this SELECT are numbered from 1 to %d", clause, n, len(s.items))
	}
	return s.items[n-1]
}

// aliased returns the item whose name t is, or nil.
func (s *selector) aliased(t *term) (found *term) {
	if t.op != opColumn || t.table != "" {
		return nil
	}
	for i, name := range s.names {
		if name != t.name {
			continue
		}
		if found != nil && !s.input.same(found, s.items[i]) {
			s.Fail(t.pos, "%s is ambiguous; this SELECT has two columns of that name", t.name)
		}
		found = s.items[i]
	}
	return found
}

// groupKey resolves a key of GROUP BY, in which a table's column comes before an alias.
func (s *selector) groupKey(key *term) *term {
	if item := s.numbered(key, "GROUP BY"); item != nil {
		return item
	}
	return rewrite(s.Source, key, func(t *term) *term {
		if len(s.input.find(t)) == 1 {
			return nil
		}
		return s.aliased(t)
	})
}

// withAliases resolves the names in HAVING and ORDER BY, where an alias comes before a table's
// column: except inside an aggregate, or an expression that is itself selected or grouped by.
func (s *selector) withAliases(t *term) *term {
	if !t.isColumn() && (s.input.index(s.items, t) >= 0 || s.input.index(s.keys, t) >= 0) || t.isAggregate() {
		return t
	}
	return s.aliased(t)
}

func (s *selector) sortKey(key *term) *term {
	if item := s.numbered(key, "ORDER BY"); item != nil {
		return item
	}
	return rewrite(s.Source, key, s.withAliases)
}

// havingCondition resolves HAVING, in which a key of GROUP BY comes before all else.
func (s *selector) havingCondition(condition *term) *term {
	return rewrite(s.Source, condition, func(t *term) *term {
		if s.input.index(s.keys, t) >= 0 {
			return t
		}
		return s.withAliases(t)
	})
}

// grouped rewrites a term over the input as one over the groups, if there are groups.
func (s *selector) grouped(whole *term) *term {
	if s.grouping == nil {
		return whole
	}
	return rewrite(s.Source, whole, func(t *term) *term {
		if !t.varies() {
			return t // a constant stays one, even if it is also a key
		}
		s.spend(t.pos, 1+(len(s.keys)+len(s.aggregates))/comparisonsPerStep)
		if i := s.input.index(s.keys, t); i >= 0 {
			return bound(t.pos, expr.Ref(i, s.grouping.Keys[i].Type))
		}
		if t.isAggregate() {
			return s.aggregate(t)
		}
		if t.isColumn() {
			s.expression(t, s.input, "")
			s.Fail(t.pos, "the column %s must be in GROUP BY, or inside an aggregate function", t.title())
		}
		s.checkFunction(t) // before its columns are blamed: in Hive it may be an aggregate
		return nil
	})
}

// aggregate returns the column of the groups that holds a call's result.
func (s *selector) aggregate(t *term) *term {
	i := s.input.index(s.aggregates, t)
	if i < 0 {
		args := s.expressions(t.args, s.input, "another aggregate function")
		if t.op == "count" && !t.distinct && len(args) == 1 && args[0].Op == expr.OpLiteral && !args[0].Value.Null {
			args = nil
		}
		call, err := aggregate.New(t.op, t.distinct, args...)
		s.Check(t.pos, err)
		i, s.aggregates, s.grouping.Calls = len(s.aggregates), append(s.aggregates, t), append(s.grouping.Calls, call)
	}
	return bound(t.pos, expr.Ref(len(s.keys)+i, s.grouping.Calls[i].Type))
}

// over binds a key of ORDER BY to the result, which has a column for each of the computed terms.
func (s *selector) over(result relation, computed []*term, key *term) *expr.Expr {
	return s.expression(rewrite(s.Source, key, func(t *term) *term {
		if i := s.input.index(computed, t); i >= 0 && (t.varies() || t == key) {
			return bound(t.pos, result.columns[i].value)
		}
		if t.isColumn() {
			s.expression(t, s.input, "")
		}
		if t.isColumn() || t.isAggregate() {
			s.Fail(t.pos, "with SELECT DISTINCT, ORDER BY can only use what is selected")
		}
		return nil
	}), nil, "ORDER BY")
}
