package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/scheduler/dag"
)

// A Reader reads the records of pieces, one piece after another. The records
// it yields are valid only during the call. It must be closed.
type Reader struct {
	// Context governs the reads from a cluster.
	Context context.Context
	Queue   *direct.Queue

	// Buffer is aligned memory for reading ahead: at least four blocks.
	Buffer []byte
	// Spare joins a record that crosses buffers, and so bounds its size.
	Spare []byte
	// MaxWindow bounds the history that a decompressor may keep.
	MaxWindow int

	// Expect, if not zero, is about how much of each piece will be read.
	Expect int64

	// Advance is told of the bytes read from files, by any goroutine.
	Advance func(n int)

	// The last file stays open, since a sample takes many pieces of each.
	file   File
	opened vfs.Input
	head   head
}

func (r *Reader) open(file File) (err error) {
	if r.opened != nil && r.file == file {
		return nil
	}
	r.Close()
	r.file = file
	if r.opened, err = file.open(r.Context); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return dag.Permanent(unreadable(file.Path, err))
	}
	return err
}

// ReadAt reads a file's bytes as they are stored.
func (r *Reader) ReadAt(file File, p []byte, offset int64) (int, error) {
	if err := r.open(file); err != nil {
		return 0, err
	}
	n, err := r.opened.ReadAt(p, offset)
	r.Advance(n)
	return n, err
}

// Close closes the last file.
func (r *Reader) Close() {
	if r.opened != nil {
		_ = r.opened.Close() // it was only read
		r.opened = nil
	}
}

// read passes a range of a file to consume. For a compressed file, that is all
// of its decompressed bytes.
func (r *Reader) read(file File, want direct.Range, consume func(direct.Chunks) error) error {
	if err := r.open(file); err != nil {
		return err
	}
	if r.Expect > 0 {
		want.Likely = min(want.Expected(), want.Start+r.Expect)
	}
	buffer := r.Buffer
	if file.Compressed() {
		want, buffer = direct.Range{End: file.Size}, buffer[:direct.RoundDown(len(buffer)/2)]
	}
	first := r.head.take(&want)
	ahead, stop := r.opened.Scan(want, r.Queue, buffer)
	defer stop()
	var chunks direct.Chunks = &stored{first, ahead, file, r.Advance}
	if file.Compressed() {
		plain := unpack(file, chunks, r.Buffer[len(buffer):], r.MaxWindow)
		defer plain.stop()
		chunks = plain
	}
	return consume(chunks)
}

// stored yields a file's bytes as they are on disk.
type stored struct {
	first   []byte
	chunks  direct.Chunks
	file    File
	advance func(n int)
}

func (s *stored) Next() ([]byte, error) {
	if first := s.first; first != nil {
		s.first = nil
		s.advance(len(first))
		return first, nil
	}
	chunk, err := s.chunks.Next()
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, dag.Permanent(fmt.Errorf("input %s has become shorter than %d bytes; do not change it while the job runs",
			s.file.Path, s.file.Size))
	}
	s.advance(len(chunk))
	return chunk, err
}
