package shuffle_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/shuffle"
)

func randomText(r *rand.Rand, alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

var keyShapes = map[string]func(r *rand.Rand) string{
	"random":          func(r *rand.Rand) string { return strconv.FormatUint(r.Uint64(), 36) },
	"00 and FF":       func(r *rand.Rand) string { return randomText(r, "\x00\xff", r.IntN(24)) },
	"only the length": func(r *rand.Rand) string { return strings.Repeat("\x00", r.IntN(40)) },
	"common prefix":   func(r *rand.Rand) string { return strings.Repeat("p", 203) + randomText(r, "abc", r.IntN(9)) },
	"very long":       func(r *rand.Rand) string { return strings.Repeat("p", 5095) + randomText(r, "ab", r.IntN(20)) },
	"mostly one": func(r *rand.Rand) string {
		if r.IntN(10) > 0 {
			return "mmmmmmmmmm"
		}
		return randomText(r, "amz", 10)
	},
}

func reversed(a, b []byte) int   { return bytes.Compare(b, a) }
func firstByte(a, b []byte) bool { return bytes.Equal(a[:min(len(a), 1)], b[:min(len(b), 1)]) }

// drawShuffle fills a rig of any configuration from several tasks, with failed
// and duplicate attempts among them, and returns what each partition is due.
func drawShuffle(t *rapid.T, order shuffle.Order, value func(*rand.Rand) string) (*rig, [][]record) {
	partitions := rapid.SampledFrom([]int{1, 3, 8, 200}).Draw(t, "partitions")
	r := newRig(shuffle.Config{
		Memory:      rapid.SampledFrom([]int64{0, 100 << 10, 1 << 30}).Draw(t, "memory"),
		SortBuffer:  rapid.OneOf(rapid.Just(0), rapid.IntRange(1<<10, 64<<10)).Draw(t, "sort buffer"),
		Compression: shuffle.Compression(rapid.IntRange(0, 2).Draw(t, "compression")),
	}, shuffle.Spec{Partitions: partitions}, rapid.SampledFrom([]int{minArena, 8 << 20}).Draw(t, "arena"))
	r.order = order

	key := keyShapes[rapid.SampledFrom(slices.Sorted(maps.Keys(keyShapes))).Draw(t, "keys")]
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	if order.Group != nil || rapid.Bool().Draw(t, "by range") {
		sample := shuffle.NewSample(100<<10, partitions, order)
		for range 500 {
			sample.Add([]byte(key(random)))
		}
		r.partitioner = shuffle.ByRange(sample.Cuts(), order)
	}

	due := make([][]record, partitions)
	tasks := rapid.SampledFrom([]int{0, 1, 5, 70}).Draw(t, "tasks")
	for task := range tasks {
		records := make([]record, random.IntN(6000/tasks)/(1+len(key(random))/1000))
		for i := range records {
			records[i] = record{key(random), value(random)}
			p := r.partitioner.Of([]byte(records[i].key))
			due[p] = append(due[p], records[i])
		}
		for _, attempt := range [][]int{{task}, {-1, task}, {task, task}}[random.IntN(3)] {
			if err := r.collect(t.Context(), attempt, records); err != nil {
				t.Fatal(err)
			}
		}
	}
	return r, due
}

func anyValue(r *rand.Rand) string {
	if r.IntN(500) == 0 {
		return strings.Repeat("large", r.IntN(18_000))
	}
	return randomText(r, "xy", r.IntN(10))
}

func drawOrder(t *rapid.T) (order shuffle.Order, compare func(a, b record) int) {
	if rapid.Bool().Draw(t, "reversed") {
		return shuffle.Order{Compare: reversed}, func(a, b record) int { return strings.Compare(b.key, a.key) }
	}
	return order, func(a, b record) int { return strings.Compare(a.key, b.key) }
}

func sameRecords(a, b []record) bool {
	return slices.Equal(slices.SortedFunc(slices.Values(a), compareRecords), slices.SortedFunc(slices.Values(b), compareRecords))
}

func TestPartitionsEqualTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		order, compare := drawOrder(t)
		r, due := drawShuffle(t, order, anyValue)
		defer r.close(t)
		for partition, want := range due {
			got, err := r.read(t.Context(), partition)
			if err != nil || !slices.IsSortedFunc(got, compare) || !sameRecords(got, want) {
				t.Fatalf("partition %d has %d records for %d, or they differ or are unsorted: %v", partition, len(got), len(want), err)
			}
			r.store.Discard(partition)
		}
	})
}

func TestGroupsEqualTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		order, compare := drawOrder(t)
		groupOf := func(key string) string { return key }
		if rapid.Bool().Draw(t, "grouped by first byte") {
			order.Group, groupOf = firstByte, func(key string) string { return key[:min(len(key), 1)] }
		}
		r, due := drawShuffle(t, order, anyValue)
		defer r.close(t)
		all := slices.SortedFunc(slices.Values(slices.Concat(due...)), compare)
		first, sizes := map[string]string{}, map[string]int{}
		for _, rec := range slices.Backward(all) {
			first[groupOf(rec.key)] = rec.key
			sizes[groupOf(rec.key)]++
		}

		take := rapid.SampledFrom([]int{0, 2, len(all)}).Draw(t, "values taken")
		for partition := range due {
			merger, err := r.node.Merge(t.Context(), r.store, partition, order, r.arena)
			if err != nil {
				t.Fatal(err)
			}
			for key, ok := merger.NextGroup(); ok; key, ok = merger.NextGroup() {
				n := 0
				for ; n < take; n++ {
					if _, ok := merger.NextValue(); !ok {
						break
					}
				}
				group := groupOf(string(key))
				if sizes[group] == 0 || string(key) != first[group] || n != min(take, sizes[group]) {
					t.Fatalf("group %q gave %d of %d values under the key %q", group, n, sizes[group], key)
				}
				delete(sizes, group)
			}
			merger.Close()
		}
		if len(sizes) > 0 {
			t.Fatalf("%d groups never came", len(sizes))
		}
	})
}

// Values are strings of ones, which concatenation adds in unary. Adding a
// separator too makes a result that is larger than its operands.
func TestCombiningKeepsTotals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		order, _ := drawOrder(t)
		separator := strings.Repeat("+", rapid.SampledFrom([]int{0, 1, 30}).Draw(t, "separator"))
		order.Combine = func(a, b []byte) []byte { return append(append(a, separator...), b...) }
		r, due := drawShuffle(t, order, func(r *rand.Rand) string { return strings.Repeat("1", r.IntN(60)) })
		defer r.close(t)
		totals := func(records []record) map[string]int {
			totals := map[string]int{}
			for _, rec := range records {
				totals[rec.key] += strings.Count(rec.value, "1")
			}
			return totals
		}
		for partition, want := range due {
			if got, err := r.read(t.Context(), partition); err != nil || !maps.Equal(totals(got), totals(want)) {
				t.Fatalf("the totals of partition %d differ: %v", partition, err)
			}
		}
	})
}

// Buffers this full take the radix sort through all its levels.
func TestLargeBuffersSort(t *testing.T) {
	for name, key := range keyShapes {
		t.Run(name, func(t *testing.T) {
			r, random := newRig(shuffle.Config{}, shuffle.Spec{Partitions: 1}, 16<<20), rand.New(rand.NewPCG(1, 2))
			defer r.close(t)
			r.partitioner = shuffle.ByRange(nil, r.order)
			want := make([]record, 10<<20/(200+len(key(random))))
			for i := range want {
				want[i].key = key(random)
			}
			must(t, r.collect(t.Context(), 0, want))
			got, err := r.read(t.Context(), 0)
			if slices.SortFunc(want, compareRecords); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%d records came for %d, or they differ: %v", len(got), len(want), err)
			}
		})
	}
}
