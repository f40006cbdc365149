package namespace

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Snapshot is the state at one moment. It needs no release.
type Snapshot struct{ contents }

// Snapshot copies one pointer for each page and value, the leases and the quotas.
// The first command to write a page afterwards copies that page.
func (s *State) Snapshot() *Snapshot {
	return &Snapshot{contents{
		header:       s.header,
		dirSnapshots: s.freeze(),
		watermarks:   maps.Clone(s.watermarks),
		inodes:       s.inodes.Freeze(),
		directories:  s.directories.Freeze(),
		names:        s.names.Freeze(),
		attributes:   s.attributes.Freeze(),
		blocks:       s.blocks.Freeze(),
		open:         maps.Clone(s.open),
		quotas:       maps.Clone(s.quotas),
		retries:      s.retries.freeze(),
		values:       maps.Clone(s.values),
		salt:         s.salt,
	}}
}

// WriteTo writes the snapshot in large pieces. Equal states give equal bytes,
// however they lie in memory.
func (s *Snapshot) WriteTo(to io.Writer) (int64, error) {
	w := &snapshotWriter{from: &s.contents, to: to, numbers: map[uint32]uint32{}}
	w.write(binary.LittleEndian.AppendUint32([]byte(snapshotMagic), snapshotVersion), false)
	w.buf = make([]byte, 4, 4096)

	w.start(headerRecord).header(&s.header, &s.retries)
	for _, epoch := range slices.Sorted(maps.Keys(s.watermarks)) {
		watermark := s.watermarks[epoch]
		w.start(epochRecord).epoch(&epoch, &watermark)
	}
	if s.clusterID != "" {
		w.writeTree()
	}
	w.writeRetries(&s.retries)
	w.writeValues(s.values)
	w.start(endRecord)
	w.flush()
	return w.written, w.err
}

type snapshotWriter struct {
	recordCodec // its buffer is the frame, after four bytes for the length
	from        *contents
	to          io.Writer
	written     int64
	crc         uint32
	numbers     map[uint32]uint32 // of attributes: in memory, to in the snapshot
	slots       []Slot
}

func (w *snapshotWriter) write(b []byte, withCRC bool) {
	if w.crc = crc32.Update(w.crc, castagnoli, b); withCRC {
		b = binary.LittleEndian.AppendUint32(b, w.crc)
	}
	if w.err == nil {
		n, err := w.to.Write(b)
		if w.written += int64(n); err != nil {
			w.err = fmt.Errorf("write namespace snapshot: %w", err)
		}
	}
}

func (w *snapshotWriter) flush() {
	binary.LittleEndian.PutUint32(w.buf, uint32(len(w.buf)-4))
	w.write(w.buf, true)
	w.buf = w.buf[:4]
}

func (w *snapshotWriter) start(kind recordKind) *recordCodec {
	if len(w.buf) >= frameTarget {
		w.flush()
	}
	w.buf = append(w.buf, byte(kind))
	return &w.recordCodec
}

func (w *snapshotWriter) writeTree() {
	var histories []placedHistory
	position := uint32(0)
	for n := range w.from.subtree(root) {
		if position++; w.from.inodes.Get(n).mode&isSnapshottable != 0 {
			histories = append(histories, placedHistory{w.from.histories[n], position})
		}
		if w.writeInode(n); w.err != nil {
			return
		}
	}
	w.writeHistories(histories)
}

// fieldsOf writes the inode's attributes, if they are new.
func (w *snapshotWriter) fieldsOf(n node) inodeFields {
	s := w.from
	in := s.inodes.Get(n)
	number := w.writeAttributes(in.attributes)
	f := inodeFields{
		name: s.names.Get(in.name), id: in.id.value(), modTime: in.modTime.value(), accessTime: in.accessTime.value(),
		mode: in.mode & modeBits, attributes: number,
	}
	if in.isDir() {
		f.children = s.directoryOf(n).children
	}
	return f
}

func (w *snapshotWriter) writeInode(n node) {
	s, f := w.from, w.fieldsOf(n)
	if s.inodes.Get(n).isDir() {
		w.start(directoryRecord).inode(directoryRecord, &f)
		if q, ok := s.quotas[n]; ok {
			q.fields(&w.start(quotaRecord).codec)
		}
		return
	}
	w.start(fileRecord).inode(fileRecord, &f)
	w.writeContents(n)
}

// writeContents writes a file's blocks and lease.
func (w *snapshotWriter) writeContents(n node) {
	s := w.from
	w.slots = w.slots[:0]
	for slot := range s.slotsBackward(n) {
		w.slots = append(w.slots, slot)
	}
	for _, slot := range slices.Backward(w.slots) {
		b := s.stored(slot)
		w.start(blockRecord).block(&BlockRef{ID: b.id, Generation: b.generation, Length: b.end - s.endOf(b.previous)})
		if length := s.tailOf(slot); length > 0 {
			signed(&w.start(tailRecord).codec, &length)
		}
	}
	if in := s.inodes.Get(n); in.isOpen() {
		l := s.open[in.fileID()]
		w.start(leaseRecord).lease(&l)
	}
}

func (w *snapshotWriter) writeRetries(r *retryCache) {
	for age := range r.count {
		c := r.ring.Get(r.position(age))
		time, file := c.time.value(), c.file.value()
		w.start(callRecord).call(&c.key, &time, &file)
	}
	for i, marks := range r.forgotten {
		generation := uint8(i)
		for _, client := range slices.SortedFunc(maps.Keys(marks), func(a, b [16]byte) int { return bytes.Compare(a[:], b[:]) }) {
			w.start(forgottenRecord).forgotten(&generation, &RetryKey{Client: client, Call: marks[client]})
		}
	}
}
