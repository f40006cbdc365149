package frame

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/pierrec/lz4/v4"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/prefetch"
)

// A Reader decodes the records of a run, checking each frame before using it.
type Reader struct {
	// The current record is data[key:value] and data[value:end], and the next
	// starts at end. Moving on within a frame so writes no pointers.
	data            []byte
	key, value, end int

	records direct.Cutter
	frames  frames
}

// Key returns the current record's key. Its capacity takes in what follows.
func (r *Reader) Key() []byte { return r.data[r.key:r.value] }

// Value returns the current record's value.
func (r *Reader) Value() []byte { return r.data[r.value:r.end:r.end] }

// NewReader returns a reader of stored, whose first frame belongs at the given
// position. stored needs a spare of [Size] unless it is a single chunk.
// unpacked holds [Size] bytes if any frame is compressed, and large holds the
// largest record if that is larger than a frame.
func NewReader(stored direct.Cutter, at Position, unpacked, large []byte) *Reader {
	r := &Reader{frames: frames{stored: stored, at: at, end: at.Offset, unpacked: unpacked}}
	r.records = direct.Cutter{Source: &r.frames, Spare: large}
	return r
}

// ReadUntil lets the reader go on to the given offset, where a frame ends.
func (r *Reader) ReadUntil(offset int64) { r.frames.end = offset }

// Offset returns the offset of the next frame.
func (r *Reader) Offset() int64 { return r.frames.at.Offset }

// Step moves to the next record if that lies in the current frame, in which
// case the previous record stays valid.
func (r *Reader) Step() bool {
	data, start := r.data, r.end
	if start+1 >= len(data) {
		return false
	}
	keyLen, valueLen, n := int(data[start]), int(data[start+1]), 2
	if keyLen|valueLen >= 0x80 {
		keyLen, valueLen, n = lengths(data[start:])
	}
	end := start + n + keyLen + valueLen
	if n == 0 || end > len(data) {
		return false
	}
	r.key, r.value, r.end = start+n, start+n+keyLen, end
	// A merge follows more streams than the processor will. Fetch the next record
	// and the start of the one after, supposing that they are as long as this.
	const lengthsAndKey = 24
	prefetch.Span(data, end+lengthsAndKey, end-start)
	return true
}

// Next moves to the next record. It returns [io.EOF] at the offset given to
// ReadUntil.
func (r *Reader) Next() error {
	if r.Step() {
		return nil
	}
	if len(r.records.Rest) == 0 {
		r.records.Rest = r.data[r.end:]
	}
	r.data, r.key, r.value, r.end = nil, 0, 0, 0
	if err := r.records.Fill(); err != nil {
		return err
	}
	if r.data = r.records.Rest; r.Step() {
		r.records.Rest = nil
		return nil
	}

	// The record crosses frames.
	keyLen, valueLen, n := lengths(r.data)
	if n == 0 || keyLen+valueLen > len(r.records.Spare) {
		return r.frames.damaged("a record has an impossible length")
	}
	r.records.Rest = r.data[n:]
	record, err := r.records.Cut(keyLen + valueLen)
	if err != nil {
		return r.frames.failed(err)
	}
	r.data, r.value, r.end = record, keyLen, len(record)
	return nil
}

// frames yields the verified, uncompressed payloads of a run.
type frames struct {
	stored   direct.Cutter
	at       Position
	end      int64
	unpacked []byte
	header   [headerSize]byte
}

func (f *frames) Next() ([]byte, error) {
	if f.at.Offset >= f.end {
		return nil, io.EOF
	}
	if f.end-f.at.Offset < headerSize {
		return nil, f.failed(io.EOF)
	}
	header, err := f.stored.Cut(headerSize)
	if err != nil {
		return nil, f.failed(err)
	}
	header = append(f.header[:0], header...)
	size := int(binary.LittleEndian.Uint16(header[6:]))
	if size == 0 || size > Size || int64(headerSize+size) > f.end-f.at.Offset {
		return nil, f.damaged("a frame has an impossible length")
	}
	payload, err := f.stored.Cut(size)
	if err != nil {
		return nil, f.failed(err)
	}
	switch {
	case binary.LittleEndian.Uint32(header) != checksum(f.at, header, payload):
		return nil, f.damaged("checksum mismatch")
	case header[4] != version || header[5] > codecLZ4:
		return nil, f.damaged(fmt.Sprintf("unknown version %d or codec %d", header[4], header[5]))
	case header[5] == codecLZ4:
		n, err := lz4.UncompressBlock(payload, f.unpacked)
		if err != nil || n == 0 {
			return nil, f.damaged("a frame does not decompress")
		}
		payload = f.unpacked[:n]
	}
	f.at.Offset += int64(headerSize + size)
	return payload, nil
}

func (f *frames) damaged(why string) error {
	return fmt.Errorf("%w at offset %d of run %x: %s", ErrDamaged, f.at.Offset, f.at.Run, why)
}

// failed keeps an early end from passing for a normal one.
func (f *frames) failed(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return f.damaged("it ends early")
	}
	return err
}
