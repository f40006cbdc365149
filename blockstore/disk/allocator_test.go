package disk

import "testing"

// Reserving stalls an image, so it must be as rare in scattered free space as in one piece.
func TestScatteredSpaceIsReservedAWindowAtATime(t *testing.T) {
	const pieces, piece = 64, 2 * goodExtent
	var free extents
	for i := range int64(pieces) {
		free = append(free, extent{start: (2*i + 1) * piece, count: piece})
	}
	a := newAllocator(sparse{formatted(t, 2*pieces*piece*unit, 1)}, pieces*piece, free)
	defer a.close()
	_, err := a.allocate(maxExtent)
	check(t, err)
	a.mu.Lock()
	ahead := a.ahead.units()
	a.mu.Unlock()
	if ahead < piece {
		t.Fatalf("%d units are reserved ahead", ahead)
	}

	// What is reserved can still be had, down to the last unit.
	for got := int64(piece); got < pieces*piece; {
		e, err := a.allocate(1)
		check(t, err)
		got += e.count
	}
	_, err = a.allocate(1)
	wantError(t, err, ErrFull)
}
