package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/query/internal/column"
)

const (
	maxArguments = 1000     // of a function that needs them all at once
	maxFolded    = 64 << 10 // a longer string is made by the tasks rather than sent to them
)

// A call is an operator or a function with its arguments, and what its binder made of them.
type call struct {
	name   string
	args   []*Expr
	result column.Type // set beforehand for a cast

	run     kernel // nil for those that choose which arguments to evaluate
	lenient bool   // a NULL argument need not make the result NULL
	known   int    // how many constants at the end of args run has already taken in
	mayFail bool   // see [Expr.MayFail]
	tally   *tally // of a call that parses
	instead *Expr  // if not nil, a simpler expression that stands for the call
}

// A binder checks and converts a call's arguments, and fills in the rest. Given
// the arguments that it made, it must come to the same type again.
type binder func(c *call) error

// A kernel sets out's rows from those of the arguments. Unless its call is lenient, out's NULLs
// are already marked, and whatever it puts there is cleared. Out borrows no bytes.
type kernel func(out *column.Vector, args []*column.Vector) error

var builtin = map[string]binder{}

// define adds built-in functions. A key may have several names, with blanks between them.
func define(functions map[string]binder) {
	for names, f := range functions {
		for name := range strings.FieldsSeq(names) {
			builtin[name] = f
		}
	}
}

// Exists reports whether [Call] knows a name.
func Exists(name string) bool { return lookUp(name) != nil }

// Names returns the names of the functions that a query can call, in order.
func Names() []string {
	names := slices.AppendSeq(registeredNames(), maps.Keys(builtin))
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool {
		return !isIdentifier(name) || slices.Contains(infix, name) || slices.Contains([]string{"not", "in", "case", "negate"}, name)
	})
}

// Call applies an operator or a function, named in lower case. It checks the arguments'
// types, converts them where Hive would, and folds constants.
func Call(name string, args ...*Expr) (*Expr, error) {
	if name == "negate" && len(args) == 1 && !args[0].varies() && args[0].Type.Kind == column.Int {
		if n := args[0].Value; n.Int > math.MinInt64>>(64-args[0].Type.Bits) {
			return Literal(args[0].Type, column.Value{Null: n.Null, Int: -n.Int}), nil // -1 is an int, as 1 is
		}
	}
	return build(name, column.Type{}, args)
}

func bind(name string, to column.Type, args []*Expr) (*call, error) {
	f := lookUp(name)
	if f == nil {
		return nil, fmt.Errorf("there is no function %s", name)
	}
	c := &call{name: name, args: slices.Clone(args), result: to}
	return c, f(c)
}

func build(name string, to column.Type, args []*Expr) (*Expr, error) {
	c, err := bind(name, to, args)
	switch {
	case err != nil:
		return nil, err
	case c.instead != nil:
		return c.instead, nil
	case c.run != nil && !c.lenient && slices.ContainsFunc(c.args[:len(c.args)-c.known], (*Expr).isNull):
		return null(c.result), nil
	}
	e := apply(c.name, c.result, c.args)
	if err := checkLimits(e.Size(), e.depth); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(e.Args, (*Expr).varies) || e.UsesRegistered() {
		return e, nil
	}
	return fold(e), nil
}

// fold evaluates a constant. One that fails stays as it is, since no row may ever reach it.
func fold(e *Expr) *Expr {
	p, err := Compile(e)
	if err != nil {
		return e
	}
	results, err := p.Eval(&column.Batch{Rows: 1})
	if err != nil || len(results[0].Text) > maxFolded {
		return e
	}
	return Literal(e.Type, results[0].Value(0))
}

func checkLimits(size, depth int) error {
	switch {
	case size > MaxSize:
		return fmt.Errorf("an expression has over %d operators and operands; put long lists in a table and join it", MaxSize)
	case depth > MaxDepth:
		return fmt.Errorf("an expression has over %d operators in a row; group some of them in parentheses", MaxDepth)
	}
	return nil
}

