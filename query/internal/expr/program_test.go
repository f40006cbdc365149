package expr

import (
	"errors"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

func number(n int64) *Expr { return Literal(bigint, column.Value{Int: n}) }

func word(s string) *Expr { return Literal(text, column.Value{Bytes: []byte(s)}) }

func batchOf(t column.Type, columns ...[]column.Value) *column.Batch {
	b := column.NewBatch(slices.Repeat([]column.Type{t}, len(columns)))
	for i, values := range columns {
		b.Rows = len(values)
		for _, value := range values {
			b.Columns[i].Append(value)
		}
	}
	return b
}

func drawExact(t *rapid.T, rows int) *column.Vector {
	precision := rapid.IntRange(1, column.MaxPrecision).Draw(t, "precision")
	typ := column.DecimalOf(precision, rapid.IntRange(0, precision).Draw(t, "scale"))
	v := &column.Vector{Type: rapid.SampledFrom([]column.Type{typ, typ, integer, bigint}).Draw(t, "type")}
	size := rapid.IntRange(0, 126).Draw(t, "bits")
	for range rows {
		n := decimal.Wide(rapid.Int64().Draw(t, "high")>>min(127-size, 63), rapid.Int64().Draw(t, "low"))
		if size < 64 {
			n = decimal.Of(rapid.SampledFrom([]int64{n.Low, math.MinInt64, math.MaxInt64}).Draw(t, "edge") >> (63 - size))
		}
		for !holds(&v.Type, n) {
			n, _ = n.Round(1, 0, decimal.Down)
		}
		v.Append(column.Value{High: n.High, Int: n.Low, Null: rapid.IntRange(0, 9).Draw(t, "null") == 9})
	}
	return v
}

func rational(v *column.Vector, row int) *big.Rat {
	r, _ := new(big.Rat).SetString(show(v, row))
	return r
}

// inType returns x as a value of an exact type prints, and whether the type holds it.
func inType(x *big.Rat, t column.Type) (string, bool) {
	if t.Kind == column.Int {
		n := new(big.Int).Quo(x.Num(), x.Denom())
		return n.String(), n.IsInt64() && n.Int64()<<(64-t.Bits)>>(64-t.Bits) == n.Int64()
	}
	rounded, _ := new(big.Rat).SetString(x.FloatString(t.Scale)) // which rounds halves away from zero
	digits := strings.TrimLeft(strings.ReplaceAll(rounded.FloatString(t.Scale), ".", ""), "-0")
	return rounded.FloatString(t.Scale), len(digits) <= t.Precision
}

func TestExactNumbersEqualRationals(t *testing.T) {
	whole := func(x, y *big.Rat) *big.Rat {
		q := new(big.Rat).Quo(x, y)
		return q.SetInt(new(big.Int).Quo(q.Num(), q.Denom()))
	}
	operators := map[string]func(z, x, y *big.Rat) *big.Rat{
		"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo,
		"div":  func(_, x, y *big.Rat) *big.Rat { return whole(x, y) },
		"%":    func(z, x, y *big.Rat) *big.Rat { return z.Sub(x, z.Mul(whole(x, y), y)) },
		OpCast: func(_, x, _ *big.Rat) *big.Rat { return x },
		"<=":   nil,
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			rows := rapid.IntRange(1, 4).Draw(t, "rows")
			a, b := drawExact(t, rows), drawExact(t, rows)
			for op, exact := range operators {
				e := must(Cast(Ref(0, a.Type), b.Type))
				if op != OpCast {
					e = must(Call(op, Ref(0, a.Type), Ref(1, b.Type)))
				}
				if e.Type.Kind == column.Double {
					continue
				}
				want, overflows := slices.Repeat([]string{"NULL"}, rows), false
				for row := range rows {
					switch x, y := rational(a, row), rational(b, row); {
					case x == nil || op != OpCast && (y == nil || y.Sign() == 0 && slices.Contains([]string{"/", "div", "%"}, op)):
					case exact == nil:
						want[row] = literalText(truth(x.Cmp(y) <= 0))
					default:
						if value, fits := inType(exact(new(big.Rat), x, y), e.Type); fits {
							want[row] = value
						} else {
							overflows = op != OpCast
						}
					}
				}
				results, err := must(Compile(e)).Eval(&column.Batch{Rows: rows, Columns: []*column.Vector{a, b}})
				if (err != nil) != overflows || overflows && !e.MayFail() {
					t.Fatalf("%v %s %v: error %v, MayFail %v; want overflow: %v", a, op, b, err, e.MayFail(), overflows)
				}
				for row := 0; row < rows && err == nil; row++ {
					if got := show(results[0], row); got != want[row] {
						t.Fatalf("%s %s %s as %v = %s, want %s", show(a, row), op, show(b, row), e.Type, got, want[row])
					}
				}
			}
		}
	})
}

