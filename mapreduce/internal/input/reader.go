package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/scheduler/dag"
)

// A Reader reads the records of pieces, one piece after another. The records
// it yields are valid only during the call.
type Reader struct {
	Queue *direct.Queue

	// Buffer is aligned memory for reading ahead: at least four blocks.
	Buffer []byte
	// Spare joins a record that crosses buffers, and so bounds its size.
	Spare []byte
	// MaxWindow bounds the history that a decompressor may keep.
	MaxWindow int

	// Advance is told of the bytes read from files, by any goroutine.
	Advance func(n int)
}

// read passes a range of a file to consume. For a compressed file, that is all
// of its decompressed bytes.
func (r *Reader) read(file File, want direct.Range, consume func(direct.Chunks) error) error {
	opened, err := direct.Open(file.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return dag.Permanent(unreadable(file.Path, err))
	} else if err != nil {
		return err
	}
	defer opened.Close() //nolint:errcheck // it was only read

	buffer := r.Buffer
	if file.Compressed() {
		want, buffer = direct.Range{End: file.Size}, buffer[:direct.RoundDown(len(buffer)/2)]
	}
	ahead := direct.NewReader(opened, want, r.Queue, buffer)
	defer ahead.Drain()
	var chunks direct.Chunks = &stored{ahead, file, r.Advance}
	if file.Compressed() {
		plain := decompress(file, chunks, r.Buffer[len(buffer):], r.MaxWindow)
		defer plain.stop()
		chunks = plain
	}
	return consume(chunks)
}

// stored yields a file's bytes as they are on disk.
type stored struct {
	chunks  direct.Chunks
	file    File
	advance func(n int)
}

func (s *stored) Next() ([]byte, error) {
	chunk, err := s.chunks.Next()
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, dag.Permanent(fmt.Errorf("input %s has become shorter than %d bytes; do not change it while the job runs",
			s.file.Path, s.file.Size))
	}
	s.advance(len(chunk))
	return chunk, err
}
