package optimize

import (
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

// sides returns the columns of a join's two inputs.
func sides(left, right plan.Node) (l, r columns) {
	width := len(left.Fields())
	return columns{0, width}, columns{width, width + len(right.Fields())}
}

// kind returns what is left of a join's kind if conditions then drop the rows that it pads with NULLs.
func kind(n *plan.Join, conds []*expr.Expr) plan.JoinKind {
	k := n.Kind
	left, right := sides(n.Left, n.Right)
	for _, cond := range conds {
		if rejectsNulls(cond, right) {
			k &^= plan.LeftOuter
		}
		if rejectsNulls(cond, left) {
			k &^= plan.RightOuter
		}
	}
	return k
}

// on returns all the conditions of a join.
func (o *optimizer) on(n *plan.Join) (conds []*expr.Expr) {
	for i, right := range shift(n.RightKeys, len(n.Left.Fields())) {
		conds = append(conds, o.call("=", n.LeftKeys[i], right))
	}
	return append(conds, o.conjuncts(n.On)...)
}

// join is [optimizer.push] for a join. A side that is kept unmatched can take conditions
// from above, and the other from ON.
func (o *optimizer) join(n *plan.Join, conds []*expr.Expr) plan.Node {
	k := kind(n, conds)
	if k == plan.Inner {
		return o.innerJoins(n, conds)
	}
	left, right := sides(n.Left, n.Right)
	on := o.on(n)
	var toLeft, toRight []*expr.Expr
	switch k {
	case plan.LeftOuter:
		toLeft, conds = o.divide(conds, left)
		toRight, on = o.divide(on, right)
	case plan.RightOuter:
		toRight, conds = o.divide(conds, right)
		toLeft, on = o.divide(on, left)
	}
	return filter(o.keyed(o.push(n.Left, toLeft, false), o.push(n.Right, toRight, false), k, on), conds)
}

// keyed returns a join whose keys are the equalities between its sides.
func (o *optimizer) keyed(l, r plan.Node, k plan.JoinKind, on []*expr.Expr) *plan.Join {
	n := &plan.Join{Left: l, Right: r, Kind: k}
	left, right := sides(l, r)
	for _, mayFail := range []bool{false, true} {
		var rest []*expr.Expr
		for _, cond := range on {
			a, b := o.keyPair(cond, left, right)
			if a == nil || cond.MayFail() != mayFail || mayFail && len(n.LeftKeys) > 0 {
				rest = append(rest, cond)
				continue
			}
			n.LeftKeys, n.RightKeys = append(n.LeftKeys, o.guard(a, rest, left)), append(n.RightKeys, right.local(o.guard(b, rest, right)))
		}
		on = rest
	}
	n.On = expr.And(on...)
	return n
}

// guard keeps a key that may fail from the rows that earlier conditions on its side exclude.
func (o *optimizer) guard(key *expr.Expr, earlier []*expr.Expr, side columns) *expr.Expr {
	if !key.MayFail() {
		return key
	}
	if own := slices.DeleteFunc(slices.Clone(earlier), func(e *expr.Expr) bool { return !side.cover(e) }); len(own) > 0 {
		return o.when(expr.And(own...), key)
	}
	return key
}

// keyPair returns the two sides of an equality in one type, or nil if cond cannot be a key.
func (o *optimizer) keyPair(cond *expr.Expr, left, right columns) (a, b *expr.Expr) {
	if !isEquality(cond) {
		return nil, nil
	}
	if a, b = cond.Args[0], cond.Args[1]; !left.cover(a) {
		a, b = b, a
	}
	if !left.cover(a) || !right.cover(b) {
		return nil, nil
	}
	t, _ := keyType(a.Type, b.Type)
	return o.must(expr.Cast(a, t)), o.must(expr.Cast(b, t))
}

// isEquality reports whether cond compares two values, neither constant, that could be keys.
func isEquality(cond *expr.Expr) bool {
	if cond.Op != "=" || len(used(nil, cond.Args[0])) == 0 || len(used(nil, cond.Args[1])) == 0 {
		return false
	}
	_, ok := keyType(cond.Args[0].Type, cond.Args[1].Type)
	return ok
}

// keyType returns a type in which values are equal just when they were. One that
// does not fit becomes NULL, but is then too large to equal any of the other side's.
func keyType(a, b column.Type) (t column.Type, ok bool) {
	exact := func(t column.Type) bool { return t.Kind == column.Int || t.Kind == column.Decimal }
	whole := func(t column.Type) int { return t.Precision - t.Scale + min(t.Bits, 19) }
	switch scale := max(a.Scale, b.Scale); {
	case a.Equal(b):
		return a, true
	case a.Kind == column.Int && b.Kind == column.Int:
		return column.IntOf(max(a.Bits, b.Bits)), true
	default:
		return column.DecimalOf(min(max(whole(a), whole(b))+scale, column.MaxPrecision), scale), exact(a) && exact(b)
	}
}

// broadcast sends the smaller side of each join to the other's tasks, if it may and that is small enough.
func (o *optimizer) broadcast(n plan.Node) plan.Node {
	n = plan.WithInputs(n, mapped(n.Inputs(), o.broadcast)...)
	join, ok := n.(*plan.Join)
	if !ok || o.BroadcastBytes <= 0 {
		return n
	}
	limit := float64(o.BroadcastBytes)
	l, r := o.estimate(join.Left).bytes(), o.estimate(join.Right).bytes()
	join.Broadcast = join.Kind&plan.RightOuter == 0 && r <= limit // it is a copy
	if join.Kind&plan.LeftOuter != 0 || l > limit || join.Broadcast && r <= l {
		return join
	}
	left, right := sides(join.Left, join.Right)
	moved := slices.Concat(span(right.end-left.end, right.end), span(0, right.end-left.end))
	swapped := &plan.Join{
		Left: join.Right, Right: join.Left, LeftKeys: join.RightKeys, RightKeys: join.LeftKeys,
		On: renumber(join.On, func(i int) int { return moved[i] }), Broadcast: true,
	}
	if join.Kind == plan.RightOuter {
		swapped.Kind = plan.LeftOuter
	}
	return choose(swapped, moved)
}
