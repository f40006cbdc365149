package engine

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

// A row of the model has the fields of the schema, each an int64, a string or nil.
type row [3]any

// A relation is a plan, and the rows that it must give.
type relation struct {
	plan    plan.Node
	rows    []row
	ordered bool
}

func (r relation) lines() []string {
	return linesOf(len(r.rows), func(i int) string {
		return strings.ReplaceAll(fmt.Sprintf("%v\t%v\t%v", r.rows[i][:]...), "<nil>", `\N`)
	})
}

func compareValues(a, b any, o column.Order) (order int) {
	switch {
	case a == b:
		return 0
	case a == nil || b == nil:
		return map[bool]int{true: 1, false: -1}[(a == nil) == o.NullsLast]
	}
	if n, ok := a.(int64); ok {
		order = cmp.Compare(n, b.(int64))
	} else {
		order = cmp.Compare(a.(string), b.(string))
	}
	if o.Descending {
		return -order
	}
	return order
}

func less(a, b any) bool { return a != nil && b != nil && compareValues(a, b, column.Order{}) < 0 }

type model struct {
	*rapid.T
	dir string
}

func (m model) chance(label string) bool { return rapid.Bool().Draw(m.T, label) }

func pick[T any](m model, label string, from ...T) T { return rapid.SampledFrom(from).Draw(m.T, label) }

func (m model) relation(depth int) relation {
	if depth == 0 {
		return m.table()
	}
	in := m.relation(depth - 1)
	return pick(m, "step", m.join, m.group, m.join, m.sort, m.limit, m.union, m.filter)(in, depth)
}

// table has keys on both sides of what a keyTable can pack.
func (m model) table() (r relation) {
	random, distinct := rand.New(rand.NewPCG(rapid.Uint64().Draw(m.T, "seed"), 0)), pick(m, "distinct", 40, 1500, 4)
	for range pick(m, "rows", 1500, 200, 3, 0) {
		n := random.IntN(distinct)
		next := row{
			[]int64{1, -1, 1 << 29, math.MinInt64 / 2000}[n%4] * int64(n/4),
			strings.Repeat("ab", n%5) + strings.Repeat("\x01c"[n%2:], n%3), int64(random.IntN(20)),
		}
		for i := range next {
			if random.IntN(8) == 0 {
				next[i] = nil
			}
		}
		r.rows = append(r.rows, next)
	}
	r.plan = tableIn(m.dir, r.lines())
	return r
}

func (m model) keys() (columns []int, refs []*expr.Expr) {
	columns = pick(m, "keys", []int{0}, []int{1, 0}, []int{1}, []int{2, 1, 0}, nil)
	for _, i := range columns {
		refs = append(refs, expr.Ref(i, schema[i].Type))
	}
	return columns, refs
}

func (m model) join(left relation, depth int) (r relation) {
	right := m.relation(pick(m, "depth", 0, depth-1))
	keys, refs := m.keys()
	n := &plan.Join{
		Left: left.plan, Right: right.plan, LeftKeys: refs, RightKeys: refs,
		Kind: pick(m, "kind", plan.FullOuter, plan.LeftOuter, plan.Inner, plan.RightOuter),
	}
	n.Broadcast = n.Kind&plan.RightOuter == 0 && m.chance("broadcast")
	if m.chance("residual") {
		n.On = must(expr.Call("<", v, expr.Ref(5, bigint)))
	}
	from := pick(m, "columns", [3]int{0, 4, 5}, [3]int{3, 1, 2}, [3]int{0, 1, 2}, [3]int{3, 4, 5})
	r.plan = selecting(n, expr.Ref(from[0], bigint), expr.Ref(from[1], text), expr.Ref(from[2], bigint))
	add := func(a, b row) {
		both := slices.Concat(a[:], b[:])
		r.rows = append(r.rows, row{both[from[0]], both[from[1]], both[from[2]]})
	}
	matched := make([]bool, len(right.rows))
	for _, a := range left.rows {
		before := len(r.rows)
		for i, b := range right.rows {
			if !slices.ContainsFunc(keys, func(i int) bool { return a[i] == nil || a[i] != b[i] }) && (n.On == nil || less(a[2], b[2])) {
				add(a, b)
				matched[i] = true
			}
		}
		if len(r.rows) > 8000 {
			return left
		} else if len(r.rows) == before && n.Kind&plan.LeftOuter != 0 {
			add(a, row{})
		}
	}
	for i, b := range right.rows {
		if !matched[i] && n.Kind&plan.RightOuter != 0 {
			add(row{}, b)
		}
	}
	return r
}

