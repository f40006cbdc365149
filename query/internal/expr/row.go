package expr

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

// maxText bounds the bytes that one function makes for one batch.
const maxText = 128 << 20

var errTooMuchText = fmt.Errorf("a function made over %d MiB of text from one batch of rows; use shorter strings", maxText>>20)

// A row is the arguments and the result of a function that works on one row at a time.
// The function sets a number, appends to out.Text, makes the result NULL, or sets err.
type row struct {
	args []*column.Vector
	out  *column.Vector
	i    int
	err  error
}

// each defines a function by its signature, as [call.takes] reads it.
func each(signature string, f func(r *row)) binder {
	return func(c *call) error {
		c.run = perRow(f)
		return c.takes(signature)
	}
}

// fallible marks a function that refuses some arguments.
func fallible(f binder) binder {
	return func(c *call) error {
		c.mayFail = true
		return f(c)
	}
}

// lenient marks a function that deals with NULL arguments itself.
func lenient(f binder) binder {
	return func(c *call) error {
		c.lenient = true
		return f(c)
	}
}

// perRow calls f for each row that is not yet NULL.
func perRow(f func(r *row)) kernel {
	r := new(row)
	return func(out *column.Vector, args []*column.Vector) error {
		*r = row{args: args, out: out}
		for n := out.Len(); r.i < n && r.err == nil; r.i++ {
			if out.IsNull(r.i) {
				continue
			}
			start := len(out.Text)
			if f(r); len(out.Bytes) > 0 {
				out.Bytes[r.i] = slices.Clip(out.Text[start:])
			}
		}
		return r.err
	}
}

func (r *row) int(arg int) int64        { return r.args[arg].Ints[r.i] }
func (r *row) wide(arg int) decimal.Int { return wide(r.args[arg], r.i) }
func (r *row) double(arg int) float64   { return r.args[arg].Doubles[r.i] }
func (r *row) text(arg int) []byte      { return r.args[arg].Bytes[r.i] }

// thirdOr returns the third argument, an integer that may be left out.
func (r *row) thirdOr(absent int64) int64 {
	if len(r.args) > 2 {
		return r.int(2)
	}
	return absent
}

func (r *row) setInt(n int64)      { r.out.Ints[r.i] = n }
func (r *row) setDouble(f float64) { r.out.Doubles[r.i] = f }
func (r *row) setNull()            { r.out.SetNull(r.i) }

// setOrNull sets an exact result, or NULL if there is none or its type cannot hold it.
func (r *row) setOrNull(n decimal.Int, ok bool) {
	if ok && holds(&r.out.Type, n) {
		r.out.SetWide(r.i, n.High, n.Low)
	} else {
		r.setNull()
	}
}

// setOrFail is setOrNull for arithmetic, where overflow ends the query.
func (r *row) setOrFail(n decimal.Int, ok bool) {
	switch {
	case ok && holds(&r.out.Type, n):
		r.out.SetWide(r.i, n.High, n.Low)
	case len(r.args) == 1:
		r.err = fmt.Errorf("the result for %s overflows %v; cast it to double", r.args[0].AppendText(nil, r.i), r.out.Type)
	default:
		r.err = fmt.Errorf("the result for %s and %s overflows %v; cast one of them to double",
			r.args[0].AppendText(nil, r.i), r.args[1].AppendText(nil, r.i), r.out.Type)
	}
}

// put appends to a result in bytes.
func (r *row) put(s []byte) {
	if len(r.out.Text)+len(s) > maxText {
		r.err = errTooMuchText
		return
	}
	r.out.Text = append(r.out.Text, s...)
}

// A pattern is a string argument that is compiled whenever it changes.
type pattern[P any] struct {
	compile  func(source string) (P, error)
	source   string
	compiled P
	valid    bool
}

func (p *pattern[P]) set(source []byte) (err error) {
	if !p.valid || p.source != string(source) {
		p.source = string(source)
		p.compiled, err = p.compile(p.source)
		p.valid = err == nil
	}
	return err
}

// withPattern is [each] for a function whose second argument is a pattern. One that is
// constant is checked at once.
func withPattern[P any](signature string, compile func(string) (P, error), f func(r *row, p P)) binder {
	return func(c *call) error {
		p := &pattern[P]{compile: compile}
		c.run = perRow(func(r *row) {
			if r.err = p.set(r.text(1)); r.err == nil {
				f(r, p.compiled)
			}
		})
		if err := c.takes(signature); err != nil {
			return err
		}
		if c.args[1].varies() {
			c.mayFail = true
			return nil
		}
		return p.set(c.args[1].Value.Bytes)
	}
}
