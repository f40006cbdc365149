// Package decompress reads the compressed files that jobs and the shell accept.
//
// A file may hold several members or frames, which are read as one stream.
package decompress

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A Format is a kind of compression, named by its files' suffix.
type Format string

// The formats.
const (
	None  Format = ""
	Gzip  Format = ".gz"
	Bzip2 Format = ".bz2"
	Zstd  Format = ".zst"
)

const (
	// HeaderSize is how much of a file's start [ByHeader] and [Window] look at.
	HeaderSize = zstd.HeaderMaxSize

	// UsualWindow is the most history that zstd uses unless it is told otherwise,
	// and LargestWindow the most that it can be told to.
	UsualWindow, LargestWindow = 8 << 20, 2 << 30
)

// ByName returns the format that a file's name announces, in any letter case.
func ByName(name string) Format {
	switch format := Format(strings.ToLower(path.Ext(name))); format {
	case Gzip, Bzip2, Zstd:
		return format
	default:
		return None
	}
}

// Unsupported reports whether a name announces an archive, or a compression
// that is none of the formats. Its bytes would be mistaken for text.
func Unsupported(name string) bool {
	name = strings.ToLower(name)
	switch suffix := path.Ext(name); suffix {
	case ".deflate", ".snappy", ".lz4", ".lzo", ".xz", ".zstd", ".zip", ".7z", ".tar", ".tgz":
		return true
	default:
		return path.Ext(strings.TrimSuffix(name, suffix)) == ".tar"
	}
}

// ByHeader returns the format that a file's first bytes announce.
func ByHeader(header []byte) Format {
	switch {
	case bytes.HasPrefix(header, []byte("\x1f\x8b")):
		return Gzip
	case bytes.HasPrefix(header, []byte("BZh")) && len(header) > 4 && bytes.HasPrefix(header[4:], []byte("1AY&SY")):
		return Bzip2
	case bytes.HasPrefix(header, []byte("\x28\xb5\x2f\xfd")):
		return Zstd
	}
	return None
}

// Window returns the history that the zstd frame which starts with header
// needs, or zero if there is no such frame.
func Window(header []byte) int {
	var frame zstd.Header
	if frame.Decode(header) != nil {
		return 0
	}
	if frame.SingleSegment {
		return int(min(frame.FrameContentSize, LargestWindow))
	}
	return int(min(frame.WindowSize, LargestWindow))
}

// NewReader returns the plain bytes of r, keeping at most maxWindow bytes of
// history. Closing the result does not close r.
func (f Format) NewReader(r io.Reader, maxWindow int) (io.ReadCloser, error) {
	switch f {
	case Gzip:
		return gzip.NewReader(r)
	case Bzip2:
		return io.NopCloser(bzip2.NewReader(r)), nil
	case Zstd:
		d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(maxWindow)))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	default:
		return io.NopCloser(r), nil
	}
}

// WindowExceeded reports whether a reader failed for want of a larger maxWindow.
func WindowExceeded(err error) bool {
	return errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded)
}
