package disk

import "github.com/sluice/sluice/blockstore/direct"

// blank is never written, and so takes no memory.
var blank [1<<20 + unit]byte

// zeros returns up to 1 MiB of aligned zeros, which must stay so.
func zeros(size int64) []byte { return direct.Aligned(blank[:])[:size] }

// padded returns an aligned copy of p, filled up with zeros to whole units.
func padded(p []byte) []byte {
	units := direct.Make(len(p))
	copy(units, p)
	return units
}
