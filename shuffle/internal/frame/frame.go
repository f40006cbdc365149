// Package frame encodes sorted map output, in memory and on disk alike.
//
// A run is a sequence of frames, and a frame never holds two partitions:
//
//	| CRC-32 (4) | version (1) | codec (1) | stored size (2) | payload |
//
// Integers are little-endian. The payload is at most [Size] bytes of records,
// raw (codec 0) or as one LZ4 block (codec 1). The CRC covers everything after
// it, and starts from a seed made of the run's ID and the frame's offset, so
// intact bytes in the wrong place fail too. A record is
//
//	| key length (uvarint) | value length (uvarint) | key | value |
//
// Only a record larger than a frame crosses frames, and it starts a new one.
package frame

import (
	"errors"
	"hash/crc32"
)

// Size is the most bytes of records in one frame. A merge holds a frame of
// every run at once, and at this size they stay in the processor's cache.
const Size = 32 << 10

const (
	headerSize = 8
	version    = 1
	codecRaw   = 0
	codecLZ4   = 1
)

// ErrDamaged means that stored bytes are not the ones that were written.
var ErrDamaged = errors.New("spill is damaged")

// A Position says where a frame belongs.
type Position struct {
	Run    uint64
	Offset int64
}

// checksum is IEEE's because its code reads memory in one stream, where that of
// CRC32C reads three and waits half as long again for a frame that is not cached.
func checksum(at Position, header, payload []byte) uint32 {
	seed := uint32((at.Run + uint64(at.Offset)) * 0x9e3779b97f4a7c15 >> 32)
	return crc32.Update(crc32.Update(seed, crc32.IEEETable, header[4:headerSize]), crc32.IEEETable, payload)
}

// Bound returns the most space that rawSize bytes of records can take when
// they are spread over the given number of partitions.
func Bound(rawSize int64, partitions int) int64 {
	// Of two neighbouring frames in a partition, one is at least half full.
	return rawSize + headerSize*(2*rawSize/Size+int64(partitions)+1)
}
