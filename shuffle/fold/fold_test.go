package fold_test

import (
	"maps"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/fold"
)

func add(a, b int64) int64 { return a + b }

func memory(t *testing.T, size int) []byte {
	t.Helper()
	region, err := direct.NewRegion(size)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(region.Free)
	return region.Bytes()
}

func TestSumsEqualAMapsAtAnySize(t *testing.T) {
	space := memory(t, 8<<20)
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{fold.MinMemory[int64](), 300 << 10, len(space)}).Draw(t, "memory")
		distinct := rapid.SampledFrom([]int{1, 40, 4000}).Draw(t, "distinct")
		longest := rapid.SampledFrom([]int{1, 18, 500, 600}).Draw(t, "longest")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))

		got, want, spills := map[string]int64{}, map[string]int64{}, 0
		table := fold.New(direct.NewArena(space[:size]), add, func(key []byte, n int64) { got[string(key)] += n; spills++ })
		for range 10_000 {
			// Keys that differ only in trailing zeros must stay apart.
			k := random.IntN(distinct)
			key := strings.TrimPrefix(strconv.Itoa(k/20), "0") + strings.Repeat("\x00", k%longest)
			n := random.Int64N(100)
			table.Add(key, n)
			want[key] += n
		}
		table.Flush()
		table.Flush()
		if !maps.Equal(got, want) {
			t.Fatalf("%d sums differ from the %d expected", len(got), len(want))
		}
		if size == len(space) && longest <= 500 && spills != len(want) {
			t.Fatalf("%d records left a roomy table for %d keys", spills, len(want))
		}
	})
}

func TestAKeyAtTheEndOfMemoryIsNotReadBeyond(t *testing.T) {
	page := os.Getpagesize()
	pages := memory(t, 2*page)
	if err := unix.Mprotect(pages[page:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	got := map[string]int64{}
	table := fold.New(direct.NewArena(memory(t, 1<<20)), add, func(key []byte, n int64) { got[string(key)] = n })
	for n := range 20 {
		table.AddBytes(pages[page-n:page], 1)
		table.AddBytes(pages[:n], 1)
	}
	table.Flush()
	for n := range 20 {
		if count := got[string(pages[:n])]; count != 2 {
			t.Errorf("the key of %d bytes counts %d, want 2", n, count)
		}
	}
}
