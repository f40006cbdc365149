package input

import (
	"math/rand/v2"
	"testing"
)

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

// checkFixed checks that each piece has the records that start in it.
func checkFixed(t *testing.T, r *Reader, file File, data string, length int, splitSize int64) {
	t.Helper()
	var got []byte
	for _, piece := range pieces(file, splitSize) {
		must(t, r.Fixed(piece, length, func(records []byte) bool {
			if len(records) == 0 || len(records)%length != 0 {
				t.Fatalf("a batch of %d bytes, for records of %d", len(records), length)
			}
			got = append(got, records...)
			return true
		}))
		if over := len(got) - int(piece.End); !file.Compressed() && (over < 0 || over >= length) {
			t.Fatalf("records of %d bytes: the piece that ends at %d read up to %d", length, piece.End, len(got))
		}
	}
	if string(got) != data {
		t.Fatalf("records of %d bytes at split size %d: the %d bytes read are not the file's %d", length, splitSize, len(got), len(data))
	}
}

func TestEveryRecordIsReadOnceAtEverySplitSize(t *testing.T) {
	r, data := newReader(t), noise(30)
	file := writeFile(t, t.TempDir(), "records", data)
	for _, length := range []int{1, 2, 3, 10, 30} {
		for size := range file.Size {
			checkFixed(t, r, file, data, length, size+1)
		}
	}
}

func TestRecordsThatCrossBuffers(t *testing.T) {
	r, dir := newReader(t), t.TempDir()
	for _, length := range []int{7, 100, 4095, 4096, 4097, maxRecord} {
		data := noise(100_000 / length * length)
		file := writeFile(t, dir, "records", data)
		for _, size := range []int64{4096, 9999, file.Size} {
			checkFixed(t, r, file, data, length, size)
		}
	}
}

func TestAPartialRecord(t *testing.T) {
	dir := t.TempDir()
	plain, packed := writeFile(t, dir, "plain", "12345"), writeFile(t, dir, "packed.gz", gzipped(t, "12345"))
	must(t, CheckFixed(plain, 5))
	wantError(t, CheckFixed(plain, 2), plain.Path.Name, "partial record")

	// A compressed file's length is known only once it is read.
	must(t, CheckFixed(packed, 4))
	wantError(t, newReader(t).Fixed(Piece{packed, 0, packed.Size}, 4, func([]byte) bool { return true }), packed.Path.Name, "partial record")
}
