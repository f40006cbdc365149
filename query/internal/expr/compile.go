package expr

import (
	"errors"
	"fmt"
	"math"

	"github.com/sluice/sluice/query/internal/column"
)

var errMalformed = errors.New("an expression is malformed; this is a bug in sluice, please report the query")

// A node is an expression that is ready to run. Equal expressions have one node.
type node struct {
	id     int
	op     string
	typ    column.Type
	args   []*node
	column int
	value  column.Value

	run       kernel
	tally     *tally
	lenient   bool
	twoValued bool             // an AND or OR whose user treats NULL as false
	inputs    []*column.Vector // room for the values of args

	// A node that has several users keeps its result, which is for the rows of one scope.
	users  int
	result *column.Vector
	scope  uint64
}

type compiler struct {
	nodes map[string]*node // by a text that describes each
	size  int              // of the present expression so far, with its shorthands written out
}

// Compile prepares expressions for evaluation. What they have in common is computed once.
func Compile(exprs ...*Expr) (*Program, error) { return compile(exprs, false) }

func compile(exprs []*Expr, twoValued bool) (*Program, error) {
	c := compiler{nodes: map[string]*node{}}
	p := &Program{results: make([]*column.Vector, len(exprs))}
	for _, e := range exprs {
		if err := checkTree(e, new(int), 0); err != nil {
			return nil, err
		}
		c.size = 0
		root, err := c.node(e, twoValued)
		if err != nil {
			return nil, err
		}
		root.users++
		p.roots = append(p.roots, root)
	}
	return p, nil
}

// checkTree makes an expression of unknown origin safe to bind.
func checkTree(e *Expr, size *int, depth int) error {
	if *size++; e == nil || e.Column < 0 {
		return errMalformed
	}
	if err := checkLimits(*size, depth); err != nil {
		return err
	}
	for _, arg := range e.Args {
		if err := checkTree(arg, size, depth+1); err != nil {
			return err
		}
	}
	return checkType(e.Type, 0)
}

func (c *compiler) node(e *Expr, twoValued bool) (*node, error) {
	if c.size++; c.size > 2*MaxSize {
		return nil, checkLimits(c.size, 0)
	}
	n := &node{op: e.Op, typ: e.Type, column: e.Column, value: e.Value}
	if e.Op == OpRef || e.Op == OpLiteral {
		v := e.Value
		return c.intern(n, fmt.Sprint(e.Column, v.Null, v.Int, v.High, math.Float64bits(v.Double))+" "+string(v.Bytes)), nil
	}
	bound, err := bind(e.Op, e.Type, e.Args)
	switch {
	case err != nil:
		return nil, err
	case bound.instead != nil && bound.instead.Type.Equal(e.Type):
		return c.node(bound.instead, twoValued)
	case bound.instead != nil || !bound.result.Equal(e.Type):
		return nil, errMalformed
	}
	n.op, n.run, n.tally, n.lenient = bound.name, bound.run, bound.tally, bound.lenient
	n.twoValued = twoValued && (n.op == "and" || n.op == "or")
	ids := make([]int, len(bound.args))
	for i, arg := range bound.args {
		isWhen := n.op == "case" && i%2 == 0 && i < len(bound.args)-1
		operand, err := c.node(arg, n.twoValued || isWhen)
		if err != nil {
			return nil, err
		}
		n.args, ids[i] = append(n.args, operand), operand.id
	}
	n.args = n.args[:len(n.args)-bound.known]
	return c.intern(n, fmt.Sprint(n.twoValued, ids)), nil
}

// intern returns the node that is equal to n, given what sets n apart besides its operator and type.
func (c *compiler) intern(n *node, key string) *node {
	key = n.op + " " + n.typ.String() + " " + key
	if known := c.nodes[key]; known != nil {
		return known
	}
	for _, arg := range n.args {
		arg.users++
	}
	n.id, n.inputs = len(c.nodes), make([]*column.Vector, len(n.args))
	c.nodes[key] = n
	return n
}
