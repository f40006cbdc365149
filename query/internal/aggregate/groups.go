package aggregate

import (
	"slices"
	"unsafe"

	"github.com/sluice/sluice/query/internal/column"
)

// A function is one call's state for each of some groups, which are numbered from zero.
type function interface {
	// resize drops groups or adds empty ones, and returns the fixed size of each.
	resize(groups int) (width int)

	// add folds each row of args into its group.
	add(groups []int32, args []*column.Vector)

	appendPartial(dst []byte, group int) []byte
	merge(group int, partial []byte) (rest []byte)
	result(group int) (column.Value, error)
}

// states is the part of a function that keeps a T for each group.
type states[T any] struct{ of []T }

func (s *states[T]) resize(groups int) int {
	if had := len(s.of); groups > had {
		if groups > cap(s.of) {
			s.of = slices.Grow(s.of, groups) // doubling leaves less garbage than append would
		}
		s.of = append(s.of, make([]T, groups-had)...)
	} else if groups < had {
		s.of = slices.Delete(s.of, groups, had)
	}
	var state T
	return int(unsafe.Sizeof(state))
}

// Groups computes some calls for many groups of rows at once.
type Groups struct {
	calls     []Call
	functions []function
	results   *column.Batch

	count, width int
	text         int // bytes that the states point to
}

// NewGroups returns no groups yet, for calls that come from [New] and are not distinct.
func NewGroups(calls []Call) *Groups {
	g := &Groups{calls: calls}
	var types []column.Type
	for _, call := range calls {
		g.functions, types = append(g.functions, g.function(call)), append(types, call.Type)
	}
	g.results = column.NewBatch(types)
	return g
}

func (g *Groups) function(c Call) function {
	switch measure, isSpread := spreads[c.Name]; {
	case c.Name == "count":
		return new(count)
	case c.Name == Bag:
		return &bag{text: &g.text}
	case c.Name == "min" || c.Name == "max":
		return &extreme{greatest: c.Name == "max", kind: c.Type.Kind, text: &g.text}
	case isSpread:
		return &spread{sample: measure.sample, root: measure.root}
	case c.Args[0].Type.Kind == column.Double:
		return &doubleSum{mean: c.Name == "avg"}
	}
	return &exactSum{call: c}
}

// Resize drops the last groups, or adds empty ones.
func (g *Groups) Resize(groups int) {
	if g.count, g.width = groups, 0; groups == 0 {
		g.text = 0
	}
	for _, f := range g.functions {
		g.width += f.resize(groups)
	}
}

// Size returns about how many bytes the groups take.
func (g *Groups) Size() int { return g.count*g.width + g.text }

// Add folds rows into the given groups. args holds the arguments of one call after another.
func (g *Groups) Add(groups []int32, args []*column.Vector) {
	for i, f := range g.functions {
		n := len(g.calls[i].Args)
		f.add(groups, args[:n])
		args = args[n:]
	}
}

// AppendPartial appends a group's state, for [Groups.Merge].
func (g *Groups) AppendPartial(dst []byte, group int) []byte {
	for _, f := range g.functions {
		dst = f.appendPartial(dst, group)
	}
	return dst
}

// Merge folds into a group all the rows that a partial result stands for.
func (g *Groups) Merge(group int, partial []byte) {
	for _, f := range g.functions {
		partial = f.merge(group, partial)
	}
}

// Results returns a column for each call, with a row for each group. They are valid until the groups change.
func (g *Groups) Results() ([]*column.Vector, error) {
	g.results.Clear()
	for i, f := range g.functions {
		for group := range g.count {
			value, err := f.result(group)
			if err != nil {
				return nil, err
			}
			g.results.Columns[i].Append(value)
		}
	}
	return g.results.Columns, nil
}
