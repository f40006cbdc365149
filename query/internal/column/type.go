// Package column holds the values that queries work on: their types, vectors and
// batches of them, their text, and their encoding as bytes that sort.
package column

import (
	"fmt"
	"slices"
	"strings"
)

// A Kind is a type without its parameters.
type Kind uint8

// The kinds. Tuples and bags arise only in Pig.
const (
	Null      Kind = iota // of a NULL that nothing has given a type
	Bool                  // 0 or 1
	Int                   // of 8 to 64 bits
	Double                //
	Decimal               // an integer of up to 38 digits, with a scale
	String                // any bytes, taken as UTF-8 where characters matter
	Date                  // days since 1970
	Timestamp             // microseconds since 1970, in no time zone
	Tuple                 // its fields, encoded one after another
	Bag                   // the fields of its tuples, encoded one after another
)

// MaxPrecision is the most digits that a decimal has.
const MaxPrecision = 38

// A Type says which values a column may have, besides NULL.
type Type struct {
	Kind             Kind
	Bits             int     // of an Int
	Precision, Scale int     // of a Decimal
	Fields           []Field // of a Tuple, or of a Bag's tuples
}

// A Field is a column's name and type.
type Field struct {
	Name string
	Type Type
}

// Of returns the type of a kind that needs no parameters. An Int has 64 bits.
func Of(kind Kind) Type {
	if kind == Int {
		return IntOf(64)
	}
	return Type{Kind: kind}
}

// IntOf returns the type of integers of 8, 16, 32 or 64 bits.
func IntOf(bits int) Type { return Type{Kind: Int, Bits: bits} }

// DecimalOf returns the type of numbers with precision digits, of which scale follow the point.
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// Types returns the type of each field.
func Types(fields []Field) []Type {
	types := make([]Type, len(fields))
	for i, field := range fields {
		types[i] = field.Type
	}
	return types
}

// Equal reports whether the types are the same but for the names of their fields.
func (t Type) Equal(u Type) bool {
	return t.Kind == u.Kind && t.Bits == u.Bits && t.Precision == u.Precision && t.Scale == u.Scale &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool { return a.Type.Equal(b.Type) })
}

// Numeric reports whether t is an Int, a Double or a Decimal.
func (t Type) Numeric() bool { return t.Kind == Int || t.Kind == Double || t.Kind == Decimal }

// InBytes reports whether t's values are kept in [Vector.Bytes].
func (t Type) InBytes() bool { return t.Kind == String || t.Kind == Tuple || t.Kind == Bag }

var kindNames = [...]string{"void", "boolean", "int", "double", "decimal", "string", "date", "timestamp", "tuple", "bag"}

// String returns Hive's name for the type.
func (t Type) String() string {
	switch t.Kind {
	case Int:
		return map[int]string{8: "tinyint", 16: "smallint", 32: "int", 64: "bigint"}[t.Bits]
	case Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case Tuple, Bag:
		inner := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			inner[i] = field.Type.String()
		}
		return kindNames[t.Kind] + "(" + strings.Join(inner, ",") + ")"
	default:
		return kindNames[t.Kind]
	}
}
