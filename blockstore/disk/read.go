package disk

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/sluice/sluice/blockstore/direct"
)

// unreadable makes a bad sector the replica's fault. The store carries on.
func unreadable(err error) error {
	if errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ENODATA) || errors.Is(err, syscall.EILSEQ) {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return err
}

func (s *Store) read(p []byte, off int64) error {
	_, err := s.device.ReadAt(p, off)
	return unreadable(err)
}

// readExtents fills p from list, less its first skip bytes.
func (s *Store) readExtents(p []byte, list extents, skip int64) error {
	for _, e := range list {
		n := min(int64(len(p)), e.size()-skip)
		if err := s.readUnaligned(p[:n], e.offset()+skip); err != nil {
			return err
		}
		p, skip = p[n:], 0
	}
	return nil
}

// splice moves the first extent of list into a pipe, if the device can.
func (s *Store) splice(pipeFD int, owner Owner, list extents) (int, error) {
	splicer, ok := s.device.(direct.Splicer)
	if !ok || len(list) == 0 {
		return 0, nil
	}
	moved, err := splicer.Splice(pipeFD, list[0].offset(), int(list[0].size()))
	s.heat.read(owner, list, int64(moved))
	return moved, unreadable(err)
}

// readUnaligned reads any range of the device.
func (s *Store) readUnaligned(p []byte, off int64) error {
	if whole := direct.RoundDown(len(p)); whole > 0 && off%unit == 0 && direct.IsAligned(p) {
		if err := s.read(p[:whole], off); err != nil || whole == len(p) {
			return err
		}
		p, off = p[whole:], off+int64(whole)
	}
	bounce := direct.Borrow(int(off%unit) + len(p))
	defer bounce.Return()
	for len(p) > 0 {
		skip := int(off % unit)
		units := bounce.Bytes[:min(direct.RoundUp(skip+len(p)), len(bounce.Bytes))]
		if err := s.read(units, off-int64(skip)); err != nil {
			return err
		}
		n := copy(p, units[skip:])
		p, off = p[n:], off+int64(n)
	}
	return nil
}
