package codec

import (
	"runtime"
	"strings"
	"testing"
)

func TestSlotsCompareKeysOfAnySize(t *testing.T) {
	long := strings.Repeat("b", maxHeld)
	keys, slots := []string{"", long + "a", "a", long, long + "c", "c"}, NewSlots(strings.Compare)
	for _, a := range keys {
		for _, b := range keys {
			slots.Load(3, []byte(a))
			slots.Load(0, []byte(b))
			if got, want := slots.Compare(3, 0), strings.Compare(a, b); got != want {
				t.Errorf("keys of %d and %d bytes compare as %d, want %d", len(a), len(b), got, want)
			}
		}
	}
}

// A merge of input that was in order leaves each slot behind in turn.
func TestIdleSlotsHoldLittleHeap(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const count = 1000
	slots, key, before := NewSlots(strings.Compare), make([]byte, 100), heap()
	for slot := range count {
		for range 200 {
			slots.Load(slot, key)
		}
	}
	if held := heap() - before; held > count*4<<10 {
		t.Errorf("%d slots hold %d bytes", count, held)
	}
	runtime.KeepAlive(slots)
}
