package pig

import (
	"slices"

	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/query/internal/syntax"
)

func (s *script) foreach() relation {
	_, r := s.input()
	s.enter(r)
	if !s.Accept("{") {
		return s.generate()
	}
	s.scope.locals = map[string]value{}
	for s.Token.Kind == syntax.Word && s.Peek(1).Is("=") {
		name := s.Next().Text
		s.Next()
		v := s.nested()
		v.name = name
		s.scope.locals[name] = v
		s.Expect(";")
	}
	r = s.generate()
	s.Accept(";")
	s.Expect("}")
	return r
}

// A generated is an item of GENERATE.
type generated struct {
	values  []value
	flatten bool
	as      []field
	pos     int
}

func (g generated) repeatsRows() bool { return g.flatten && g.values[0].kind == bag }

func (s *script) generate() relation {
	s.Expect("GENERATE")
	var items []generated
	var width int
	for more := true; more; more = s.Accept(",") {
		item := generated{pos: s.Token.Pos, flatten: s.Accept("FLATTEN (")}
		if item.flatten {
			item.values = []value{s.expression()}
			s.Expect(")")
		} else {
			item.values = s.item()
		}
		if s.Accept("AS") {
			item.pos = s.Token.Pos
			item.as = s.schema()
		}
		if items, width = append(items, item), width+len(item.values); width > maxFields {
			s.Fail(item.pos, "a row has over %d fields", maxFields)
		}
	}
	if slices.ContainsFunc(items, generated.repeatsRows) {
		s.flattenBags(items)
	}
	var columns []value
	for _, item := range items {
		if s.blame = item.pos; item.flatten && item.values[0].kind == tuple {
			item.values = qualified(item.values[0].name, s.parts(item.values[0]))
		}
		columns = append(columns, s.renamed(item.values, item.as)...)
	}
	columns = s.row(columns)
	if r := (relation{s.scope.node, columns}); slices.ContainsFunc(columns, func(v value) bool { return v.rows != nil }) {
		return r // its bags may yet be only counted
	}
	return s.made(relation{s.scope.node, columns})
}

// flattenBags makes the scope's node repeat its rows for the bags to flatten, and the items refer to that.
func (s *script) flattenBags(items []generated) {
	var all []value
	for _, item := range items {
		all = append(all, item.values...)
	}
	node, offset := s.made(relation{s.scope.node, all}).node, 0
	for i, item := range items {
		if first := item.values[0]; item.repeatsRows() {
			node = &plan.Flatten{Input: node, Column: offset}
			items[i].values, items[i].flatten = qualified(first.name, refs(first.fields, offset)), false
		} else {
			items[i].values = refs(fieldsOf(item.values), offset)
		}
		offset += len(items[i].values)
	}
	s.enter(relation{node: node})
}

// renamed gives values the names and types of an AS clause, if there is one.
func (s *script) renamed(values []value, as []field) []value {
	unknown := values[0].kind == line
	switch {
	case as == nil:
		return values
	case len(as) != len(values) && !unknown:
		s.failf("AS names %d fields, but there are %d", len(as), len(values))
	}
	result := make([]value, len(as))
	for i, f := range as {
		if result[i] = s.position(values, i); f.kind != undeclared {
			result[i] = s.cast(result[i], f)
		}
		result[i].name = f.name
	}
	return result
}
