package expr

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
)

func init() {
	define(map[string]binder{
		"and or":   bindConnective,
		"case":     bindCase,
		"coalesce": bindCoalesce,
		"not": func(c *call) error {
			c.run = not
			return c.takes("boolean -> boolean")
		},
		"isnull":    lenient(each("any -> boolean", func(r *row) { r.setInt(bit(r.args[0].IsNull(r.i))) })),
		"isnotnull": lenient(each("any -> boolean", func(r *row) { r.setInt(bit(!r.args[0].IsNull(r.i))) })),
		"if":        shorthand("boolean, any, any", func(c *call) error { return c.become("case", c.args...) }),
		"nvl":       shorthand("any, any", func(c *call) error { return c.become("coalesce", c.args...) }),
		"nullif": shorthand("any, any", func(c *call) error {
			same, err := Call("=", c.args...)
			if err != nil {
				return err
			}
			return c.become("case", same, null(c.args[0].Type), c.args[0])
		}),
	})
}

// shorthand defines a function in terms of others.
func shorthand(signature string, expand binder) binder {
	return func(c *call) error {
		if err := c.takes(signature); err != nil {
			return err
		}
		return expand(c)
	}
}

func not(out *column.Vector, args []*column.Vector) error {
	for i, is := range args[0].Ints {
		out.Ints[i] = is ^ 1
	}
	return nil
}

func bindConnective(c *call) error {
	decisive := c.name == "or"
	var parts []*Expr
	for i := range c.args {
		if err := c.accept(i, "boolean"); err != nil {
			return err
		}
		switch arg := c.args[i]; {
		case arg.Op == c.name:
			parts = append(parts, arg.Args...)
		case arg.varies() || arg.isNull():
			parts = append(parts, arg)
		case arg.Value.Int == bit(decisive):
			c.instead = arg
		}
	}
	switch c.args, c.result = parts, boolean; {
	case c.instead != nil:
	case len(parts) == 0:
		c.instead = truth(!decisive)
	case len(parts) == 1:
		c.instead = parts[0]
	}
	return nil
}

func bindCase(c *call) error {
	if len(c.args)%2 == 0 {
		return errors.New("CASE takes pairs of a condition and a value, and then one more value")
	}
	last := len(c.args) - 1
	if err := c.unify(func(i int) bool { return i%2 == 1 || i == last }); err != nil {
		return err
	}
	var arms []*Expr
	otherwise, settled := c.args[last], false
	for i := 0; i < last; i += 2 {
		if c.accept(i, "boolean") != nil {
			return errors.New("a condition must be boolean, not " + c.args[i].Type.String())
		}
		switch when := c.args[i]; {
		case settled:
		case when.varies():
			arms = append(arms, when, c.args[i+1])
		case !when.isNull() && when.Value.Int != 0:
			otherwise, settled = c.args[i+1], true
		}
	}
	if c.args = slices.Concat(arms, []*Expr{otherwise}); len(arms) == 0 {
		c.instead = otherwise
	}
	return nil
}

func bindCoalesce(c *call) error {
	if err := c.count(1, MaxSize); err != nil {
		return err
	}
	return c.unify(func(int) bool { return true })
}

// unify converts the arguments that may become the result to their common type.
func (c *call) unify(isValue func(i int) bool) (err error) {
	var types []column.Type
	for i, arg := range c.args {
		if isValue(i) {
			types = append(types, arg.Type)
		}
	}
	c.result, err = Common(types...)
	for i := 0; i < len(c.args) && err == nil; i++ {
		if isValue(i) {
			err = c.convert(i, c.result)
		}
	}
	return err
}

// allRows takes a list of the scope's rows.
func (p *Program) allRows() []int32 {
	rows := p.list()
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// connect evaluates AND or OR, each argument only for the rows that are still open.
func (p *Program) connect(n *node) (*column.Vector, error) {
	out := p.vector(&n.typ)
	defer p.release(p.used)
	decisive, open := bit(n.op == "or"), p.allRows()
	fill(out.Ints, decisive)
	for i := 0; i < len(n.args) && len(open) > 0; i++ {
		mark := p.used
		v, err := p.evalRows(n.args[i], open)
		if err != nil {
			return nil, err
		}
		kept, values := 0, v.Ints[:len(open)]
		unknowns := len(v.Nulls) > 0 && !n.twoValued
		for j, row := range open {
			stays := values[j] ^ decisive
			if unknowns && v.Nulls[j] {
				out.SetNull(int(row))
				stays = 1
			}
			open[kept] = row
			kept += int(stays & 1)
		}
		open = open[:kept]
		p.release(mark)
	}
	for row, isNull := range out.Nulls {
		if !isNull {
			continue
		}
		if _, isOpen := slices.BinarySearch(open, int32(row)); !isOpen { // a later argument decided it
			out.Ints[row], out.Nulls[row] = decisive, false
		}
	}
	for _, row := range open {
		out.Ints[row] = bit(decisive == 0 && !out.IsNull(int(row)))
	}
	return out, nil
}

// choose evaluates CASE or COALESCE, each argument only for the rows that reach it.
func (p *Program) choose(n *node) (*column.Vector, error) {
	out := p.vector(&n.typ)
	defer p.release(p.used)
	open, room := p.allRows(), p.list()
	for args := n.args; len(open) > 0; args = args[1:] {
		mark := p.used
		v, err := p.evalRows(args[0], open)
		if err != nil {
			return nil, err
		}
		isWhen, chosen, rest := n.op == "case" && len(args) > 1, room[:0], open[:0]
		for i, row := range open {
			switch {
			case isWhen && v.Ints[i] != 0:
				chosen = append(chosen, row)
			case isWhen || len(args) > 1 && v.IsNull(i):
				rest = append(rest, row)
			default:
				copyRow(out, int(row), v, i)
			}
		}
		if open = rest; isWhen {
			args = args[1:]
		}
		if len(chosen) > 0 {
			if v, err = p.evalRows(args[0], chosen); err != nil {
				return nil, err
			}
			for i, row := range chosen {
				copyRow(out, int(row), v, i)
			}
		}
		p.release(mark)
	}
	return out, nil
}

// copyRow sets a row that is not yet NULL, and borrows no bytes for it.
func copyRow(to *column.Vector, row int, from *column.Vector, i int) {
	switch {
	case from.IsNull(i):
		to.SetNull(row)
	case len(from.Ints) > 0:
		high, low := from.Wide(i)
		to.SetWide(row, high, low)
	case len(from.Doubles) > 0:
		to.Doubles[row] = from.Doubles[i]
	default:
		start := len(to.Text)
		to.Text = append(to.Text, from.Bytes[i]...)
		to.Bytes[row] = slices.Clip(to.Text[start:])
	}
}
