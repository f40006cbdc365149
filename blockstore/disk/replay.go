package disk

import (
	"fmt"

	"github.com/sluice/sluice/blockstore/direct"
)

// A state is everything that a device says about itself.
type state struct {
	super  superblock
	stale  []int64 // offsets of superblock copies to repair
	index  index
	logEnd int64
	weight int64
	free   extents
}

// load reads a store, and writes nothing.
func load(device direct.Device) (st state, err error) {
	if st.super, st.stale, err = readSuperblock(device); err != nil {
		return st, err
	}
	if len(st.stale) > 0 {
		// Whatever is made over a store need not touch every copy.
		if found, err := probe(device); err == nil && found.foreign() != "" {
			return st, fmt.Errorf("%w, but %s", ErrNotFormatted, found.foreign())
		}
	}
	if device.Size() < st.super.Size {
		return st, fmt.Errorf("it was formatted with %d bytes and now has %d: %w", st.super.Size, device.Size(), ErrCorrupt)
	}
	st.index = make(index, min(st.super.Replicas, maxPresize))
	log := logReader{device: device, super: &st.super}
	if st.logEnd, err = log.replay(st.index); err != nil {
		return st, err
	}
	return st, st.survey()
}

// maxPresize bounds the memory that is taken on the superblock's word alone.
const maxPresize = 4 << 20

// survey checks every record, and finds the units that none of them names.
func (st *state) survey() error {
	used := make(extents, 0, len(st.index)+1)
	var r record
	for id, record := range st.index {
		if err := r.decode(record); err != nil {
			return fmt.Errorf("%v: %w", id, err)
		}
		used = append(append(used, r.data...), r.pages...)
		st.weight += record.weight()
	}
	used.sort()
	units := st.super.units()
	at := units.start
	st.free = used[:0] // each gap is stored after the extent in its place has been read
	for _, e := range used {
		if e.start < at || e.end() > units.end() {
			return fmt.Errorf("unit %d is out of range or has two owners: %w", e.start, ErrCorrupt)
		}
		st.free, at = st.free.plus(extent{start: at, count: e.start - at}), e.end()
	}
	st.free = st.free.plus(extent{start: at, count: units.end() - at})
	if st.weight > st.super.RegionSize/4*3 {
		return fmt.Errorf("its records outweigh its log: %w", ErrCorrupt)
	}
	return nil
}

// A logReader reads the current log through a window.
type logReader struct {
	device direct.Device
	super  *superblock
	window []byte
	start  int64
}

// replay applies the log to x, and returns where it ends.
func (l *logReader) replay(x index) (end int64, err error) {
	for suspect := int64(-1); ; {
		payload, intact, err := l.batchAt(end)
		if err != nil {
			return 0, err
		}
		if intact {
			if err := x.applyAll(payload); err != nil {
				return 0, err
			}
			end += batchSize(int64(len(payload)))
			continue
		}
		if end < l.super.CheckpointEnd || end == suspect {
			return 0, fmt.Errorf("the log at offset %d, which had been flushed: %w", l.super.regionOffset(l.super.Region)+end, ErrCorrupt)
		}
		if followed, err := l.anyHeaderFrom(end + unit); err != nil || !followed {
			return end, err
		}
		// Look again, since a store that is in use may have written both just now.
		suspect, l.window = end, l.window[:0]
	}
}

func (l *logReader) batchAt(off int64) (payload []byte, intact bool, err error) {
	if off == l.super.LogLimit {
		return nil, false, nil
	}
	p, err := l.read(off, unit)
	if err != nil {
		return nil, false, err
	}
	size, sum, ok := batchName{l.super.LogID, off}.parseHeader(p)
	if !ok || batchSize(size) > l.super.LogLimit-off {
		return nil, false, nil
	}
	if p, err = l.read(off, batchSize(size)); err != nil {
		return nil, false, err
	}
	payload = p[batchHeaderSize:][:size]
	return payload, crc(payload) == sum, nil
}

func (l *logReader) anyHeaderFrom(off int64) (bool, error) {
	for ; off < l.super.LogLimit; off += unit {
		p, err := l.read(off, unit)
		if err != nil {
			return false, err
		}
		if _, _, ok := (batchName{l.super.LogID, off}).parseHeader(p); ok {
			return true, nil
		}
	}
	return false, nil
}

func (l *logReader) read(off, size int64) ([]byte, error) {
	if off < l.start || off+size > l.start+int64(len(l.window)) {
		ahead := direct.RoundUp(min(l.super.LogLimit/16, 4<<20))
		span := min(max(size, ahead), l.super.LogLimit-off)
		if int64(cap(l.window)) < span {
			l.window = direct.Make(int(span))
		}
		l.start, l.window = off, l.window[:span]
		if _, err := l.device.ReadAt(l.window, l.super.regionOffset(l.super.Region)+off); err != nil {
			return nil, err
		}
	}
	return l.window[off-l.start:][:size], nil
}
