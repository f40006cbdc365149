package optimize

import (
	"slices"

	"github.com/sluice/sluice/query/internal/expr"
)

// A columns is the range of an input's columns from start up to end.
type columns struct{ start, end int }

// cover reports whether e refers to no others.
func (c columns) cover(e *expr.Expr) bool {
	all := true
	e.Refs(func(i int) { all = all && c.has(i) })
	return all
}

func (c columns) has(i int) bool { return c.start <= i && i < c.end }

// local returns e over the range alone.
func (c columns) local(e *expr.Expr) *expr.Expr {
	return renumber(e, func(i int) int { return i - c.start })
}

func renumber(e *expr.Expr, to func(int) int) *expr.Expr {
	return e.Substitute(func(ref *expr.Expr) *expr.Expr { return expr.Ref(to(ref.Column), ref.Type) })
}

func shift(exprs []*expr.Expr, by int) []*expr.Expr {
	return mapped(exprs, func(e *expr.Expr) *expr.Expr { return renumber(e, func(i int) int { return i + by }) })
}

// used returns the columns that the expressions refer to and those given, in order.
func used(given []int, exprs ...*expr.Expr) []int {
	all := slices.Clone(given)
	for _, e := range exprs {
		e.Refs(func(i int) { all = append(all, i) })
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// maxCompared bounds the conditions that are compared each with each.
const maxCompared = 100

// conjuncts returns the conditions that together are cond, which may be nil. What all
// the branches of an OR require is one of them.
func (o *optimizer) conjuncts(cond *expr.Expr) (all []*expr.Expr) {
	for _, e := range expr.Conjuncts(cond) {
		switch {
		case e.Op == "or":
			all = append(all, o.factor(e)...)
		case e.Op != expr.OpLiteral || e.Value.Int == 0:
			all = append(all, e)
		}
	}
	return all
}

func (o *optimizer) factor(or *expr.Expr) (common []*expr.Expr) {
	branches := mapped(or.Args, expr.Conjuncts)
	for _, e := range branches[0][:min(len(branches[0]), maxCompared)] {
		lacks := func(branch []*expr.Expr) bool { return !slices.ContainsFunc(branch, e.Equal) }
		if !e.MayFail() && !slices.ContainsFunc(branches, lacks) {
			common = append(common, e)
		}
	}
	if common == nil {
		return []*expr.Expr{or}
	}
	rest := make([]*expr.Expr, len(branches))
	for i, branch := range branches {
		own := slices.DeleteFunc(slices.Clone(branch), func(e *expr.Expr) bool { return slices.ContainsFunc(common, e.Equal) })
		if rest[i] = expr.And(own...); rest[i] == nil {
			return common
		}
	}
	return append(common, o.call("or", rest...))
}

// implied returns a condition on some columns alone that is true wherever cond is, and
// cannot fail. It is nil if there is none.
func (o *optimizer) implied(cond *expr.Expr, on columns) *expr.Expr {
	if cond.Op != "and" && cond.Op != "or" {
		if on.cover(cond) && !cond.MayFail() {
			return cond
		}
		return nil
	}
	parts := make([]*expr.Expr, len(cond.Args))
	for i, arg := range cond.Args {
		if parts[i] = o.implied(arg, on); parts[i] == nil && cond.Op == "or" {
			return nil
		}
	}
	if cond.Op == "or" {
		return o.call("or", parts...)
	}
	return expr.And(parts...)
}

// divide returns what can be asked of some columns alone, over those, and the conditions that must still be asked.
func (o *optimizer) divide(conds []*expr.Expr, on columns) (own, rest []*expr.Expr) {
	for _, cond := range conds {
		if on.cover(cond) && !cond.MayFail() {
			own = append(own, on.local(cond))
		} else {
			own, rest = append(own, o.conjuncts(on.local(o.implied(cond, on)))...), append(rest, cond)
		}
	}
	return own, rest
}

// rejectsNulls reports whether cond is known not to be true when all of some columns are NULL.
func rejectsNulls(cond *expr.Expr, of columns) bool {
	rejects := func(e *expr.Expr) bool { return rejectsNulls(e, of) }
	switch cond.Op {
	case "and":
		return slices.ContainsFunc(cond.Args, rejects)
	case "or":
		return !slices.ContainsFunc(cond.Args, func(e *expr.Expr) bool { return !rejects(e) })
	case "isnotnull":
		return staysNull(cond.Args[0], of)
	default:
		return staysNull(cond, of)
	}
}

func staysNull(e *expr.Expr, of columns) bool {
	switch e.Op {
	case expr.OpRef:
		return of.has(e.Column)
	case "in":
		return staysNull(e.Args[0], of)
	case "=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "/", "negate", "not", "like", "rlike", expr.OpCast, expr.OpParse:
		return slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return staysNull(arg, of) })
	default:
		return false
	}
}
