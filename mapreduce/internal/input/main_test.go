package input

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/vfs"
)

const maxRecord = 40_000

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("error = %v, want one that says %q", err, part)
		}
	}
}

// newReader returns a reader with the least buffer, so that records cross it.
func newReader(t *testing.T) *Reader {
	t.Helper()
	memory, err := direct.NewRegion(4 * direct.Align)
	must(t, err)
	t.Cleanup(memory.Free)
	r := &Reader{
		Context: t.Context(), Queue: new(direct.Queue), Buffer: memory.Bytes(), Spare: make([]byte, maxRecord),
		MaxWindow: 8 << 20, Advance: func(int) {},
	}
	t.Cleanup(r.Close)
	return r
}

func local(path string, size int64) File { return File{Path: vfs.LocalPath(path), Size: size} }

func writeFile(t *testing.T, dir, name, content string) File {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
	return local(path, int64(len(content)))
}

// pieces cuts a file at every multiple of size.
func pieces(file File, size int64) (all []Piece) {
	for start := int64(0); start < file.Size; start += size {
		all = append(all, Piece{file, start, min(start+size, file.Size)})
	}
	return all
}

type line struct {
	offset int64
	text   string
}

func readLines(r *Reader, file File, splitSize int64) (lines []line, err error) {
	defer r.Close()
	for _, piece := range pieces(file, splitSize) {
		if err := r.Lines(piece, func(offset int64, text []byte) bool {
			lines = append(lines, line{offset, string(text)})
			return true
		}); err != nil {
			return nil, err
		}
	}
	return lines, nil
}

// modelLines reads a whole text, a byte at a time.
func modelLines(text string) (lines []line) {
	at := 0
	if strings.HasPrefix(text, bom) {
		at = len(bom)
	}
	for offset := 0; at < len(text); offset = at {
		start := at
		for at < len(text) && text[at] != '\n' && text[at] != '\r' {
			at++
		}
		lines = append(lines, line{int64(offset), text[start:at]})
		if strings.HasPrefix(text[at:], "\r\n") {
			at++
		}
		at++
	}
	return lines
}

const bom = "\xef\xbb\xbf"
