package mapreduce_test

import (
	"fmt"
	"iter"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/mapreduce"
)

func TestGenerateDividesRowsAsHadoopDoes(t *testing.T) {
	for _, tt := range []struct{ rows, maps int }{{0, 3}, {3, 8}, {10, 4}, {100_001, 1}, {200_000, 3}} {
		var want []mapreduce.Record[int, int]
		for task, first := 0, 0; task < tt.maps; task++ {
			end := (tt.rows*(task+1) + tt.maps - 1) / tt.maps
			want, first = append(want, record(task, end-first)), end
		}
		got, summary := collect(t, mapreduce.MapAll(numbers(int64(tt.rows)), countRecords), smallWith(tt.maps, 0))
		equal(t, "rows of each map", got, want)
		if summary.InputRecords != int64(tt.rows) {
			t.Errorf("%d rows were counted as %d", tt.rows, summary.InputRecords)
		}
	}
}

func TestLinesComeWithTheirOffsetsAndFiles(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "a", "\xef\xbb\xbfone\r\n\ntwo\rthree")
	writeFile(t, dir, "b", "")
	writeFile(t, dir, "c", "four\n")
	lines := mapreduce.Map(mapreduce.ReadLines[string](dir), func(offset int64, line string, out *mapreduce.Emitter[string, string]) error {
		out.Emit(fmt.Sprintf("%s:%d", filepath.Base(out.File()), offset), line)
		return nil
	})
	for size := range int64(25) {
		options := small
		options.SplitSize = size
		got, _ := collect(t, lines, options)
		equal(t, fmt.Sprint("lines at split size ", size), got,
			[]pair{record("a:0", "one"), record("a:8", ""), record("a:9", "two"), record("a:13", "three"), record("c:0", "four")})
	}
}

func TestFileIsStillTheLastRecordsAfterABreak(t *testing.T) {
	dir := t.TempDir()
	first := writeFile(t, dir, "a", "one\n")
	writeFile(t, dir, "b", "two\n")
	got, _ := collect(t, mapreduce.MapAll(mapreduce.ReadLines[string](dir),
		func(lines iter.Seq2[int64, string], out *mapreduce.Emitter[string, string]) error {
			var last string
			for _, last = range lines {
				break
			}
			out.Emit(out.File(), last)
			return nil
		}), smallWith(1, 0))
	equal(t, "file and line", got, []pair{record(first, "one")})
}

func TestSmallFilesShareTasks(t *testing.T) {
	dir := t.TempDir()
	var want []mapreduce.Record[int64, string]
	for i := range 200 {
		name := fmt.Sprintf("%03d", i)
		writeFile(t, dir, name, name)
		want = append(want, record(int64(0), name))
	}
	got, summary := collect(t, mapreduce.ReadLines[string](dir), small)
	equal(t, "lines", got, want)
	if summary.Tasks > 8 {
		t.Errorf("200 small files took %d tasks", summary.Tasks)
	}
}

func TestAnEmptyDirectoryHasNoRecords(t *testing.T) {
	got, _ := collect(t, mapreduce.Sort(mapreduce.ReadLines[string](t.TempDir()), nil), smallWith(3, 3))
	equal(t, "lines", got, nil)
}

func TestBatchesAreCopiedWhole(t *testing.T) {
	for _, length := range []int{1, 7, 100, 40_000} {
		dir := t.TempDir()
		var data strings.Builder
		for data.Len() < 1_400_000 {
			fmt.Fprintf(&data, "%09d ", data.Len())
		}
		layout, output := mapreduce.Layout{KeyLength: 1, RecordLength: length}, filepath.Join(dir, "output")
		in := mapreduce.ReadBatches(layout, writeFile(t, dir, "input", data.String()))
		summary, err := mapreduce.WriteBatches(layout, in, output).Run(t.Context(), smallWith(3, 0))
		must(t, err)
		equal(t, "files", names(t, output), []string{"_SUCCESS", "part-m-00000", "part-m-00001", "part-m-00002"})
		equal(t, "bytes", []byte(strings.Join(parts(t, output), "")), []byte(data.String()))
		rows := int64(data.Len() / length)
		equal(t, "records in and out", []int64{summary.InputRecords, summary.OutputRecords}, []int64{rows, rows})
	}
}
