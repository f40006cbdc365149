package dfs

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/decompress"
	"github.com/sluice/sluice/blockstore/vfs"
)

// reading calls read with a file, open.
func (c *command) reading(it item, read func(vfs.File) error) error {
	if err := cmp.Or(it.needExisting(), it.needFile()); err != nil {
		return err
	}
	file, err := it.FS.Open(c.ctx, it.Name)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it was only read
	return read(file)
}

// stdout returns standard output for a file's bytes, until an interrupt.
func (c *command) stdout() io.Writer { return meteredWriter{c.ctx, c.console, new(atomic.Int64)} }

func cat(c *command, operands []string) error {
	return c.each(operands, func(it item) error {
		return c.overlap(func() outcome { return c.fetch(c.stdout(), it) })
	})
}

// fetch returns the outcome that writes a file to w. It reads a small file of the
// cluster at once, so that the round trips of many can overlap.
func (c *command) fetch(w io.Writer, it item) outcome {
	const smallFile = 256 << 10
	stream := func() error {
		return c.reading(it, func(file vfs.File) error {
			_, err := file.WriteTo(w)
			return err
		})
	}
	if it.IsLocal() || it.info.Size > smallFile {
		return stream
	}
	var data []byte
	grown := false
	err := c.reading(it, func(file vfs.File) error {
		size := file.(*blockstore.File).Size() //nolint:forcetypeassert // it is not local
		if grown = size > smallFile; grown {
			return nil
		}
		data = make([]byte, size)
		n, err := io.ReadFull(file, data)
		data = data[:n]
		return err
	})
	if grown {
		return stream
	}
	return func() error {
		_, writeErr := w.Write(data)
		return cmp.Or(err, writeErr)
	}
}

func text(c *command, operands []string) error {
	return c.each(operands, func(it item) error {
		return c.reading(it, func(file vfs.File) error { return decode(c.stdout(), file, it) })
	})
}

// decode copies a file's text, which its name or else its first bytes may
// announce to be compressed.
func decode(w io.Writer, file io.Reader, it item) error {
	packed := bufio.NewReaderSize(file, 256<<10)
	header, err := packed.Peek(decompress.HeaderSize)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case len(header) == 0:
		return nil
	case len(header) > 3 && bytes.HasPrefix(header, []byte("SEQ")) && header[3] <= 6: // its version
		return it.error("Is a SequenceFile, which sluice does not decode; use Hadoop's 'hdfs dfs -text', or -cat for its bytes")
	case bytes.HasPrefix(header, []byte("Obj\x01")):
		return it.error("Is an Avro file, which sluice does not decode; use Hadoop's 'hdfs dfs -text', or -cat for its bytes")
	case decompress.Unsupported(it.Name):
		return it.error("Is packed in a format other than gzip, bzip2 and zstd; pipe -cat into its own tool")
	}
	format := cmp.Or(decompress.ByName(it.Name), decompress.ByHeader(header))
	if format == decompress.None {
		_, err := packed.WriteTo(w)
		return err
	}
	plain, err := format.NewReader(packed, decompress.LargestWindow)
	if err == nil {
		defer plain.Close() //nolint:errcheck // reading has reported any error
		_, err = io.Copy(w, plain)
	}
	if err != nil {
		return it.error(fmt.Sprintf("Cannot be read as a %s file: %s", format, explain(err)))
	}
	return nil
}

// glimpse is how many bytes head and tail print.
const glimpse = 1024

func head(c *command, operands []string) error {
	it, err := c.literal(operands[0], remote)
	if err != nil {
		return err
	}
	return c.reading(it, func(file vfs.File) error {
		_, err := io.Copy(c.stdout(), io.NewSectionReader(file, 0, glimpse))
		return err
	})
}

func tail(c *command, operands []string) error {
	milliseconds, err := c.flags.positive("s")
	if err != nil {
		return err
	}
	it, err := c.literal(operands[0], remote)
	if err != nil {
		return err
	}
	next := int64(-1)
	printNew := func(file vfs.File) error {
		// Unlike its status, an open file counts the bytes that a writer has flushed.
		end, err := file.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		if next < 0 || next > end { // the first look, or the file was cut
			next = max(end-glimpse, 0)
		}
		if _, err := file.Seek(next, io.SeekStart); err != nil {
			return err
		}
		n, err := file.WriteTo(c.stdout())
		next += n
		return err
	}
	for {
		if err := c.reading(it, printNew); err != nil || !c.flags.has("f") {
			return err
		}
		if err := c.sleep(time.Duration(cmp.Or(milliseconds, 1000)) * time.Millisecond); err != nil {
			return err
		}
	}
}