var errOverflow = errors.New("overflow")

// interpret is the reference for conditionals: a row at a time, and as lazy as SQL allows. Nil is NULL.
func interpret(e *Expr, b *column.Batch, row int) (*int64, error) {
	switch e.Op {
	case OpRef:
		return interpret(Literal(e.Type, b.Columns[e.Column].Value(row)), b, row)
	case OpLiteral:
		if e.Value.Null {
			return nil, nil
		}
		return &e.Value.Int, nil
	}
	var values []int64
	for i := 0; i < len(e.Args); i++ {
		v, err := interpret(e.Args[i], b, row)
		switch isWhen := e.Op == "case" && i%2 == 0 && i < len(e.Args)-1; {
		case err != nil:
			return nil, err
		case isWhen && (v == nil || *v == 0):
			i++
		case isWhen:
		case e.Op == "case", v != nil && (e.Op == "coalesce" || e.Op == "and" && *v == 0 || e.Op == "or" && *v == 1):
			return v, nil
		case v != nil:
			values = append(values, *v)
		}
	}
	switch {
	case e.Op == "isnull":
		return new(bit(len(values) == 0)), nil
	case len(values) < len(e.Args):
		return nil, nil
	case e.Op == "not":
		return new(1 - values[0]), nil
	case e.Op == "<":
		return new(bit(values[0] < values[1])), nil
	case e.Op != "+":
		return &values[0], nil
	}
	if sum := new(big.Int).Add(big.NewInt(values[0]), big.NewInt(values[1])); sum.IsInt64() {
		return new(sum.Int64()), nil
	}
	return nil, errOverflow
}

func TestConditionalsEqualAnInterpreter(t *testing.T) {
	values := rapid.SampledFrom([]column.Value{{Null: true}, {}, {Int: 1}, {Int: 2}, {Int: -1}, {Int: 3}, {Null: true}, {Int: math.MaxInt64}})
	rapid.Check(t, func(t *rapid.T) {
		// Each step uses earlier ones, so that much is shared between scopes.
		numbers, truths := []*Expr{Ref(0, bigint), Ref(1, bigint), Ref(2, bigint), number(1)}, []*Expr{must(Call("isnull", Ref(0, bigint)))}
		pick := func(from []*Expr) *Expr { return from[len(from)-1-rapid.IntRange(0, len(from)-1).Draw(t, "operand")] }
		for range 12 {
			switch op := rapid.SampledFrom([]string{"<", "case", "and", "or", "+", "coalesce", "not"}).Draw(t, "op"); op {
			case "<":
				truths = append(truths, must(Call(op, pick(numbers), pick(numbers))))
			case "not":
				truths = append(truths, must(Call(op, pick(truths))))
			case "and", "or":
				truths = append(truths, must(Call(op, pick(truths), pick(truths))))
			case "case":
				numbers = append(numbers, must(Call(op, pick(truths), pick(numbers), pick(truths), pick(numbers), pick(numbers))))
			default:
				numbers = append(numbers, must(Call(op, pick(numbers), pick(numbers))))
			}
		}
		exprs := []*Expr{pick(truths), pick(numbers), pick(numbers), pick(truths)}
		program, filter := must(Compile(exprs...)), must(NewFilter(exprs[0]))
		for range 5 {
			columns := rapid.SliceOfN(values, 8, 8)
			b := batchOf(bigint, columns.Draw(t, "a"), columns.Draw(t, "b"), columns.Draw(t, "c"))
			var safe, passing []int32
			var want [][]*int64
			for row := range b.Rows {
				results, errs := make([]*int64, len(exprs)), make([]error, len(exprs))
				for i, e := range exprs {
					results[i], errs[i] = interpret(e, b, row)
				}
				if errors.Join(errs...) != nil {
					continue
				}
				if results[0] != nil && *results[0] == 1 {
					passing = append(passing, int32(len(safe)))
				}
				safe, want = append(safe, int32(row)), append(want, results)
			}
			for i, v := range b.Columns {
				b.Rows, b.Columns[i] = len(safe), new(column.Vector)
				b.Columns[i].Gather(v, safe)
			}
			for i, v := range must(program.Eval(b)) {
				for row := range b.Rows {
					if w := want[row][i]; v.IsNull(row) != (w == nil) || w != nil && v.Ints[row] != *w || w == nil && v.Ints[row] != 0 {
						t.Fatalf("%s is wrong in row %d: %v", exprs[i].Format(nil), row, v.Value(row))
					}
				}
			}
			if got := must(filter.Select(b)); !slices.Equal(got, passing) {
				t.Fatalf("%s selects %v, want %v", exprs[0].Format(nil), got, passing)
			}
		}
	})
}

