// Package checksum computes the checksums that travel with HDFS's data: one
// big-endian CRC for each chunk, of which only the last may be short.
package checksum

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strconv"
)

const (
	// ChunkSize is how many bytes a checksum covers, unless a writer says otherwise.
	ChunkSize = 512

	// Size is the length of one checksum.
	Size = 4

	// A group is the chunks that the kernel takes at once.
	groupSize, groupSums = 8 * ChunkSize, 8 * Size
)

// A Kind is a checksum algorithm. The values are those on the wire.
type Kind uint8

// The kinds. Only a writer may choose None; the functions here need a CRC.
const (
	None Kind = iota
	CRC32
	CRC32C
)

// String returns Hadoop's name for the kind.
func (k Kind) String() string {
	if k > CRC32C {
		return "checksum kind " + strconv.Itoa(int(k))
	}
	return [...]string{"NULL", "CRC32", "CRC32C"}[k]
}

// IsCRC reports whether k is CRC32 or CRC32C.
func (k Kind) IsCRC() bool { return k == CRC32 || k == CRC32C }

func (k Kind) polynomial() uint32 {
	if k == CRC32 {
		return crc32.IEEE
	}
	return crc32.Castagnoli
}

// table is built on first use, which keeps it out of every command's start.
func (k Kind) table() *crc32.Table { return crc32.MakeTable(k.polynomial()) }

func (k Kind) grouped(chunk int) bool { return hasKernel && k == CRC32C && chunk == ChunkSize }

// Len returns how many bytes of checksums cover n bytes of data.
func Len[T int | int64](n T, chunk int) T { return (n + T(chunk) - 1) / T(chunk) * Size }

// Update extends the CRC of some bytes by data. The CRC of nothing is zero.
func (k Kind) Update(crc uint32, data []byte) uint32 { return crc32.Update(crc, k.table(), data) }

// Append appends the checksums of data to sums.
func (k Kind) Append(sums, data []byte, chunk int) []byte {
	for ; k.grouped(chunk) && len(data) >= groupSize; data = data[groupSize:] {
		sums = slices.Grow(sums, groupSums)[:len(sums)+groupSums]
		sumGroup((*[groupSums]byte)(sums[len(sums)-groupSums:]), (*[groupSize]byte)(data))
	}
	table := k.table()
	for len(data) > 0 {
		n := min(chunk, len(data))
		sums = binary.BigEndian.AppendUint32(sums, crc32.Checksum(data[:n], table))
		data = data[n:]
	}
	return sums
}

// Verify returns how many leading bytes of data match sums, in whole chunks.
// All is well if that is len(data).
func (k Kind) Verify(sums, data []byte, chunk int) int {
	done := 0
	for ; k.grouped(chunk) && len(data)-done >= groupSize && len(sums) >= groupSums; done += groupSize {
		var got [groupSums]byte
		if sumGroup(&got, (*[groupSize]byte)(data[done:])); got != [groupSums]byte(sums) {
			break
		}
		sums = sums[groupSums:]
	}
	for table := k.table(); done < len(data); done += chunk {
		if len(sums) < Size || binary.BigEndian.Uint32(sums) != crc32.Checksum(data[done:min(done+chunk, len(data))], table) {
			return done
		}
		sums = sums[Size:]
	}
	return len(data)
}
