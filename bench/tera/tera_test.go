package tera

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sluice/sluice/mapreduce"
)

func options(maps, reducers int) mapreduce.Options {
	return mapreduce.Options{Memory: 9 << 20, Workers: 2, Maps: maps, Reducers: reducers}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readPart(t *testing.T, dir, kind string, task int) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("part-%s-%05d", kind, task)))
	must(t, err)
	return data
}

func TestGenDividesRowsAsHadoopDoes(t *testing.T) {
	for _, tt := range []struct {
		rows     int64
		perMap   []int
		checksum string
	}{
		{0, []int{0, 0}, "0"},
		{2, []int{1, 0, 1, 0}, "13d399bf1"},
		{1000, []int{143, 143, 143, 143, 143, 143, 142}, "1f9ffe645ec"},
		{100_000, []int{33_334, 33_333, 33_333}, "c327a1c42c28"},
	} {
		output := filepath.Join(t.TempDir(), "output")
		result, err := Gen(t.Context(), tt.rows, output, options(len(tt.perMap), 0))
		must(t, err)
		if result.Rows != tt.rows || result.Checksum != tt.checksum || result.OutputBytes != tt.rows*RecordLength {
			t.Errorf("%d rows: result = %+v, want checksum %s", tt.rows, result, tt.checksum)
		}
		first := 0
		for task, n := range tt.perMap {
			if got := readPart(t, output, "m", task); !bytes.Equal(got, rows(uint64(first), n)) {
				t.Errorf("%d rows: the %d bytes of map %d are not the %d rows from %d", tt.rows, len(got), task, n, first)
			}
			first += n
		}
	}
}

func TestTheChecksumOutgrows64Bits(t *testing.T) {
	counters := map[string]int64{}
	for range 3 {
		countChecksum(func(name string, n int64) { counters[name] += n }, math.MaxUint64)
	}
	if got, want := result(mapreduce.Summary{Counters: counters}).Checksum, "2fffffffffffffffd"; got != want {
		t.Errorf("checksum = %s, want %s", got, want)
	}
}

func TestSort(t *testing.T) {
	const reducers = 8
	for _, n := range []int{0, 3, 100_000} {
		input, output := filepath.Join(t.TempDir(), "input"), filepath.Join(t.TempDir(), "output")
		must(t, os.WriteFile(input, rows(0, n), 0o666))
		summary, err := Sort(Layout, input, output).Run(t.Context(), options(3, reducers))
		must(t, err)
		var got []byte
		for task := range reducers {
			got = append(got, readPart(t, output, "r", task)...)
		}
		if !bytes.Equal(got, slices.Concat(slices.SortedFunc(slices.Chunk(rows(0, n), RecordLength), bytes.Compare)...)) {
			t.Errorf("%d rows: the %d bytes of output are not the sorted input", n, len(got))
		}
		if n == 100_000 && summary.SpilledBytes == 0 {
			t.Error("more data than memory was sorted without a spill")
		}
	}
}
