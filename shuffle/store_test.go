package shuffle_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle"
)

// numbered returns records of 100 bytes that compress well.
func numbered(n int) []record {
	records := make([]record, n)
	for i := range records {
		records[i] = record{fmt.Sprintf("%010d", i), strings.Repeat("v", 90)}
	}
	return records
}

func TestOnlyWhatDoesNotFitIsSpilled(t *testing.T) {
	const size, buffer = 8 << 20, 2 << 20
	for _, memory := range []int64{0, 4 << 20, 16 << 20} {
		r := newRig(shuffle.Config{Memory: memory, SortBuffer: buffer, Compression: shuffle.CompressNone}, shuffle.Spec{Partitions: 1}, 4<<20)
		must(t, r.collect(t.Context(), 0, numbered(size/102)))
		least, most := max(size-memory-100, 0), max(size-memory+buffer, 0)
		if spilled := r.node.Stats().SpilledBytes; spilled < least || spilled > most {
			t.Errorf("with %d bytes of memory %d spilled, want %d to %d", memory, spilled, least, most)
		}
		r.close(t)
	}
}

func TestMemoryIsFreeAgainAfterAShuffle(t *testing.T) {
	r := newRig(shuffle.Config{Memory: 1 << 20, Compression: shuffle.CompressLZ4}, shuffle.Spec{Partitions: 2}, 4<<20)
	for range 30 {
		must(t, r.collect(t.Context(), 0, numbered(9000)))
		r.close(t)
		r.store = r.node.NewStore(shuffle.Spec{Partitions: 2})
	}
	if spilled := r.node.Stats().SpilledBytes; spilled != 0 {
		t.Fatalf("%d bytes spilled, though each shuffle fits", spilled)
	}
}

func TestSegmentsDoNotGrowAsMapsTimesReducers(t *testing.T) {
	const maps, reducers = 1500, 100
	r := newRig(shuffle.Config{}, shuffle.Spec{Partitions: reducers}, 8<<20)
	defer r.close(t)
	records := numbered(reducers)
	for task := range maps {
		must(t, r.collect(t.Context(), task, records))
	}
	total := 0
	for partition := range reducers {
		if segments, _, _ := r.store.Fetch(t.Context(), partition, nil); len(segments) > 64 {
			t.Fatalf("partition %d has %d segments", partition, len(segments))
		}
		got, err := r.read(t.Context(), partition)
		must(t, err)
		total += len(got)
	}
	if total != maps*reducers {
		t.Fatalf("%d records came, want %d", total, maps*reducers)
	}
}

func TestAPartitionOfTooManySegmentsIsMergedInPasses(t *testing.T) {
	r := newRig(shuffle.Config{Compression: shuffle.CompressNone}, shuffle.Spec{Partitions: 1}, minArena)
	defer r.close(t)
	for task := range 30 {
		must(t, r.collect(t.Context(), task, numbered(100)))
	}
	before := r.node.Stats().Runs
	got, err := r.read(t.Context(), 0)
	if passes := r.node.Stats().Runs - before; err != nil || len(got) != 3000 || passes == 0 {
		t.Fatalf("%d records came after %d passes: %v", len(got), passes, err)
	}
}

// A copier fills the spare memory with copies of the segments that fit.
type copier struct {
	*rig
	copies int
}

func (c *copier) Fetch(ctx context.Context, partition int, spare *direct.Arena) ([]shuffle.Segment, func(), error) {
	segments, done, err := c.store.Fetch(ctx, partition, nil)
	for i, s := range segments {
		if extent := c.scratch.extents[i]; len(extent.data) <= spare.Len() {
			segments[i].Memory = spare.Take(int(s.Size()))
			copy(segments[i].Memory, extent.data[s.Start:])
			c.copies++
		}
	}
	return segments, done, err
}

