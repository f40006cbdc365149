package expr

import (
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/query/internal/column"
)

// hotPaths returns steps like those of TPC-H's queries, each on one batch.
func hotPaths() map[string]func() {
	money := column.DecimalOf(15, 2)
	b := column.NewBatch([]column.Type{money, money, date, text})
	random, modes := rand.New(rand.NewPCG(1, 2)), []string{"MAIL", "SHIP", "AIR", "REG AIR", "PROMO PLATED TIN"}
	for ; b.Rows < column.BatchRows; b.Rows++ {
		b.Columns[0].Append(column.Value{Int: random.Int64N(1e7)})
		b.Columns[1].Append(column.Value{Int: random.Int64N(11)})
		b.Columns[2].Append(column.Value{Int: 8000 + random.Int64N(2500)})
		b.Columns[3].Append(column.Value{Bytes: []byte(modes[random.IntN(len(modes))])})
	}
	price, discount, shipped, mode := Ref(0, money), Ref(1, money), Ref(2, date), Ref(3, text)
	call := func(name string, args ...*Expr) *Expr { return must(Call(name, args...)) }
	selecting := func(parts ...*Expr) func() {
		filter := must(NewFilter(And(parts...)))
		return func() { must(filter.Select(b)) }
	}
	computing := func(exprs ...*Expr) func() {
		program := must(Compile(exprs...))
		return func() { must(program.Eval(b)) }
	}
	one := must(read("1", nil))
	net := call("*", price, call("-", one, discount))
	return map[string]func(){
		"products": computing(net, call("*", net, call("+", one, discount))),
		"quotient": computing(call("/", price, discount)),
		"case":     computing(call("case", call("like", mode, word("PROMO%")), net, number(0))),
		"ranges": selecting(call(">=", shipped, word("1994-01-01")), call("<", shipped, word("1995-01-01")),
			call(">=", discount, must(read("0.05", nil))), call("<=", discount, must(read("0.07", nil))), call("<", price, number(24000))),
		"in":   selecting(call("in", mode, word("MAIL"), word("SHIP"))),
		"or":   selecting(call("or", call("=", mode, word("MAIL")), call("=", mode, word("SHIP")))),
		"like": selecting(call("like", mode, word("%AIR%"))),
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	for name, step := range hotPaths() {
		for range 10 { // until every slot of the stack has grown
			step()
		}
		if allocations := testing.AllocsPerRun(10, step); allocations > 0 {
			t.Errorf("%s allocates %v times a batch", name, allocations)
		}
	}
}

func BenchmarkHotPaths(b *testing.B) {
	for name, step := range hotPaths() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*column.BatchRows), "ns/row")
		})
	}
}
