package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestShapes(t *testing.T) {
	// Random keys and zero values. The first file spans more than one batch.
	const rows, cut = 256 * 50, (batchRows + 1) * recordSize
	input := make([]byte, rows*recordSize)
	random := rand.NewChaCha8([32]byte{1})
	for record := range slices.Chunk(input, recordSize) {
		_, _ = random.Read(record[:keySize])
	}
	before := slices.Collect(slices.Chunk(input, recordSize))
	in := directory(t, map[string][]byte{"part-0": input[:cut], "part-1": input[cut:], "_notes": {1}})

	for _, tt := range []struct {
		shape    string
		from, to int // the bytes of a record that stay as they were
		holds    func(row int, record []byte) bool
		percent  int // of the records, give or take one
	}{
		{"random-values", 0, keySize, func(_ int, r []byte) bool { return bytes.Count(r, []byte{0}) < 9 }, 100},
		{"common-prefix", prefixSize, recordSize, func(_ int, r []byte) bool { return string(r[:7]) == fixedKey[:7] }, 100},
		{"one-key", keySize, recordSize, func(_ int, r []byte) bool { return string(r[:keySize]) == fixedKey }, 90},
		{"sorted", keySize, recordSize, func(row int, r []byte) bool { return int(r[0]) == row/50 }, 100},
		{"reversed", keySize, recordSize, func(row int, r []byte) bool { return int(r[0]) == 255-row/50 }, 100},
	} {
		t.Run(tt.shape, func(t *testing.T) {
			output := reshaped(t, tt.shape, in)
			if len(output) != len(input) {
				t.Fatalf("wrote %d bytes, want %d", len(output), len(input))
			}
			if !bytes.Equal(output, reshaped(t, tt.shape, in)) {
				t.Error("two runs differ")
			}
			after := slices.Collect(slices.Chunk(output, recordSize))
			matches := 0
			for row, record := range after {
				if !bytes.Equal(record[tt.from:tt.to], before[row][tt.from:tt.to]) {
					t.Fatalf("row %d changed within bytes %d to %d", row, tt.from, tt.to)
				}
				if tt.holds(row, record) {
					matches++
				}
			}
			if got := 100 * matches / rows; got < tt.percent-1 || got > tt.percent+1 {
				t.Errorf("%d%% of the records have the shape, want %d%%", got, tt.percent)
			}
			if tt.shape == "reversed" {
				slices.Reverse(after)
			}
			want := tt.shape == "sorted" || tt.shape == "reversed"
			if got := slices.IsSortedFunc(after, bytes.Compare); got != want {
				t.Errorf("records in order = %v, want %v", got, want)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	partial := directory(t, map[string][]byte{"part-0": make([]byte, recordSize+1)})
	if reshape(shapes["sorted"], partial, filepath.Join(t.TempDir(), "out")) == nil {
		t.Error("a partial record was accepted")
	}
	if reshape(shapes["sorted"], t.TempDir(), t.TempDir()) == nil {
		t.Error("an existing output was accepted")
	}
}

func directory(t *testing.T, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// reshaped returns the two files of the copy, joined.
func reshaped(t *testing.T, shape, in string) (records []byte) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	if err := reshape(shapes[shape], in, out); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"part-0", "part-1"} {
		data, err := os.ReadFile(filepath.Join(out, name))
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, data...)
	}
	return records
}
