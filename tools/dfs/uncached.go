package dfs

import (
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/vfs"
)

// Filling the page cache costs more than all the rest of a copy, and evicts what
// other programs need. So a long run of a local file is read past it.
const (
	readAhead   = 4 << 20
	longestRead = 4 * readAhead // through the cache, as the buffer has its cost too
)

// wholeFile is a length that reaches any file's end.
const wholeFile = 1 << 62

// section returns a reader of up to n bytes of a file, which leaves its position alone.
func section(file vfs.File, offset, n int64) io.ReadCloser {
	switch file := file.(type) {
	case *blockstore.File:
		return file.Section(offset, n)
	case *os.File:
		if r := readUncached(file, offset, n); r != nil {
			return r
		}
	}
	return io.NopCloser(io.NewSectionReader(file, offset, n))
}

// An uncachedReader reads ahead with O_DIRECT for as long as that goes well. Ordinary
// reads do the rest, and so deal with errors and with a file that grows or shrinks.
type uncachedReader struct {
	ahead   direct.Cutter
	rest    *io.SectionReader
	release func()
}

// readUncached returns nil if the bytes are few, or mostly in the cache already.
func readUncached(file *os.File, offset, n int64) *uncachedReader {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	want := direct.Range{Start: offset, End: min(offset+n, info.Size())}
	if want.End-want.Start <= longestRead || mostlyCached(file, want) {
		return nil
	}
	// O_DIRECT would hold for all who share the descriptor, and the name may lead elsewhere by now.
	again, err := direct.Open("/proc/self/fd/" + strconv.Itoa(int(file.Fd())))
	if err != nil {
		return nil
	}
	memory, err := direct.NewRegion(readAhead)
	if err != nil {
		_ = again.Close() // it was never used
		return nil
	}
	chunks := direct.NewReader(again, want, new(direct.Queue), memory.Bytes())
	return &uncachedReader{direct.Cutter{Source: chunks}, io.NewSectionReader(file, offset, n), func() {
		chunks.Drain()
		memory.Free()
		_ = again.Close() // it was only read
	}}
}

// mostlyCached is false if the kernel does not say, as before Linux 6.5.
func mostlyCached(file *os.File, part direct.Range) bool {
	var pages unix.Cachestat_t
	length := uint64(part.End - part.Start)
	err := unix.Cachestat(uint(file.Fd()), &unix.CachestatRange{Off: uint64(part.Start), Len: length}, &pages, 0)
	return err == nil && pages.Cache*uint64(os.Getpagesize()) > length/2
}

func (r *uncachedReader) Read(p []byte) (int, error) {
	if r.ahead.Fill() != nil {
		return r.rest.Read(p)
	}
	n := copy(p, r.ahead.Rest)
	r.ahead.Rest = r.ahead.Rest[n:]
	_, err := r.rest.Seek(int64(n), io.SeekCurrent)
	return n, err
}

func (r *uncachedReader) Close() error {
	r.release()
	return nil
}
