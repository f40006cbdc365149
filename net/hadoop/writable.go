package hadoop

import (
	"errors"
	"math/bits"
)

var errTruncated = errors.New("a field runs past the end of its data")

// A vint keeps -112 to 127 in one byte. Any other value starts with a marker
// below that range, which gives its sign and its length in bytes.
const (
	positiveMarker = -112
	negativeMarker = -120
)

// AppendVInt appends v in Hadoop's variable-length encoding, which is not
// protobuf's. Hadoop's vint and vlong are the same.
func AppendVInt(b []byte, v int64) []byte {
	if v >= positiveMarker && v <= 127 {
		return append(b, byte(v))
	}
	marker := positiveMarker
	if v < 0 {
		v, marker = ^v, negativeMarker
	}
	n := (bits.Len64(uint64(v)) + 7) / 8
	b = append(b, byte(marker-n))
	for n--; n >= 0; n-- {
		b = append(b, byte(v>>(8*n)))
	}
	return b
}

// AppendText appends s as Hadoop's Text: a vint length, then the bytes.
func AppendText[S string | []byte](b []byte, s S) []byte {
	return append(AppendVInt(b, int64(len(s))), s...)
}

// A Decoder reads what [AppendVInt] and [AppendText] write. After an error its
// methods return zero values, so one call to Finish checks a whole record.
type Decoder struct {
	rest []byte
	err  error
}

// NewDecoder returns a Decoder that reads b.
func NewDecoder(b []byte) *Decoder { return &Decoder{rest: b} }

// Bytes returns the next n bytes without copying them.
func (d *Decoder) Bytes(n int64) []byte {
	if d.err != nil || n < 0 || n > int64(len(d.rest)) {
		d.err = errTruncated
		return nil
	}
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

// Byte returns the next byte.
func (d *Decoder) Byte() byte {
	if b := d.Bytes(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// VInt returns the next vint or vlong.
func (d *Decoder) VInt() int64 {
	first := int64(int8(d.Byte()))
	if first >= positiveMarker {
		return first
	}
	n, flip := positiveMarker-first, int64(0)
	if first < negativeMarker {
		n, flip = negativeMarker-first, -1
	}
	var v int64
	for _, c := range d.Bytes(n) {
		v = v<<8 | int64(c)
	}
	if d.err != nil {
		return 0
	}
	return v ^ flip
}

// Text returns the bytes of the next Text without copying them.
func (d *Decoder) Text() []byte { return d.Bytes(d.VInt()) }

// Finish returns an error if a read failed or any bytes are left.
func (d *Decoder) Finish() error {
	if d.err == nil && len(d.rest) > 0 {
		return errors.New("extra bytes follow the last field")
	}
	return d.err
}
