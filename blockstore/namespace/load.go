package namespace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/sluice/sluice/blockstore/namespace/internal/paged"
)

// Load reads what [Snapshot.WriteTo] wrote, and needs no buffering. It refuses
// a snapshot that is damaged, cut short, inconsistent or of another version.
func Load(from io.Reader) (*State, error) {
	l := &loader{s: New(), from: from}
	l.reading = true
	if err := l.load(); err != nil {
		return nil, fmt.Errorf("load namespace snapshot: %w", err)
	}
	return l.s, nil
}

type loader struct {
	recordCodec
	loadedHistories
	s      *State
	from   io.Reader
	offset int64
	crc    uint32
	frame  []byte

	previous   recordKind
	attributes []loadedAttributes
	unfilled   []unfilledDirectory // the path to the next inode
	file       node                // the one that blocks and a lease would belong to
	emptyBlock bool                // only a lease can excuse it
}

func (l *loader) load() error {
	if err := l.readPreamble(); err != nil {
		return err
	}
	for l.previous != endRecord {
		start := l.offset
		if l.err = l.readFrame(); l.err == nil {
			for len(l.buf) > 0 {
				l.readRecord(recordKind(l.take(1)[0]))
			}
		}
		if l.err != nil {
			return fmt.Errorf("frame at byte %d: %w", start, l.err)
		}
	}
	if _, err := io.ReadFull(l.from, make([]byte, 1)); err == nil {
		return errors.New("bytes follow its end")
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	if err := l.buildIndexes(); err != nil {
		return err
	}
	if err := l.linkHistories(); err != nil {
		return err
	}
	for dir, q := range l.s.quotas {
		l.s.quotas[dir] = account{q.Quota, l.s.countUsage(dir)}
	}
	return nil
}

func (l *loader) read(b []byte) error {
	n, err := io.ReadFull(l.from, b)
	if l.offset += int64(n); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (l *loader) readPreamble() error {
	b := make([]byte, len(snapshotMagic)+4)
	if err := l.read(b); err != nil {
		return err
	}
	if string(b[:len(snapshotMagic)]) != snapshotMagic {
		return errors.New("it does not start like one")
	}
	if v := binary.LittleEndian.Uint32(b[len(snapshotMagic):]); v != snapshotVersion {
		return fmt.Errorf("it has version %d, and this sluice reads version %d; run the sluice that wrote it", v, snapshotVersion)
	}
	l.crc = crc32.Update(0, castagnoli, b)
	return nil
}

func (l *loader) readFrame() error {
	head := make([]byte, 4)
	if err := l.read(head); err != nil {
		return err
	}
	n := int(binary.LittleEndian.Uint32(head))
	if n > maxFrame {
		return fmt.Errorf("its length %d is over the limit of %d", n, maxFrame)
	}
	l.frame = slices.Grow(l.frame[:0], n+4)[:n+4]
	if err := l.read(l.frame); err != nil {
		return err
	}
	l.crc = crc32.Update(crc32.Update(l.crc, castagnoli, head), castagnoli, l.frame[:n])
	if l.crc != binary.LittleEndian.Uint32(l.frame[n:]) {
		return errors.New("checksum mismatch")
	}
	l.buf = l.frame[:n]
	return nil
}

// buildIndexes comes last, when their sizes are known and need not be trusted.
func (l *loader) buildIndexes() error {
	s := l.s
	for _, a := range l.attributes {
		if a.inodes == 0 {
			return errors.New("some attributes belong to no file")
		}
		s.attributeNumbers[a.attributes], *s.attributeUsers.Edit(a.number) = a.number, a.inodes
		s.extraBytes += a.extraBytes(a.inodes)
	}
	if len(s.attributeNumbers) != len(l.attributes) {
		return errors.New("some attributes are there twice")
	}
	var names sync.WaitGroup
	defer names.Wait()
	names.Go(s.indexNames)
	return s.indexBlocks()
}

func (s *State) indexNames() {
	s.inodesByName = paged.NewIndex(s.inodes.Len(), s.hashInode)
	s.inodesByName.Fill(s.inodes.Highest(), s.isListed)
}

func (s *State) indexBlocks() error {
	s.blocksByID = paged.NewIndex(s.blocks.Len(), s.hashBlock)
	s.blocksByID.Fill(s.blocks.Highest(), func(uint32) bool { return true })
	// A pass of its own lets the cache misses of the one above overlap.
	for slot := uint32(1); slot <= s.blocks.Highest(); slot++ {
		id := s.blocks.Get(slot).id
		for other := s.blocksByID.Next(slot); other != 0; other = s.blocksByID.Next(other) {
			if s.blocks.Get(other).id == id {
				return fmt.Errorf("%v is there twice", id)
			}
		}
	}
	return nil
}
