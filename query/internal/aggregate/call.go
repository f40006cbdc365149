// Package aggregate is the functions that make one value of many rows.
//
// Each is computed in two steps. Tasks fold their rows into partial results, which are
// shuffled as bytes, and those are then merged.
package aggregate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
)

// Bag names the function that gathers its arguments into a bag, with a tuple for each row.
const Bag = "$bag"

// A Call is an aggregate function with its arguments. It is plain data, like an expression.
type Call struct {
	Name     string
	Distinct bool // which the optimizer rewrites, so that no task sees it
	Args     []*expr.Expr
	Type     column.Type
}

// spreads are the measures of spread. As in Hive, those without a suffix are the population's.
var spreads = map[string]struct{ sample, root bool }{
	"variance": {}, "var_pop": {}, "var_samp": {sample: true},
	"std": {root: true}, "stddev": {root: true}, "stddev_pop": {root: true}, "stddev_samp": {sample: true, root: true},
}

// Names returns the functions that a query may call.
func Names() []string {
	return append([]string{"avg", "count", "max", "min", "sum"}, slices.Sorted(maps.Keys(spreads))...)
}

// Exists reports whether a name, in lower case, is that of an aggregate function.
func Exists(name string) bool { return name == Bag || slices.Contains(Names(), name) }

// New checks a call, and casts its arguments. All functions but [Bag] leave out rows
// with a NULL argument, and count without arguments counts every row.
func New(name string, distinct bool, args ...*expr.Expr) (Call, error) {
	c := Call{Name: name, Distinct: distinct, Args: slices.Clone(args)}
	switch {
	case !Exists(name):
		return c, fmt.Errorf("there is no aggregate function %s", name)
	case name == "count" && (len(args) > 0 || !distinct):
		c.Type = column.Of(column.Int)
		return c, nil
	case name == Bag && len(args) > 0:
		c.Type.Kind = column.Bag
		for _, arg := range args {
			c.Type.Fields = append(c.Type.Fields, column.Field{Type: arg.Type})
		}
		return c, nil
	case len(args) != 1:
		return c, fmt.Errorf("%s takes one argument, not %d", name, len(args))
	case name == "min" || name == "max":
		c.Distinct, c.Type = false, args[0].Type
		return c, nil
	}

	var err error
	_, spread := spreads[name]
	switch t := args[0].Type; {
	case !t.Numeric() && t.Kind != column.String && t.Kind != column.Null:
		return c, fmt.Errorf("%s takes a number, not a %s", name, t)
	case spread || t.Kind != column.Int && t.Kind != column.Decimal:
		c.Type = column.Of(column.Double)
		c.Args[0], err = expr.Cast(args[0], c.Type)
	case t.Kind == column.Int && name == "sum":
		c.Type = column.Of(column.Int)
	case t.Kind == column.Int:
		c.Type = column.Of(column.Double)
	case name == "sum":
		c.Type = column.DecimalOf(min(t.Precision+10, column.MaxPrecision), t.Scale)
	default:
		scale := min(t.Scale+4, column.MaxPrecision-t.Precision+t.Scale)
		c.Type = column.DecimalOf(t.Precision-t.Scale+scale, scale)
	}
	return c, err
}
