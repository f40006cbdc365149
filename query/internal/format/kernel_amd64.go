package format

import "golang.org/x/sys/cpu"

var hasKernel = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

// markBlocks is [markWords] for slices that have room for a block more than the text.
func markBlocks(marks, firsts []uint32, text []byte, offset uint32, separator byte) (_, _ []uint32) {
	if !hasKernel {
		return markWords(marks, firsts, text, offset, separator)
	}
	nMarks, nFirsts := markVectors(marks, firsts, text, offset, separator)
	return marks[:nMarks], firsts[:nFirsts]
}

// markVectors returns the new lengths of the slices, and scribbles a little beyond them.
//
//go:noescape
func markVectors(marks, firsts []uint32, text []byte, offset uint32, separator byte) (nMarks, nFirsts int)
