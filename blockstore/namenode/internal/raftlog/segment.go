package raftlog

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"

	"github.com/hashicorp/raft"
)

// A segment is a header page, batches that each start on a page, and zeros.
// Numbers are little-endian.
//
//	header  "sluiceRL" | version (4) | salt (4) | first index (8) | CRC32C of these (4)
//	batch   CRC32C of the rest, starting from the salt (4) | length of the entries (4) | first index (8) | entries
//	entry   term (8) | type (1) | length (4) | data
//
// The salt is random, so that neither users' bytes nor a page of another
// segment can pass for a batch.
const (
	magic   = "sluiceRL"
	version = 1

	pageSize    = 4096
	segmentSize = 4 << 20

	segmentHeader = 24
	batchHeader   = 16
	entryHeader   = 13
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

func wholePages(n int) int { return (n + pageSize - 1) &^ (pageSize - 1) }

func pad(b []byte) []byte { return append(b, make([]byte, wholePages(len(b))-len(b))...) }

func newSegmentHeader(first uint64) (page []byte, salt uint32) {
	salt = rand.Uint32()
	page = le.AppendUint64(le.AppendUint32(le.AppendUint32([]byte(magic), version), salt), first)
	return pad(le.AppendUint32(page, crc32.Checksum(page, castagnoli))), salt
}

// appendBatch encodes entries into an empty b, but for the checksum.
func appendBatch(b []byte, entries []*raft.Log) []byte {
	b = le.AppendUint64(le.AppendUint64(b, 0), entries[0].Index)
	for _, entry := range entries {
		b = append(le.AppendUint64(b, entry.Term), byte(entry.Type))
		b = append(le.AppendUint32(b, uint32(len(entry.Data))), entry.Data...)
	}
	le.PutUint32(b[4:], uint32(len(b)-batchHeader))
	return pad(b)
}

func sealBatch(b []byte, salt uint32) {
	le.PutUint32(b, crc32.Update(salt, castagnoli, b[4:batchHeader+le.Uint32(b[4:])]))
}

// parseBatch returns no entries unless b starts with an intact batch.
func parseBatch(b []byte, salt uint32) (first uint64, entries []byte) {
	end := batchHeader + int64(le.Uint32(b[4:]))
	if end > int64(len(b)) || le.Uint32(b) != crc32.Update(salt, castagnoli, b[4:end]) {
		return 0, nil
	}
	return le.Uint64(b[8:]), b[batchHeader:end]
}

type segment struct {
	entries    []raft.Log
	salt       uint32
	used, size int64
}

// parseSegment returns the entries up to the first page that starts no batch.
// A batch is written only when the one before it has been flushed, so an intact
// batch further on proves that this page is damaged rather than torn.
func parseSegment(data []byte, first uint64) (segment, error) {
	switch {
	case len(data) < pageSize || len(data)%pageSize != 0:
		return segment{}, fmt.Errorf("%w: the file is cut short", ErrCorrupt)
	case string(data[:len(magic)]) != magic || le.Uint32(data[segmentHeader:]) != crc32.Checksum(data[:segmentHeader], castagnoli):
		return segment{}, fmt.Errorf("%w in the file's header", ErrCorrupt)
	case le.Uint32(data[8:]) != version:
		return segment{}, fmt.Errorf("the log has version %d, and this sluice reads only %d", le.Uint32(data[8:]), version)
	case le.Uint64(data[16:]) != first:
		return segment{}, fmt.Errorf("%w: the file starts at entry %d", ErrCorrupt, le.Uint64(data[16:]))
	}
	s := segment{salt: le.Uint32(data[12:]), used: pageSize, size: int64(len(data))}
	for at := s.used; at < s.size; at = max(at+pageSize, s.used) {
		index, b := parseBatch(data[at:], s.salt)
		if len(b) == 0 {
			continue
		}
		if at != s.used || index != first+uint64(len(s.entries)) {
			return segment{}, fmt.Errorf("%w at byte %d", ErrCorrupt, s.used)
		}
		s.used += int64(wholePages(batchHeader + len(b)))
		for ; len(b) > 0; index++ {
			if len(b) < entryHeader || int64(le.Uint32(b[9:])) > int64(len(b)-entryHeader) {
				return segment{}, fmt.Errorf("%w: entry %d is malformed", ErrCorrupt, index)
			}
			end := entryHeader + int(le.Uint32(b[9:]))
			s.entries = append(s.entries, raft.Log{Index: index, Term: le.Uint64(b), Type: raft.LogType(b[8]), Data: b[entryHeader:end:end]})
			b = b[end:]
		}
	}
	return s, nil
}
