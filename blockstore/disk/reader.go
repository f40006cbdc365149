package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

var errGone = fmt.Errorf("the replica was deleted or cut: %w", fs.ErrNotExist)

// A Reader reads a replica as it was when the Reader was made, however it grows.
// It holds nothing between calls, so it needs no closing. Once the replica is
// deleted or cut, its calls fail with [fs.ErrNotExist].
//
// It does not compare data with checksums: that is for whoever uses the data.
type Reader struct {
	store   atomic.Pointer[Store] // changes if the replica moves
	replica block.Replica
	kind    checksum.Kind
	lineage uint32
	partial []byte // the checksum of a last chunk that is not whole
	client  Client
	cache   *SumsCache // may be nil

	writer  *Writer // at the time, or else:
	encoded encoded
	opened  record
}

// A layout says where a replica's bytes and checksums are just now: first those
// on the device, and then those in memory.
type layout struct {
	data, pages   extents
	stored, paged int64 // bytes and checksums on the device
	pending, sums []byte
}

// NewReader returns a reader of a finalized or open replica, with every byte
// that has been appended to it.
func (s *Store) NewReader(id block.ID) (*Reader, error) {
	r, err := s.newReader(id)
	return r, s.failedOn("read", id, err)
}

func (s *Store) newReader(id block.ID) (*Reader, error) {
	r := new(Reader)
	r.store.Store(s)
	for r.writer == nil && r.encoded == "" {
		s.mu.Lock()
		w, durable, err := s.writers[id], s.index[id], s.usable()
		s.mu.Unlock()
		switch {
		case err != nil:
			return nil, err
		case w != nil:
			w.look(func(l layout) {
				r.writer = w
				r.describe(w.replica(), w.kind, w.lineage, l.sums)
			})
		case durable == "":
			return nil, fs.ErrNotExist
		default:
			r.encoded, r.opened = durable, durable.record()
			r.describe(r.opened.replica(id), r.opened.kind, r.opened.lineage, r.opened.inline)
		}
	}
	return r, nil
}

func (r *Reader) describe(replica block.Replica, kind checksum.Kind, lineage uint32, lastSums []byte) {
	r.replica, r.kind, r.lineage = replica, kind, lineage
	if replica.Length%chunk != 0 {
		r.partial = slices.Clone(lastSums[len(lastSums)-checksum.Size:])
	}
}

// look shows the writer's layout to see, unless the writer has ended. The
// device holds what the layout says once the returned flights have landed.
func (w *Writer) look(see func(layout)) (flights []flight, open bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.ended {
		see(layout{w.data.extents, w.pages.extents, w.data.issued * unit, w.pages.issued * pageSums, w.pending, w.sums})
	}
	return slices.Clone(w.flights), !w.ended
}

// lost reports whether the writer has ended without saving all that it was given.
func (w *Writer) lost() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ended && !errors.Is(w.err, fs.ErrClosed)
}

// locate pins the replica, and calls find and then read. Only find may use the
// layout, and only read the device.
func (r *Reader) locate(find func(layout), read func(*Store) error) error {
	for s := r.store.Load(); ; {
		found := false
		w, durable, err := s.pin(r.replica.ID)
		if err == nil {
			if found, err = r.find(s, w, durable, find); found && err == nil {
				err = read(s)
			}
			s.unpin(r.replica.ID)
		}
		if next := r.follow(s, err); next != nil {
			s = next
		} else if found || err != nil {
			return err
		}
	}
}

// find reports false if w has ended meanwhile.
func (r *Reader) find(s *Store, w *Writer, durable encoded, see func(layout)) (bool, error) {
	if r.writer != nil && r.writer != w && r.writer.lost() {
		return false, errGone
	}
	if w != nil {
		if w.lineage != r.lineage || w.Len() < r.replica.Length { // a copy may be on its way
			return false, errGone
		}
		flights, open := w.look(see)
		await(flights)
		return open, s.Err()
	}
	now := r.opened
	if durable != r.encoded {
		now = durable.record()
	}
	if durable == "" || now.lineage != r.lineage || now.length < r.replica.Length {
		return false, errGone
	}
	see(layout{data: now.data, pages: now.pages, stored: now.length, paged: now.paged(), sums: now.inline})
	return true, nil
}