func TestCopiesAreUsedUnlessTheyCostAPass(t *testing.T) {
	const tasks = 7
	for arena, used := range map[int]bool{minArena: false, 8 << 20: true} {
		r := newRig(shuffle.Config{Compression: shuffle.CompressNone}, shuffle.Spec{Partitions: 1}, 8<<20)
		for task := range tasks {
			must(t, r.collect(t.Context(), task, numbered(3000)))
		}
		from := &copier{rig: r}
		merger, err := r.node.Merge(t.Context(), from, 0, r.order, r.arena.Split(arena))
		must(t, err)
		records := 0
		for _, _, ok := merger.Next(); ok; _, _, ok = merger.Next() {
			records++
		}
		must(t, merger.Err())
		merger.Close()
		read, _ := r.queue.Traffic()
		if runs := r.node.Stats().Runs; records != tasks*3000 || from.copies == 0 || runs != tasks || (read < tasks*300_000) != used {
			t.Errorf("with %d copies, %d records came from %d runs and %d bytes read", from.copies, records, runs, read)
		}
		r.close(t)
	}
}

func TestDiscardFreesOnlyItsPartition(t *testing.T) {
	r := newRig(shuffle.Config{Compression: shuffle.CompressNone}, shuffle.Spec{Partitions: 3}, 16<<20)
	defer r.close(t)
	must(t, r.collect(t.Context(), 0, numbered(30_000)))
	before := r.scratch.used()
	if r.store.Discard(1); r.scratch.used() > before*7/10 {
		t.Fatalf("%d of %d bytes are still in use", r.scratch.used(), before)
	}
	for _, partition := range []int{0, 2} {
		if got, err := r.read(t.Context(), partition); err != nil || len(got) < 9000 {
			t.Fatalf("partition %d has %d records: %v", partition, len(got), err)
		}
	}
}

func TestCompression(t *testing.T) {
	const size = 2 << 20
	noise := numbered(size / 102)
	random := rand.NewChaCha8([32]byte{})
	for i := range noise {
		value := make([]byte, 90)
		_, _ = random.Read(value)
		noise[i].value = string(value)
	}
	for _, tt := range []struct {
		name       string
		mode       shuffle.Compression
		memory     int64
		scratch    int64
		records    []record
		compressed bool
	}{
		{"lz4 compresses", shuffle.CompressLZ4, 1 << 30, 0, numbered(size / 102), true},
		{"lz4 leaves alone what does not shrink", shuffle.CompressLZ4, 0, 0, noise, false},
		{"none does not", shuffle.CompressNone, 0, 0, numbered(size / 102), false},
		{"auto does not while the disk keeps up", shuffle.CompressAuto, 0, 0, numbered(size / 102), false},
		{"auto does when scratch is short", shuffle.CompressAuto, 0, size / 2, numbered(size / 102), true},
		{"auto does not when all fits in memory", shuffle.CompressAuto, 1 << 30, 1, numbered(size / 102), false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := newRig(shuffle.Config{Memory: tt.memory, SortBuffer: 512 << 10, Compression: tt.mode},
				shuffle.Spec{Partitions: 1, Bytes: size, Exact: true}, 4<<20)
			defer r.close(t)
			r.scratch.capacity = tt.scratch
			must(t, r.collect(t.Context(), 0, tt.records))
			if stats := r.node.Stats(); (stats.CompressedBytes > 0) != tt.compressed {
				t.Fatalf("%d of %d bytes were compressed", stats.CompressedBytes, stats.RawBytes)
			}
		})
	}
}

func TestTextHashIsHadoops(t *testing.T) {
	for text, want := range map[string]int32{"": 1, "hello": 127791473, "é": -1017} {
		if got := shuffle.TextHash([]byte(text)); got != want {
			t.Errorf("TextHash(%q) = %d, want %d", text, got, want)
		}
	}
	if got, want := shuffle.ByHash(shuffle.TextHash, 10).Of([]byte("é")), (1<<31-1017)%10; got != want {
		t.Errorf("a negative hash is in partition %d, want %d", got, want)
	}
}

func TestASmallSampleDividesSortedKeysEvenly(t *testing.T) {
	const keys, partitions = 100_000, 4
	sample, records := shuffle.NewSample(100<<10, partitions, shuffle.Order{}), numbered(keys)
	for _, rec := range records {
		sample.Add([]byte(rec.key))
	}
	partitioner, sizes := shuffle.ByRange(sample.Cuts(), shuffle.Order{}), [partitions]int{}
	for _, rec := range records {
		sizes[partitioner.Of([]byte(rec.key))]++
	}
	for _, size := range sizes {
		if size < keys/5 || size > keys*3/10 {
			t.Fatalf("the partitions have %v keys", sizes)
		}
	}
}