func (m model) group(in relation, _ int) (r relation) {
	keys, refs := m.keys()
	n := &plan.Aggregate{Input: in.plan, Keys: refs, Calls: []aggregate.Call{call("count", s), call("max", s), call("sum", v)}}
	first := len(keys)
	if slices.Contains(keys, 0) {
		first = slices.Index(keys, 0)
	}
	r.plan = selecting(n, expr.Ref(first, bigint), expr.Ref(len(keys)+1, text), expr.Ref(len(keys)+2, bigint))
	groups := map[row][]row{}
	if len(keys) == 0 {
		groups[row{}] = nil
	}
	for _, each := range in.rows {
		var key row
		for _, i := range keys {
			key[i] = each[i]
		}
		groups[key] = append(groups[key], each)
	}
	for result, members := range groups {
		count := int64(0)
		result[1], result[2] = nil, nil
		for _, each := range members {
			if each[1] != nil {
				if count++; !less(each[1], result[1]) {
					result[1] = each[1]
				}
			}
			if sum, _ := result[2].(int64); each[2] != nil {
				result[2] = sum + each[2].(int64)
			}
		}
		if first == len(keys) {
			result[0] = count
		}
		r.rows = append(r.rows, result)
	}
	return r
}

func (m model) sort(in relation, _ int) relation {
	keys, refs := m.keys()
	n := &plan.Sort{Input: in.plan}
	for _, ref := range refs {
		n.Keys = append(n.Keys, plan.SortKey{Expr: ref, Order: column.Order{Descending: m.chance("descending"), NullsLast: m.chance("nulls last")}})
	}
	slices.SortFunc(in.rows, func(a, b row) (order int) {
		for i, key := range keys {
			order = cmp.Or(order, compareValues(a[key], b[key], n.Keys[i].Order))
		}
		return cmp.Or(order, slices.CompareFunc(a[:], b[:], func(a, b any) int { return compareValues(a, b, column.Order{}) }))
	})
	return relation{n, in.rows, true}
}

func (m model) limit(in relation, depth int) relation {
	if !in.ordered {
		if in = m.sort(in, depth); m.chance("filter between") {
			in = m.filter(in, depth)
		}
	}
	offset, count := pick(m, "offset", 0, 7, 1100), pick(m, "count", 10, 1200, math.MaxInt64, 0)
	rows := in.rows[min(offset, len(in.rows)):]
	return relation{&plan.Limit{Input: in.plan, Offset: int64(offset), Count: int64(count)}, rows[:min(count, len(rows))], true}
}

func (m model) union(in relation, depth int) relation {
	other := m.relation(depth - 1)
	return relation{plan: &plan.Union{Parts: []plan.Node{in.plan, other.plan}}, rows: slices.Concat(in.rows, other.rows)}
}

func (model) filter(in relation, _ int) relation {
	in.plan = &plan.Filter{Input: in.plan, Condition: must(expr.Call("<", k, v))}
	in.rows = slices.DeleteFunc(in.rows, func(r row) bool { return !less(r[0], r[2]) })
	return in
}

func TestOneResultAtAnyMemorySplitAndJoinStrategy(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		m := model{t, dir}
		want := m.relation(pick(m, "depth", 2, 3, 1))
		r := newRig(mapreduce.Options{
			Memory: pick[int64](m, "memory", 32*mib, 512*mib), Workers: pick(m, "workers", 3, 1), Scratch: dir,
			SplitSize: pick[int64](m, "split", 5000, 0), Reducers: pick(m, "reducers", 3, 0), SortBuffer: pick[int64](m, "sort buffer", 0, 16<<10),
		})
		t.Log(plan.Describe(want.plan))
		if want.ordered {
			equal(t, r.result(t, want.plan), want.lines())
		} else {
			equalInAnyOrder(t, r.result(t, want.plan), want.lines())
		}
	})
}
