package namespace

import (
	"encoding/binary"
	"errors"
)

// A codec either writes fields or reads them, so that one list of a record's
// fields serves both ways. Writing never stores through its arguments. After an
// error, reading gives zeroes.
type codec struct {
	buf     []byte // what has been written, or is yet to be read
	reading bool
	err     error
}

var (
	errShort = errors.New("a field is cut short or malformed")
	errRange = errors.New("a number is out of range")
)

func (c *codec) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.buf = nil
}

func (c *codec) readUvarint() uint64 {
	v, n := binary.Uvarint(c.buf)
	if n <= 0 {
		c.fail(errShort)
		return 0
	}
	c.buf = c.buf[n:]
	return v
}

func (c *codec) take(n uint64) []byte {
	if n > uint64(len(c.buf)) {
		c.fail(errShort)
		return nil
	}
	b := c.buf[:n]
	c.buf = c.buf[n:]
	return b
}

func unsigned[T ~uint8 | ~uint16 | ~uint32 | ~uint64](c *codec, p *T) {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, uint64(*p))
		return
	}
	v := c.readUvarint()
	if *p = T(v); uint64(*p) != v {
		c.fail(errRange)
	}
}

func signed[T ~int | ~int32 | ~int64](c *codec, p *T) {
	if !c.reading {
		c.buf = binary.AppendVarint(c.buf, int64(*p))
		return
	}
	u := c.readUvarint()
	v := int64(u>>1) ^ -int64(u&1)
	if *p = T(v); int64(*p) != v {
		c.fail(errRange)
	}
}

// delta codes *p as its difference from *last, and moves that on.
func delta[T ~int64 | ~uint64](c *codec, p, last *T) {
	difference := int64(*p - *last)
	signed(c, &difference)
	if *last += T(difference); c.reading {
		*p = *last
	}
}

func (c *codec) flag(p *bool) {
	var v uint8
	if *p {
		v = 1
	}
	if unsigned(c, &v); v > 1 {
		c.fail(errRange)
	}
	if c.reading {
		*p = v == 1
	}
}

// bytes reads without copying.
func (c *codec) bytes(p *[]byte) {
	if c.reading {
		*p = c.take(c.readUvarint())
	} else {
		c.buf = append(binary.AppendUvarint(c.buf, uint64(len(*p))), *p...)
	}
}

func (c *codec) text(p *string) {
	if c.reading {
		*p = string(c.take(c.readUvarint()))
	} else {
		c.buf = append(binary.AppendUvarint(c.buf, uint64(len(*p))), *p...)
	}
}

func (c *codec) texts(p *[]string) {
	n := uint64(len(*p))
	unsigned(c, &n)
	for i := uint64(0); i < n && c.err == nil; i++ {
		if c.reading {
			*p = append(*p, "")
		}
		c.text(&(*p)[i])
	}
}

func (k *RetryKey) fields(c *codec) {
	if c.reading {
		copy(k.Client[:], c.take(uint64(len(k.Client))))
	} else {
		c.buf = append(c.buf, k.Client[:]...)
	}
	signed(c, &k.Call)
}