func TestAConjunctThatIsNullShieldsTheNext(t *testing.T) {
	b := &column.Batch{Rows: 1}
	e := must(read("and(NULL, >(*(9223372036854775807, 2), 0))", b))
	if rows, err := must(NewFilter(e)).Select(b); len(rows) > 0 || err != nil {
		t.Errorf("Select = %v, %v", rows, err)
	}
}

func TestLikeEqualsARegularExpression(t *testing.T) {
	patterns, texts := rapid.StringMatching(`[abñ_%]{0,6}`), rapid.StringMatching(`[abñ\n]{0,7}`)
	rapid.Check(t, func(t *rapid.T) {
		source := patterns.Draw(t, "pattern")
		re := regexp.MustCompile("^(?s)" + strings.NewReplacer("_", ".", "%", ".*").Replace(source) + "$")
		for range 50 {
			if s := texts.Draw(t, "text"); must(compileLike(source)).matches([]byte(s)) != re.MatchString(s) {
				t.Fatalf("%q LIKE %q is not %v", s, source, re.MatchString(s))
			}
		}
	})
}

func TestLongChainsNeedFewVectors(t *testing.T) {
	x := Ref(0, bigint)
	sum, items, tests, arms := x, []*Expr{x}, []*Expr{}, []*Expr{}
	for i := range int64(MaxDepth) {
		sum, items = must(Call("+", sum, number(1))), append(items, number(i))
		tests = append(tests, must(Call("=", x, number(i))))
		arms = append(arms, tests[i], number(-i))
	}
	p := must(Compile(sum, must(Call("in", items...)), must(Call("or", tests...)), must(Call("case", append(arms, x)...))))
	results := must(p.Eval(batchOf(bigint, []column.Value{{Int: 7}, {Int: 4999}, {Int: 5000}})))
	for i, want := range [][]int64{{5007, 9999, 10000}, {1, 1, 0}, {1, 1, 0}, {-7, -4999, 5000}} {
		if !slices.Equal(results[i].Ints, want) {
			t.Errorf("result %d is %v, want %v", i, results[i].Ints, want)
		}
	}
	if len(p.stack) > 20 {
		t.Errorf("%d vectors were used", len(p.stack))
	}
	if _, err := Call("+", sum, x); err == nil {
		t.Error("an expression is deeper than MaxDepth")
	}
	var err error
	for doubled, i := x, 0; err == nil; i++ {
		if doubled, err = Call("nullif", doubled, x); i > 20 {
			t.Fatal("an expression is larger than MaxSize")
		}
	}
}

func TestCompileRefusesWhatCallWouldNotMake(t *testing.T) {
	x := Ref(0, bigint)
	loop, doubling := &Expr{Op: "abs", Type: bigint}, x
	loop.Args = []*Expr{loop}
	for range 100 {
		doubling = &Expr{Op: "nullif", Type: bigint, Args: []*Expr{doubling, x}}
	}
	for name, e := range map[string]*Expr{
		"nothing": nil, "a loop": loop, "doubling": doubling,
		"an unknown function": {Op: "system", Type: text},
		"too few arguments":   {Op: "+", Type: bigint, Args: []*Expr{x}},
		"a wrong type":        {Op: "+", Type: text, Args: []*Expr{x, x}},
		"a negative column":   Ref(-1, bigint),
		"a scale of 99":       Ref(0, column.DecimalOf(99, 99)),
		"an int of 7 bits":    Ref(0, column.IntOf(7)),
	} {
		if _, err := Compile(e); err == nil {
			t.Errorf("%s compiles", name)
		}
	}
	for _, e := range []*Expr{Ref(1, bigint), Ref(0, text)} {
		if _, err := must(Compile(e)).Eval(batchOf(bigint, []column.Value{{}})); err == nil {
			t.Errorf("column %d is a %v", e.Column, e.Type)
		}
	}
}

