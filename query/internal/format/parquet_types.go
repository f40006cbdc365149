package format

import (
	"math"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	logical "github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

// A filler sets all of v's rows to a page's values from an index on. Those beyond the type's range are NULL.
type filler func(v *column.Vector, data *encoding.Values, from int)

// interpret returns the type that holds a Parquet type's values, which is like the wanted
// one if it can be. The filler is nil if there is none.
func interpret(t parquet.Type, wanted column.Type) (column.Type, filler) {
	var annotation logical.LogicalTypeValue
	if t.LogicalType() != nil {
		annotation = t.LogicalType().Value
	}
	switch a := annotation.(type) {
	case *logical.DecimalType:
		if a.Precision < 1 || a.Precision > column.MaxPrecision || a.Scale < 0 || a.Scale > a.Precision {
			return wanted, nil
		}
		return column.DecimalOf(int(a.Precision), int(a.Scale)), fillDecimal
	case *logical.DateType:
		return column.Of(column.Date), fillDate
	case *logical.TimestampType:
		return column.Of(column.Timestamp), timestampFiller(a.Unit.Value.Duration())
	case *logical.UUIDType:
		return column.Of(column.String), fillUUID
	case *logical.NullType:
		return wanted, fillNothing
	case *logical.IntType:
		if !a.IsSigned {
			return column.DecimalOf(20, 0), fillUnsigned
		}
	case nil, *logical.StringType, *logical.EnumType, *logical.JsonType:
	default:
		return wanted, nil
	}
	switch t.Kind() {
	case parquet.Boolean:
		return column.Of(column.Bool), fillBool
	case parquet.Int32, parquet.Int64:
		if wanted.Kind == column.Int {
			return wanted, fillInt
		}
		return column.Of(column.Int), fillInt
	case parquet.Int96:
		return column.Of(column.Timestamp), fillInt96
	case parquet.Float, parquet.Double:
		return column.Of(column.Double), fillDouble
	case parquet.ByteArray:
		return column.Of(column.String), fillBytes
	default:
		return wanted, nil
	}
}

func fillNothing(v *column.Vector, _ *encoding.Values, _ int) {
	for row := range v.Len() {
		v.SetNull(row)
	}
}

func fillBool(v *column.Vector, data *encoding.Values, from int) {
	bits := data.Boolean()
	for row := range v.Ints {
		v.Ints[row] = int64(bits[(from+row)/8] >> ((from + row) % 8) & 1)
	}
}

func widen(to []int64, data *encoding.Values, from int) {
	if data.Kind() == encoding.Int64 {
		copy(to, data.Int64()[from:][:len(to)])
		return
	}
	for row, n := range data.Int32()[from:][:len(to)] {
		to[row] = int64(n)
	}
}

func fillBetween(v *column.Vector, data *encoding.Values, from int, least, most int64) {
	widen(v.Ints, data, from)
	for row, n := range v.Ints {
		if n < least || n > most {
			v.SetNull(row)
		}
	}
}

func fillInt(v *column.Vector, data *encoding.Values, from int) {
	most := int64(math.MaxInt64) >> (64 - v.Type.Bits)
	fillBetween(v, data, from, -most-1, most)
}

func fillDate(v *column.Vector, data *encoding.Values, from int) {
	fillBetween(v, data, from, column.MinDate, column.MaxDate)
}

func fillUnsigned(v *column.Vector, data *encoding.Values, from int) {
	widen(v.Ints, data, from)
	for row, n := range v.Ints {
		if data.Kind() == encoding.Int32 {
			n &= math.MaxUint32
		}
		v.SetWide(row, 0, n)
	}
}

func fillDouble(v *column.Vector, data *encoding.Values, from int) {
	if data.Kind() == encoding.Double {
		copy(v.Doubles, data.Double()[from:][:len(v.Doubles)])
		return
	}
	for row, f := range data.Float()[from:][:len(v.Doubles)] {
		v.Doubles[row] = float64(f)
	}
}

// item returns one of a page's strings of bytes.
func item(data *encoding.Values, i int) []byte {
	if data.Kind() == encoding.ByteArray {
		all, offsets := data.ByteArray()
		return all[offsets[i]:offsets[i+1]:offsets[i+1]]
	}
	all, size := data.FixedLenByteArray()
	return all[i*size:][:size:size]
}

func fillBytes(v *column.Vector, data *encoding.Values, from int) {
	for row := range v.Bytes {
		v.Bytes[row] = item(data, from+row)
	}
}

func fillUUID(v *column.Vector, data *encoding.Values, from int) {
	for row := range v.Bytes {
		v.Bytes[row] = v.Keep([]byte(uuid.UUID(item(data, from+row)).String()))
	}
}

func fillDecimal(v *column.Vector, data *encoding.Values, from int) {
	if data.Kind() == encoding.Int32 || data.Kind() == encoding.Int64 {
		most := int64(math.Pow10(min(v.Type.Precision, 18))) - 1 // the format allows these no more digits
		fillBetween(v, data, from, -most, most)
		return
	}
	for row := range v.Ints {
		n, fits := decimal.Of(0), true
		for i, b := range item(data, from+row) { // big-endian, in two's complement
			if i == 0 {
				n = decimal.Of(int64(int8(b)) >> 7)
			}
			fits = fits && n.High>>55 == n.High>>63
			n = decimal.Wide(n.High<<8|int64(uint64(n.Low)>>56), n.Low<<8|int64(b))
		}
		if v.SetWide(row, n.High, n.Low); !fits || !n.Fits(v.Type.Precision) {
			v.SetNull(row)
		}
	}
}

// setMoment drops what is finer than a microsecond.
func setMoment(v *column.Vector, row int, days int64, ofDay time.Duration) {
	if ofDay < 0 {
		days, ofDay = days-1, ofDay+24*time.Hour
	}
	v.Ints[row] = days*column.MicrosPerDay + ofDay.Microseconds()
	if days < column.MinDate || days > column.MaxDate || ofDay < 0 || ofDay >= 24*time.Hour {
		v.SetNull(row)
	}
}

func timestampFiller(unit time.Duration) filler {
	perDay := int64(24 * time.Hour / unit)
	return func(v *column.Vector, data *encoding.Values, from int) {
		for row, n := range data.Int64()[from:][:len(v.Ints)] {
			setMoment(v, row, n/perDay, time.Duration(n%perDay*int64(unit)))
		}
	}
}

// fillInt96 reads the nanoseconds of a day and then its Julian number, as Hive and Spark write them.
func fillInt96(v *column.Vector, data *encoding.Values, from int) {
	const julian1970 = 2_440_588
	for row, words := range data.Int96()[from:][:len(v.Ints)] {
		setMoment(v, row, int64(int32(words[2]))-julian1970, time.Duration(uint64(words[1])<<32|uint64(words[0])))
	}
}
