package mapreduce

import (
	"iter"
	"math/bits"
)

// Words yields the words of a line as Hadoop's WordCount finds them: between
// spaces, tabs, line ends and form feeds. Unlike [strings.Fields], it does not
// divide at vertical tabs or at Unicode's other spaces.
func Words[Line string | []byte](line Line) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		// Finding 64 bytes' separators at once spares a mispredicted branch a word.
		start := 0
		for block := 0; block <= len(line); block += 64 {
			for found := lowBytes(line, block); found != 0; found &= found - 1 {
				end := block + bits.TrailingZeros64(found)
				if end < len(line) && separators>>(line[end]&63)&1 == 0 {
					continue
				}
				if end > start && !yield(line[start:end]) {
					return
				}
				start = end + 1
			}
		}
	}
}

const separators uint64 = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r' | 1<<'\f'

// lowBytes returns a bit for each of 64 bytes, from start, that is no greater
// than a space or is the first beyond the line.
func lowBytes[Line string | []byte](line Line, start int) (found uint64) {
	rest := line[start:]
	if len(rest) < 64 {
		found = 1 << len(rest)
	} else {
		rest = rest[:64]
	}
	if len(rest) < 8 {
		for i := range len(rest) {
			if rest[i] <= ' ' {
				found |= 1 << i
			}
		}
		return found
	}
	for i := 0; i < len(rest); i += 8 {
		at := min(i, len(rest)-8) // the last eight may overlap those before
		b := rest[at : at+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		const ones, highBits = 0x0101010101010101, 0x8080808080808080
		low := ^(word | (word | highBits - ones*(' '+1))) & highBits
		found |= low * 0x0002040810204081 >> 56 << (at & 63) // gathers the eight high bits
	}
	return found
}
