package mapreduce_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/mapreduce"
)

// numberedLines returns lines of 16 bytes, with their LF, in no order.
func numberedLines(rows int) (lines []string) {
	for row := range rows {
		lines = append(lines, fmt.Sprintf("%07d %07d\n", row*7919%rows/2, row))
	}
	return lines
}

func TestRawBytesAllocateNothingPerRecord(t *testing.T) {
	type bytesOut = *mapreduce.Emitter[[]byte, []byte]
	layout := mapreduce.Layout{KeyLength: 8, RecordLength: 16}
	identity := func(key []byte, values mapreduce.Values[[]byte], out bytesOut) error {
		for value := range values.All() {
			out.Emit(key, value)
		}
		return nil
	}
	for name, job := range map[string]func(input, output string) *mapreduce.Job{
		"sort": func(input, output string) *mapreduce.Job {
			return mapreduce.WriteFixed(mapreduce.Sort(mapreduce.ReadFixed(layout, input), nil), output)
		},
		"sort by Compare": func(input, output string) *mapreduce.Job {
			return mapreduce.WriteFixed(mapreduce.Sort(mapreduce.ReadFixed(layout, input), bytes.Compare), output)
		},
		"map and reduce a few groups": func(input, output string) *mapreduce.Job {
			in := convert(mapreduce.ReadLines[[]byte](input), func(_ int64, line []byte) ([]byte, []byte) { return line[6:7], line })
			return mapreduce.WriteText(mapreduce.Reduce(in, mapreduce.Shuffle[[]byte, []byte]{}, identity), output)
		},
		"reduce a group for each record": func(input, output string) *mapreduce.Job {
			return mapreduce.WriteFixed(mapreduce.Reduce(mapreduce.ReadFixed(layout, input), mapreduce.Shuffle[[]byte, []byte]{}, identity), output)
		},
	} {
		allocations := func(rows int) int64 {
			dir := t.TempDir()
			input := writeFile(t, dir, "input", strings.Join(numberedLines(rows), ""))
			options := smallWith(2, 1)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			summary, err := job(input, filepath.Join(dir, "output")).Run(t.Context(), options)
			runtime.ReadMemStats(&after)
			must(t, err)
			if summary.OutputRecords != int64(rows) {
				t.Fatalf("%s: %d rows became %d", name, rows, summary.OutputRecords)
			}
			return int64(after.Mallocs - before.Mallocs)
		}
		if few, many := allocations(10_000), allocations(110_000); many-few > 1000 {
			t.Errorf("%s: 10,000 records took %d allocations, and 110,000 took %d", name, few, many)
		}
	}
}

func TestStringsMayBeKept(t *testing.T) {
	want := numberedLines(100_000)
	input := writeFile(t, t.TempDir(), "input", strings.Join(want, ""))
	var mapped []string
	var reduced []pair
	halves := convert(mapreduce.ReadLines[string](input), func(_ int64, line string) (string, string) {
		mapped = append(mapped, line)
		return line[:8], line[8:]
	})
	collect(t, mapreduce.Reduce(halves, mapreduce.Shuffle[string, string]{},
		func(key string, values mapreduce.Values[string], _ *mapreduce.Emitter[int, int]) error {
			for value := range values.All() {
				reduced = append(reduced, record(key, value))
			}
			return nil
		}), mapreduce.Options{Memory: 8 * mib, Workers: 1, Reducers: 1})

	// The engine's memory is gone by now.
	for i := range mapped {
		mapped[i] += "\n"
	}
	equal(t, "the mapper's lines", mapped, want)
	var joined []string
	for _, p := range sorted(reduced) {
		joined = append(joined, p.Key+p.Value+"\n")
	}
	slices.Sort(want)
	equal(t, "the reducer's records", joined, want)
}
