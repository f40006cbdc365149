package optimize

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

// maxOrdered is how many inputs are ordered together. More are ordered in groups.
const maxOrdered = 64

// An inputSet has a bit for each input of a graph.
type inputSet uint64

func (s inputSet) covers(t inputSet) bool { return t&^s == 0 }
func (s inputSet) single() bool           { return bits.OnesCount64(uint64(s)) == 1 }

// A graph is inner joins, taken apart. Its expressions are over the columns of all its inputs.
type graph struct {
	*optimizer
	inputs  []plan.Node
	ranges  []columns // of each input
	owners  []int     // the input of each column
	classes []class
	edges   []edge
}

// An edge is an expression, with the inputs that it refers to.
type edge struct {
	*expr.Expr
	inputs inputSet

	// For a condition: whether it may fail, and if it is an equality, the inputs of its first half.
	mayFail bool
	half    inputSet
}

// A class is values that must all be equal, each from one input.
type class struct {
	members []edge
	inputs  inputSet
	domain  float64 // how many values there are
}

// A part is some of the inputs, joined.
type part struct {
	plan.Node
	inputs  inputSet
	columns []int // the graph's column for each of its own
	rows    float64
}

// innerJoins is [optimizer.push] for a tree of inner joins, which it builds anew.
func (o *optimizer) innerJoins(n *plan.Join, conds []*expr.Expr) plan.Node {
	g := &graph{optimizer: o}
	room := maxOrdered - 2
	conds = append(g.add(n, &room), conds...)
	conds = g.classify(conds)
	parts := make([]part, len(g.inputs))
	for i, input := range g.inputs {
		var own []*expr.Expr
		own, conds = o.divide(conds, g.ranges[i])
		input = o.push(input, own, false)
		parts[i] = part{input, 1 << i, span(g.ranges[i].start, g.ranges[i].end), o.estimate(input).rows}
	}
	g.edges = mapped(conds, g.edge)
	for i, c := range g.classes {
		for _, member := range c.members {
			input := bits.TrailingZeros64(uint64(member.inputs))
			g.classes[i].domain = min(g.classes[i].domain, o.estimate(parts[input].Node).of(g.ranges[input].local(member.Expr)).domain)
		}
	}
	for len(parts) > 1 {
		parts = g.joinBest(parts)
	}
	return choose(parts[0].Node, mapped(span(0, len(g.owners)), positions(parts[0].columns)))
}

// add makes inputs of a join's sides, or of theirs while there is room, and returns the joins' conditions.
func (g *graph) add(n *plan.Join, room *int) (conds []*expr.Expr) {
	first := len(g.owners)
	for _, side := range n.Inputs() {
		if join, ok := side.(*plan.Join); ok && join.Kind == plan.Inner && *room > 0 {
			*room--
			conds = append(conds, g.add(join, room)...)
			continue
		}
		start := len(g.owners)
		g.owners = append(g.owners, slices.Repeat([]int{len(g.inputs)}, len(side.Fields()))...)
		g.inputs, g.ranges = append(g.inputs, side), append(g.ranges, columns{start, len(g.owners)})
	}
	return append(conds, shift(g.on(n), first)...)
}

func (g *graph) edge(e *expr.Expr) edge {
	inputs := func(e *expr.Expr) (set inputSet) {
		e.Refs(func(i int) { set |= 1 << g.owners[i] })
		return set
	}
	made := edge{Expr: e, inputs: inputs(e), mayFail: e.MayFail()}
	if isEquality(e) && inputs(e.Args[0])&inputs(e.Args[1]) == 0 {
		made.half = inputs(e.Args[0])
	}
	return made
}

// classify makes classes of the simple equalities. It returns the other conditions, and
// those that follow for single inputs.
func (g *graph) classify(conds []*expr.Expr) (rest []*expr.Expr) {
	classOf := func(e *expr.Expr) int {
		i := slices.IndexFunc(g.classes, func(c class) bool {
			return slices.ContainsFunc(c.members, func(member edge) bool { return member.Equal(e) })
		})
		if i < 0 {
			member := g.edge(e)
			i, g.classes = len(g.classes), append(g.classes, class{[]edge{member}, member.inputs, math.Inf(1)})
		}
		return i
	}
	taken := 0
	for _, cond := range conds {
		if e := g.edge(cond); e.mayFail || !e.half.single() || !(e.inputs &^ e.half).single() || taken == 2*maxCompared {
			rest = append(rest, cond)
			continue
		}
		taken++
		if a, b := classOf(cond.Args[0]), classOf(cond.Args[1]); a != b {
			g.classes[a].members = append(g.classes[a].members, g.classes[b].members...)
			g.classes[a].inputs |= g.classes[b].inputs
			g.classes = slices.Delete(g.classes, b, b+1)
		}
	}
	given := rest[:min(len(rest), maxCompared)]
	for _, c := range g.classes {
		for _, member := range c.members {
			if first := c.within(member.inputs); first != member.Expr {
				rest = append(rest, g.call("=", first, member.Expr))
			}
		}
		rest = append(rest, c.spread(given)...)
	}
	return rest
}

