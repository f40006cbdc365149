package expr

import "github.com/sluice/sluice/query/internal/column"

// BadFields starts the name of the counter of a column's fields that did not parse.
// The column's name follows.
const BadFields = "bad fields in "

// A Counter is a running task.
type Counter interface{ Count(name string, n int64) }

// Parse is [Cast] for a field of a file that was read without a type. Those that are
// no value of the type are counted under the field's name: see [Program.CountIn].
func Parse(field *Expr, to column.Type, name string) (*Expr, error) {
	if field.Type.Equal(to) {
		return field, nil
	}
	return build(OpParse, to, []*Expr{field, Literal(text, column.Value{Bytes: []byte(name)})})
}

// A tally is how many fields one call has not been able to parse in a batch.
type tally struct {
	counter string
	bad     int
}

func bindParse(c *call) error {
	if err := c.takes("string, string"); err != nil {
		return err
	} else if _, err := Cast(Ref(0, text), c.result); err != nil {
		return err
	} else if c.result.InBytes() {
		return errMalformed
	}
	c.tally, c.known = &tally{counter: BadFields + string(c.args[1].Value.Bytes)}, 1
	c.run = func(out *column.Vector, args []*column.Vector) error {
		c.tally.bad = out.Parse(args[0].Bytes)
		return nil
	}
	return nil
}

// CountIn has the program count the fields that it cannot parse.
func (p *Program) CountIn(task Counter) { p.task = task }

// CountIn is [Program.CountIn].
func (f *Filter) CountIn(task Counter) { f.program.task = task }
