// Package examples holds small jobs that are useful as they stand. The sluice
// command runs them, and they use nothing but the public API.
package examples

import "github.com/sluice/sluice/mapreduce"

// WordCount writes each word of the inputs with the number of times it occurs.
func WordCount(inputs []string, output string) *mapreduce.Job {
	words := mapreduce.Map(mapreduce.ReadLines[string](inputs...),
		func(_ int64, line string, out *mapreduce.Emitter[string, int64]) error {
			for word := range mapreduce.Words(line) {
				out.Emit(word, 1)
			}
			return nil
		})
	add := mapreduce.Shuffle[string, int64]{Combine: func(a, b int64) int64 { return a + b }}
	totals := mapreduce.Reduce(words, add,
		func(word string, counts mapreduce.Values[int64], out *mapreduce.Emitter[string, int64]) error {
			var total int64
			for count := range counts.All() {
				total += count
			}
			out.Emit(word, total)
			return nil
		})
	return mapreduce.WriteText(totals, output)
}