// within returns the first member from some inputs.
func (c class) within(inputs inputSet) *expr.Expr {
	return c.members[slices.IndexFunc(c.members, func(member edge) bool { return inputs.covers(member.inputs) })].Expr
}

// spread returns the conditions on one member for each of the others.
func (c class) spread(conds []*expr.Expr) (copies []*expr.Expr) {
	for _, cond := range conds {
		refs := used(nil, cond)
		from := slices.IndexFunc(c.members, func(m edge) bool { return m.Op == expr.OpRef && slices.Equal(refs, []int{m.Column}) })
		if from < 0 || cond.MayFail() || cond.Size() > maxInlined {
			continue
		}
		t := c.members[from].Type
		for to, member := range c.members {
			// Equal doubles can differ, as 0 and -0 do.
			if to != from && member.Op == expr.OpRef && member.Type.Equal(t) && t.Kind != column.Double {
				if again := renumber(cond, func(int) int { return member.Column }); !slices.ContainsFunc(conds, again.Equal) {
					copies = append(copies, again)
				}
			}
		}
	}
	return copies
}

// The ways in which two parts are connected, from the best.
const (
	byKey = iota
	byKeyThatMayFail
	byCondition
	byNothing
)

// link returns how two parts are connected, and how many rows they would make.
func (g *graph) link(a, b part) (how int, rows float64) {
	how, both, domain := byNothing, a.inputs|b.inputs, 1.0
	for _, c := range g.classes {
		if c.inputs&a.inputs != 0 && c.inputs&b.inputs != 0 {
			how, domain = byKey, max(domain, c.domain)
		}
	}
	for _, e := range g.edges[:min(len(g.edges), 2*maxCompared)] {
		if !both.covers(e.inputs) || a.inputs.covers(e.inputs) || b.inputs.covers(e.inputs) {
			continue
		}
		if e.half == 0 || e.half != e.inputs&a.inputs && e.half != e.inputs&b.inputs {
			how = min(how, byCondition)
			continue
		}
		if how, domain = min(how, byKeyThatMayFail), max(domain, min(a.rows, b.rows)); !e.mayFail {
			how = byKey
		}
	}
	return how, a.rows * b.rows / domain
}

// joinBest joins the two best connected parts, and of those the two that make the fewest rows.
func (g *graph) joinBest(parts []part) []part {
	first, second, best, fewest := 0, 0, byNothing+1, 0.0
	for j := range parts {
		for i := range j {
			if how, rows := g.link(parts[i], parts[j]); cmp.Or(cmp.Compare(how, best), cmp.Compare(rows, fewest)) < 0 {
				first, second, best, fewest = i, j, how, rows
			}
		}
	}
	a, b := parts[first], parts[second]
	if a.rows < b.rows {
		a, b = b, a
	}
	joined := part{nil, a.inputs | b.inputs, slices.Concat(a.columns, b.columns), bounded(fewest)}
	var on []*expr.Expr
	for _, c := range g.classes {
		if c.inputs&a.inputs != 0 && c.inputs&b.inputs != 0 {
			on = append(on, g.call("=", c.within(a.inputs), c.within(b.inputs)))
		}
	}
	g.edges = slices.DeleteFunc(g.edges, func(e edge) bool {
		due := joined.inputs.covers(e.inputs) && (!e.mayFail || best == byKeyThatMayFail || len(parts) == 2)
		if due {
			on = append(on, e.Expr)
		}
		return due
	})
	at := positions(joined.columns)
	joined.Node = g.keyed(a.Node, b.Node, plan.Inner, mapped(on, func(e *expr.Expr) *expr.Expr { return renumber(e, at) }))
	parts[first] = joined
	return slices.Delete(parts, second, second+1)
}
