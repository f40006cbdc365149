// Corpus makes the inputs of the records suite from the text files in a tar
// archive, which it reads from standard input.
//
//	corpus BYTES DIR
//
// Each input is a directory in DIR of about BYTES; ../README.md describes them.
// The same archive always gives the same inputs.
package main

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: corpus BYTES DIR <ARCHIVE.tar")
	}
	size, err := strconv.Atoi(os.Args[1])
	if err == nil {
		err = run(size, os.Args[2])
	}
	if err != nil {
		log.Fatalf("corpus: %v", err)
	}
}

func run(size int, dir string) error {
	c, err := load(os.Stdin, size)
	if err != nil {
		return err
	}
	const parts, tinyFile = 4, 4 << 10
	for _, input := range []struct {
		name, suffix   string
		lines          iter.Seq[[]byte]
		size, fileSize int
	}{
		{"source", "", c.lines, size, size / parts},
		{"gzip", ".gz", c.lines, size, size / parts},
		{"tiny", "", c.lines, size / 2, tinyFile},
		{"words", "", c.words, size / 2, size / parts},
		{"urls", "", c.urls, size, size / parts},
		{"long", "", c.long, size, size / parts},
		{"skewed", "", c.skewed, size, size / parts},
		{"uses", "", c.uses, size, size / parts},
		{"names", "", c.names, size, size / parts},
	} {
		if err := write(filepath.Join(dir, input.name), input.suffix, input.lines, input.size, input.fileSize); err != nil {
			return err
		}
	}
	return nil
}

// load reads the archive's first text files, up to size bytes.
func load(r io.Reader, size int) (c corpus, _ error) {
	for archive := tar.NewReader(bufio.NewReader(r)); size > 0; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("the archive has %d bytes too little text; ask for less", size)
		} else if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
		// The peers disagree about control characters, byte order marks and bad UTF-8.
		if len(text) > 0 && utf8.Valid(text) && !bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' || r == 0xfeff }) {
			c, size = append(c, document{header.Name, text}), size-len(text)
		}
	}
	return c, nil
}

// write puts the first size bytes of lines into files of about fileSize.
func write(dir, suffix string, lines iter.Seq[[]byte], size, fileSize int) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var text []byte
	files := 0
	flush := func() error {
		stored := text
		if suffix != "" {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			_, _ = w.Write(text) // a buffer takes everything
			_ = w.Close()
			stored = packed.Bytes()
		}
		text, files = text[:0], files+1
		return os.WriteFile(filepath.Join(dir, fmt.Sprintf("part-%06d%s", files, suffix)), stored, 0o666)
	}
	for line := range lines {
		if size -= len(line) + 1; size < 0 {
			break
		}
		if len(text) >= fileSize {
			if err := flush(); err != nil {
				return err
			}
		}
		text = append(append(text, line...), '\n')
	}
	return flush()
}
