package checksum

import "golang.org/x/sys/cpu"

var hasKernel = cpu.X86.HasSSE42

// sumGroup computes the CRC32C of each chunk of a group side by side. One chunk
// alone would leave the CRC unit waiting for its own last result.
//
//go:noescape
func sumGroup(sums *[groupSums]byte, data *[groupSize]byte)
