package mapreduce_test

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/mapreduce"
)

// These tests compare jobs with plain models, on random data and options.

type pair = mapreduce.Record[string, string]

// A trial is one choice of data and options.
type trial struct {
	*rapid.T
	pairs   []pair
	options mapreduce.Options
	dir     string
	spills  *int // counts the jobs that merged several runs from scratch
}

func forAll(t *testing.T, property func(trial)) {
	t.Parallel()
	tempDir, spills, spillingOneIn := t.TempDir, 0, 3
	try := func(t *rapid.T) {
		dir := tempDir()
		defer func() { must(t, os.RemoveAll(dir)) }()
		// One seed makes every choice, because rapid's own favour the small.
		seed := sha256.Sum256(fmt.Append(nil, t.Name(), rapid.SliceOfN(rapid.Uint64(), 4, 4).Draw(t, "seed")))
		random := rand.New(rand.NewChaCha8(seed))
		c := trial{T: t, options: randomOptions(random), dir: dir, spills: &spills}
		rows := oneOf(random, 0, 3, 500, 8000, 8000, 8000)
		if random.IntN(spillingOneIn) == 0 {
			// This sort buffer leaves the runs half a megabyte.
			c.options.Memory, c.options.Workers, c.options.SortBuffer, rows = 8*mib, 1, 6*mib, 10_000
		}
		c.pairs = randomPairs(random, rows)
		c.options.Scratch = dir
		t.Logf("%d records, options %+v", len(c.pairs), c.options)
		property(c)
	}
	if rapid.Check(t, try); spills == 0 { // a few seeds choose no such job
		spillingOneIn = 1
		rapid.Check(t, try)
	}
	if spills == 0 {
		t.Error("no job spilled and merged")
	}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomOptions(random *rand.Rand) mapreduce.Options {
	memory := oneOf(random, 8, 8, 9, 16, 64)
	return mapreduce.Options{
		Memory:      int64(memory)*mib + random.Int64N(mib),
		Workers:     random.IntN(1 + min(memory/5, 4)),
		Maps:        oneOf(random, 0, 1, 3, 17),
		Reducers:    oneOf(random, 0, 1, 2, 5, 13),
		SortBuffer:  oneOf[int64](random, 0, 20_000+random.Int64N(1000), 100_000+random.Int64N(1000), mib, 6*mib),
		Compression: oneOf(random, mapreduce.CompressAuto, mapreduce.CompressLZ4, mapreduce.CompressNone),
	}
}

func randomPairs(random *rand.Rand, rows int) []pair {
	text := func(alphabet string, length int) string {
		b := make([]byte, length)
		for i := range b {
			b[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(b)
	}
	shapes := []func() string{
		func() string { return text("\x00\x01ab\x7f\x80\xff", random.IntN(20)) },
		func() string { return text("ab", random.IntN(4)) },
		func() string { return strings.Repeat(oneOf(random, "\x00", "\xff"), random.IntN(40)) },
		func() string {
			return strings.Repeat("prefix", oneOf(random, 3, 3, 100)) + text("\x00ab", random.IntN(7))
		},
	}
	shapes = oneOf(random, shapes, shapes, shapes[:1], shapes[1:2], shapes[2:3], shapes[3:])
	pairs := make([]pair, rows)
	noise := text("0123456789abcdef", 100_000)
	for i := range pairs {
		pairs[i] = record(oneOf(random, shapes...)(), noise[i:][:random.IntN(oneOf(random, 3, 500))])
		switch random.IntN(1000) {
		case 0:
			pairs[i].Key += noise[:33_000]
		case 1:
			pairs[i].Value = noise[:33_000+random.IntN(60_000)]
		}
	}
	return pairs
}

func (c trial) input() mapreduce.Dataset[string, string] { return from(c.pairs...) }

func (c trial) note(summary mapreduce.Summary) {
	if summary.FailedAttempts > 0 {
		c.Fatalf("%d attempts failed", summary.FailedAttempts)
	}
	if summary.SpilledBytes > 0 && summary.Runs > 1 {
		*c.spills++
	}
}

func run[K, V any](c trial, in mapreduce.Dataset[K, V]) []mapreduce.Record[K, V] {
	records, summary, err := mapreduce.Collect(c.Context(), in, c.options)
	must(c, err)
	c.note(summary)
	return records
}

// write runs a job and returns its files.
func (c trial) write(job func(output string) *mapreduce.Job) (string, mapreduce.Summary) {
	output := filepath.Join(c.dir, "output")
	summary, err := job(output).Run(c.Context(), c.options)
	must(c, err)
	c.note(summary)
	files := parts(c, output)
	if c.options.Reducers > 0 && len(files) != c.options.Reducers {
		c.Fatalf("%d reducers wrote %d files", c.options.Reducers, len(files))
	}
	return strings.Join(files, ""), summary
}

// splitting sometimes chooses a split size in place of a number of maps.
func (c trial) splitting(size int) trial {
	if c.options.Maps == 0 {
		c.options.SplitSize = int64(rapid.IntRange(size/20+1, size+1).Draw(c.T, "split size"))
	}
	return c
}

func convert[K, V, OutK, OutV any](in mapreduce.Dataset[K, V], fn func(K, V) (OutK, OutV)) mapreduce.Dataset[OutK, OutV] {
	return mapreduce.Map(in, func(key K, value V, out *mapreduce.Emitter[OutK, OutV]) error {
		out.Emit(fn(key, value))
		return nil
	})
}

func byKey[V any](a, b mapreduce.Record[string, V]) int { return strings.Compare(a.Key, b.Key) }

func sorted(pairs []pair) []pair {
	return slices.SortedFunc(slices.Values(pairs), func(a, b pair) int { return cmp.Or(byKey(a, b), strings.Compare(a.Value, b.Value)) })
}

func inOrder[V any](totals map[string]V) (records []mapreduce.Record[string, V]) {
	for _, key := range slices.Sorted(maps.Keys(totals)) {
		records = append(records, record(key, totals[key]))
	}
	return records
}

func (c trial) checkSort(got []pair, compare func(a, b string) int) {
	if !slices.IsSortedFunc(got, func(a, b pair) int { return compare(a.Key, b.Key) }) {
		c.Fatalf("the keys are out of order")
	}
	equal(c, "records", sorted(got), sorted(c.pairs))
}

func longestFirst(a, b string) int { return cmp.Compare(len(b), len(a)) }

func TestSortStrings(t *testing.T) {
	forAll(t, func(c trial) { c.checkSort(run(c, mapreduce.Sort(c.input(), nil)), strings.Compare) })
}

func TestSortByCompare(t *testing.T) {
	forAll(t, func(c trial) { c.checkSort(run(c, mapreduce.Sort(c.input(), longestFirst)), longestFirst) })
}

func TestSortRawBytes(t *testing.T) {
	forAll(t, func(c trial) {
		raw := convert(c.input(), func(key, value string) ([]byte, []byte) { return []byte(key), []byte(value) })
		// Appending must not reach the engine's next record.
		back := convert(mapreduce.Sort(raw, nil), func(key, value []byte) (string, string) {
			return string(append(key, "xxxx"...)[:len(key)]), string(append(value, "xxxx"...)[:len(value)])
		})
		c.checkSort(run(c, back), strings.Compare)
	})
}

func TestSortLines(t *testing.T) {
	forAll(t, func(c trial) {
		var lines []string
		for _, p := range c.pairs {
			lines = append(lines, p.Key+p.Value)
		}
		text := func(lines []string) string { return strings.Join(append(slices.Clip(lines), ""), "\n") }
		a, b := text(lines[:len(lines)/3]), text(lines[len(lines)/3:])
		in := mapreduce.ReadLines[string](writeFile(c, c.dir, "a", a), writeFile(c, c.dir, "b", b))
		keys := convert(in, func(_ int64, line string) (string, mapreduce.None) { return line, mapreduce.None{} })
		got, summary := c.splitting(len(a) + len(b)).write(func(output string) *mapreduce.Job {
			return mapreduce.WriteText(mapreduce.Sort(keys, nil), output)
		})
		slices.Sort(lines)
		equal(c, "lines", strings.Split(got, "\n"), append(lines, ""))
		rows, size := int64(len(lines)), int64(len(got))
		equal(c, "records and bytes, in and out",
			[]int64{summary.InputRecords, summary.InputBytes, summary.OutputRecords, summary.OutputBytes}, []int64{rows, size, rows, size})
	})
}

func TestSortFixed(t *testing.T) {
	forAll(t, func(c trial) {
		layout := mapreduce.Layout{KeyLength: rapid.IntRange(1, 30).Draw(c.T, "key length")}
		layout.RecordLength = layout.KeyLength + 300
		var data []byte
		for i, p := range c.pairs {
			fixed := make([]byte, layout.RecordLength)
			copy(fixed, p.Key)
			copy(fixed[layout.KeyLength:], p.Value)
			c.pairs[i], data = record(string(fixed[:layout.KeyLength]), string(fixed[layout.KeyLength:])), append(data, fixed...)
		}
		in := mapreduce.ReadFixed(layout, writeFile(c, c.dir, "input", string(data)))
		written, _ := c.splitting(len(data)).write(func(output string) *mapreduce.Job {
			return mapreduce.WriteFixed(mapreduce.Sort(in, nil), output)
		})
		var got []pair
		for fixed := range slices.Chunk([]byte(written), layout.RecordLength) {
			got = append(got, record(string(fixed[:layout.KeyLength]), string(fixed[layout.KeyLength:])))
		}
		c.checkSort(got, strings.Compare)
	})
}

func TestReduceSeesEveryValue(t *testing.T) {
	forAll(t, func(c trial) {
		got := run(c, mapreduce.Reduce(c.input(), mapreduce.Shuffle[string, string]{},
			func(key string, values mapreduce.Values[string], out *mapreduce.Emitter[string, string]) error {
				for _, value := range slices.Collect(values.All()) {
					out.Emit(key, value)
				}
				return nil
			}))
		equal(c, "records", sorted(got), sorted(c.pairs))
	})
}

func TestReduceMayLeaveValuesUnread(t *testing.T) {
	forAll(t, func(c trial) {
		want := map[string]int{}
		for _, p := range c.pairs {
			want[p.Key] = min(want[p.Key]+1, len(p.Key)%3)
		}
		got := run(c, mapreduce.Reduce(c.input(), mapreduce.Shuffle[string, string]{TotalOrder: true},
			func(key string, values mapreduce.Values[string], out *mapreduce.Emitter[string, int]) error {
				read := 0
				if wanted := len(key) % 3; wanted > 0 {
					for range values.All() {
						if read++; read == wanted {
							break
						}
					}
				}
				out.Emit(key, read)
				return nil
			}))
		equal(c, "values read", got, inOrder(want))
	})
}

// checkFold folds each key's values, with and without a combiner.
func checkFold[V any](t *testing.T, parse func(string) V, fold func(a, b V) V) {
	forAll(t, func(c trial) {
		totals, want := map[string]V{}, map[string]string{}
		for _, p := range c.pairs {
			value := parse(p.Value)
			if total, ok := totals[p.Key]; ok {
				value = fold(total, value)
			}
			totals[p.Key] = value
		}
		for key, total := range totals {
			want[key] = fmt.Sprintf("%x", any(total))
		}
		in := convert(c.input(), func(key, value string) (string, V) { return key, parse(value) })
		for _, combine := range []func(a, b V) V{nil, fold} {
			got := run(c, mapreduce.Reduce(in, mapreduce.Shuffle[string, V]{Combine: combine},
				func(key string, values mapreduce.Values[V], out *mapreduce.Emitter[string, string]) error {
					total := parse("")
					for value := range values.All() {
						total = fold(total, value)
					}
					out.Emit(key, fmt.Sprintf("%x", any(total)))
					return nil
				}))
			slices.SortFunc(got, byKey)
			equal(c, fmt.Sprintf("totals with combiner %t", combine != nil), got, inOrder(want))
		}
	})
}

func TestCombineNumbers(t *testing.T) {
	checkFold(t, func(s string) int64 { return -int64(len(s)) }, add)
}

func TestCombineStructs(t *testing.T) {
	type stats struct {
		Longest int32
		Sums    [20]uint64
	}
	checkFold(t, func(s string) (one stats) {
		one.Longest, one.Sums[len(s)%20] = int32(len(s)), uint64(len(s))
		return one
	}, func(a, b stats) stats {
		for i, n := range b.Sums {
			a.Sums[i] += n
		}
		a.Longest = max(a.Longest, b.Longest)
		return a
	})
}

func TestCombineStrings(t *testing.T) {
	checkFold(t, func(s string) string { return s }, func(a, b string) string { return max(a, b) })
}

// xor makes a value as long as the longer of two.
func xor(a, b []byte) []byte {
	if len(a) < len(b) {
		a, b = b, a
	}
	a = bytes.Clone(a)
	for i := range b {
		a[i] ^= b[i]
	}
	return a
}

func TestCombineBytes(t *testing.T) { checkFold(t, func(s string) []byte { return []byte(s) }, xor) }

func TestCombineStructsOfBytes(t *testing.T) {
	type halves struct{ A, B []byte }
	checkFold(t, func(s string) halves { return halves{[]byte(s[:len(s)/2]), []byte(s[len(s)/2:])} },
		func(a, b halves) halves { return halves{xor(a.A, b.A), xor(a.B, b.B)} })
}

func lengths(in mapreduce.Dataset[string, string]) mapreduce.Dataset[string, int64] {
	return convert(in, func(key, value string) (string, int64) { return key, int64(len(value)) })
}

func TestKeysThatCompareEqualAreOneKey(t *testing.T) {
	forAll(t, func(c trial) {
		totals := map[int]int64{}
		for _, p := range c.pairs {
			totals[len(p.Key)] += int64(len(p.Value))
		}
		var want []mapreduce.Record[int, int64]
		for _, length := range slices.Backward(slices.Sorted(maps.Keys(totals))) {
			want = append(want, record(length, totals[length]))
		}
		for _, combine := range []func(a, b int64) int64{nil, add} {
			reduced := mapreduce.Reduce(lengths(c.input()), mapreduce.Shuffle[string, int64]{Compare: longestFirst, Combine: combine}, sum)
			equal(c, "totals", run(c, convert(reduced, func(key string, n int64) (int, int64) { return len(key), n })), want)
		}
	})
}

func TestSecondarySort(t *testing.T) {
	type key struct {
		Name string
		Rank int
	}
	forAll(t, func(c trial) {
		ranks, want := map[string][]int{}, map[string]string{}
		for _, p := range c.pairs {
			ranks[p.Key] = append(ranks[p.Key], 100-len(p.Value))
		}
		for name, list := range ranks {
			want[name] = fmt.Sprint(slices.Min(list), slices.Sorted(slices.Values(list)))
		}
		in := convert(c.input(), func(name, value string) (key, pair) { return key{name, 100 - len(value)}, record("", value) })
		for _, partition := range []func(key, int) int{nil, func(k key, n int) int { return len(k.Name) % n }} {
			how := mapreduce.Shuffle[key, pair]{Group: func(a, b key) bool { return a.Name == b.Name }, Partition: partition}
			got := run(c, mapreduce.Reduce(in, how, func(first key, values mapreduce.Values[pair], out *mapreduce.Emitter[string, string]) error {
				var list []int
				for value := range values.All() {
					list = append(list, 100-len(value.Value))
				}
				out.Emit(first.Name, fmt.Sprint(first.Rank, list))
				return nil
			}))
			if partition != nil {
				slices.SortFunc(got, byKey)
			}
			equal(c, "groups", got, inOrder(want))
		}
	})
}

func TestPartitionChoosesTheReducer(t *testing.T) {
	forAll(t, func(c trial) {
		const reducers = 4
		tasks := map[string]int{}
		for _, p := range c.pairs {
			tasks[p.Key] = len(p.Key) % reducers
		}
		want := inOrder(tasks)
		slices.SortStableFunc(want, func(a, b mapreduce.Record[string, int]) int { return a.Value - b.Value })
		how := mapreduce.Shuffle[string, string]{Reducers: reducers, Partition: func(key string, n int) int { return len(key) % n }}
		equal(c, "keys and their reducers", run(c, mapreduce.Reduce(c.input(), how, taskOf)), want)
	})
}

func TestTwoShuffles(t *testing.T) {
	type ranked struct {
		Total int64
		Key   string
	}
	forAll(t, func(c trial) {
		totals := map[string]int64{}
		for _, p := range c.pairs {
			totals[p.Key] += int64(len(p.Value))
		}
		want := inOrder(totals)

		// A sort that feeds a combiner.
		how := mapreduce.Shuffle[string, int64]{Combine: add, TotalOrder: true}
		equal(c, "totals", run(c, mapreduce.Reduce(lengths(mapreduce.Sort(c.input(), nil)), how, sum)), want)

		// A reducer that feeds a sort.
		slices.SortStableFunc(want, func(a, b mapreduce.Record[string, int64]) int { return cmp.Compare(b.Value, a.Value) })
		ranks := convert(mapreduce.Reduce(lengths(c.input()), mapreduce.Shuffle[string, int64]{}, sum),
			func(key string, total int64) (ranked, mapreduce.None) { return ranked{-total, key}, mapreduce.None{} })
		got := convert(mapreduce.Sort(ranks, nil), func(r ranked, _ mapreduce.None) (string, int64) { return r.Key, -r.Total })
		equal(c, "ranking", run(c, got), want)
	})
}

// firstOfEach keeps each task's first n records, under the task's number.
func firstOfEach(in mapreduce.Dataset[string, string], n int) mapreduce.Dataset[int, string] {
	return mapreduce.MapAll(in, func(records iter.Seq2[string, string], out *mapreduce.Emitter[int, string]) error {
		left := n
		for key := range records {
			out.Emit(out.Task(), key)
			if left--; left == 0 {
				break
			}
		}
		return nil
	})
}

func TestMapAllMayStopEarly(t *testing.T) {
	forAll(t, func(c trial) {
		n := rapid.IntRange(1, 600).Draw(c.T, "n")
		for _, in := range []mapreduce.Dataset[string, string]{c.input(), mapreduce.Sort(c.input(), nil)} {
			seen := map[int]int{}
			want := slices.DeleteFunc(run(c, firstOfEach(in, len(c.pairs)+1)), func(r mapreduce.Record[int, string]) bool {
				seen[r.Key]++
				return seen[r.Key] > n
			})
			equal(c, "first records", run(c, firstOfEach(in, n)), want)
		}
	})
}
