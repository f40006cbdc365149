package plan

import (
	"encoding/gob"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
)

func init() {
	for _, n := range []Node{
		&Scan{}, &Values{}, &Filter{}, &Project{}, &Aggregate{}, &Join{}, &Sort{}, &Limit{}, &Union{}, &Flatten{}, &Stream{},
	} {
		gob.Register(n)
	}
}

// NewScan returns a scan of all of a table's rows and columns.
func NewScan(t format.Table) *Scan {
	columns := make([]int, len(t.Fields))
	for i := range columns {
		columns[i] = i
	}
	return &Scan{Table: t, Columns: columns}
}

// Refs returns a reference to each field.
func Refs(fields []column.Field) []*expr.Expr {
	refs := make([]*expr.Expr, len(fields))
	for i, field := range fields {
		refs[i] = expr.Ref(i, field.Type)
	}
	return refs
}

// Names returns the name of each field.
func Names(fields []column.Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

func (n *Scan) Fields() []column.Field {
	fields := make([]column.Field, len(n.Columns))
	for i, picked := range n.Columns {
		fields[i] = n.Table.Fields[picked]
	}
	return fields
}

func (n *Project) Fields() []column.Field {
	fields := make([]column.Field, len(n.Exprs))
	for i, e := range n.Exprs {
		fields[i] = column.Field{Name: n.Names[i], Type: e.Type}
	}
	return fields
}

// Fields names the keys and the calls by their text.
func (n *Aggregate) Fields() []column.Field {
	names := Names(n.Input.Fields())
	fields := make([]column.Field, 0, len(n.Keys)+len(n.Calls))
	for _, key := range n.Keys {
		fields = append(fields, column.Field{Name: Label(key, names), Type: key.Type})
	}
	for _, call := range n.Calls {
		fields = append(fields, column.Field{Name: shorten(callText(call, names)), Type: call.Type})
	}
	return fields
}

func (n *Flatten) Fields() []column.Field {
	fields := n.Input.Fields()
	return slices.Concat(fields[:n.Column], fields[n.Column].Type.Fields, fields[n.Column+1:])
}

func (n *Values) Fields() []column.Field { return slices.Clip(n.Schema) }
func (n *Filter) Fields() []column.Field { return n.Input.Fields() }
func (n *Join) Fields() []column.Field   { return slices.Concat(n.Left.Fields(), n.Right.Fields()) }
func (n *Sort) Fields() []column.Field   { return n.Input.Fields() }
func (n *Limit) Fields() []column.Field  { return n.Input.Fields() }
func (n *Union) Fields() []column.Field  { return n.Parts[0].Fields() }
func (n *Stream) Fields() []column.Field { return slices.Clip(n.Schema) }

func (*Scan) Inputs() []Node        { return nil }
func (*Values) Inputs() []Node      { return nil }
func (n *Filter) Inputs() []Node    { return []Node{n.Input} }
func (n *Project) Inputs() []Node   { return []Node{n.Input} }
func (n *Aggregate) Inputs() []Node { return []Node{n.Input} }
func (n *Join) Inputs() []Node      { return []Node{n.Left, n.Right} }
func (n *Sort) Inputs() []Node      { return []Node{n.Input} }
func (n *Limit) Inputs() []Node     { return []Node{n.Input} }
func (n *Union) Inputs() []Node     { return n.Parts }
func (n *Flatten) Inputs() []Node   { return []Node{n.Input} }
func (n *Stream) Inputs() []Node    { return []Node{n.Input} }

// Exprs returns the expressions of a node itself, without those of its inputs.
func Exprs(n Node) (all []*expr.Expr) {
	switch n := n.(type) {
	case *Scan:
		if n.Filter != nil {
			all = append(all, n.Filter)
		}
	case *Filter:
		all = append(all, n.Condition)
	case *Project:
		all = append(all, n.Exprs...)
	case *Aggregate:
		all = append(all, n.Keys...)
		for _, call := range n.Calls {
			all = append(all, call.Args...)
		}
	case *Join:
		if all = slices.Concat(n.LeftKeys, n.RightKeys); n.On != nil {
			all = append(all, n.On)
		}
	case *Sort:
		for _, key := range n.Keys {
			all = append(all, key.Expr)
		}
	}
	return all
}

// WithInputs returns a copy of a node that has other inputs, with the same columns.
func WithInputs(n Node, inputs ...Node) Node {
	switch n := n.(type) {
	case *Filter:
		return &Filter{inputs[0], n.Condition}
	case *Project:
		return &Project{inputs[0], n.Exprs, n.Names}
	case *Aggregate:
		return &Aggregate{inputs[0], n.Keys, n.Calls}
	case *Join:
		join := *n
		join.Left, join.Right = inputs[0], inputs[1]
		return &join
	case *Sort:
		return &Sort{inputs[0], n.Keys}
	case *Limit:
		return &Limit{inputs[0], n.Offset, n.Count}
	case *Union:
		return &Union{inputs}
	case *Flatten:
		return &Flatten{inputs[0], n.Column}
	case *Stream:
		stream := *n
		stream.Input = inputs[0]
		return &stream
	default:
		return n
	}
}
