//go:build !amd64

package checksum

const hasKernel = false

func sumGroup(*[groupSums]byte, *[groupSize]byte) {}
