package mapreduce_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/sluice/sluice/mapreduce"
)

// Word count. The engine applies Combine inside each map task, so a word
// crosses the shuffle about once a task, however often it occurs.
func Example_wordCount() {
	words := mapreduce.Map(mapreduce.ReadLines[string]("testdata/hamlet.txt"),
		func(_ int64, line string, out *mapreduce.Emitter[string, int]) error {
			for word := range mapreduce.Words(line) {
				out.Emit(word, 1)
			}
			return nil
		})
	add := mapreduce.Shuffle[string, int]{Combine: func(a, b int) int { return a + b }}
	totals := mapreduce.Reduce(words, add,
		func(word string, counts mapreduce.Values[int], out *mapreduce.Emitter[string, int]) error {
			total := 0
			for count := range counts.All() {
				total += count
			}
			out.Emit(word, total)
			return nil
		})

	// A large result would go to files, by WriteText(totals, dir).Run.
	records, _, err := mapreduce.Collect(context.Background(), totals, mapreduce.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range records {
		fmt.Println(r.Key, r.Value)
	}
	// Output:
	// be 2
	// not 1
	// or 1
	// to 2
}

// Secondary sort. Keys sort field by field, and Group joins those of one
// station, so its readings reach the reducer in order of time.
func Example_secondarySort() {
	type key struct {
		Station string
		Hour    int
	}
	readings := []mapreduce.Record[key, float64]{
		{Key: key{"Oslo", 12}, Value: 4.5},
		{Key: key{"Lima", 18}, Value: 21},
		{Key: key{"Oslo", 6}, Value: -2},
		{Key: key{"Lima", 6}, Value: 17.5},
	}
	in := mapreduce.Generate(int64(len(readings)), 20, func(first, end int64, out *mapreduce.Emitter[key, float64]) error {
		for _, r := range readings[first:end] {
			out.Emit(r.Key, r.Value)
		}
		return nil
	})
	byStation := mapreduce.Shuffle[key, float64]{Group: func(a, b key) bool { return a.Station == b.Station }}
	days := mapreduce.Reduce(in, byStation,
		func(first key, degrees mapreduce.Values[float64], out *mapreduce.Emitter[string, string]) error {
			out.Emit(first.Station, fmt.Sprint(slices.Collect(degrees.All())))
			return nil
		})

	records, _, err := mapreduce.Collect(context.Background(), days, mapreduce.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range records {
		fmt.Println(r.Key, r.Value)
	}
	// Output:
	// Lima [17.5 21]
	// Oslo [-2 4.5]
}

// Raw bytes. The mapper gets the engine's own buffer and Emit copies from it,
// so nothing is allocated per record.
func Example_rawBytes() {
	// Each record is a year, a space, four letters and LF.
	in := mapreduce.ReadFixed(mapreduce.Layout{KeyLength: 4, RecordLength: 10}, "testdata/years.txt")
	byName := mapreduce.Map(in, func(year, rest []byte, out *mapreduce.Emitter[[]byte, []byte]) error {
		out.Emit(rest[1:5], year)
		return nil
	})

	records, _, err := mapreduce.Collect(context.Background(), mapreduce.Sort(byName, nil), mapreduce.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range records {
		fmt.Printf("%s %s\n", r.Key, r.Value)
	}
	// Output:
	// Java 1995
	// Lisp 1958
	// Perl 1987
}
