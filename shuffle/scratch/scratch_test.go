package scratch_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle"
	"github.com/sluice/sluice/shuffle/scratch"
)

func TestExtentsAreSeparateAndHaveNoName(t *testing.T) {
	const size = 4 * direct.Align
	path := t.TempDir()
	dir, err := scratch.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close() //nolint:errcheck // nothing in it is wanted
	memory, err := direct.NewRegion(size)
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Free()

	var extents [3]shuffle.Extent
	for i := range extents {
		if extents[i], err = dir.Allocate(size); err == nil {
			copy(memory.Bytes(), bytes.Repeat([]byte{byte(i + 1)}, size))
			_, err = extents[i].WriteAt(memory.Bytes(), 0)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	extents[1].Discard(0, size)
	for _, i := range []int{0, 2} {
		if _, err := extents[i].ReadAt(memory.Bytes(), 0); err != nil || bytes.Count(memory.Bytes(), []byte{byte(i + 1)}) != size {
			t.Fatalf("extent %d has changed: %v", i, err)
		}
	}
	if entries, err := os.ReadDir(path); err != nil || len(entries) > 0 {
		t.Fatalf("the directory holds %v: %v", entries, err)
	}
}

func TestAMissingDirectoryIsAnError(t *testing.T) {
	if _, err := scratch.Open(filepath.Join(t.TempDir(), "missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("err = %v, want %v", err, fs.ErrNotExist)
	}
}
