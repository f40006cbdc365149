package hive

import (
	"math"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/query/internal/syntax"
)

// A query is anything that has rows, as it was typed.
type query interface{ bind(*binder) relation }

// The kinds of query.
type (
	tableRef struct {
		name
		stored bool // if it has its database's name, and so is no subquery of WITH
	}

	// aliased gives a query a name, and perhaps its columns too.
	aliased struct {
		query   query
		name    name
		columns []name
	}

	with struct {
		tables []aliased
		body   query
	}

	join struct {
		pos         int
		left, right query
		kind        plan.JoinKind
		on          *term
		using       []name
	}

	union struct {
		parts     []query
		positions []int
		distinct  int // how many parts, from the first, lose their duplicates
	}

	values [][]*term

	selection struct {
		distinct      bool
		items         []item
		from          query // nil without FROM
		where, having *term
		groupBy       []*term
		orderBy       []ordering
		limit         *plan.Limit // without its input
	}
)

// An item is a column of a result.
type item struct {
	term *term
	name string
}

type ordering struct {
	term  *term
	order column.Order
}

func (p parser) query() query {
	defer p.Nest()()
	if tables := p.commonTables(); tables != nil {
		return with{tables, p.queryFrom(p.operand())}
	}
	return p.queryFrom(p.operand())
}

func (p parser) commonTables() []aliased {
	p.Refuse("WITH RECURSIVE")
	if !p.Accept("WITH") {
		return nil
	}
	return commas(p, func() aliased {
		table := aliased{name: p.name("a name for the subquery"), columns: p.columnNames()}
		p.Expect("AS (")
		table.query = p.query()
		p.Expect(")")
		return table
	})
}

// queryFrom reads the rest of a query whose first operand has been read.
func (p parser) queryFrom(q query) query {
	pos := p.Token.Pos
	if p.At("UNION") {
		u := union{parts: []query{q}, positions: []int{pos}}
		for p.Accept("UNION") {
			u.positions = append(u.positions, p.Last.Pos)
			if !p.Accept("ALL") {
				p.Accept("DISTINCT")
				u.distinct = len(u.parts) + 1
			}
			u.parts = append(u.parts, p.operand())
		}
		q = u
	}
	if p.At("ORDER") || p.At("LIMIT") {
		s, ok := q.(*selection)
		if !ok || s.orderBy != nil || s.limit != nil {
			s = &selection{items: []item{{term: &term{op: opStar, pos: pos}}}, from: q}
		}
		p.orderAndLimit(s)
		if q = s; p.At("UNION") {
			p.Fail(p.Token.Pos, "a SELECT with ORDER BY or LIMIT needs parentheses before UNION")
		}
	}
	p.refuse(unsupportedClauses)
	return q
}

func (p parser) orderAndLimit(s *selection) {
	if p.Accept("ORDER") {
		p.Expect("BY")
		s.orderBy = commas(p, func() ordering {
			o := ordering{term: p.expression()}
			o.order.Descending = p.Accept("ASC", "DESC") && p.Last.Is("DESC")
			if o.order.NullsLast = o.order.Descending; p.Accept("NULLS FIRST", "NULLS LAST") {
				o.order.NullsLast = p.Last.Is("LAST")
			}
			return o
		})
	}
	if p.Accept("LIMIT") {
		rows := func() int64 { return p.count("the number of rows", 0, math.MaxInt64) }
		if s.limit = (&plan.Limit{Count: rows()}); p.Accept(",") {
			s.limit.Offset, s.limit.Count = s.limit.Count, rows()
		} else if p.Accept("OFFSET") {
			s.limit.Offset = rows()
		}
	}
}

// operand reads what may stand beside UNION.
func (p parser) operand() query {
	switch {
	case p.Accept("("):
		q := p.query()
		p.Expect(")")
		return q
	case p.Accept("VALUES"):
		return values(commas(p, func() []*term { return list(p, p.expression) }))
	}
	p.Expect("SELECT")
	s := &selection{distinct: p.Accept("ALL", "DISTINCT") && p.Last.Is("DISTINCT")}
	if p.At("TOP") && p.Peek(1).Kind == syntax.Number {
		p.unsupported(p.Token.Pos, "TOP", "use LIMIT")
	}
	s.items = commas(p, p.item)
	if p.Accept("FROM") {
		s.from = p.joins(p.table())
	}
	if p.Accept("WHERE") {
		s.where = p.expression()
	}
	if p.Accept("GROUP") {
		p.Expect("BY")
		s.groupBy = commas(p, p.expression)
	}
	if p.Accept("HAVING") {
		s.having = p.expression()
	}
	return s
}

func (p parser) item() item {
	star := &term{op: opStar, pos: p.Token.Pos}
	if isName(p.Token) && p.Peek(1).Is(".") && p.Peek(2).Is("*") {
		star.table = p.name("a table").text
		p.Next()
	}
	if p.Accept("*") {
		p.refuse(unsupportedClauses)
		return item{term: star}
	}
	return item{p.expression(), p.alias()}
}

// joins reads the tables after the first. As in Hive, a comma binds as tightly as JOIN.
func (p parser) joins(left query) query {
	for count := 1; ; count++ {
		p.refuse(unsupportedClauses)
		j := join{pos: p.Token.Pos, left: left}
		switch {
		case p.Accept(",", "JOIN"):
		case p.Accept("INNER", "CROSS"):
			p.Expect("JOIN")
		case p.At("LEFT"):
			j.kind = plan.LeftOuter
		case p.At("RIGHT"):
			j.kind = plan.RightOuter
		case p.At("FULL"):
			j.kind = plan.FullOuter
		default:
			return left
		}
		if j.kind != plan.Inner {
			p.Next()
			p.Accept("OUTER")
			p.Expect("JOIN")
		}
		if count == syntax.MaxDepth {
			p.Fail(j.pos, "this joins more than %d tables", syntax.MaxDepth)
		}
		if j.right = p.table(); p.Accept("ON") {
			j.on = p.expression()
		} else if p.Accept("USING") {
			j.using = list(p, func() name { return p.anyName("a column's name") })
		}
		left = j
	}
}

// table reads what may stand beside JOIN.
func (p parser) table() query {
	p.refuse(unsupportedTables)
	var q query
	switch pos := p.Token.Pos; {
	case p.atSubquery() || p.At("( VALUES ("):
		q = p.operand()
	case p.Accept("("):
		defer p.Nest()()
		// This is joins in parentheses, or a query whose first operand is in parentheses.
		if q = p.table(); p.At("UNION") || p.At("ORDER") || p.At("LIMIT") {
			q = p.queryFrom(q)
		} else {
			q = p.joins(q)
		}
		p.Expect(")")
	default:
		stored := p.Peek(1).Is(".")
		if q = (tableRef{p.tableName(), stored}); p.At("(") {
			p.unsupported(pos, "a function in FROM", "")
		}
	}
	pos := p.Token.Pos
	if alias := p.alias(); alias != "" {
		return aliased{q, name{alias, pos}, p.columnNames()}
	}
	return q
}
