package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
)

// The limits of a plan. What stands in several places counts once for each.
const (
	MaxDepth   = 1000      // steps between a table and the result
	MaxNodes   = 50_000    // steps in all
	MaxColumns = 10_000    // of any step
	MaxTerms   = 2_000_000 // columns, operators and operands in all
)

// Check returns an error if a plan is beyond the limits, or does not fit together.
// It is safe to call on any plan, and its time is bounded by the limits.
func Check(n Node) error {
	_, err := new(checker).node(n, 1)
	return err
}

type checker struct{ nodes, terms int }

func tooLarge(what string, limit int) error {
	return fmt.Errorf("the query has over %d %s, counting a subquery or an alias each time that it is used; store a part of it and query that", limit, what)
}

// node returns the fields of a sound node.
func (c *checker) node(n Node, depth int) (fields []column.Field, err error) {
	switch c.nodes++; {
	case n == nil:
		return nil, errors.New("the plan lacks a step")
	case depth > MaxDepth:
		return nil, tooLarge("steps in a row", MaxDepth)
	case c.nodes > MaxNodes:
		return nil, tooLarge("steps", MaxNodes)
	}
	inputs := make([][]column.Field, len(n.Inputs()))
	for i, input := range n.Inputs() {
		if inputs[i], err = c.node(input, depth+1); err != nil {
			return nil, err
		}
	}
	sound := c.fits(n, inputs)
	if sound {
		fields = n.Fields()
	}
	switch c.terms += len(fields); {
	case c.terms > MaxTerms:
		return nil, tooLarge("columns, operators and operands", MaxTerms)
	case len(fields) > MaxColumns:
		return nil, tooLarge("columns in one step", MaxColumns)
	case !sound:
		return nil, fmt.Errorf("a %T does not fit its input; this is a bug in sluice, please report the query", n)
	}
	return fields, nil
}

// fits reports whether a node refers only to what its inputs have.
func (c *checker) fits(n Node, inputs [][]column.Field) bool {
	in := slices.Concat(inputs...)
	sound := true
	switch n := n.(type) {
	case *Scan:
		t := n.Table
		in = t.Fields
		sound = t.PartitionFields >= 0 && t.PartitionFields <= len(in) &&
			!slices.ContainsFunc(n.Columns, func(i int) bool { return i < 0 || i >= len(in) })
		for _, p := range t.Partitions {
			sound = sound && len(p.Values) == t.PartitionFields
		}
	case *Values:
		sound = !slices.ContainsFunc(n.Rows, func(row []column.Value) bool { return len(row) != len(n.Schema) })
	case *Project:
		sound = len(n.Names) == len(n.Exprs)
	case *Join:
		return n.Kind <= FullOuter && (!n.Broadcast || n.Kind&RightOuter == 0) &&
			c.exprs(n.LeftKeys, inputs[0], 1) && c.exprs(n.RightKeys, inputs[1], 1) && (n.On == nil || c.exprs([]*expr.Expr{n.On}, in, 1)) &&
			slices.EqualFunc(n.LeftKeys, n.RightKeys, func(a, b *expr.Expr) bool { return a.Type.Equal(b.Type) })
	case *Limit:
		sound = n.Offset >= 0 && n.Count >= 0
	case *Union:
		sound = len(inputs) > 0
		for _, part := range inputs {
			sound = sound && slices.EqualFunc(part, inputs[0], func(a, b column.Field) bool { return a.Type.Equal(b.Type) })
		}
	case *Flatten:
		sound = n.Column >= 0 && n.Column < len(in) && in[n.Column].Type.Kind == column.Bag
	}
	return sound && c.exprs(Exprs(n), in, 1)
}

func (c *checker) exprs(exprs []*expr.Expr, in []column.Field, depth int) bool {
	for _, e := range exprs {
		if c.terms++; depth > 2*expr.MaxDepth { // which leaves room for what the optimizer adds
			c.terms += MaxTerms
		}
		if e == nil || c.terms > MaxTerms || !c.exprs(e.Args, in, depth+1) {
			return false
		}
		if e.Op == expr.OpRef && (e.Column < 0 || e.Column >= len(in) || !e.Type.Equal(in[e.Column].Type)) {
			return false
		}
	}
	return true
}
