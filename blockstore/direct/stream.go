package direct

import (
	"errors"
	"io"
)

// A stream, such as a file on a cluster, moves its bytes in order and has its
// own means of staying ahead of its caller. So its requests run on the caller's
// goroutine, and a Queue only accounts for them.

type streamReader struct {
	src    io.ReaderAt
	want   Range // Start advances as chunks are returned
	queue  *Queue
	buffer []byte
}

// NewStreamReader reads a range from src, which is at its start, into buffer. A
// source that ends before the range does gives [io.ErrUnexpectedEOF].
func NewStreamReader(src io.Reader, want Range, queue *Queue, buffer []byte) Chunks {
	return &streamReader{inOrder{Reader: src}, want, queue, buffer}
}

func (r *streamReader) Next() ([]byte, error) {
	limit := r.want.End
	if r.want.Start >= limit {
		return nil, io.EOF
	} else if r.want.Start < r.want.Likely {
		limit = r.want.Expected()
	}
	req := request{src: r.src, data: r.buffer[:min(int64(len(r.buffer)), limit-r.want.Start)]}
	if r.queue.runHere(&req); errors.Is(req.err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if req.err != nil {
		return nil, req.err
	}
	r.want.Start += int64(req.n)
	return req.data[:req.n], nil
}

// A Lender is a stream that lends the buffer which it will send, as
// [bufio.Writer] does. Writing what was put there copies nothing.
type Lender interface {
	io.Writer
	AvailableBuffer() []byte
}

// NewStreamWriter returns a [Writer] that fills dst's own buffers, and spare
// whenever dst has none to lend. It pads nothing.
func NewStreamWriter(dst Lender, queue *Queue, spare []byte) *Writer {
	w := &Writer{ring: ring{queue: queue, buffer: spare}, dst: inOrder{Writer: dst}, lender: dst}
	w.borrow()
	return w
}

func (w *Writer) borrow() {
	if w.current = w.lender.AvailableBuffer(); cap(w.current) == 0 {
		w.current = w.buffer
	} else {
		w.current = w.current[:cap(w.current)]
	}
}

// giveBack is flush for a stream.
func (w *Writer) giveBack() error {
	req := request{dst: w.dst, data: w.current[:w.used]}
	w.queue.runHere(&req)
	w.flushed, w.used, w.err = w.Len(), 0, req.err
	w.borrow()
	return w.err
}

// inOrder lets a stream serve requests, whose offsets it has no use for.
type inOrder struct {
	io.Reader
	io.Writer
}

func (s inOrder) ReadAt(p []byte, _ int64) (int, error)  { return io.ReadAtLeast(s.Reader, p, 1) }
func (s inOrder) WriteAt(p []byte, _ int64) (int, error) { return s.Write(p) }
