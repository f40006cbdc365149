package disk

import (
	"errors"
	"fmt"
	"math"

	"github.com/sluice/sluice/blockstore/direct"
)

const probeSize = 1 << 20

// Probe writes, flushes and reads a little scratch space, so that the device shows
// how it is. One that cannot read what it has just written is out of service. A
// full store is only read.
func (s *Store) Probe() error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	data := direct.Make(probeSize)
	x, err := s.NewScratch(probeSize, math.MaxInt64)
	if errors.Is(err, ErrFull) {
		return s.read(data, 0)
	} else if err != nil {
		return err
	}
	defer x.Discard(0, probeSize)
	if _, err := x.WriteAt(data, 0); err != nil {
		return err
	}
	if err := x.Sync(); err != nil {
		return err
	}
	if err := s.readExtents(data, x.units, 0); err != nil {
		return s.Fail(fmt.Errorf("it cannot read what it has just written: %w", err))
	}
	return nil
}
