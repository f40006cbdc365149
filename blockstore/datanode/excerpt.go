package datanode

import (
	"io"

	"github.com/sluice/sluice/blockstore/disk"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

// An excerpt is the start of a replica, made to look like all of it. A directory
// snapshot and a live file may share a block, and be owed different lengths.
type excerpt struct {
	source *disk.Reader
	length int64
}

func wholeOf(reader *disk.Reader) excerpt { return excerpt{reader, reader.Replica().Length} }

// readAt is [disk.Reader.ReadAt].
func (e excerpt) readAt(p []byte, off int64) (int, error) {
	n, err := e.source.ReadAt(p[:min(int64(len(p)), max(e.length-off, 0))], off)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// readSums is [disk.Reader.ReadSums]. If the excerpt ends within a chunk, that gets a
// new checksum: the stored one would not match, and tells of the bytes beyond.
func (e excerpt) readSums(sums []byte, off int64) error {
	stored, covered := e.source.Replica().Length, int64(len(sums)/checksum.Size*checksum.ChunkSize)
	if err := e.source.ReadSums(sums, off); err != nil || e.length == stored || off+covered <= e.length {
		return err
	}
	start := off + covered - checksum.ChunkSize
	chunk := make([]byte, min(checksum.ChunkSize, stored-start))
	if _, err := e.source.ReadAt(chunk, start); err != nil {
		return err
	}
	kind, last := e.source.Kind(), sums[len(sums)-checksum.Size:]
	intact := kind.Verify(last, chunk, checksum.ChunkSize) == len(chunk)
	copy(last, kind.Append(nil, chunk[:e.length-start], checksum.ChunkSize))
	if !intact {
		last[0] ^= 0xff // the reader meets the damage as any other, and keeps the chunks before it
	}
	return nil
}
