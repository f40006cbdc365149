package frame

import (
	"encoding/binary"
	"math/bits"
)

// RecordSize returns the encoded size of a record.
func RecordSize(keyLen, valueLen int) int {
	if keyLen|valueLen < 0x80 {
		return 2 + keyLen + valueLen
	}
	return (bits.Len(uint(keyLen)|1)+6)/7 + (bits.Len(uint(valueLen)|1)+6)/7 + keyLen + valueLen
}

// PutRecord encodes a record into dst, which is at least [RecordSize] long.
func PutRecord(dst, key, value []byte) {
	n := 2
	if len(key)|len(value) < 0x80 {
		dst[1], dst[0] = byte(len(value)), byte(len(key))
	} else {
		n = putLengths(dst, key, value)
	}
	n += copy(dst[n:], key)
	copy(dst[n:], value)
}

func putLengths(dst, key, value []byte) int {
	n := binary.PutUvarint(dst, uint64(len(key)))
	return n + binary.PutUvarint(dst[n:], uint64(len(value)))
}

// SplitRecord decodes exactly one record that [PutRecord] encoded.
func SplitRecord(record []byte) (key, value []byte) {
	keyLen, n := int(record[0]), 2
	if record[0]|record[1] >= 0x80 {
		keyLen, _, n = lengths(record)
	}
	return record[n : n+keyLen], record[n+keyLen:]
}

// lengths decodes a record's two lengths from n bytes. n is zero if they are
// malformed.
func lengths(record []byte) (keyLen, valueLen, n int) {
	const limit = 1 << 31
	if len(record) > 2 && record[0] >= 0x80 && record[1]|record[2] < 0x80 { // a long line
		return int(record[0]&0x7f) | int(record[1])<<7, int(record[2]), 3
	}
	key, keyBytes := binary.Uvarint(record)
	if keyBytes <= 0 || key >= limit {
		return 0, 0, 0
	}
	value, valueBytes := binary.Uvarint(record[keyBytes:])
	if valueBytes <= 0 || value >= limit {
		return 0, 0, 0
	}
	return int(key), int(value), keyBytes + valueBytes
}
