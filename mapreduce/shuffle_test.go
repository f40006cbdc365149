package mapreduce_test

import (
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/mapreduce"
)

func checkPlace[K comparable](t *testing.T, key K, hashCode int32) {
	t.Helper()
	for _, reducers := range []int{2, 7, 31} {
		got, _ := collect(t, mapreduce.Reduce(from(record(key, 0)), mapreduce.Shuffle[K, int]{Reducers: reducers}, taskOf), small)
		equal(t, "the key's reducer", got, []mapreduce.Record[K, int]{record(key, int(hashCode&math.MaxInt32)%reducers)})
	}
}

func TestKeysArePlacedAsHadoopPlacesThem(t *testing.T) {
	checkPlace(t, "hello", 127791473)
	checkPlace(t, "é", -1017)
	checkPlace(t, "", 1)
	checkPlace(t, int32(12), 12)
	checkPlace(t, int32(-12), -12)
	checkPlace(t, int8(-1), -1)
	checkPlace(t, int64(5<<32+9), 9)
	checkPlace(t, int64(-3), -3)
}

func TestEveryReducerWritesAFile(t *testing.T) {
	for rows, want := range map[int64]string{0: "", 3: "0\t1\n1\t1\n2\t1\n"} {
		output := filepath.Join(t.TempDir(), "output")
		_, err := mapreduce.WriteText(mapreduce.Sort(numbers(rows), nil), output).Run(t.Context(), smallWith(0, 8))
		must(t, err)
		files := []string{"_SUCCESS"}
		for i := range 8 {
			files = append(files, fmt.Sprintf("part-r-%05d", i))
		}
		equal(t, "files", names(t, output), files)
		if got := strings.Join(parts(t, output), ""); got != want {
			t.Errorf("%d rows gave %q, want %q", rows, got, want)
		}
	}
}

func TestAGroupMayBeLargerThanMemory(t *testing.T) {
	const rows, size = 20_000, 1000
	in := mapreduce.Generate(rows, size, func(first, end int64, out *mapreduce.Emitter[string, string]) error {
		for row := first; row < end; row++ {
			out.Emit("key", strings.Repeat(string(rune('a'+row%20)), size))
		}
		return nil
	})
	counts := mapreduce.Reduce(in, mapreduce.Shuffle[string, string]{},
		func(key string, values mapreduce.Values[string], out *mapreduce.Emitter[string, [20]int]) error {
			var letters [20]int
			for value := range values.All() {
				letters[value[0]-'a'] += strings.Count(value, value[:1])
			}
			out.Emit(key, letters)
			return nil
		})
	got, summary := collect(t, counts, mapreduce.Options{Memory: 8 * mib, SortBuffer: 256 << 10, Compression: mapreduce.CompressNone, Scratch: t.TempDir()})
	var want [20]int
	for i := range want {
		want[i] = rows * size / 20
	}
	equal(t, "letters", got, []mapreduce.Record[string, [20]int]{record("key", want)})
	if summary.SpilledBytes < 8*mib {
		t.Errorf("only %d bytes were spilled", summary.SpilledBytes)
	}
}

// A job that expects much data and sorts little at a time gets the smallest tasks.
func TestTheSmallestTasksHaveRoomForEveryStep(t *testing.T) {
	const rows = 3000
	for _, options := range []mapreduce.Options{{Memory: 8 * mib}, {Memory: 9 * mib, Workers: 2}, {Memory: 64 * mib, Workers: 15}} {
		options.Maps, options.Reducers, options.SortBuffer = 2, 2, 4096
		in := mapreduce.Generate(rows, 64<<10, func(first, end int64, out *mapreduce.Emitter[int64, int64]) error {
			for row := first; row < end; row++ {
				out.Emit(row%2, row)
			}
			return nil
		})
		got, _ := collect(t, mapreduce.Reduce(mapreduce.Sort(in, nil), mapreduce.Shuffle[int64, int64]{Combine: add}, sum), options)
		equal(t, "sums", got, []mapreduce.Record[int64, int64]{{Key: 0, Value: 1499 * 1500}, {Key: 1, Value: 1500 * 1500}})
	}
}

func TestRangesDivideSortedInputEvenly(t *testing.T) {
	const rows, reducers = 200_000, 4
	var text strings.Builder
	for row := range rows {
		fmt.Fprintf(&text, "%09d\n", row)
	}
	path := writeFile(t, t.TempDir(), "input", text.String())
	for name, in := range map[string]mapreduce.Dataset[int64, int64]{
		"generated": numbers(rows),
		"reduced":   mapreduce.Reduce(numbers(rows), mapreduce.Shuffle[int64, int64]{}, sum),
		"sorted":    mapreduce.Sort(numbers(rows), nil),
		"lines":     convert(mapreduce.ReadLines[[]byte](path), func(offset int64, _ []byte) (int64, int64) { return offset, 1 }),
	} {
		shares, _ := collect(t, mapreduce.MapAll(mapreduce.Sort(in, nil), countRecords), smallWith(0, reducers))
		for _, share := range shares {
			if len(shares) != reducers || share.Value > rows/reducers*12/10 {
				t.Fatalf("%s: the reducers got %v", name, shares)
			}
		}
	}
}

func countRecords(records iter.Seq2[int64, int64], out *mapreduce.Emitter[int, int]) error {
	n := 0
	for range records {
		n++
	}
	out.Emit(out.Task(), n)
	return nil
}

func TestCombiningHappensBeforeTheShuffle(t *testing.T) {
	in := convert(numbers(100_000), func(row, one int64) (int64, int64) { return row % 2, one })
	got, summary := collect(t, mapreduce.Reduce(in, mapreduce.Shuffle[int64, int64]{Combine: add}, sum), smallWith(3, 1))
	equal(t, "counts", got, []mapreduce.Record[int64, int64]{{Key: 0, Value: 50_000}, {Key: 1, Value: 50_000}})
	if shuffled := summary.Stages[0].OutputRecords; shuffled != 6 {
		t.Errorf("three maps shuffled %d records of two keys", shuffled)
	}
}
