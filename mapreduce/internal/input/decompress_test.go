package input

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

const threeLines = "one\ntwo\r\nthree"

func finish(t *testing.T, w io.WriteCloser, text string) {
	t.Helper()
	_, err := io.WriteString(w, text)
	must(t, err)
	must(t, w.Close())
}

func gzipped(t *testing.T, text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	w.Name, w.Comment, w.Extra = "name", "comment", []byte("extra")
	finish(t, w, text)
	return packed.String()
}

func zstandard(t *testing.T, text string, options ...zstd.EOption) string {
	var packed strings.Builder
	w, err := zstd.NewWriter(&packed, options...)
	must(t, err)
	finish(t, w, text)
	return packed.String()
}

// samples returns threeLines in each format, by file name.
func samples(t *testing.T) map[string]string {
	bzipped, err := os.ReadFile("testdata/three.bz2")
	must(t, err)
	return map[string]string{"a.gz": gzipped(t, threeLines), "a.bz2": string(bzipped), "a.zst": zstandard(t, threeLines)}
}

func TestCompressedMembersAreAllRead(t *testing.T) {
	r, dir := newReader(t), t.TempDir()
	for name, packed := range samples(t) {
		checkLines(t, r, writeFile(t, dir, strings.ToUpper(name), packed), threeLines, 1<<20)
		checkLines(t, r, writeFile(t, dir, name, strings.Repeat(packed, 3)), strings.Repeat(threeLines, 3), 1<<20)
	}
	checkLines(t, r, writeFile(t, dir, "empty.gz", gzipped(t, "")), "", 1<<20)
}

func TestCompressedFilesLargerThanTheBuffers(t *testing.T) {
	r, dir, text := newReader(t), t.TempDir(), bom+noise(199_997)
	for name, packed := range map[string]string{"a.gz": gzipped(t, text), "a.zst": zstandard(t, text)} {
		file := writeFile(t, dir, name, packed)
		var first []line
		must(t, r.Lines(Piece{file, 0, file.Size}, func(offset int64, text []byte) bool {
			first = append(first, line{offset, string(text)})
			return false
		}))
		if !slices.Equal(first, modelLines(text)[:1]) {
			t.Errorf("%s: stopping after one line gave %v", name, first)
		}
		checkLines(t, r, file, text, file.Size)
		checkFixed(t, r, file, text, 100, file.Size)
	}
}

func TestATruncatedFileIsAnError(t *testing.T) {
	r, dir := newReader(t), t.TempDir()
	for name, packed := range samples(t) {
		for size := 1; size < 2*len(packed); size++ {
			if size == len(packed) {
				continue // one whole member
			}
			file := writeFile(t, dir, name, (packed + packed)[:size])
			if _, err := readLines(r, file, file.Size); !strings.Contains(fmt.Sprint(err), file.Path.Name+" is damaged") {
				t.Errorf("%d bytes of two members of %d in %s: error = %v", size, len(packed), name, err)
			}
		}
	}
}

func TestDamageIsAnErrorOrHarmless(t *testing.T) {
	r, dir := newReader(t), t.TempDir()
	for name, packed := range samples(t) {
		for at := range len(packed) {
			damaged := []byte(packed)
			damaged[at] ^= 0x10
			file := writeFile(t, dir, name, string(damaged))
			if got, err := readLines(r, file, file.Size); err != nil {
				wantError(t, err, file.Path.Name)
			} else if !slices.Equal(got, modelLines(threeLines)) {
				t.Errorf("%s, damaged at byte %d, was read as %v", name, at, got)
			}
		}
		_, err := readLines(r, writeFile(t, dir, name, "plain text, wrongly named\n"), 100)
		wantError(t, err, "is damaged, or is not a "+filepath.Ext(name)+" file")
	}
}

func TestAWindowTooLargeForMemory(t *testing.T) {
	r := newReader(t)
	r.MaxWindow = 64 << 10
	file := writeFile(t, t.TempDir(), "a.zst", zstandard(t, noise(300_000), zstd.WithWindowSize(1<<20)))
	_, err := readLines(r, file, file.Size)
	wantError(t, err, file.Path.Name, "a window over 64 KiB", "compress it again")

	file = writeFile(t, t.TempDir(), "long.zst", zstandard(t, noise(300_000), zstd.WithWindowSize(32<<20), zstd.WithSingleSegment(false)))
	if heap := HeapFor(t.Context(), []File{file}); heap.MaxWindow != 32<<20 || heap.PerTask < 64<<20 {
		t.Fatalf("a window of 32 MiB is given %+v", heap)
	}
}