// Any function either refuses its arguments, or gives one result for constants and for columns.
func TestNoArgumentsCauseAPanic(t *testing.T) {
	names := slices.Sorted(maps.Keys(builtin))
	arguments := rapid.SampledFrom(strings.Fields(`'' 'a' 0 1 -1 NULL '2013-01-31' 'ñ%_(' 'yMdSZ' 2.5 1e308 NaN true
		9223372036854775807 -9223372036854775808 99999999999999999999999999999999999999 0.00000000000000000000000000000000000001
		to_date('0000-01-01') cast('9999-12-31',timestamp) $tokenize('a,b') $tuple(1,'a')`))
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range names {
			source := name + "(" + strings.Join(rapid.SliceOfN(arguments, 0, 3).Draw(t, name), ",") + ")"
			folded, foldedType := outcome(source, false)
			computed, computedType := outcome(source, true)
			sameType := foldedType == computedType && foldedType != "" // constants may have fewer digits, or be refused sooner
			if strings.HasPrefix(computed, "MayFail") || sameType && folded != computed {
				t.Fatalf("%s is %s of constants and %s of columns", source, folded, computed)
			}
		}
	})
}

func TestRewriting(t *testing.T) {
	names := []string{"price", "name"}
	price, name := Ref(0, column.DecimalOf(15, 2)), Ref(1, text)
	cheap := must(Call("<", must(Call("-", Literal(integer, column.Value{Int: 1}), price)), number(24)))
	named := must(Call("or", must(Call("in", name, word("it's"), word("b"))), must(Call("isnull", name))))
	all := And(nil, cheap, And(named, nil))
	if got, want := all.Format(names), `((1 - price) < 24.00) AND ((name IN ('it\'s', 'b')) OR (name IS NULL))`; got != want {
		t.Errorf("Format = %s, want %s", got, want)
	}
	if got := cheap.Args[0].Type.String(); got != "decimal(16,2)" {
		t.Errorf("1 - price is a %s", got)
	}
	if parts := Conjuncts(all); !slices.Equal(parts, []*Expr{cheap, named}) || And() != nil || all.MayFail() {
		t.Errorf("Conjuncts = %v, And() = %v, MayFail = %v", parts, And(), all.MayFail())
	}
	if folded := all.Substitute(func(ref *Expr) *Expr { return []*Expr{price, word("b")}[ref.Column] }); !folded.Equal(cheap) || folded.Equal(named) {
		t.Errorf("Substitute = %s", folded.Format(names))
	}
}

func TestRegister(t *testing.T) {
	calls := 0
	for name, fn := range map[string]any{
		"Twice":    func(n int64) int64 { calls++; return 2 * n },
		"describe": func(s *string, f float64, b bool) *string { return map[bool]*string{true: s}[b && f > 1] },
		"later":    func(at time.Time) time.Time { return at.Add(time.Hour).In(time.FixedZone("", 7200)) },
		"refuse":   func() (bool, error) { return false, errOverflow },
		"crash":    func(n *int64) float64 { return float64(*n) },
	} {
		if err := Register(name, fn); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(registered.Clear)
	checkTable(t, `
		twice(21) => 42 :: bigint
		twice(NULL) => NULL
		twice(1.5) => error: must be of type bigint
		describe(5, 1.5, true) => '5'
		describe(NULL, 1.5, true) => NULL
		later('1969-12-31 22:00:00.5') => TIMESTAMP '1969-12-31 23:00:00.5'
		refuse() => error: function refuse: overflow
		if(false, refuse(), true) => true
		crash(NULL) => error: function crash panicked
	`)
	twice := must(Call("twice", Ref(0, bigint)))
	sum := must(Call("+", twice, must(Call("twice", Ref(0, bigint)))))
	calls = 0
	if must(must(Compile(twice, sum)).Eval(batchOf(bigint, []column.Value{{}, {}}))); calls != 2 || !sum.UsesRegistered() {
		t.Errorf("%d calls for two rows; UsesRegistered = %v", calls, sum.UsesRegistered())
	}
	for name, fn := range map[string]any{
		"twice": math.Abs, "abs": math.Abs, "a b": math.Abs, "1st": math.Abs, "": math.Abs,
		"none": nil, "value": 1, "silent": func() {}, "narrow": func(int32) bool { return true }, "many": func(...int64) bool { return true },
	} {
		if Register(name, fn) == nil {
			t.Errorf("%q was registered as a %T", name, fn)
		}
	}
}
