package format

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/query/internal/column"
)

// BenchmarkText divides lines like those of TPC-H's lineitem, and parses what its first query needs.
func BenchmarkText(b *testing.B) {
	money, random := column.DecimalOf(15, 2), rand.New(rand.NewPCG(1, 1))
	needed := []column.Type{4: money, 5: money, 6: money, 7: money, 8: texts, 9: texts, 10: column.Of(column.Date)}
	for name, line := range map[string]string{
		"delimited": "%d|%d|%d|1|%d|%.2f|0.04|0.02|N|O|1996-%02d-13|1996-02-12|1996-03-22|%.*s|TRUCK|%.*s\n",
		"quoted":    "%d|%d|%d|1|%d|%.2f|0.04|0.02|N|O|1996-%02d-13|1996-02-12|1996-03-22|%.*s|TRUCK|\"%.*s\"\n",
	} {
		pieces := make([][]byte, 50) // more than a branch predictor remembers
		for i := range pieces {
			for len(pieces[i]) < gatherBytes {
				pieces[i] = fmt.Appendf(pieces[i], line, random.IntN(6e6), random.IntN(2e5), random.IntN(1e4), 1+random.IntN(50), 900+104e3*random.Float64(),
					1+random.IntN(12), 4+random.IntN(14), "DELIVER IN PERSON", 10+random.IntN(34), "slyly regular courts above the final deposits")
			}
		}
		b.Run(name, func(b *testing.B) {
			l, batch := lines{format: with(commas, func(f *Format) { f.Separator = '|' })}, column.NewBatch(needed)
			b.SetBytes(int64(gatherBytes * len(pieces)))
			for b.Loop() {
				for _, piece := range pieces {
					l.text = l.text[:0]
					l.add(piece)
					must(l.divide())
					for field := 4; field < len(needed); field++ {
						l.load(batch.Columns[field], field, l.rows)
					}
				}
			}
		})
	}
}
