package pig

import (
	"slices"

	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

// A side is an input of JOIN or CROSS. Its columns and keys are over the joined rows.
type side struct {
	relation
	keys []value
	pos  int
}

// side reads the input that follows others.
func (s *script) side(others []side) side {
	pos := s.Token.Pos
	alias, r := s.madeInput()
	offset := 0
	if len(others) > 0 {
		last := others[len(others)-1].columns
		offset = last[len(last)-1].expr.Column + 1
	}
	r.columns = refs(fieldsOf(r.columns), offset)
	s.enter(r)
	return side{relation: relation{r.node, qualified(alias, r.columns)}, pos: pos}
}

var outerJoins = map[string]plan.JoinKind{"LEFT": plan.LeftOuter, "RIGHT": plan.RightOuter, "FULL": plan.FullOuter}

func (s *script) join() relation {
	var sides []side
	kind := plan.Inner
	for more := true; more; more = s.Accept(",") {
		next := s.side(sides)
		s.Expect("BY")
		next.keys = s.keys()
		sides = append(sides, next)
		if n := len(sides[0].keys); len(next.keys) != n {
			s.Fail(next.pos, "each input of JOIN needs as many keys as the first, which has %d", n)
		}
		for word, outer := range outerJoins {
			if len(sides) == 1 && kind == plan.Inner && s.Accept(word+" OUTER", word) {
				kind = outer
			}
		}
	}
	switch {
	case len(sides) == 1:
		s.Expected("a comma and another input")
	case kind != plan.Inner && len(sides) > 2:
		s.Fail(sides[2].pos, "an outer JOIN has two inputs; join its result with this one")
	case kind&plan.RightOuter != 0 && sides[0].schemaless(), kind&plan.LeftOuter != 0 && sides[1].schemaless():
		s.Fail(sides[0].pos, "in an outer JOIN, the input that may be missing needs a schema; add AS (...) to its LOAD")
	}
	s.strategy("replicated", "repl", "skewed", "merge", "merge-sparse", "bloom", "hash", "default")
	for k := range sides[0].keys {
		common := sides[0].keys[k].field
		for _, other := range sides[1:] {
			s.blame = other.pos
			common = s.common(common, other.keys[k].field)
		}
		for _, each := range sides {
			each.keys[k] = s.cast(each.keys[k], common)
		}
	}
	return s.joined(sides, kind)
}

func (s *script) cross() relation {
	sides := []side{s.side(nil)}
	for s.Expect(","); ; s.Next() {
		if sides = append(sides, s.side(sides)); !s.At(",") {
			return s.joined(sides, plan.Inner)
		}
	}
}

func (s *script) joined(sides []side, kind plan.JoinKind) relation {
	r := sides[0].relation
	for _, next := range sides[1:] {
		var equal []*expr.Expr
		for k, key := range next.keys {
			equal = append(equal, s.call("=", sides[0].keys[k].expr, key.expr))
		}
		r = relation{&plan.Join{Left: r.node, Right: next.node, Kind: kind, On: expr.And(equal...)}, append(r.columns, next.columns...)}
	}
	r.columns = s.row(r.columns)
	return s.made(r)
}

func (s *script) union() relation {
	start, byName := s.blame, s.Accept("ONSCHEMA")
	var parts []relation
	for more := true; more; more = s.Accept(",") {
		pos := s.Token.Pos
		_, part := s.madeInput()
		if parts = append(parts, part); byName && slices.ContainsFunc(part.columns, func(v value) bool { return v.name == "" || v.kind == line }) {
			s.Fail(pos, "UNION ONSCHEMA needs a name for each field")
		}
	}
	if len(parts) == 1 {
		s.Expected("a comma and another input")
	}
	s.blame = start
	switch width := len(parts[0].columns); {
	case byName:
		s.alignByName(parts)
	case slices.ContainsFunc(parts, func(r relation) bool { return r.schemaless() || len(r.columns) != width }):
		for i, part := range parts {
			parts[i].columns = []value{s.line(part.columns)}
		}
	}
	common := slices.Clone(parts[0].columns)
	for _, part := range parts[1:] {
		for i, v := range part.columns {
			name := common[i].name
			common[i] = s.unified(common[i], v)[0]
			common[i].name = name
		}
	}
	union := new(plan.Union)
	for _, part := range parts {
		columns := make([]value, len(common))
		for i, v := range part.columns {
			columns[i] = s.cast(v, common[i].field)
			columns[i].name = common[i].name
		}
		union.Parts = append(union.Parts, s.made(relation{part.node, columns}).node)
	}
	return over(union, fieldsOf(common))
}

// alignByName gives each part the fields of all, in the order in which they first appear.
func (s *script) alignByName(parts []relation) {
	var all []value
	places := make([][]int, len(parts))
	for p, part := range parts {
		for _, v := range part.columns {
			i := slices.IndexFunc(all, func(w value) bool { return w.name == v.name })
			if i < 0 {
				i = slices.IndexFunc(all, func(w value) bool { return qualifies(w.name, v.name) || qualifies(v.name, w.name) })
			}
			if i < 0 {
				i, all = len(all), append(all, null())
				all[i].name = v.name
			}
			if slices.Contains(places[p], i) {
				s.failf("UNION ONSCHEMA finds two fields for %s in one input; rename one with FOREACH", all[i].name)
			}
			if places[p] = append(places[p], i); len(v.name) < len(all[i].name) {
				all[i].name = v.name
			}
		}
	}
	for p, part := range parts {
		parts[p].columns = slices.Clone(all)
		for j, i := range places[p] {
			parts[p].columns[i] = part.columns[j]
			parts[p].columns[i].name = all[i].name
		}
	}
}
