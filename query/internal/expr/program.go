package expr

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
)

// A Program evaluates expressions, an operator at a time for all of a batch's rows.
type Program struct {
	roots   []*node
	results []*column.Vector
	task    Counter // or nil

	batch  *column.Batch
	scope  scope
	scopes uint64 // how many there have been

	// Intermediate results are on a stack, so that a long expression needs few of them.
	// The first used slots are taken, and the first pinned stay so until the scope ends.
	stack        []*slot
	used, pinned int
}

// A scope is the rows for which values are wanted: all, or those that reach a part of
// a conditional. The vectors that are computed in it have only those rows.
type scope struct {
	id    uint64
	count int
	rows  []int32 // nil for all
}

type slot struct {
	column.Vector
	rows []int32
}

// Eval returns a vector for each expression. They may be the batch's own, and are valid
// until the next call. Columns to which no expression refers may be nil.
func (p *Program) Eval(b *column.Batch) (_ []*column.Vector, err error) {
	p.batch, p.used, p.pinned = b, 0, 0
	p.enter(b.Rows, nil)
	for i, root := range p.roots {
		if p.results[i], err = p.eval(root); err != nil {
			return nil, err
		}
	}
	return p.results, nil
}

func (p *Program) enter(count int, rows []int32) {
	p.scopes++
	p.scope = scope{p.scopes, count, rows}
}

func (p *Program) push() *slot {
	if p.used == len(p.stack) {
		p.stack = append(p.stack, new(slot))
	}
	p.used++
	return p.stack[p.used-1]
}

// release frees the slots from mark on, as far as they are not pinned.
func (p *Program) release(mark int) { p.used = max(mark, p.pinned) }

// vector takes a vector with the scope's number of rows, whose values are yet to be set.
func (p *Program) vector(t *column.Type) *column.Vector {
	v := &p.push().Vector
	v.Type, v.Ints, v.Doubles, v.Bytes = *t, v.Ints[:0], v.Doubles[:0], v.Bytes[:0]
	v.Resize(p.scope.count)
	return v
}

// list takes room for some of the scope's rows.
func (p *Program) list() []int32 {
	s := p.push()
	s.rows = slices.Grow(s.rows[:0], p.scope.count)
	return s.rows[:p.scope.count]
}

func (p *Program) eval(n *node) (v *column.Vector, err error) {
	switch {
	case n.scope == p.scope.id:
		return n.result, nil
	case n.op == OpLiteral:
		return p.literal(n), nil
	case n.op == OpRef:
		v, err = p.ref(n)
	default:
		v, err = p.compute(n)
	}
	if n.users > 1 {
		n.result, n.scope, p.pinned = v, p.scope.id, p.used
	}
	return v, err
}

// evalRows evaluates n for some of the scope's rows, which are in order.
func (p *Program) evalRows(n *node, rows []int32) (*column.Vector, error) {
	if len(rows) == p.scope.count {
		return p.eval(n)
	}
	outer, pinned := p.scope, p.pinned
	if outer.rows != nil {
		inBatch := p.list()[:len(rows)]
		for i, row := range rows {
			inBatch[i] = outer.rows[row]
		}
		rows = inBatch
	}
	p.enter(len(rows), rows)
	v, err := p.eval(n)
	p.scope, p.pinned = outer, pinned
	return v, err
}

func (p *Program) ref(n *node) (*column.Vector, error) {
	columns := p.batch.Columns
	if n.column >= len(columns) || columns[n.column] == nil || columns[n.column].Type.Kind != n.typ.Kind || columns[n.column].Len() != p.batch.Rows {
		return nil, fmt.Errorf("column %d is no %v of %d rows: %w", n.column, n.typ, p.batch.Rows, errMalformed)
	}
	if p.scope.rows == nil {
		return columns[n.column], nil
	}
	v := &p.push().Vector
	v.Gather(columns[n.column], p.scope.rows)
	return v, nil
}

func (p *Program) literal(n *node) *column.Vector {
	v, value := p.vector(&n.typ), n.value
	if value.Null {
		value, v.Nulls = column.Value{}, filled(v.Nulls, p.scope.count, true)
	}
	if n.typ.Kind == column.Decimal && value.High != value.Int>>63 {
		v.High = filled(v.High, p.scope.count, value.High)
	}
	fill(v.Ints, value.Int)
	fill(v.Doubles, value.Double)
	fill(v.Bytes, value.Bytes)
	return v
}

func fill[T any](s []T, value T) {
	if len(s) > 0 {
		s[0] = value
	}
	for done := 1; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

func filled[T any](s []T, n int, value T) []T {
	s = slices.Grow(s[:0], n)[:n]
	fill(s, value)
	return s
}

// compute evaluates a call, and frees the slots of its arguments.
func (p *Program) compute(n *node) (out *column.Vector, err error) {
	switch n.op {
	case "and", "or":
		return p.connect(n)
	case "case", "coalesce":
		return p.choose(n)
	}
	mark := p.used
	for i, arg := range n.args {
		if n.inputs[i], err = p.eval(arg); err != nil {
			return nil, err
		}
	}
	out = p.vector(&n.typ)
	for _, input := range n.inputs {
		if !n.lenient {
			addNulls(out, input.Nulls)
		}
	}
	if err = n.run(out, n.inputs); n.tally != nil && n.tally.bad > 0 && p.task != nil {
		p.task.Count(n.tally.counter, int64(n.tally.bad))
	}
	for row, isNull := range out.Nulls {
		if isNull {
			out.SetNull(row)
		}
	}
	last := p.used - 1
	p.release(mark)
	p.stack[p.used], p.stack[last] = p.stack[last], p.stack[p.used]
	p.used++
	return out, err
}

func addNulls(v *column.Vector, nulls []bool) {
	if len(v.Nulls) == 0 {
		v.Nulls = append(v.Nulls, nulls...)
		return
	}
	for row, isNull := range nulls {
		v.Nulls[row] = v.Nulls[row] || isNull
	}
}

// A Filter finds the rows for which a condition is true.
type Filter struct {
	program *Program
	rows    []int32
}

// NewFilter prepares a condition. Each of its conjuncts sees only the rows that passed those before it.
func NewFilter(condition *Expr) (*Filter, error) {
	if condition != nil && condition.Type.Kind != column.Bool && condition.Type.Kind != column.Null {
		return nil, fmt.Errorf("a condition must be boolean, not %v", condition.Type)
	}
	program, err := compile([]*Expr{condition}, true)
	if err != nil {
		return nil, err
	}
	return &Filter{program: program}, nil
}

// Select returns the rows that pass, in order. They are valid until the next call.
func (f *Filter) Select(b *column.Batch) (rows []int32, err error) {
	results, err := f.program.Eval(b)
	if err != nil {
		return nil, err
	}
	f.rows = slices.Grow(f.rows[:0], b.Rows)
	rows, passed := f.rows[:b.Rows], 0
	for row, is := range results[0].Ints {
		rows[passed] = int32(row)
		passed += int(is & 1)
	}
	return rows[:passed], nil
}
