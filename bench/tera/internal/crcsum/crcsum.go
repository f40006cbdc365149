// Package crcsum adds up the CRC-32s of fixed-width records.
//
// hash/crc32 is built for long inputs: on 100 bytes, starting and finishing
// take it longer than the disk takes to deliver them. On amd64 a loop of
// carry-less multiplications does many records in one call instead.
package crcsum

import "hash/crc32"

// A Summer sums records of one length. It is safe for concurrent use.
type Summer struct {
	length int
	kernel kernel
}

// New returns a summer of records of the given length.
func New(length int) *Summer { return &Summer{length, newKernel(length)} }

// Sum returns the sum of the IEEE CRC-32s of whole records, fewer than 2^32.
func (s *Summer) Sum(records []byte) uint64 {
	if sum, ok := s.kernel.sum(records, s.length); ok {
		return sum
	}
	return portableSum(records, s.length)
}

func portableSum(records []byte, length int) (sum uint64) {
	for ; len(records) > 0; records = records[length:] {
		sum += uint64(crc32.ChecksumIEEE(records[:length]))
	}
	return sum
}
