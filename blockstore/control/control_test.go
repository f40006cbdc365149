package control

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/sluice/sluice/blockstore/block"
)

func TestReportRoundTrip(t *testing.T) {
	ids := rapid.Custom(func(t *rapid.T) block.ID {
		return block.NewID(rapid.Uint32Range(1, block.MaxEpoch).Draw(t, "epoch"), rapid.Uint64Range(0, block.MaxSequence).Draw(t, "sequence"))
	})
	rapid.Check(t, func(t *rapid.T) {
		var held []Held
		var gone []block.ID
		for _, id := range rapid.SliceOfDistinct(ids, rapid.ID).Draw(t, "ids") {
			bits := rapid.Uint32().Draw(t, "bits")
			if bits&4 != 0 {
				gone = append(gone, id)
			} else {
				held = append(held, Held{block.Replica{ID: id, Generation: uint64(bits), Length: int64(bits) + 1, Finalized: bits&1 != 0}, bits&2 != 0})
			}
		}
		gotHeld, gotGone, err := NewReport(held, gone).Decode()
		slices.Sort(gone)
		if err != nil || !slices.Equal(gotHeld, held) || !slices.Equal(gotGone, gone) {
			t.Fatalf("Decode = %v, %v, %v", gotHeld, gotGone, err)
		}
	})
}

func TestReportLimit(t *testing.T) {
	var gone []block.ID
	for i := range uint64(MaxReportBlocks + 1) {
		gone = append(gone, block.NewID(1, i))
	}
	if _, got, err := NewReport(nil, gone[1:]).Decode(); err != nil || len(got) != MaxReportBlocks {
		t.Errorf("a full report gave %d blocks and %v", len(got), err)
	}
	if _, _, err := NewReport(nil, gone).Decode(); err == nil {
		t.Error("a report over the limit was accepted")
	}
}

func FuzzReport(f *testing.F) {
	seed, _ := proto.Marshal(NewReport([]Held{{Replica: block.Replica{ID: 7, Generation: 1}, Damaged: true}}, []block.ID{9, 10, 11, 12, 1 << 40}))
	f.Add(seed)
	f.Add([]byte("\x0a\x08\xff\xff\xff\xff\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var report Report
		if proto.Unmarshal(encoded, &report) != nil {
			return
		}
		if held, gone, _ := report.Decode(); len(held) > MaxReportBlocks || len(gone) > MaxReportBlocks {
			t.Fatalf("%d held and %d gone", len(held), len(gone))
		}
	})
}
