package direct

import (
	"cmp"
	"errors"
	"io"
)

// Chunks is a stream that lends its own buffers instead of filling the caller's.
type Chunks interface {
	// Next returns one or more bytes, valid until the next call, or an error.
	// After the last chunk the error is [io.EOF].
	Next() ([]byte, error)
}

// A Range is the part of a source that a [Reader] reads. It need not be aligned.
type Range struct {
	Start, End int64

	// Likely is where the caller expects to stop. Bytes beyond it are read
	// only when they are asked for. Zero means End.
	Likely int64
}

// Expected returns where the caller expects to stop, within the range.
func (r Range) Expected() int64 { return min(cmp.Or(r.Likely, r.End), r.End) }

// A Reader reads a range as [Chunks], ahead of its caller. Call Drain before
// reusing its buffer or closing its source.
type Reader struct {
	ring
	src              io.ReaderAt
	want             Range // Start advances as chunks are returned
	requested        int64
	issued, returned int
	err              error
}

// NewReader returns a reader of src. buffer is aligned, and at least 2*[Align]
// long.
func NewReader(src io.ReaderAt, want Range, queue *Queue, buffer []byte) *Reader {
	want.Likely = want.Expected()
	return &Reader{ring: newRing(queue, buffer), src: src, want: want, requested: RoundDown(want.Start)}
}

// ReadAhead starts filling the buffer. Next does so too, so this is for a caller
// that has other things to do first.
func (r *Reader) ReadAhead() {
	for r.issued-r.returned < len(r.requests) && r.requested < r.want.Likely {
		r.queue.submit(r.nextRequest())
	}
}

func (r *Reader) nextRequest() *request {
	limit := r.want.Likely
	if r.requested >= limit {
		// The further a caller overshoots, the further it is likely to go on.
		limit = min(r.want.End, r.requested+max(4*Align, r.requested-limit))
	}
	req, chunk := r.slot(r.issued)
	req.src, req.off = r.src, r.requested
	req.data = chunk[:min(int64(len(chunk)), RoundUp(limit)-r.requested)]
	r.requested += int64(len(req.data))
	r.issued++
	return req
}

// Next implements [Chunks]. A source that ends before the range does gives
// [io.ErrUnexpectedEOF].
func (r *Reader) Next() ([]byte, error) {
	if r.err != nil {
		return nil, r.err
	}
	if r.want.Start >= r.want.End {
		return nil, io.EOF
	}
	req, _ := r.slot(r.returned)
	if r.issued == r.returned {
		r.nextRequest()
		r.ReadAhead()
		r.queue.runHere(req)
	} else {
		r.ReadAhead()
		r.queue.wait(req)
	}
	r.returned++

	end := min(r.want.End, req.off+int64(len(req.data)))
	if req.off+int64(req.n) < end {
		if r.err = req.err; r.err == nil || errors.Is(r.err, io.EOF) {
			r.err = io.ErrUnexpectedEOF
		}
		return nil, r.err
	}
	chunk := req.data[r.want.Start-req.off : end-req.off]
	r.want.Start = end
	return chunk, nil
}

// A Cutter cuts pieces of any length from [Chunks], copying only the pieces
// that cross from one chunk to the next.
type Cutter struct {
	// Source supplies the bytes that follow Rest. Nil means there are none.
	Source Chunks

	// Rest is what is left of the current chunk. Callers may consume it.
	Rest []byte

	// Spare joins a piece that crosses chunks, and must be long enough.
	Spare []byte
}

// Fill makes sure that Rest is not empty.
func (c *Cutter) Fill() (err error) {
	switch {
	case len(c.Rest) > 0:
	case c.Source == nil:
		err = io.EOF
	default:
		c.Rest, err = c.Source.Next()
	}
	return err
}

// Cut returns the next n bytes, valid until the next call. It returns [io.EOF]
// if there are none, and [io.ErrUnexpectedEOF] if there are too few.
func (c *Cutter) Cut(n int) ([]byte, error) {
	if len(c.Rest) < n {
		if err := c.Fill(); err != nil {
			return nil, err
		}
	}
	if len(c.Rest) >= n {
		piece := c.Rest[:n:n]
		c.Rest = c.Rest[n:]
		return piece, nil
	}
	for joined := 0; joined < n; {
		if err := c.Fill(); errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
		copied := copy(c.Spare[joined:n], c.Rest)
		c.Rest = c.Rest[copied:]
		joined += copied
	}
	return c.Spare[:n:n], nil
}
