package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

// A reader reads the tests' notation, in which all is a call: +(1, cast('2', int)).
// If it has a batch, each value becomes a column of it, unless a function needs a constant.
type reader struct {
	tokens []string
	batch  *column.Batch
}

var token = regexp.MustCompile(`'[^']*'|[(),]|[^\s(),']+`)

func (r *reader) next() (word string) {
	word, r.tokens = r.tokens[0], r.tokens[1:]
	return word
}

func (r *reader) skip(word string) bool {
	found := len(r.tokens) > 0 && r.tokens[0] == word
	if found {
		r.next()
	}
	return found
}

func (r *reader) expr(constant bool) (*Expr, error) {
	name := r.next()
	if !r.skip("(") {
		return r.leaf(name, constant), nil
	}
	var args []*Expr
	for !r.skip(")") {
		if r.skip(","); name == "cast" && len(args) == 1 {
			return Cast(args[0], r.typeAndEnd())
		}
		arg, err := r.expr(len(args) > 0 && slices.Contains([]string{"round", "bround", "$field", "$bagproject"}, name))
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
	}
	return Call(name, args...)
}

func (r *reader) typeAndEnd() (t column.Type) {
	defer r.skip(")")
	name := r.next()
	if name == "tinyint" {
		return column.IntOf(8)
	}
	if t = namedTypes[name]; r.skip("(") {
		t.Kind = column.Decimal
		t.Precision, _ = strconv.Atoi(r.next())
		r.skip(",")
		t.Scale, _ = strconv.Atoi(r.next())
		r.skip(")")
	}
	return t
}

func (r *reader) leaf(word string, constant bool) *Expr {
	e := null(column.Type{})
	if n, err := strconv.ParseInt(word, 10, 64); err == nil {
		if e = Literal(bigint, column.Value{Int: n}); n == int64(int32(n)) {
			e.Type = integer
		}
	} else if n, precision, scale, ok := decimal.Literal(word); ok {
		e = Literal(column.DecimalOf(precision, scale), column.Value{High: n.High, Int: n.Low})
	} else if f, err := strconv.ParseFloat(word, 64); err == nil {
		e = Literal(double, column.Value{Double: f})
	} else if word == "true" || word == "false" {
		e = truth(word == "true")
	} else if word != "NULL" {
		e = Literal(text, column.Value{Bytes: []byte(word[1 : len(word)-1])})
	}
	if r.batch == nil || constant {
		return e
	}
	v := &column.Vector{Type: e.Type}
	for range r.batch.Rows {
		v.Append(e.Value)
	}
	r.batch.Columns = append(r.batch.Columns, v)
	return Ref(len(r.batch.Columns)-1, e.Type)
}

func read(source string, b *column.Batch) (*Expr, error) {
	return (&reader{token.FindAllString(source, -1), b}).expr(false)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func show(v *column.Vector, row int) string { return literalText(Literal(v.Type, v.Value(row))) }

// outcome returns the value as EXPLAIN shows it and the type, or else the error.
func outcome(source string, inColumns bool) (value, typ string) {
	b := &column.Batch{Rows: 3}
	var columns *column.Batch
	if inColumns {
		columns = b
	}
	e, err := read(source, columns)
	if err != nil {
		return "error: " + err.Error(), ""
	}
	results, err := must(Compile(e)).Eval(b)
	switch {
	case err != nil && !e.MayFail():
		return fmt.Sprint("MayFail did not foresee ", err), ""
	case err != nil:
		return "error: " + err.Error(), ""
	}
	return show(results[0], 2), e.Type.String()
}

// check evaluates an expression both of constants and of columns. What is wanted
// is a value, perhaps with " :: " and its type, or "error: " and a part of the message.
func check(t *testing.T, source, want string) {
	t.Helper()
	want, wantType, typed := strings.Cut(want, " :: ")
	for _, inColumns := range []bool{false, true} {
		got, typ := outcome(source, inColumns)
		if part, fails := strings.CutPrefix(want, "error: "); fails && strings.HasPrefix(got, "error: ") && strings.Contains(got, part) {
			continue
		}
		if got != want || typed && typ != wantType {
			t.Errorf("%s (in columns: %v) = %s :: %s, want %s :: %s", source, inColumns, got, typ, want, wantType)
		}
	}
}

// checkTable checks lines of an expression, " => " and what is wanted.
func checkTable(t *testing.T, table string) {
	t.Helper()
	for line := range strings.Lines(table) {
		if line = strings.TrimSpace(line); line != "" {
			source, want, _ := strings.Cut(line, " => ")
			check(t, source, want)
		}
	}
}
