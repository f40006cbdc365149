package codec

import (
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
