package disk

import (
	"encoding/binary"
	"fmt"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/direct"
)

const (
	batchHeaderSize = 32
	minEntrySize    = 8 + 1
)

// An entry gives a replica a new record, or deletes it with an empty one.
type entry struct {
	id     block.ID
	record encoded
}

// An index holds the durable record of every replica.
type index map[block.ID]encoded

func (x index) apply(e entry) {
	if e.record == "" {
		delete(x, e.id)
	} else {
		x[e.id] = e.record
	}
}

// weight returns how many bytes the record adds to a checkpoint.
func (e encoded) weight() int64 {
	if e == "" {
		return 0
	}
	var length [binary.MaxVarintLen64]byte
	return int64(8 + binary.PutUvarint(length[:], uint64(len(e))) + len(e))
}

func appendEntry(payload []byte, e entry) []byte {
	payload = binary.BigEndian.AppendUint64(payload, uint64(e.id))
	return append(binary.AppendUvarint(payload, uint64(len(e.record))), e.record...)
}

// applyAll applies the entries of a batch.
func (x index) applyAll(payload []byte) error {
	for len(payload) > 0 {
		size, n := binary.Uvarint(payload[min(8, len(payload)):])
		if n <= 0 || size > uint64(len(payload)-8-n) {
			return fmt.Errorf("an entry is cut short: %w", ErrCorrupt)
		}
		x.apply(entry{block.ID(binary.BigEndian.Uint64(payload)), encoded(payload[8+n:][:size])})
		payload = payload[8+n+int(size):]
	}
	return nil
}

// A batchName binds a batch to one place in one log, so that nothing left by
// an earlier log passes for it.
type batchName struct {
	log    uint64
	offset int64
}

func batchSize(payload int64) int64 { return direct.RoundUp(batchHeaderSize + payload) }

// frame fills dst with a batch, and zeros after it.
func (n batchName) frame(dst, payload []byte) {
	binary.BigEndian.PutUint64(dst[0:], n.log)
	binary.BigEndian.PutUint64(dst[8:], uint64(n.offset))
	binary.BigEndian.PutUint64(dst[16:], uint64(len(payload)))
	binary.BigEndian.PutUint32(dst[24:], crc(payload))
	seal(dst[:batchHeaderSize])
	clear(dst[batchHeaderSize+copy(dst[batchHeaderSize:], payload):])
}

// parseHeader reports whether p starts the batch of this name.
func (n batchName) parseHeader(p []byte) (payloadSize int64, payloadCRC uint32, ok bool) {
	size := binary.BigEndian.Uint64(p[16:])
	return int64(size), binary.BigEndian.Uint32(p[24:]), binary.BigEndian.Uint64(p) == n.log &&
		binary.BigEndian.Uint64(p[8:]) == uint64(n.offset) && size <= maxRegionSize && isSealed(p[:batchHeaderSize])
}
