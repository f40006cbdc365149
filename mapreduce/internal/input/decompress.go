package input

import (
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/blockstore/decompress"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/scheduler/dag"
)

func (f File) format() decompress.Format { return decompress.ByName(f.Path.Name) }

// Compressed reports whether the file's name says that it is compressed.
func (f File) Compressed() bool { return f.format() != decompress.None }

// A decompressed stream is filled by a goroutine of its own, so that a single
// compressed file keeps two cores busy.
type decompressed struct {
	filled chan []byte // closed after err is set
	quit   chan struct{}
	err    error
}

func unpack(file File, packed direct.Chunks, buffer []byte, maxWindow int) *decompressed {
	d := &decompressed{filled: make(chan []byte), quit: make(chan struct{})}
	go func() {
		defer close(d.filled)
		source := &chunkReader{cutter: direct.Cutter{Source: packed}}
		switch err := d.fill(file.format(), source, buffer, maxWindow); {
		case source.err != nil:
			d.err = source.err
		case err == nil:
			d.err = io.EOF
		case decompress.WindowExceeded(err):
			d.err = dag.Permanent(fmt.Errorf("input %s has a window over %s that its start does not announce; "+
				"decompress it, or compress it again in one piece", file.Path, humanize.IBytes(uint64(maxWindow))))
		default:
			// Only the text is kept: an end-of-file error must not pass for the end of the records.
			d.err = dag.Permanent(fmt.Errorf("input %s is damaged, or is not a %s file: %s; replace or rename it",
				file.Path, file.format(), err.Error()))
		}
	}()
	return d
}

// fill uses the halves of buffer in turn: taking one gives the other back.
func (d *decompressed) fill(format decompress.Format, source io.Reader, buffer []byte, maxWindow int) error {
	plain, err := format.NewReader(source, maxWindow)
	if err != nil {
		return err
	}
	defer plain.Close() //nolint:errcheck // Read has reported any error
	half := min(len(buffer)/2, 256<<10)
	for chunk, other := buffer[:half], buffer[half:2*half]; ; chunk, other = other, chunk {
		n := 0
		for n < len(chunk) && err == nil {
			var read int
			read, err = plain.Read(chunk[n:])
			n += read
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if n == 0 {
			return nil
		}
		select {
		case d.filled <- chunk[:n]:
		case <-d.quit:
			return nil
		}
	}
}

func (d *decompressed) Next() ([]byte, error) {
	if chunk, ok := <-d.filled; ok {
		return chunk, nil
	}
	return nil, d.err
}

// stop returns once the goroutine has let go of its buffers.
func (d *decompressed) stop() {
	close(d.quit)
	for range d.filled {
		continue
	}
}

// A chunkReader is an [io.Reader] that remembers a failure, which tells a bad
// disk from a bad file.
type chunkReader struct {
	cutter direct.Cutter
	err    error
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if err := r.cutter.Fill(); err != nil {
		if !errors.Is(err, io.EOF) {
			r.err = err
		}
		return 0, err
	}
	n := copy(p, r.cutter.Rest)
	r.cutter.Rest = r.cutter.Rest[n:]
	return n, nil
}
