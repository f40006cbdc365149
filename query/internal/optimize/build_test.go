package optimize_test

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
)

var bigint = column.Of(column.Int)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// parse reads an expression such as (and (= a 1) (isnull b)). $2 is a column by its position.
func parse(text string, fields []column.Field) *expr.Expr {
	tokens := strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ").Replace(text))
	var next func() *expr.Expr
	next = func() *expr.Expr {
		token := tokens[0]
		tokens = tokens[1:]
		if n, err := strconv.ParseInt(token, 10, 64); err == nil {
			return expr.Literal(bigint, column.Value{Int: n})
		} else if token != "(" {
			i := slices.Index(plan.Names(fields), token)
			if token[0] == '$' {
				i = must(strconv.Atoi(token[1:]))
			}
			return expr.Ref(i, fields[i].Type)
		}
		name := tokens[0]
		var args []*expr.Expr
		for tokens = tokens[1:]; tokens[0] != ")"; {
			args = append(args, next())
		}
		tokens = tokens[1:]
		return must(expr.Call(name, args...))
	}
	return next()
}

// A q is a plan that is being built.
type q struct{ plan.Node }

// table returns a scan of bigints, whose only path is its name.
func table(name, columns string) q {
	t := format.Table{Name: name, Partitions: []format.Partition{{Paths: []string{name}}}}
	for field := range strings.FieldsSeq(columns) {
		t.Fields = append(t.Fields, column.Field{Name: field, Type: bigint})
	}
	return q{plan.NewScan(t)}
}

// partitioned is table with a partition for each value of the last column.
func partitioned(name, columns string, values ...column.Value) q {
	t := table(name, columns).Node.(*plan.Scan).Table
	t.PartitionFields, t.Partitions = 1, nil
	for _, value := range values {
		t.Partitions = append(t.Partitions, format.Partition{Values: []column.Value{value}, Paths: []string{name}})
	}
	return q{plan.NewScan(t)}
}

func (in q) exprs(texts ...string) (exprs []*expr.Expr) {
	for _, text := range texts {
		exprs = append(exprs, parse(text, in.Fields()))
	}
	return exprs
}

func (in q) where(cond string) q {
	return q{&plan.Filter{Input: in.Node, Condition: in.exprs(cond)[0]}}
}

// project takes columns, or expressions that follow a name and a colon.
func (in q) project(texts ...string) q {
	p := &plan.Project{Input: in.Node}
	for _, text := range texts {
		name, value, named := strings.Cut(text, ":")
		if !named {
			value = name
		}
		p.Names, p.Exprs = append(p.Names, name), append(p.Exprs, in.exprs(value)...)
	}
	return q{p}
}

func (in q) join(kind plan.JoinKind, right q, on string) q {
	j := &plan.Join{Left: in.Node, Right: right.Node, Kind: kind}
	if on != "" {
		j.On = parse(on, j.Fields())
	}
	return q{j}
}

func (in q) cross(others ...q) q {
	for _, other := range others {
		in = in.join(plan.Inner, other, "")
	}
	return in
}

// group takes calls such as "count", "sum a" and "count distinct a b".
func (in q) group(keys string, calls ...string) q {
	a := &plan.Aggregate{Input: in.Node, Keys: in.exprs(strings.Fields(keys)...)}
	for _, call := range calls {
		words := strings.Fields(strings.Replace(call, "distinct", "", 1))
		a.Calls = append(a.Calls, must(aggregate.New(words[0], strings.Contains(call, "distinct"), in.exprs(words[1:]...)...)))
	}
	return q{a}
}

func (in q) sort(keys ...string) q {
	s := &plan.Sort{Input: in.Node}
	for _, key := range in.exprs(keys...) {
		s.Keys = append(s.Keys, plan.SortKey{Expr: key})
	}
	return q{s}
}

func (in q) limit(count int64) q { return q{&plan.Limit{Input: in.Node, Count: count}} }

func (in q) union(other q) q { return q{&plan.Union{Parts: []plan.Node{in.Node, other.Node}}} }
