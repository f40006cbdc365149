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

// readUnaligned reads any range of the device.
func (s *Store) readUnaligned(p []byte, off int64) error {
	if whole := direct.RoundDown(len(p)); whole > 0 && off%unit == 0 && misalignment(p) == 0 {
		if err := s.read(p[:whole], off); err != nil || whole == len(p) {
			return err
		}
		p, off = p[whole:], off+int64(whole)
	}
	bounce := bounces.Get().(*bounceBuffer)
	defer bounces.Put(bounce)
	for len(p) > 0 {
		skip := int(off % unit)
		units := bounce[:min(direct.RoundUp(skip+len(p)), len(bounce))]
		if err := s.read(units, off-int64(skip)); err != nil {
			return err
		}
		n := copy(p, units[skip:])
		p, off = p[n:], off+int64(n)
	}
	return nil
}
