package tera

import (
	"encoding/binary"
	"math/bits"
)

// TeraGen's keys come from the linear congruential generator x' = a*x + c,
// modulo 2^128, started at zero. Row r uses its value after r+1 steps.
var (
	multiplier = uint128{0x2360ed051fc65da4, 0x4385df649fccf645}
	increment  = uint128{0x4a696d4772617952, 0x4950202020202001}
)

type uint128 struct{ hi, lo uint64 }

// mulAdd returns a*x + c.
func mulAdd(a, x, c uint128) uint128 {
	hi, lo := bits.Mul64(a.lo, x.lo)
	lo, carry := bits.Add64(lo, c.lo, 0)
	return uint128{hi + a.hi*x.lo + a.lo*x.hi + c.hi + carry, lo}
}

// skip returns the generator's value after n steps, in log n time.
func skip(n uint64) (x uint128) {
	for a, c := multiplier, increment; n > 0; n >>= 1 {
		if n&1 == 1 {
			x = mulAdd(a, x, c)
		}
		a, c = mulAdd(a, a, uint128{}), mulAdd(a, c, c)
	}
	return x
}

const hexDigits = "0123456789ABCDEF"

// hexPairs[b] is b as two hex digits, and hexQuads[b] is each of them four
// times, both as little-endian numbers.
var hexPairs, hexQuads = func() (pairs [256]uint16, quads [256]uint64) {
	for b := range 256 {
		high, low := uint64(hexDigits[b>>4]), uint64(hexDigits[b&15])
		pairs[b], quads[b] = uint16(high|low<<8), (high|low<<32)*0x01010101
	}
	return pairs, quads
}()

// generate fills records with the rows that start at row. x is the generator's
// value before that row, and the result its value after the last.
//
// A record is the key (10 bytes), 00 11, the row number in hex (32), 88 99 AA
// BB, the generator's low 12 hex digits four times each (48), and CC DD EE FF.
func generate(records []byte, row uint64, x uint128) uint128 {
	const zeros = 0x3030303030303030
	le := binary.LittleEndian
	for ; len(records) >= RecordLength; records, row = records[RecordLength:], row+1 {
		r := (*[RecordLength]byte)(records)
		x = mulAdd(multiplier, x, increment)
		binary.BigEndian.PutUint64(r[0:], x.hi)
		binary.BigEndian.PutUint32(r[8:], uint32(x.lo>>48)<<16|0x0011)
		le.PutUint64(r[12:], zeros)
		le.PutUint64(r[20:], zeros)
		le.PutUint64(r[28:], hex32(uint32(row>>32)))
		le.PutUint64(r[36:], hex32(uint32(row)))
		binary.BigEndian.PutUint32(r[44:], 0x8899aabb)
		le.PutUint64(r[48:], hexQuads[byte(x.lo>>40)])
		le.PutUint64(r[56:], hexQuads[byte(x.lo>>32)])
		le.PutUint64(r[64:], hexQuads[byte(x.lo>>24)])
		le.PutUint64(r[72:], hexQuads[byte(x.lo>>16)])
		le.PutUint64(r[80:], hexQuads[byte(x.lo>>8)])
		le.PutUint64(r[88:], hexQuads[byte(x.lo)])
		binary.BigEndian.PutUint32(r[96:], 0xccddeeff)
	}
	return x
}

func hex32(n uint32) uint64 {
	return uint64(hexPairs[n>>24]) | uint64(hexPairs[byte(n>>16)])<<16 |
		uint64(hexPairs[byte(n>>8)])<<32 | uint64(hexPairs[byte(n)])<<48
}
