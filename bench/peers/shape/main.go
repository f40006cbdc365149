// Shape copies a directory of TeraGen records and rewrites them into an input
// that is hard on a sort:
//
//	go run ./bench/peers/shape SHAPE IN OUT
//
// The copy has the same file names and sizes, and is the same on every run.
package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	keySize    = 10
	recordSize = 100
	batchRows  = 10_000

	// fixedKey lies inside the key space, so that other keys sort on both sides.
	fixedKey   = "sluice-key"
	prefixSize = 7
)

// A shape rewrites the record at which the cursor stands.
type shape func(c *cursor, record []byte)

var shapes = map[string]shape{
	"random-values": func(c *cursor, record []byte) {
		_, _ = c.random.Read(record[keySize:]) // never fails
	},
	"common-prefix": func(_ *cursor, record []byte) {
		copy(record, fixedKey[:prefixSize])
	},
	"one-key": func(c *cursor, record []byte) {
		if c.random.Uint64()%10 != 0 {
			copy(record, fixedKey)
		}
	},
	"sorted": func(c *cursor, record []byte) {
		putFraction(record, c.row, c.rows)
	},
	"reversed": func(c *cursor, record []byte) {
		putFraction(record, c.rows-1-c.row, c.rows)
	},
}

// A cursor is a position in the whole input, counted across its files.
type cursor struct {
	row, rows uint64
	random    *rand.ChaCha8
}

// putFraction writes the key that lies i/n of the way through the key space.
func putFraction(key []byte, i, n uint64) {
	high, rest := bits.Div64(i, 0, n)
	low, _ := bits.Div64(rest, 0, n)
	binary.BigEndian.PutUint64(key, high)
	binary.BigEndian.PutUint16(key[8:], uint16(low>>48))
}

func main() {
	if len(os.Args) != 4 || shapes[os.Args[1]] == nil {
		fmt.Fprintf(os.Stderr, "usage: shape %s IN OUT\n", strings.Join(slices.Sorted(maps.Keys(shapes)), "|"))
		os.Exit(2)
	}
	if err := reshape(shapes[os.Args[1]], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "shape:", err)
		os.Exit(1)
	}
}

// reshape copies the data files of directory in to the new directory out.
func reshape(rewrite shape, in, out string) error {
	names, rows, err := dataFiles(in)
	if err != nil {
		return err
	}
	if err := os.Mkdir(out, 0o777); err != nil {
		return err
	}
	c := &cursor{rows: rows, random: rand.NewChaCha8([32]byte{})}
	for _, name := range names {
		if err := c.copyFile(rewrite, filepath.Join(in, name), filepath.Join(out, name)); err != nil {
			return err
		}
	}
	return nil
}

// dataFiles lists the files that Hadoop would read, in order, and counts their records.
func dataFiles(dir string) (names []string, rows uint64, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, 0, err
	}
	for _, entry := range entries {
		name := entry.Name()
		if name[0] == '_' || name[0] == '.' {
			continue
		}
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if err != nil {
			return nil, 0, err
		}
		if info.Size()%recordSize != 0 {
			return nil, 0, fmt.Errorf("%s ends in a partial record", path)
		}
		names = append(names, name)
		rows += uint64(info.Size() / recordSize)
	}
	return names, rows, nil
}

func (c *cursor) copyFile(rewrite shape, from, to string) (err error) {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, src.Close()) }()
	dst, err := os.Create(to)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dst.Close()) }()

	batch := make([]byte, batchRows*recordSize)
	for {
		n, err := io.ReadFull(src, batch)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		for record := range slices.Chunk(batch[:n], recordSize) {
			rewrite(c, record)
			c.row++
		}
		if _, err := dst.Write(batch[:n]); err != nil {
			return err
		}
	}
}
