package frame

import (
	"encoding/binary"
	"io"
	"sync"

	"github.com/pierrec/lz4/v4"
)

// WriterMemory is the size of the buffer that a [Writer] needs.
const WriterMemory = 2 * (headerSize + Size)

// A Policy decides which frames are compressed.
type Policy interface {
	// Compress either calls compress and returns its result, or returns zero.
	// compress returns the new size of rawSize bytes, or zero if it is no gain.
	Compress(rawSize int, compress func() int) int
}

// A Writer packs records into frames. After an error it discards them.
type Writer struct {
	dst         io.Writer
	policy      Policy
	raw, packed []byte // each starts with room for the header
	used        int
	pack        func() int
	err         error

	// At is the position of the next frame.
	At Position
	// RawSize counts the bytes of records in the frames written so far.
	RawSize int64
	// Compressed reports whether any frame is.
	Compressed bool
}

// A compressor's tables take longer to make than a small task takes to run.
var compressors = sync.Pool{New: func() any { return new(lz4.Compressor) }}

// NewWriter returns a writer that works in a buffer of [WriterMemory] bytes.
func NewWriter(buffer []byte) *Writer {
	w := &Writer{raw: buffer[:headerSize+Size], packed: buffer[headerSize+Size : WriterMemory]}
	w.pack = func() int {
		payload := w.raw[headerSize:w.used]
		compressor := compressors.Get().(*lz4.Compressor)
		defer compressors.Put(compressor)
		// Saving under an eighth does not repay the decoding; LZ4 fails for want of room.
		n, _ := compressor.CompressBlock(payload, w.packed[headerSize:][:len(payload)-len(payload)/8])
		return n
	}
	return w
}

// Start begins a run.
func (w *Writer) Start(dst io.Writer, run uint64, policy Policy) {
	w.dst, w.policy, w.At = dst, policy, Position{Run: run}
	w.used, w.RawSize, w.Compressed, w.err = headerSize, 0, false, nil
}

// AppendEncoded adds a record that [PutRecord] encoded.
func (w *Writer) AppendEncoded(record []byte) {
	if len(record) > len(w.raw)-w.used {
		_ = w.Flush()
		w.stream(record)
		return
	}
	w.used += copy(w.raw[w.used:], record)
}

// Append adds a record.
func (w *Writer) Append(key, value []byte) {
	size := RecordSize(len(key), len(value))
	if size > len(w.raw)-w.used {
		_ = w.Flush()
		w.used += putLengths(w.raw[w.used:], key, value)
		w.stream(key)
		w.stream(value)
		return
	}
	PutRecord(w.raw[w.used:], key, value)
	w.used += size
}

func (w *Writer) stream(p []byte) {
	for len(p) > 0 {
		if w.used == len(w.raw) {
			_ = w.Flush()
		}
		n := copy(w.raw[w.used:], p)
		w.used += n
		p = p[n:]
	}
}

// Flush ends the current frame, and returns the first error of the run.
func (w *Writer) Flush() error {
	if rawSize := w.used - headerSize; rawSize > 0 && w.err == nil {
		frame, codec := w.raw[:w.used], byte(codecRaw)
		if n := w.policy.Compress(rawSize, w.pack); n > 0 {
			frame, codec, w.Compressed = w.packed[:headerSize+n], codecLZ4, true
		}
		frame[4], frame[5] = version, codec
		binary.LittleEndian.PutUint16(frame[6:], uint16(len(frame)-headerSize))
		binary.LittleEndian.PutUint32(frame, checksum(w.At, frame, frame[headerSize:]))
		_, w.err = w.dst.Write(frame)
		w.At.Offset += int64(len(frame))
		w.RawSize += int64(rawSize)
	}
	w.used = headerSize
	return w.err
}
