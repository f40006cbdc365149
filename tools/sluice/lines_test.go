package main

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"strconv"
)

// appendWord appends word i of a series that is in byte order. A word has 74
// bytes, and most of them do not compress.
func appendWord(b []byte, i int) []byte {
	start := len(b)
	b = strconv.AppendInt(b, 1e9+int64(i), 10)
	noise := sha256.Sum256(b[start:])
	return hex.AppendEncode(b, noise[:])
}

// writeLines writes the first n words out of order, one on each line.
func (s shell) writeLines(name string, n int) {
	s.t.Helper()
	const prime = 2654435761
	file, err := os.Create(s.path(name))
	check(s.t, err)
	w := bufio.NewWriterSize(file, 1<<20)
	for i := range n {
		_, _ = w.Write(append(appendWord(w.AvailableBuffer(), i*prime%n), '\n')) // Flush reports the error
	}
	check(s.t, w.Flush())
	check(s.t, file.Close())
}

// holdsLines checks that an output is the first n words in order, each with a
// suffix.
func (s shell) holdsLines(dir string, n int, suffix string) {
	s.t.Helper()
	var files []io.Reader
	for _, path := range s.glob(dir + "/part-*") {
		file, err := os.Open(path)
		check(s.t, err)
		s.t.Cleanup(func() { check(s.t, file.Close()) })
		files = append(files, file)
	}
	lines, i := bufio.NewScanner(io.MultiReader(files...)), 0
	for want := []byte(nil); lines.Scan(); i++ {
		if want = append(appendWord(want[:0], i), suffix...); string(want) != string(lines.Bytes()) {
			s.t.Fatalf("line %d of %s is %q, want %q", i, dir, lines.Bytes(), want)
		}
	}
	check(s.t, lines.Err())
	if i != n {
		s.t.Fatalf("%s has %d lines, want %d", dir, i, n)
	}
}
