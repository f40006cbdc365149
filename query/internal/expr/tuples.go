package expr

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/query/internal/column"
)

func init() {
	define(map[string]binder{
		"$tokenize":   shorthand("string, string?", bindTokenize),
		"$tuple":      lenient(shorthand("any...", bindTuple)),
		"$field":      shorthand("any, int", bindField),
		"$size":       shorthand("any -> bigint", bindSize),
		"$bagproject": shorthand("any, int...", bindBagProject),
	})
}

// expect checks that the first argument is a tuple or a bag.
func (c *call) expect(kind column.Kind) error {
	if t := c.args[0].Type; t.Kind != kind {
		return fmt.Errorf("%s cannot be applied to %v", c.title(), t)
	}
	return nil
}

func (r *row) putEncoded(v *column.Vector, row int) {
	if r.out.Text = v.Encode(r.out.Text, row, column.Order{}); len(r.out.Text) > maxText {
		r.err = errTooMuchText
	}
}

func bindTokenize(c *call) error {
	token := &column.Vector{Type: text, Bytes: make([][]byte, 1)}
	delimiters := newCharacters(` ",()*`)
	c.result = column.Type{Kind: column.Bag, Fields: []column.Field{{Name: "token", Type: text}}}
	c.run = perRow(func(r *row) {
		if len(r.args) > 1 && delimiters.all != string(r.text(1)) {
			delimiters = newCharacters(string(r.text(1)))
		}
		for s := r.text(0); len(s) > 0; {
			at, size := delimiters.first(s)
			if token.Bytes[0], s = s[:at], s[at+size:]; at > 0 {
				r.putEncoded(token, 0)
			}
		}
	})
	return nil
}

// characters is a set that is prepared once, which [bytes.IndexAny] would do at each call.
type characters struct {
	all    string
	starts [256]bool
}

func newCharacters(all string) *characters {
	c := &characters{all: all}
	for i := range all {
		c.starts[all[i]] = true
	}
	return c
}

// first returns the place and the size of the first of the characters in s, or else its length.
func (c *characters) first(s []byte) (at, size int) {
	for at, b := range s {
		if !c.starts[b] {
			continue
		}
		if r, size := utf8.DecodeRune(s[at:]); b < utf8.RuneSelf || strings.ContainsRune(c.all, r) {
			return at, size
		}
	}
	return len(s), 0
}

func bindTuple(c *call) error {
	c.result = column.Type{Kind: column.Tuple}
	for _, arg := range c.args {
		c.result.Fields = append(c.result.Fields, column.Field{Type: arg.Type})
	}
	c.run = perRow(func(r *row) {
		for _, v := range r.args {
			r.putEncoded(v, r.i)
		}
	})
	return nil
}

func bindField(c *call) error {
	if err := c.expect(column.Tuple); err != nil {
		return err
	}
	fields := c.args[0].Type.Fields
	index, err := c.constant(1, 0, len(fields)-1)
	if err != nil {
		return err
	}
	leading := column.NewBatch(column.Types(fields[:index+1]))
	c.result, c.run = fields[index].Type, perRow(func(r *row) {
		leading.Clear()
		leading.Decode(r.text(0))
		copyRow(r.out, r.i, leading.Columns[index], 0)
	})
	return nil
}

// eachTuple decodes the tuples of a bag into a batch, one at a time.
func eachTuple(bag []byte, tuple *column.Batch, visit func()) {
	for len(bag) > 0 {
		tuple.Clear()
		bag = tuple.Decode(bag)
		visit()
	}
}

func bindSize(c *call) error {
	t := c.args[0].Type
	if t.Kind == column.Tuple {
		c.run = perRow(func(r *row) { r.setInt(int64(len(t.Fields))) })
		return nil
	}
	tuple := column.NewBatch(column.Types(t.Fields))
	c.run = perRow(func(r *row) {
		r.setInt(0)
		eachTuple(r.text(0), tuple, func() { r.out.Ints[r.i]++ })
	})
	return c.expect(column.Bag)
}

func bindBagProject(c *call) error {
	if err := c.expect(column.Bag); err != nil {
		return err
	}
	fields := c.args[0].Type.Fields
	tuple := column.NewBatch(column.Types(fields))
	var picked []*column.Vector
	c.result = column.Type{Kind: column.Bag}
	for i := 1; i < len(c.args); i++ {
		index, err := c.constant(i, 0, len(fields)-1)
		if err != nil {
			return err
		}
		picked, c.result.Fields = append(picked, tuple.Columns[index]), append(c.result.Fields, fields[index])
	}
	c.run = perRow(func(r *row) {
		eachTuple(r.text(0), tuple, func() {
			for _, v := range picked {
				r.putEncoded(v, 0)
			}
		})
	})
	return nil
}
