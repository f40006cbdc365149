package blockstore

import (
	"context"
	"io"
	"io/fs"
	"sync"

	"github.com/sluice/sluice/blockstore/internal/replica"
)

const (
	// prefetchDistance is how long before a block's end the next is asked for:
	// far enough to hide a connection's set-up and a disk's seek.
	prefetchDistance = 16 << 20

	// A reader that has not said how much it wants asks for firstStep bytes, and
	// then for stepGrowth times as many each time. Short reads then leave their
	// connections fit for reuse, and long ones need few requests.
	firstStep  = 64 << 10
	stepGrowth = 8

	// maxSkip is the longest seek that costs less to read through than a new connection.
	maxSkip = copySize

	copySize = 256 << 10
)

var copyBuffers = sync.Pool{New: func() any { return new([copySize]byte) }}

// A Reader reads part of a [File] in order. It is not safe for concurrent use,
// but a File may have many at once.
type Reader struct {
	file   *File
	pos    int64
	limit  int64 // where reading ends
	wanted int64 // where asking ahead ends
	step   int64 // by which wanted last grew
	closed bool

	current, next *replica.Reader
	currentEnd    int64 // in the file
}

// Section returns a reader of n bytes at an offset, or as many as the file has.
func (f *File) Section(offset, n int64) *Reader {
	r := f.Scan(offset, n)
	r.limit = r.wanted
	return r
}

// Scan is [File.Section], but n is only a hint of how far to read ahead: reading
// may go on to the end of the file. It suits a split whose last record overhangs.
func (f *File) Scan(offset, n int64) *Reader {
	r := &Reader{file: f, pos: offset, limit: f.size, wanted: offset}
	if offset >= 0 && offset < f.size && n > 0 {
		r.wanted += min(n, f.size-offset)
	}
	return r
}

// Read fills p, unless it meets the end or an error. If p holds 32 KiB or more,
// bytes go from the socket straight into it, and are verified there.
func (r *Reader) Read(p []byte) (total int, err error) {
	switch ctx := r.file.ctx; {
	case r.closed:
		err = fs.ErrClosed
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case r.pos < 0:
		err = invalid("the offset %d is negative", r.pos)
	case r.pos >= r.limit && len(p) > 0:
		return 0, io.EOF
	default:
		r.catchUp()
	}
	for err == nil && total < len(p) && r.pos < r.limit {
		r.prepare(int64(len(p) - total))
		var n int
		n, err = r.current.Read(p[total:])
		total, r.pos = total+n, r.pos+int64(n)
	}
	if err != nil {
		err = pathError("read", r.file.name, r.file.client.explainRead(r.file.ctx, err))
	}
	return total, err
}

// prepare sees to it that current has bytes left, and that next is on its way in time.
func (r *Reader) prepare(need int64) {
	if r.current == nil || r.current.Len() == 0 {
		if r.current != nil {
			r.current.Close()
		}
		if r.pos >= r.wanted {
			r.step = min(max(r.step*stepGrowth, firstStep, need), r.limit-r.pos)
			r.wanted = r.pos + r.step
		}
		if r.current, r.next = r.next, nil; r.current == nil {
			b := r.file.blockAt(r.pos)
			r.current = b.NewReader(r.file.ctx, r.pos-b.Offset, min(b.Length, r.wanted-b.Offset))
		}
		r.currentEnd = r.pos + r.current.Len()
	}
	if r.next == nil && r.currentEnd < r.wanted && r.current.Len()-need < prefetchDistance {
		b := r.file.blockAt(r.currentEnd)
		r.next = b.Prefetch(r.file.ctx, r.currentEnd-b.Offset, min(b.Length, r.wanted-b.Offset))
	}
}

func (r *Reader) seek(offset int64) {
	if offset == r.pos {
		return
	}
	if r.current == nil || offset >= r.currentEnd || r.behind(offset) < 0 || r.behind(offset) > maxSkip {
		r.drop()
		r.wanted, r.step = offset, 0
	}
	r.pos = offset
}

// behind returns how far current has yet to go to reach an offset.
func (r *Reader) behind(offset int64) int64 { return offset - (r.currentEnd - r.current.Len()) }

// catchUp reads through a short seek. Those bytes are not wanted, so a failure
// there only means that the stream is of no use.
func (r *Reader) catchUp() {
	if r.current == nil || r.behind(r.pos) == 0 {
		return
	}
	buffer := copyBuffers.Get().(*[copySize]byte)
	defer copyBuffers.Put(buffer)
	if _, err := r.current.Read(buffer[:r.behind(r.pos)]); err != nil {
		r.drop()
	}
}

// WriteTo writes all that is left to w.
func (r *Reader) WriteTo(w io.Writer) (total int64, err error) {
	r.wanted = r.limit
	if into, ok := w.(*Writer); ok {
		return into.ReadFrom(r)
	}
	buffer := copyBuffers.Get().(*[copySize]byte)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer[:])
}

// Close lets go of the reader's connections. The File stays open.
func (r *Reader) Close() error {
	r.drop()
	r.closed = true
	return nil
}

func (r *Reader) drop() {
	for _, reader := range [...]*replica.Reader{r.current, r.next} {
		if reader != nil {
			reader.Close()
		}
	}
	r.current, r.next = nil, nil
}