// Replica describes what the Reader reads.
func (r *Reader) Replica() block.Replica { return r.replica }

// Kind returns the kind of the checksums.
func (r *Reader) Kind() checksum.Kind { return r.kind }

// ReadSums fills dst with the checksums of the chunks from offset off on. It
// fails with [ErrCorrupt] if they are damaged, or another place's. A call costs
// a read, so ask for those of several megabytes at a time.
func (r *Reader) ReadSums(dst []byte, off int64) error {
	count := int64(len(dst) / checksum.Size)
	if off < 0 || off%chunk != 0 || len(dst)%checksum.Size != 0 || count > chunksFor(r.replica.Length)-off/chunk {
		return r.failed(fmt.Errorf("%d bytes of checksums at offset %d of %d: %w", len(dst), off, r.replica.Length, fs.ErrInvalid))
	}
	return r.failed(r.readSums(dst, off/chunk))
}

func (r *Reader) failed(err error) error { return r.store.Load().failedOn("read", r.replica.ID, err) }

func (r *Reader) readSums(dst []byte, first int64) error {
	end := first + int64(len(dst)/checksum.Size)
	var pages extents
	var split, paged int64
	err := r.locate(func(l layout) {
		paged = l.paged
		if split = min(max(l.paged, first), end); split > first {
			pages = l.pages.slice(first/pageSums, pagesFor(split))
		}
		if split < end {
			copy(dst[(split-first)*checksum.Size:], l.sums[(split-l.paged)*checksum.Size:])
		}
	}, func(s *Store) error {
		if len(pages) == 0 {
			return nil
		}
		return r.readPages(s, dst[:(split-first)*checksum.Size], pages, first, paged)
	})
	if end > first && end == chunksFor(r.replica.Length) {
		copy(dst[len(dst)-checksum.Size:], r.partial) // the chunk may have grown since
	}
	return err
}

// ReadAt implements [io.ReaderAt]. It copies nothing if p and off are aligned.
func (r *Reader) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, r.failed(fmt.Errorf("offset %d: %w", off, fs.ErrInvalid))
	}
	n := int(min(int64(len(p)), max(r.replica.Length-off, 0)))
	if n > 0 {
		if err := r.readData(p[:n], off); err != nil {
			return 0, r.failed(err)
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (r *Reader) readData(p []byte, off int64) error {
	end := off + int64(len(p))
	var units extents
	var split int64
	return r.locate(func(l layout) {
		if split = min(max(l.stored, off), end); split > off {
			units = l.data.slice(off/unit, unitsFor(split))
		}
		if split < end {
			copy(p[split-off:], l.pending[split-l.stored:])
		}
	}, func(s *Store) error {
		defer s.heat.read(r.owner(), units, units.units()*unit)
		return s.readExtents(p[:split-off], units, off%unit)
	})
}

// Splice moves up to n bytes at off into a pipe that has room for them, in whole
// units of 4 KiB. It returns (0, nil) where ReadAt must be used instead.
func (r *Reader) Splice(pipeFD int, off int64, n int) (moved int, err error) {
	if off < 0 || off%unit != 0 || off >= r.replica.Length {
		return 0, nil
	}
	var units extents
	err = r.locate(func(l layout) {
		units = l.data.slice(off/unit, min(off+min(int64(n), r.replica.Length-off), l.stored)/unit)
	}, func(s *Store) (err error) {
		moved, err = s.splice(pipeFD, r.owner(), units)
		return err
	})
	return moved, r.failed(err)
}
