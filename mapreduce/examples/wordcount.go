// Package examples holds small jobs that are useful as they stand. The sluice
// command runs them, and they use nothing but the public API. Each is defined,
// so it runs on a cluster that holds its files.
package examples

import "github.com/sluice/sluice/mapreduce"

// paths are the arguments of a job that takes no others.
type paths struct {
	Inputs []string
	Output string
}

// WordCount writes each word of the inputs with the number of times it occurs.
func WordCount(inputs []string, output string) *mapreduce.Job {
	return wordCount(paths{inputs, output})
}

var wordCount = mapreduce.Define("wordcount", func(args paths) *mapreduce.Job {
	words := mapreduce.Map(mapreduce.ReadLineBatches(args.Inputs...),
		func(_ int64, lines []byte, out *mapreduce.Emitter[[]byte, int64]) error {
			for word := range mapreduce.Words(lines) {
				out.Emit(word, 1)
			}
			return nil
		})
	totals := mapreduce.Reduce(words, mapreduce.Shuffle[[]byte, int64]{Combine: add},
		func(word []byte, counts mapreduce.Values[int64], out *mapreduce.Emitter[[]byte, int64]) error {
			out.Emit(word, sum(counts))
			return nil
		})
	return mapreduce.WriteText(totals, args.Output)
})

func add(a, b int64) int64 { return a + b }

func sum(values mapreduce.Values[int64]) (total int64) {
	for value := range values.All() {
		total += value
	}
	return total
}
