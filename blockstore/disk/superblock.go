package disk

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/sluice/sluice/blockstore/direct"
)

const (
	// MinSize and MaxSize bound the size of a store.
	MinSize = 8 << 20
	MaxSize = 1 << 50

	formatVersion  = 1
	superblockSize = 512

	headSize      = 1 << 20 // the superblocks' area
	minRegionSize = 1 << 20
	maxRegionSize = 2 << 30
	maxClusterID  = 128
)

var (
	magic             = [8]byte{'s', 'l', 'u', 'i', 'c', 'e', 'D', 'K'}
	superblockOffsets = [...]int64{0, headSize / 2}
	errVersion        = errors.New("use the release of sluice that wrote it, or a later one")
)

// A superblock describes the store and finds its log. The fields are as on disk.
type superblock struct {
	Magic      [8]byte
	Version    uint32
	Region     uint32 // which of the two holds the log
	Store      [16]byte
	Sequence   uint64
	Size       int64
	RegionSize int64

	LogID         uint64
	CheckpointEnd int64 // within the region, like LogLimit
	LogLimit      int64
	Replicas      int64 // in the checkpoint

	Cluster [maxClusterID]byte
}

func (sb *superblock) cluster() string { return string(bytes.TrimRight(sb.Cluster[:], "\x00")) }

func (sb *superblock) regionOffset(region uint32) int64 {
	return headSize + int64(region)*sb.RegionSize
}

// units returns the space for replicas.
func (sb *superblock) units() extent {
	first := sb.regionOffset(2) / unit
	return extent{start: first, count: sb.Size/unit - first}
}

func (sb *superblock) encode() []byte {
	p := direct.Make(unit)
	_, _ = binary.Encode(p, binary.BigEndian, sb) // it fits
	seal(p[:superblockSize])
	return p
}

func decodeSuperblock(p []byte) (sb superblock, err error) {
	if len(p) < superblockSize || !bytes.HasPrefix(p, magic[:]) {
		return sb, ErrNotFormatted
	}
	_, _ = binary.Decode(p, binary.BigEndian, &sb) // it is long enough
	switch {
	case !isSealed(p[:superblockSize]):
		err = fmt.Errorf("superblock: %w", ErrCorrupt)
	case sb.Version != formatVersion:
		err = fmt.Errorf("its format is version %d, and this program reads version %d; %w", sb.Version, formatVersion, errVersion)
	case !sb.consistent():
		err = fmt.Errorf("the superblock contradicts itself: %w", ErrCorrupt)
	}
	return sb, err
}

func (sb *superblock) consistent() bool {
	within := func(n, least, most int64) bool { return n >= least && n <= most && n%unit == 0 }
	return sb.Region < 2 &&
		within(sb.Size, MinSize, MaxSize) &&
		within(sb.RegionSize, minRegionSize, min(maxRegionSize, sb.Size/4)) &&
		within(sb.LogLimit, unit, sb.RegionSize) &&
		within(sb.CheckpointEnd, 0, sb.LogLimit) &&
		sb.Replicas >= 0 && sb.Replicas <= sb.CheckpointEnd/minEntrySize
}

// readSuperblock returns the newest intact copy, and the offsets of the copies
// that differ from it.
func readSuperblock(device direct.Device) (newest superblock, stale []int64, err error) {
	if device.Size() < headSize {
		return newest, nil, ErrNotFormatted
	}
	var copies [len(superblockOffsets)]superblock
	var damage error
	p := direct.Make(unit)
	for i, off := range superblockOffsets {
		var sb superblock
		if _, err = device.ReadAt(p, off); err == nil {
			sb, err = decodeSuperblock(p)
		}
		switch {
		case errors.Is(err, errVersion):
			return newest, nil, err
		case errors.Is(err, ErrNotFormatted):
		case err != nil:
			damage = err
		case newest.Magic == magic && sb.Store != newest.Store:
			return newest, nil, fmt.Errorf("its superblocks belong to different stores: %w", ErrCorrupt)
		default:
			if copies[i] = sb; sb.Sequence >= newest.Sequence {
				newest = sb
			}
		}
	}
	if newest.Magic != magic {
		return newest, nil, cmp.Or(damage, ErrNotFormatted)
	}
	for i, sb := range copies {
		if sb != newest {
			stale = append(stale, superblockOffsets[i])
		}
	}
	return newest, stale, nil
}

// write replaces copies one at a time, so that a crash tears at most one.
func (sb *superblock) write(device direct.Device, offsets []int64) error {
	p := sb.encode()
	for _, off := range offsets {
		if _, err := device.WriteAt(p, off); err != nil {
			return err
		}
		if err := device.Sync(); err != nil {
			return err
		}
	}
	return nil
}
