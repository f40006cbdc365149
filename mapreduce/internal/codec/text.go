package codec

import (
	"fmt"
	"math"
	"strconv"
	"unsafe"
)

// Formatter returns a function that prints a T, into bytes that are valid until
// its next call. It uses T's String method if it has one, and otherwise
// separates the fields of a struct or array with tabs. It is nil if T has
// nothing to print.
func Formatter[T any]() (func(T) []byte, error) {
	var zero T
	if _, ok := any(zero).(fmt.Stringer); ok {
		var out []byte
		return func(value T) []byte {
			out = append(out[:0], any(value).(fmt.Stringer).String()...) // fmt would print a panic as the text
			return out
		}, nil
	}
	switch c, err := New[T](), Check[T](); {
	case err != nil || len(c.fields) == 0:
		return nil, err
	default:
		return c.format, nil
	}
}

func (c *Codec[T]) format(value T) []byte {
	if c.plain {
		return view(unsafe.Pointer(&value))
	}
	c.value = value
	out := c.buffer[:0]
	for i, f := range c.fields {
		if i > 0 {
			out = append(out, '\t')
		}
		switch p := unsafe.Add(unsafe.Pointer(&c.value), f.offset); f.kind {
		case boolean:
			out = strconv.AppendBool(out, *(*bool)(p))
		case unsigned:
			out = strconv.AppendUint(out, f.integer(f.load(p)), 10)
		case signed:
			out = strconv.AppendInt(out, int64(f.integer(f.load(p))), 10)
		case float:
			out = appendFloat(out, p, f.size)
		case text, binaryText:
			out = append(out, view(p)...)
		}
	}
	c.buffer = out
	return out
}

// appendFloat keeps exponents for the very large and the very small.
func appendFloat(out []byte, p unsafe.Pointer, size uintptr) []byte {
	var value float64
	if size == 4 {
		value = float64(*(*float32)(p))
	} else {
		value = *(*float64)(p)
	}
	style := byte('f')
	if abs := math.Abs(value); abs != 0 && (abs < 1e-6 || abs >= 1e21) {
		style = 'e'
	}
	return strconv.AppendFloat(out, value, style, -1, int(8*size))
}
