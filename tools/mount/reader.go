package mount

import (
	"errors"
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sluice/sluice/blockstore"
)

const (
	// minFetch spares a program that reads a few bytes at a time a round trip for each.
	minFetch = 64 << 10

	// maxFetchTries bounds how often one read starts again on a newer version.
	maxFetchTries = 3
)

// A reader serves one handle's reads, from one version of a file and what is appended to that.
type reader struct {
	file *file

	mu       sync.Mutex
	version  *blockstore.File // nil until the first read, if the handle writes too
	info     *blockstore.FileInfo
	followed time.Time // when it last looked for a newer version
	changes  uint64    // the file's, then
	checked  time.Time // what had arrived by then is of the version

	reach     int64  // the end of the furthest chunk
	witness   []byte // the bytes before that
	rewritten bool   // the file is known not to continue the version

	chunk  *chunk // the latest
	run    int64  // bytes fetched since the last jump
	stream *stream
	idle   *time.Timer // not nil while it has a place among the maxStreams
	used   time.Time   // when the last read ended
}

// read fills as much of buffer as the file has, or lends the same bytes from a chunk.
func (r *reader) read(offset int64, buffer []byte) (fuse.ReadResult, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.stayOrRest(offset + int64(len(buffer)))
	if r.version == nil || offset+int64(len(buffer)) > r.version.Size() && r.mayHaveGrown() {
		// A version that has no sequel ends where it did.
		if err := r.follow(); err != nil && (r.version == nil || !isStale(err)) {
			return nil, r.explain(err)
		}
	}
	filled := 0
	for filled < len(buffer) && offset < r.version.Size() {
		if c := r.chunk; c == nil || offset < c.offset || offset >= c.end() || r.rewritten {
			if err := r.fetch(offset, len(buffer)-filled); err != nil {
				return nil, r.explain(err)
			} else if r.chunk == nil {
				break
			}
		}
		data := r.chunk.data[offset-r.chunk.offset:]
		if filled == 0 && len(data) >= len(buffer) {
			return r.chunk.lend(data[:len(buffer)]), nil
		}
		n := copy(buffer[filled:], data)
		filled, offset = filled+n, offset+int64(n)
	}
	// Bytes that went nowhere must not pass for the end of the file.
	if filled == 0 && r.file.removed.Load() && offset < r.file.end.Load() {
		return nil, r.explain(syscall.ESTALE)
	}
	return fuse.ReadResultData(buffer[:filled]), nil
}

func (r *reader) mayHaveGrown() bool {
	return !r.rewritten && (r.changes != r.file.changes.Load() || time.Since(r.followed) > staleness)
}

func (r *reader) explain(err error) error {
	if isStale(err) {
		return refusef(syscall.ESTALE, "%s: the file has been rewritten or removed since it was opened; open it again", r.file.fs.tree.path(r.file.node))
	}
	return err
}

// fetch makes the reader's chunk one that starts at an offset, or nil if the file ends before that.
func (r *reader) fetch(offset int64, want int) error {
	if r.chunk == nil || r.chunk.end() != offset {
		r.rest()
	}
	r.setChunk(nil)
	for tries := 1; !r.rewritten; tries++ {
		if offset >= r.version.Size() {
			return nil
		}
		c, err := r.next(offset, want)
		ok := err == nil
		if ok && int64(len(c.data)) < r.version.Size() { // a whole file is of one piece
			ok, err = r.isUnchanged(c)
		}
		// Following also renews the blocks' tokens, if this mount has renamed the file.
		if !ok {
			before := r.info
			if followErr := r.follow(); followErr != nil {
				c.release()
				return followErr
			}
			// However fast a file is appended to, reading must get on.
			ok = err == nil && tries == maxFetchTries && isAppendOf(r.info, before)
		}
		if ok {
			r.run += int64(len(c.data))
			r.setChunk(c)
			r.testify(c)
			return nil
		}
		switch c.release(); {
		case err != nil && tries > 1:
			return err
		case tries == maxFetchTries:
			return syscall.ESTALE
		}
	}
	return syscall.ESTALE
}

// isAppendOf reports whether a file has kept all its blocks, and has not shrunk.
func isAppendOf(now, before *blockstore.FileInfo) bool {
	old, blocks := before.Blocks(), now.Blocks()
	last := len(old) - 1
	return now.Size() >= before.Size() && last >= 0 && last < len(blocks) && blocks[last].ID == old[last].ID
}

// next asks for more the longer the reads have been in order, and in the end streams.
func (r *reader) next(offset int64, want int) (*chunk, error) {
	if r.stream == nil && r.run >= requestSize && r.version.Size()-offset > requestSize && r.takePlace() {
		r.stream = startStream(r.version, offset)
	}
	if r.stream != nil {
		c, err := r.stream.next()
		if err != nil || c.end() == r.version.Size() {
			r.endStream()
		}
		return c, err
	}
	least := int64(minFetch)
	if r.run == 0 && offset > 0 { // a program that has jumped is likely to jump again
		least = witnessSize
	}
	size := min(max(int64(want), least, min(r.run, requestSize)), r.version.Size()-offset)
	c := newChunk(offset, size)
	_, err := r.version.ReadAt(c.data, offset)
	if c.arrived = time.Now(); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return c, err
}

func (r *reader) setChunk(c *chunk) {
	r.chunk.release()
	r.chunk = c
}

func (r *reader) endStream() {
	if r.stream != nil {
		r.stream.stop()
		r.stream = nil
	}
}

func (r *reader) closeVersion() {
	if r.endStream(); r.version != nil {
		_ = r.version.Close() // it was only read
	}
}

// reset lets go of everything. The next read, if any, starts on the present version.
func (r *reader) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rest()
	r.closeVersion()
	r.version, r.reach, r.rewritten = nil, 0, false
}
