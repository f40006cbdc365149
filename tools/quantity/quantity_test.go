package quantity

import (
	"testing"

	"pgregory.net/rapid"
)

func TestSizesPrintInTheirOwnUnit(t *testing.T) {
	for _, text := range []string{"1", "1001", "200MB", "128MiB", "1536MiB", "10GB", "2TiB"} {
		var size Size
		if err := size.Set(text); err != nil || size.String() != text {
			t.Errorf("%s prints as %v (%v)", text, size, err)
		}
	}
}

func TestPrintedSizesReadBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]int64{1, 1e3, 1e9, 1 << 10, 1 << 30}).Draw(t, "unit")
		want := Size(unit * rapid.Int64Range(1, 1<<30).Draw(t, "number"))
		var got Size
		if err := got.UnmarshalText([]byte(want.String())); err != nil || got != want {
			t.Fatalf("%d prints as %v, which reads as %d (%v)", want, want, got, err)
		}
	})
}
