// Package codec turns Go values into the bytes that a shuffle sorts, and back.
//
// The bytes order as the values do: numbers by value, strings as unsigned
// bytes, structs and arrays field by field. A string or []byte is its own
// encoding. Numbers are big-endian with the sign flipped. A string inside a
// struct, unless it comes last, has each 00 written as 00 FF and ends in 00 01.
package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// A field is a number or a string somewhere inside a value.
type field struct {
	offset, size uintptr
	kind         kind
}

type kind int

const (
	boolean kind = iota
	unsigned
	signed
	float
	text
	binaryText
)

func flatten(fields []field, t reflect.Type, offset uintptr) (_ []field, err error) {
	leaf := func(k kind) ([]field, error) { return append(fields, field{offset, t.Size(), k}), nil }
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return leaf(boolean)
	case zero.CanUint():
		return leaf(unsigned)
	case zero.CanInt():
		return leaf(signed)
	case zero.CanFloat():
		return leaf(float)
	case t.Kind() == reflect.String:
		return leaf(text)
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return leaf(binaryText)
	case t.Kind() == reflect.Array:
		for i := 0; i < t.Len() && err == nil; i++ {
			fields, err = flatten(fields, t.Elem(), offset+uintptr(i)*t.Elem().Size())
		}
		return fields, err
	case t.Kind() == reflect.Struct:
		for i := 0; i < t.NumField() && err == nil; i++ {
			fields, err = flatten(fields, t.Field(i).Type, offset+t.Field(i).Offset)
		}
		return fields, err
	}
	return nil, fmt.Errorf("%s is not a number, a bool, a string, a []byte, or a struct or array of those", t)
}

// Check returns an error if values of T cannot be encoded.
func Check[T any]() error {
	t := reflect.TypeFor[T]()
	if _, err := flatten(nil, t, 0); err != nil {
		return fmt.Errorf("cannot store a %s in a record: %w", t, err)
	}
	return nil
}

// A Codec encodes values of a type that passed [Check]. It allocates nothing
// per value, and belongs to one goroutine.
type Codec[T any] struct {
	fields  []field
	plain   bool // T is a string or a []byte
	value   T    // a place for fields to point into
	buffer  []byte
	strings Strings
}

// New returns a codec for T.
func New[T any]() *Codec[T] {
	t := reflect.TypeFor[T]()
	fields, _ := flatten(nil, t, 0)
	return &Codec[T]{fields: fields, plain: t.Kind() == reflect.String || t.Kind() == reflect.Slice}
}

// HoldsPointers reports whether a T must stay where the garbage collector sees it.
func (c *Codec[T]) HoldsPointers() bool {
	return slices.ContainsFunc(c.fields, func(f field) bool { return f.kind >= text })
}

// view returns the bytes of the string or []byte at p, whose layouts start alike.
func view(p unsafe.Pointer) []byte {
	s := *(*string)(p)
	return unsafe.Slice(unsafe.StringData(s), len(s))
}

// Encode returns bytes that are valid until the next call, and read-only.
func (c *Codec[T]) Encode(value T) []byte {
	if c.plain {
		return view(unsafe.Pointer(&value))
	}
	c.value = value
	out := c.buffer[:0]
	for i, f := range c.fields {
		switch p := unsafe.Add(unsafe.Pointer(&c.value), f.offset); {
		case f.kind < text:
			out = binary.BigEndian.AppendUint64(out, f.ordered(f.load(p)))[:len(out)+int(f.size)]
		case i == len(c.fields)-1:
			out = append(out, view(p)...)
		default:
			out = appendEscaped(out, view(p))
		}
	}
	c.buffer = out
	return out
}

// Decode reverses Encode. Strings are copies, and a []byte may share data.
func (c *Codec[T]) Decode(data []byte) T {
	for i, f := range c.fields {
		p := unsafe.Add(unsafe.Pointer(&c.value), f.offset)
		if f.kind < text {
			f.store(p, f.unordered(leftAligned(data[:f.size])))
			data = data[f.size:]
			continue
		}
		content := data
		if i < len(c.fields)-1 {
			content, data = cutEscaped(data)
		}
		if f.kind == text {
			*(*string)(p) = c.strings.Copy(content)
		} else {
			*(*[]byte)(p) = slices.Clip(content)
		}
	}
	return c.value
}

var zeroByte, escapedZero, terminator = []byte{0}, []byte{0, 0xff}, []byte{0, 1}

func appendEscaped(out, s []byte) []byte {
	for {
		before, after, found := bytes.Cut(s, zeroByte)
		if out = append(out, before...); !found {
			return append(out, terminator...)
		}
		out, s = append(out, escapedZero...), after
	}
}

func cutEscaped(data []byte) (s, rest []byte) {
	s, rest, _ = bytes.Cut(data, terminator)
	if bytes.IndexByte(s, 0) >= 0 {
		s = bytes.ReplaceAll(s, escapedZero, zeroByte)
	}
	return s, rest
}

// Hash returns the hash code of the Writable that Hadoop has for T, as a
// function of T's encoding. It returns nil for all but integers.
func (c *Codec[T]) Hash() func(encoded []byte) int32 {
	if len(c.fields) != 1 || c.fields[0].kind != signed && c.fields[0].kind != unsigned {
		return nil
	}
	f := c.fields[0]
	return func(encoded []byte) int32 { return int32(f.integer(f.unordered(leftAligned(encoded)))) }
}
