package checksum

import "encoding/binary"

// one is the polynomial 1, with its bits reflected as the CRCs' are.
const one = 1 << 31

// Concat returns the CRC of two pieces of data from the CRC of each and the
// length of the second.
func (k Kind) Concat(first, second uint32, secondLen int64) uint32 {
	return k.multiply(first, k.shift(secondLen)) ^ second
}

// Compose extends crc by n bytes of data, given only their checksums.
func (k Kind) Compose(crc uint32, sums []byte, n int64, chunk int) uint32 {
	whole := k.shift(int64(chunk))
	for ; n >= int64(chunk); n, sums = n-int64(chunk), sums[Size:] {
		crc = k.multiply(crc, whole) ^ binary.BigEndian.Uint32(sums)
	}
	if n > 0 {
		crc = k.Concat(crc, binary.BigEndian.Uint32(sums), n)
	}
	return crc
}

// shift returns x to the power of 8n, which moves a CRC past n bytes.
func (k Kind) shift(n int64) uint32 {
	power, square := uint32(one), uint32(one>>8)
	for ; n > 0; n >>= 1 {
		if n&1 != 0 {
			power = k.multiply(power, square)
		}
		square = k.multiply(square, square)
	}
	return power
}

func (k Kind) multiply(a, b uint32) (product uint32) {
	polynomial := k.polynomial()
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ polynomial&-(b&1)
	}
	return product
}
