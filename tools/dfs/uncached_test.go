package dfs

import (
	"bytes"
	"cmp"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func TestReadingPastTheCache(t *testing.T) {
	const size = longestRead + 2*readAhead + 777
	data := make([]byte, size+5000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, tt := range []struct {
		name              string
		offset, n, length int64 // length is the file's, once it is being read
	}{
		{"a part need not be aligned", 513, longestRead + 99, size},
		{"what a file gains is read", 0, wholeFile, size + 5000},
		{"a file that is cut ends there", 0, wholeFile, size - readAhead - 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			file, err := os.Create(filepath.Join(t.TempDir(), "file"))
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = file.Close() }()
			if _, err := file.Write(data[:size]); cmp.Or(err, file.Sync()) != nil {
				t.Fatal("cannot write the file", err)
			}
			dropCached(file.Name(), 0, 0)
			r := readUncached(file, tt.offset, tt.n)
			if r == nil {
				t.Skip("this file system keeps its files in the cache")
			}
			defer func() { _ = r.Close() }()
			if _, err := file.WriteAt(data[size:], size); cmp.Or(err, file.Truncate(tt.length)) != nil {
				t.Fatal("cannot change the file", err)
			}
			got, err := io.ReadAll(r)
			if want := data[tt.offset:min(tt.offset+tt.n, tt.length)]; err != nil || !bytes.Equal(got, want) {
				t.Fatalf("read %d bytes, %v; want the file's %d", len(got), err, len(want))
			}
		})
	}
}

func TestWritingPiecesPastTheCache(t *testing.T) {
	const piece, size = largeFile, 2*largeFile + 777
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	name := filepath.Join(t.TempDir(), "file")
	for _, tt := range []struct {
		name              string
		offset, n, length int64 // length is what the source gives
	}{
		{"a source that ends early", piece, size - piece, piece},
		{"the last piece, which ends inside a sector", piece, size - piece, size - piece},
		{"an earlier piece", 0, piece, piece},
	} {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		w := &localFile{file}
		moved, err := w.readPieceFrom(bytes.NewReader(data[tt.offset:][:tt.length]), tt.offset, tt.n, piece)
		if err = cmp.Or(err, w.Close()); err != nil || moved != tt.length {
			t.Fatalf("%s: wrote %d bytes, %v; want %d", tt.name, moved, err, tt.length)
		}
	}
	if got, err := os.ReadFile(name); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("the file has %d bytes, %v; want the source's %d", len(got), err, size)
	}
}
