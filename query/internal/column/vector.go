package column

import "slices"

// BatchRows is about how many rows a batch has at most: few enough to stay in the cache.
const BatchRows = 1024

// A Batch is some rows, column by column. Whoever is handed one must not change
// it, and must copy what is wanted after the next one, the bytes of strings too.
type Batch struct {
	Rows    int // which a batch without columns has too
	Columns []*Vector
}

// A Vector is the values of one column. The slice that its type calls for has an
// element for each row, and that of a NULL is zero.
type Vector struct {
	Type Type

	Ints    []int64   // of all the kinds that the next two do not hold
	Doubles []float64 //
	Bytes   [][]byte  // if [Type.InBytes]

	// High is the upper 64 bits of each decimal. It may be empty if Ints alone holds them all.
	High []int64

	// Nulls says which rows are NULL. It may be empty if none is.
	Nulls []bool

	// Text is room for the bytes that the vector's maker does not borrow.
	Text []byte
}

// A Value is one element of a vector, and owns its bytes.
type Value struct {
	Null      bool
	Int, High int64 // High is only a decimal's, and is always its upper half
	Double    float64
	Bytes     []byte
}

// NewBatch returns a batch without rows.
func NewBatch(types []Type) *Batch {
	b := &Batch{Columns: make([]*Vector, len(types))}
	for i, t := range types {
		b.Columns[i] = &Vector{Type: t}
	}
	return b
}

// Clear removes the rows, and keeps their memory.
func (b *Batch) Clear() {
	b.Rows = 0
	for _, v := range b.Columns {
		v.Resize(0)
	}
}

// Len returns the number of rows.
func (v *Vector) Len() int { return len(v.Ints) + len(v.Doubles) + len(v.Bytes) }

// Resize makes v a vector of n rows that are not NULL, whose values the caller must set.
func (v *Vector) Resize(n int) {
	v.High, v.Nulls, v.Text = v.High[:0], v.Nulls[:0], v.Text[:0]
	switch {
	case v.Type.Kind == Double:
		v.Doubles = resize(v.Doubles, n)
	case v.Type.InBytes():
		v.Bytes = resize(v.Bytes, n)
	default:
		v.Ints = resize(v.Ints, n)
	}
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool { return len(v.Nulls) > 0 && v.Nulls[row] }

// SetNull makes a row NULL.
func (v *Vector) SetNull(row int) {
	if len(v.Nulls) == 0 {
		v.Nulls = resize(v.Nulls, v.Len())
		clear(v.Nulls)
	}
	v.Nulls[row] = true
	switch {
	case len(v.Doubles) > 0:
		v.Doubles[row] = 0
	case len(v.Bytes) > 0:
		v.Bytes[row] = nil
	default:
		v.SetWide(row, 0, 0)
	}
}

// Wide returns both halves of a decimal.
func (v *Vector) Wide(row int) (high, low int64) {
	if len(v.High) == 0 {
		return v.Ints[row] >> 63, v.Ints[row]
	}
	return v.High[row], v.Ints[row]
}

// SetWide sets both halves of a decimal. Once it has been called, nothing else may set one.
func (v *Vector) SetWide(row int, high, low int64) {
	if len(v.High) == 0 && high != low>>63 {
		for _, n := range v.Ints {
			v.High = append(v.High, n>>63)
		}
	}
	if v.Ints[row] = low; len(v.High) > 0 {
		v.High[row] = high
	}
}

// Keep returns a copy of text that lasts until v is resized.
func (v *Vector) Keep(text []byte) []byte {
	if len(text) > cap(v.Text)-len(v.Text) {
		v.Text = make([]byte, 0, max(len(text), min(2*cap(v.Text), 1<<20), 256)) // earlier rows hold the old one
	}
	v.Text = append(v.Text, text...)
	return slices.Clip(v.Text[len(v.Text)-len(text):])
}

// Value returns a copy of a row.
func (v *Vector) Value(row int) (value Value) {
	switch {
	case v.IsNull(row):
		value.Null = true
	case v.Type.Kind == Double:
		value.Double = v.Doubles[row]
	case v.Type.InBytes():
		value.Bytes = slices.Clone(v.Bytes[row])
	case v.Type.Kind == Decimal:
		value.High, value.Int = v.Wide(row)
	default:
		value.Int = v.Ints[row]
	}
	return value
}

// Append adds a row, which borrows the value's bytes.
func (v *Vector) Append(value Value) {
	row := v.Len()
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, false)
	}
	if len(v.High) > 0 {
		v.High = append(v.High, 0)
	}
	switch {
	case v.Type.Kind == Double:
		v.Doubles = append(v.Doubles, value.Double)
	case v.Type.InBytes():
		v.Bytes = append(v.Bytes, value.Bytes)
	default:
		if v.Ints = append(v.Ints, value.Int); v.Type.Kind == Decimal {
			v.SetWide(row, value.High, value.Int)
		}
	}
	if value.Null {
		v.SetNull(row)
	}
}

// Gather makes v the given rows of another vector, whose bytes it borrows.
func (v *Vector) Gather(from *Vector, rows []int32) {
	v.Type = from.Type
	v.Ints, v.High = gather(v.Ints, from.Ints, rows), gather(v.High, from.High, rows)
	v.Doubles, v.Bytes = gather(v.Doubles, from.Doubles, rows), gather(v.Bytes, from.Bytes, rows)
	v.Nulls = gather(v.Nulls, from.Nulls, rows)
}

func gather[T any](to, from []T, rows []int32) []T {
	if len(from) == 0 {
		return to[:0]
	}
	to = resize(to, len(rows))
	for i, row := range rows {
		to[i] = from[row]
	}
	return to
}
