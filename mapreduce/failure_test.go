package mapreduce_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/shuffle"
)

type (
	numbersOut = *mapreduce.Emitter[int64, int64]
	byNumber   = mapreduce.Shuffle[int64, int64]
)

var errUser = errors.New("the user's error")

// failure returns a job's error, having checked that it left no file and no
// goroutine behind.
func failure[K, V any](ctx context.Context, t *testing.T, in mapreduce.Dataset[K, V], options mapreduce.Options) error {
	t.Helper()
	dir := t.TempDir()
	_, err := mapreduce.WriteText(in, filepath.Join(dir, "output")).Run(ctx, options)
	if err == nil {
		t.Fatal("the job succeeded")
	}
	equal(t, "files left", names(t, dir), nil)
	checkNoGoroutines(t)
	return err
}

// checkNoGoroutines waits for those that have done their work to exit.
func checkNoGoroutines(t *testing.T) {
	t.Helper()
	stacks := make([]byte, mib)
	for tries := 0; ; tries++ {
		all := string(stacks[:runtime.Stack(stacks, true)])
		if !strings.Contains(all, "created by github.com/sluice/sluice/") {
			return
		}
		if tries == 3000 {
			t.Fatalf("goroutines are left:\n%s", all)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestAPanicInAMapperIsOneClearError(t *testing.T) {
	in := mapreduce.Map(numbers(1000), func(row, one int64, out numbersOut) error {
		if row == 700 {
			panic("row 700 is cursed")
		}
		out.Emit(row, one)
		return nil
	})
	for _, in := range []mapreduce.Dataset[int64, int64]{in, mapreduce.Reduce(in, byNumber{}, sum)} {
		wantError(t, failure(t.Context(), t, in, smallWith(2, 2)), "map task 1 failed 4 times", "panic: row 700 is cursed", "failure_test.go")
	}
}

func TestEveryFunctionMayFailTheJob(t *testing.T) {
	twice := convert(numbers(1000), func(row, one int64) (int64, int64) { return row / 2, one })
	for name, how := range map[string]byNumber{
		"Combine":   {Combine: func(int64, int64) int64 { panic("cursed") }},
		"Compare":   {Compare: func(int64, int64) int { panic("cursed") }},
		"Group":     {Group: func(int64, int64) bool { panic("cursed") }},
		"Partition": {Partition: func(int64, int) int { panic("cursed") }},
	} {
		t.Run(name, func(t *testing.T) {
			wantError(t, failure(t.Context(), t, mapreduce.Reduce(twice, how, sum), smallWith(2, 2)), "panic: cursed")
		})
	}
	for name, in := range map[string]mapreduce.Dataset[int64, int64]{
		"Generate": mapreduce.Generate(1, 1, func(_, _ int64, _ numbersOut) error { return errUser }),
		"Map":      mapreduce.Map(twice, func(_, _ int64, _ numbersOut) error { return errUser }),
		"MapAll":   mapreduce.MapAll(twice, func(iter.Seq2[int64, int64], numbersOut) error { return errUser }),
		"Reduce":   mapreduce.Reduce(twice, byNumber{}, func(int64, mapreduce.Values[int64], numbersOut) error { return errUser }),
	} {
		t.Run(name, func(t *testing.T) {
			if err := failure(t.Context(), t, in, small); !errors.Is(err, errUser) {
				t.Fatalf("error = %v, want %v", err, errUser)
			}
		})
	}
}

type cursed int

func (cursed) String() string { panic("cursed") }

func TestAPanicInAStringMethodIsNotWrittenOut(t *testing.T) {
	wantError(t, failure(t.Context(), t, from(record(cursed(1), 1)), small), "panic: cursed")
}

func TestARetriedTaskCountsOnce(t *testing.T) {
	const rows = 20_000
	// flaky fails once, after it has emitted and counted much.
	flaky := func(in mapreduce.Dataset[int64, int64], counter string) mapreduce.Dataset[int64, int64] {
		var failed atomic.Bool
		return mapreduce.Map(in, func(row, value int64, out numbersOut) error {
			out.Emit(row, value)
			out.Count(counter, 1)
			if row == rows-1 && !failed.Swap(true) {
				return errUser
			}
			return nil
		})
	}
	options := smallWith(2, 1)
	options.SortBuffer = 16 << 10
	output := filepath.Join(t.TempDir(), "output")
	summary, err := mapreduce.WriteText(flaky(mapreduce.Reduce(flaky(numbers(rows), "mapped"), byNumber{}, sum), "reduced"), output).Run(t.Context(), options)
	must(t, err)
	var want strings.Builder
	for row := range rows {
		fmt.Fprintf(&want, "%d\t1\n", row)
	}
	equal(t, "output", parts(t, output), []string{want.String()})
	equal(t, "failures, records and counters",
		[]int64{int64(summary.FailedAttempts), summary.InputRecords, summary.OutputRecords, summary.Counters["mapped"], summary.Counters["reduced"]},
		[]int64{2, rows, rows, rows, rows})
	checkNoGoroutines(t)
}

func TestSampledRecordsCountOnce(t *testing.T) {
	counted := mapreduce.Map(numbers(1000), func(row, one int64, out numbersOut) error {
		out.Count("rows", 1)
		out.Emit(row, one)
		return nil
	})
	_, summary := collect(t, mapreduce.Sort(counted, nil), smallWith(2, 3))
	equal(t, "records and counter", []int64{summary.InputRecords, summary.Counters["rows"]}, []int64{1000, 1000})
}

// shrug calls fn and ignores its panic.
func shrug(fn func()) error {
	defer func() { _ = recover() }()
	fn()
	return nil
}

func shrugging[K, V any](in mapreduce.Dataset[K, V]) mapreduce.Dataset[K, V] {
	return mapreduce.Map(in, func(key K, value V, out *mapreduce.Emitter[K, V]) error {
		return shrug(func() { out.Emit(key, value) })
	})
}

func TestRecoveringTheEnginesPanicHidesNothing(t *testing.T) {
	failing := mapreduce.Map(shrugging(numbers(1000)), func(_, _ int64, _ numbersOut) error { return errUser })
	if err := failure(t.Context(), t, failing, small); !errors.Is(err, errUser) {
		t.Errorf("error = %v, want %v", err, errUser)
	}
	huge := shrugging(from(record("a", "small"), record("b", strings.Repeat("x", mib))))
	if err := failure(t.Context(), t, mapreduce.Sort(huge, nil), small); !errors.Is(err, shuffle.ErrRecordTooLarge) {
		t.Errorf("error = %v, want %v", err, shuffle.ErrRecordTooLarge)
	}
}

// Each of these panics unwinds the engine, which loses records.
func TestRecoveringAnotherFunctionsPanicFailsTheJob(t *testing.T) {
	curse := func(row int64) int64 {
		if row == 5 {
			panic("cursed")
		}
		return row
	}
	cursedMap := func(in mapreduce.Dataset[int64, int64]) mapreduce.Dataset[int64, int64] {
		return convert(in, func(row, one int64) (int64, int64) { return curse(row), one })
	}
	var grouped atomic.Int64
	for name, in := range map[string]mapreduce.Dataset[int64, int64]{
		"a later step": cursedMap(shrugging(numbers(10))),
		"Compare":      mapreduce.Sort(shrugging(numbers(10_000)), func(a, b int64) int { return int(curse(a) - curse(b)) }),
		"an earlier step": mapreduce.MapAll(cursedMap(numbers(10)), func(records iter.Seq2[int64, int64], out numbersOut) error {
			return shrug(func() {
				for key, value := range records {
					out.Emit(key, value)
				}
			})
		}),
		"Group": mapreduce.Reduce(numbers(10), byNumber{Group: func(_, _ int64) bool { return curse(grouped.Add(1)%7) >= 0 }},
			func(key int64, values mapreduce.Values[int64], out numbersOut) error {
				return shrug(func() { _ = sum(key, values, out) })
			}),
	} {
		t.Run(name, func(t *testing.T) {
			options := smallWith(1, 1)
			options.SortBuffer = 16 << 10
			wantError(t, failure(t.Context(), t, in, options), "recovered")
		})
	}
}

func TestAFunctionMayRecoverItsOwnPanic(t *testing.T) {
	got, _ := collect(t, mapreduce.Reduce(numbers(3), byNumber{}, func(key int64, values mapreduce.Values[int64], out numbersOut) error {
		return shrug(func() {
			for value := range values.All() {
				out.Emit(key, value/(key-1))
			}
		})
	}), small)
	equal(t, "records", got, []mapreduce.Record[int64, int64]{{Key: 0, Value: -1}, {Key: 2, Value: 1}})
}

func TestCancellation(t *testing.T) {
	text := writeFile(t, t.TempDir(), "input", strings.Repeat("a line\n", 100_000))
	lines := convert(mapreduce.ReadLines[string](text), func(offset int64, _ string) (int64, int64) { return offset, 1 })
	endless := mapreduce.Generate(math.MaxInt64/2, 1, func(first, _ int64, out numbersOut) error {
		out.Emit(first, 1)
		return nil
	})
	for name, in := range map[string]mapreduce.Dataset[int64, int64]{
		"generating": endless, "reading": lines, "sorting": mapreduce.Sort(lines, nil), "reducing": mapreduce.Reduce(lines, byNumber{}, sum),
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			canceling := convert(in, func(key, value int64) (int64, int64) {
				cancel(errUser)
				return key, value
			})
			for _, when := range []string{"while it runs", "before it starts"} {
				if err := failure(ctx, t, canceling, smallWith(2, 2)); !errors.Is(err, errUser) {
					t.Fatalf("canceled %s: error = %v, want %v", when, err, errUser)
				}
			}
		})
	}
}

func TestARecordOverTheLimit(t *testing.T) {
	huge := strings.Repeat("x", mib)
	path := writeFile(t, t.TempDir(), "input", huge)
	ones := from(record(huge, int64(1)))
	for what, err := range map[string]error{
		"emitted":  failure(t.Context(), t, mapreduce.Sort(ones, nil), smallWith(1, 2)),
		"combined": failure(t.Context(), t, mapreduce.Reduce(ones, mapreduce.Shuffle[string, int64]{Combine: add}, sum), small),
		"a line":   failure(t.Context(), t, mapreduce.ReadLines[string](path), small),
		"fixed":    failure(t.Context(), t, mapreduce.ReadFixed(mapreduce.Layout{KeyLength: 1, RecordLength: mib}, path), small),
	} {
		if wantError(t, err, "more memory"); !errors.Is(err, shuffle.ErrRecordTooLarge) {
			t.Errorf("%s: error = %v, want %v", what, err, shuffle.ErrRecordTooLarge)
		}
	}
}

func TestMistakesInAJob(t *testing.T) {
	ctx, three := t.Context(), numbers(3)
	path := writeFile(t, t.TempDir(), "input", "12345")
	partition := func(p int) byNumber { return byNumber{Reducers: 2, Partition: func(int64, int) int { return p }} }
	both := partition(0)
	both.TotalOrder = true
	layout := mapreduce.Layout{KeyLength: 1, RecordLength: 2}
	runError := func(job *mapreduce.Job) error {
		_, err := job.Run(ctx, small)
		return err
	}
	_, _, collectError := mapreduce.Collect(ctx, from(record(1, []int{1})), small)
	for want, err := range map[string]error{
		"returned 2; it must return 0 to 1":  failure(ctx, t, mapreduce.Reduce(three, partition(2), sum), small),
		"returned -1; it must return 0 to 1": failure(ctx, t, mapreduce.Reduce(three, partition(-1), sum), small),
		"both TotalOrder and Partition":      failure(ctx, t, mapreduce.Reduce(three, both, sum), small),
		"cannot run -1 reducers":             failure(ctx, t, mapreduce.Reduce(three, byNumber{Reducers: -1}, sum), small),
		"cannot store a map[int]int":         failure(ctx, t, from(record(1, map[int]int{})), small),
		"cannot store a time.Time":           failure(ctx, t, mapreduce.Sort(from(record(time.Time{}, 1)), nil), small),
		"cannot store a []int":               collectError,
		"cannot generate -1 rows":            failure(ctx, t, numbers(-1), small),
		"ends in a partial record":           failure(ctx, t, mapreduce.ReadFixed(layout, path), small),
		"a key of 0 bytes":                   failure(ctx, t, mapreduce.ReadFixed(mapreduce.Layout{}, path), small),
		"does not exist; check the path":     failure(ctx, t, mapreduce.ReadLines[string](path+".missing"), small),
		"has no output":                      runError(mapreduce.WriteText(three, "")),
		"3 bytes is not whole records":       runError(mapreduce.WriteBatches(layout, from(record(mapreduce.None{}, []byte("123"))), path+".out")),
		"iterator of records was ranged over twice": failure(ctx, t, mapreduce.Reduce(three, byNumber{},
			func(key int64, values mapreduce.Values[int64], out numbersOut) error {
				return errors.Join(sum(key, values, out), sum(key, values, out))
			}), small),
		"ranged over twice": failure(ctx, t, mapreduce.MapAll(three, func(records iter.Seq2[int64, int64], out *mapreduce.Emitter[int, int]) error {
			return errors.Join(countRecords(records, out), countRecords(records, out))
		}), small),
		"counters": failure(ctx, t, mapreduce.Map(numbers(20_000), func(row, _ int64, out numbersOut) error {
			out.Count(fmt.Sprint(row), 1)
			return nil
		}), small),
	} {
		wantError(t, err, want)
	}
}

func TestAnExistingOutputIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "precious", "")
	if _, err := mapreduce.WriteText(numbers(1), dir).Run(t.Context(), small); !errors.Is(err, fs.ErrExist) {
		t.Errorf("error = %v, want %v", err, fs.ErrExist)
	}
	equal(t, "files", names(t, dir), []string{"precious"})
}

func TestImpossibleOptions(t *testing.T) {
	for want, options := range map[string]mapreduce.Options{
		"at least 8.0 MiB":        {Memory: 8*mib - 1},
		"cannot run 9 workers":    {Memory: 8 * mib, Workers: 9},
		"cannot run -1 maps":      {Maps: -1},
		"cannot run -2 reducers":  {Reducers: -2},
		"cannot be negative":      {SortBuffer: -1},
		"set only one":            {Maps: 1, SplitSize: 1},
		"there is no compression": {Compression: 99},
	} {
		wantError(t, options.Validate(), want)
		wantError(t, failure(t.Context(), t, numbers(1), options), want)
	}
}
