package sorter

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/frame"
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
