package control

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/sluice/sluice/blockstore/block"
)

func encodeSet(set *roaring64.Bitmap) []byte {
	if set.IsEmpty() {
		return nil
	}
	set.RunOptimize()
	encoded, _ := set.ToBytes() // it writes to memory
	return encoded
}

// decodeSet walks the outer layer of the format itself, a count and then pairs
// of high word and 32-bit bitmap, because roaring64 allocates by that count
// before checking it.
func decodeSet(encoded []byte) ([]block.ID, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	errShort := errors.New("a set of blocks is cut short")
	if len(encoded) < 8 {
		return nil, errShort
	}
	var ids []block.ID
	rest := encoded[8:]
	for range binary.LittleEndian.Uint64(encoded) {
		if len(rest) < 4 {
			return nil, errShort
		}
		high := block.ID(binary.LittleEndian.Uint32(rest)) << 32
		var lows roaring.Bitmap
		n, err := lows.FromBuffer(rest[4:])
		if err == nil {
			err = lows.Validate()
		}
		if err != nil {
			return nil, err
		}
		if lows.GetCardinality() > uint64(MaxReportBlocks-len(ids)) {
			return nil, fmt.Errorf("it names more than %d blocks", MaxReportBlocks)
		}
		for low := range roaring.Values(&lows) {
			if len(ids) > 0 && high|block.ID(low) <= ids[len(ids)-1] {
				return nil, errors.New("a set of blocks is out of order")
			}
			ids = append(ids, high|block.ID(low))
		}
		rest = rest[4+n:]
	}
	return ids, nil
}
