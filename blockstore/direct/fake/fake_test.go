package fake

import (
	"bytes"
	"errors"
	"syscall"
	"testing"

	"github.com/sluice/sluice/blockstore/direct"
)

func filled(t *testing.T, value byte) []byte {
	region, err := direct.NewRegion(direct.Align)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(region.Free)
	copy(region.Bytes(), bytes.Repeat([]byte{value}, direct.Align))
	return region.Bytes()
}

func TestACrashKeepsAnyVersionSinceTheSync(t *testing.T) {
	seen := map[[2]byte]bool{}
	for seed := range uint64(500) {
		crash := func() []byte {
			d := New(direct.Align, seed)
			for value := range byte(4) {
				if _, err := d.WriteAt(filled(t, value), 0); err != nil || value == 1 && d.Sync() != nil {
					t.Fatal("the device failed")
				}
			}
			return d.Crash().Peek(0, direct.Align)
		}
		got := crash()
		if bytes.IndexByte(got, 0) >= 0 || !bytes.Equal(got, crash()) {
			t.Fatalf("seed %d undid a sync, or does not replay", seed)
		}
		seen[[2]byte{got[0], got[sectorSize]}] = true
	}
	if len(seen) != 9 {
		t.Errorf("two sectors held only %v", seen)
	}
}

func TestFailAfterFailsOnce(t *testing.T) {
	d := New(direct.Align, 1)
	d.FailAfter(Sync, 1)
	if d.Sync() != nil || !errors.Is(d.Sync(), syscall.EIO) || d.Sync() != nil {
		t.Error("the second sync should fail, and no other")
	}
}

func TestUnalignedRequestsPanic(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	_, _ = New(2*direct.Align, 1).WriteAt(filled(t, 1), sectorSize)
}
