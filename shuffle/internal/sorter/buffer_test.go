package sorter

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/frame"
	"github.com/sluice/sluice/shuffle/internal/slots"
)

// In a full buffer the spare entries end where the records do, to the byte.
func TestSortingAFullBufferOfAnySizeLeavesItsRecordsAlone(t *testing.T) {
	memory, err := direct.NewRegion(8 << 10)
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Free()
	random := rand.NewChaCha8([32]byte{})
	for size := range len(memory.Bytes()) {
		buffer := New(memory.Bytes()[:size])
		var got, want [][]byte
		for key := make([]byte, 9); ; want = append(want, bytes.Clone(key)) {
			if _, _ = random.Read(key); !buffer.Add(Unassigned, key, key) {
				break
			}
		}
		for _, entries := range buffer.SortByKey(nil, func([]byte) int { return 0 }) {
			for _, e := range entries {
				_, value := frame.SplitRecord(buffer.Record(e))
				got = append(got, value)
			}
		}
		if slices.SortFunc(want, bytes.Compare); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("a buffer of %d bytes changed or misplaced a record", size)
		}
	}
}

func TestKeysWithNestedPrefixesAndRepeatsAreSorted(t *testing.T) {
	memory, err := direct.NewRegion(8 << 20)
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Free()
	random := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{2, 3, 30, 500, cachedRecords + 1, 7*cachedRecords - 5} {
		want := [][]byte{nil}
		for len(want) < count {
			earlier := want[random.IntN(len(want))]
			key := slices.Clone(earlier[:min(len(earlier), random.IntN(400))])
			if random.IntN(3) > 0 {
				key = append(key, bytes.Repeat([]byte{byte(random.IntN(3))}, random.IntN(40))...)
			}
			want = append(want, key)
		}
		for _, order := range []slots.Slots{nil, slots.OfBytes(bytes.Compare)} {
			buffer := New(memory.Bytes())
			for _, key := range want {
				buffer.Add(Unassigned, key, nil)
			}
			var got [][]byte
			for _, entries := range buffer.SortByKey(order, func([]byte) int { return 0 }) {
				for _, e := range entries {
					got = append(got, buffer.key(e))
				}
			}
			if !slices.EqualFunc(got, slices.SortedFunc(slices.Values(want), bytes.Compare), bytes.Equal) {
				t.Fatalf("%d keys are not in order with %T", count, order)
			}
		}
	}
}