// become makes the call stand for another.
func (c *call) become(name string, args ...*Expr) (err error) {
	c.instead, err = Call(name, args...)
	return err
}

var namedTypes = map[string]column.Type{
	"boolean": boolean, "int": integer, "bigint": bigint, "double": double, "string": text, "date": date, "timestamp": timestamp,
}

// takes checks the arguments against a signature such as "string, int, int? -> string",
// converts them, and sets the result's type if one is given. A question mark makes a
// parameter optional, and "..." repeats the last. "number" and "any" keep an argument's type.
func (c *call) takes(signature string) error {
	list, result, typed := strings.Cut(signature, "-> ")
	list, repeats := strings.CutSuffix(strings.TrimSpace(list), "...")
	params := strings.FieldsFunc(list, func(r rune) bool { return r < 'a' })
	least, most := len(params)-strings.Count(list, "?"), len(params)
	if repeats {
		most = maxArguments
	}
	if err := c.count(least, most); err != nil {
		return err
	}
	for i := range c.args {
		if err := c.accept(i, params[min(i, len(params)-1)]); err != nil {
			return err
		}
	}
	if typed {
		c.result = namedTypes[result]
	}
	return nil
}

func (c *call) count(least, most int) error {
	switch n := len(c.args); {
	case least <= n && n <= most:
		return nil
	case least == 1 && most == 1:
		return fmt.Errorf("%s takes 1 argument, not %d", c.title(), n)
	case least == most:
		return fmt.Errorf("%s takes %d arguments, not %d", c.title(), least, n)
	default:
		return fmt.Errorf("%s takes from %d to %d arguments, not %d", c.title(), least, most, n)
	}
}

// accept converts an argument to a parameter's type, if Hive does that unasked.
func (c *call) accept(i int, param string) error {
	from, to := c.args[i].Type, namedTypes[param]
	ok := from.Kind == to.Kind || from.Kind == column.String && to.Kind != column.Bool
	switch param {
	case "any":
		return nil
	case "number":
		if from.Numeric() {
			return nil
		}
		if to = double; from.Kind == column.Null {
			to = integer
		}
	case "int", "bigint":
		if from.Kind == column.Int {
			return nil
		}
		to = bigint
	case "double":
		ok = ok || from.Numeric()
	case "date", "timestamp":
		ok = ok || isMoment(from)
	case "string":
		ok = ok || !from.InBytes()
	}
	switch {
	case ok || from.Kind == column.Null:
		return c.convert(i, to)
	case isMoment(from) && param == "number":
		return fmt.Errorf("%s takes numbers, not %v; use date_add, datediff or INTERVAL", c.title(), from)
	default:
		return fmt.Errorf("argument %d of %s must be of type %s, not %v", i+1, c.title(), param, from)
	}
}

func (c *call) convert(i int, to column.Type) (err error) {
	c.args[i], err = Cast(c.args[i], to)
	return err
}

// constant returns an integer argument that must not depend on the row.
func (c *call) constant(i, least, most int) (int, error) {
	arg := c.args[i]
	if n := int(arg.Value.Int); !arg.varies() && !arg.isNull() && arg.Type.Kind == column.Int && least <= n && n <= most {
		return n, nil
	}
	return 0, fmt.Errorf("argument %d of %s must be a constant from %d to %d", i+1, c.title(), least, most)
}

// title names the call in messages.
func (c *call) title() string {
	if slices.Contains(infix, c.name) || c.name == "not" || c.name == "in" || c.name == "case" {
		return strings.ToUpper(c.name)
	}
	if strings.HasPrefix(c.name, "$plus_") {
		return "+ INTERVAL"
	}
	return strings.TrimPrefix(c.name, "$")
}

func isMoment(t column.Type) bool { return t.Kind == column.Date || t.Kind == column.Timestamp }
