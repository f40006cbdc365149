//go:build !amd64

package crcsum

type kernel struct{}

func newKernel(int) kernel { return kernel{} }

func (*kernel) sum([]byte, int) (uint64, bool) { return 0, false }
