// Package expr is the expressions of both languages: their types, their functions, and
// their evaluation on batches.
//
// [Call] and [Cast] make expressions by Hive's rules. [Compile] applies the same rules again,
// so an expression from elsewhere is either sound or refused. Expressions may be shared
// freely; a [Program] or a [Filter] belongs to one goroutine.
package expr

import (
	"bytes"
	"math"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

// The values of [Expr.Op] that name no function.
const (
	OpRef     = "$ref"
	OpLiteral = "$literal"
	OpCast    = "$cast"
	OpParse   = "$parse"
)

// The limits of an expression. An operand that stands in several places counts once for each.
const (
	MaxDepth = 5000    // operators that each take the result of the one before
	MaxSize  = 200_000 // operators and operands in all
)

// An Expr is a typed expression over the columns of a batch. It is plain data, so that
// it can travel to a cluster, and is never changed once it is made.
type Expr struct {
	Op   string // an operator or a function, as [Call] names it
	Type column.Type
	Args []*Expr

	Column int          // of a reference
	Value  column.Value // of a literal

	size, depth int // of what is below it; they do not travel
}

// Ref returns a column of the input.
func Ref(index int, t column.Type) *Expr { return &Expr{Op: OpRef, Type: t, Column: index} }

// Literal returns a constant.
func Literal(t column.Type, value column.Value) *Expr {
	return &Expr{Op: OpLiteral, Type: t, Value: value}
}

var (
	boolean   = column.Of(column.Bool)
	integer   = column.IntOf(32)
	bigint    = column.Of(column.Int)
	double    = column.Of(column.Double)
	text      = column.Of(column.String)
	date      = column.Of(column.Date)
	timestamp = column.Of(column.Timestamp)
)

func null(t column.Type) *Expr { return Literal(t, column.Value{Null: true}) }

func truth(is bool) *Expr { return Literal(boolean, column.Value{Int: bit(is)}) }

func bit(is bool) int64 {
	if is {
		return 1
	}
	return 0
}

func apply(op string, t column.Type, args []*Expr) *Expr {
	e := &Expr{Op: op, Type: t, Args: args}
	for _, arg := range args {
		e.size, e.depth = min(e.size+arg.Size(), MaxSize), max(e.depth, arg.depth+1)
	}
	return e
}

// Size counts e's operators and operands, up to one more than [MaxSize].
func (e *Expr) Size() int { return e.size + 1 }

func (e *Expr) isNull() bool { return e.Op == OpLiteral && e.Value.Null }

func (e *Expr) varies() bool { return e.Op != OpLiteral }

// And returns the conjunction of the boolean parts that are not nil, or nil if there are none.
func And(parts ...*Expr) *Expr {
	var all []*Expr
	for _, part := range parts {
		all = append(all, Conjuncts(part)...)
	}
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	return apply("and", boolean, all)
}

// Conjuncts is the inverse of [And].
func Conjuncts(e *Expr) (parts []*Expr) {
	switch {
	case e == nil:
		return nil
	case e.Op != "and":
		return []*Expr{e}
	}
	for _, arg := range e.Args {
		parts = append(parts, Conjuncts(arg)...)
	}
	return parts
}

// contains reports whether e or any part of it passes a test. Nil has no parts.
func (e *Expr) contains(test func(*Expr) bool) bool {
	return e != nil && (test(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.contains(test) }))
}

// Refs visits each reference to a column. Nil has none.
func (e *Expr) Refs(visit func(column int)) {
	e.contains(func(part *Expr) bool {
		if part.Op == OpRef {
			visit(part.Column)
		}
		return false
	})
}

// MayFail reports whether some row could make e's evaluation fail, so that e
// must not be moved to where it would see more rows.
func (e *Expr) MayFail() bool {
	return e.contains(func(part *Expr) bool {
		if part.Op == OpRef || part.Op == OpLiteral {
			return false
		}
		c, err := bind(part.Op, part.Type, part.Args)
		return err != nil || c.mayFail
	})
}

// Substitute returns e with each reference replaced by an expression of the same
// type, and with what has thus become constant folded. Nil stays nil.
func (e *Expr) Substitute(replace func(ref *Expr) *Expr) *Expr {
	switch {
	case e == nil || e.Op == OpLiteral:
		return e
	case e.Op == OpRef:
		return replace(e)
	}
	args := make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.Substitute(replace)
	}
	if built, err := build(e.Op, e.Type, args); err == nil && built.Type.Equal(e.Type) {
		return built
	}
	return apply(e.Op, e.Type, args) // Compile says what is wrong with it
}

// Equal reports whether two expressions are written alike.
func (e *Expr) Equal(f *Expr) bool {
	if e == f || e == nil || f == nil {
		return e == f
	}
	a, b := e.Value, f.Value
	return e.Op == f.Op && e.Column == f.Column && e.Type.Equal(f.Type) && a.Null == b.Null && a.Int == b.Int &&
		(a.High == b.High || e.Type.Kind != column.Decimal) && math.Float64bits(a.Double) == math.Float64bits(b.Double) &&
		bytes.Equal(a.Bytes, b.Bytes) && slices.EqualFunc(e.Args, f.Args, (*Expr).Equal)
}

// wide returns a row of any vector that uses Ints.
func wide(v *column.Vector, row int) decimal.Int { return decimal.Wide(v.Wide(row)) }
