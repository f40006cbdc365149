package format

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	logical "github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

// A setter sets a row to a value that is not NULL, and reports whether that is in the type's range.
type setter func(v *column.Vector, row int, value *parquet.Value) bool

// interpret returns the type that holds a Parquet type's values, which is like the wanted
// one if it can be. The setter is nil if there is none.
func interpret(t parquet.Type, wanted column.Type) (column.Type, setter) {
	var annotation logical.LogicalTypeValue
	if t.LogicalType() != nil {
		annotation = t.LogicalType().Value
	}
	switch a := annotation.(type) {
	case *logical.DecimalType:
		if a.Precision < 1 || a.Precision > column.MaxPrecision || a.Scale < 0 || a.Scale > a.Precision {
			return wanted, nil
		}
		return column.DecimalOf(int(a.Precision), int(a.Scale)), setDecimal
	case *logical.DateType:
		return column.Of(column.Date), setDate
	case *logical.TimestampType:
		return column.Of(column.Timestamp), timestampSetter(a.Unit.Value.Duration())
	case *logical.UUIDType:
		return column.Of(column.String), setUUID
	case *logical.NullType:
		return wanted, func(*column.Vector, int, *parquet.Value) bool { return false }
	case *logical.IntType:
		if !a.IsSigned {
			return column.DecimalOf(20, 0), setUnsigned
		}
	case nil, *logical.StringType, *logical.EnumType, *logical.JsonType:
	default:
		return wanted, nil
	}
	switch t.Kind() {
	case parquet.Boolean:
		return column.Of(column.Bool), setInt
	case parquet.Int32, parquet.Int64:
		if wanted.Kind == column.Int {
			return wanted, setInt
		}
		return column.Of(column.Int), setInt
	case parquet.Int96:
		return column.Of(column.Timestamp), setInt96
	case parquet.Float, parquet.Double:
		return column.Of(column.Double), setDouble
	case parquet.ByteArray:
		return column.Of(column.String), setBytes
	default:
		return wanted, nil
	}
}

func integer(value *parquet.Value) int64 {
	if value.Kind() == parquet.Int32 {
		return int64(value.Int32())
	}
	return value.Int64()
}

func setInt(v *column.Vector, row int, value *parquet.Value) bool {
	n := integer(value)
	v.Ints[row] = n
	return v.Type.Kind == column.Bool || n>>(v.Type.Bits-1) == n>>63
}

func setUnsigned(v *column.Vector, row int, value *parquet.Value) bool {
	n := value.Int64()
	if value.Kind() == parquet.Int32 {
		n &= math.MaxUint32
	}
	v.SetWide(row, 0, n)
	return true
}

func setDouble(v *column.Vector, row int, value *parquet.Value) bool {
	if v.Doubles[row] = value.Double(); value.Kind() == parquet.Float {
		v.Doubles[row] = float64(value.Float())
	}
	return true
}

func setBytes(v *column.Vector, row int, value *parquet.Value) bool {
	v.Bytes[row] = v.Keep(value.ByteArray()) // the page may be gone before the batch is full
	return true
}

func setUUID(v *column.Vector, row int, value *parquet.Value) bool {
	id, err := uuid.FromBytes(value.ByteArray())
	v.Bytes[row] = v.Keep([]byte(id.String()))
	return err == nil
}

func setDecimal(v *column.Vector, row int, value *parquet.Value) bool {
	var n decimal.Int
	if kind := value.Kind(); kind == parquet.Int32 || kind == parquet.Int64 {
		n = decimal.Of(integer(value))
	} else {
		for i, b := range value.ByteArray() { // big-endian, in two's complement
			if i == 0 {
				n = decimal.Of(int64(int8(b)) >> 7)
			} else if n.High>>55 != n.High>>63 {
				return false
			}
			n = decimal.Wide(n.High<<8|int64(uint64(n.Low)>>56), n.Low<<8|int64(b))
		}
	}
	v.SetWide(row, n.High, n.Low)
	return n.Fits(v.Type.Precision)
}

func inCalendar(days int64) bool { return days >= column.MinDate && days <= column.MaxDate }

func setDate(v *column.Vector, row int, value *parquet.Value) bool {
	v.Ints[row] = integer(value)
	return inCalendar(v.Ints[row])
}

// setMoment drops what is finer than a microsecond.
func setMoment(v *column.Vector, row int, days int64, ofDay time.Duration) bool {
	if ofDay < 0 {
		days, ofDay = days-1, ofDay+24*time.Hour
	}
	v.Ints[row] = days*column.MicrosPerDay + ofDay.Microseconds()
	return inCalendar(days) && ofDay >= 0 && ofDay < 24*time.Hour
}

func timestampSetter(unit time.Duration) setter {
	perDay := int64(24 * time.Hour / unit)
	return func(v *column.Vector, row int, value *parquet.Value) bool {
		return setMoment(v, row, value.Int64()/perDay, time.Duration(value.Int64()%perDay*int64(unit)))
	}
}

// setInt96 reads the nanoseconds of a day and then its Julian number, as Hive and Spark write them.
func setInt96(v *column.Vector, row int, value *parquet.Value) bool {
	const julian1970 = 2_440_588
	words := value.Int96()
	return setMoment(v, row, int64(int32(words[2]))-julian1970, time.Duration(uint64(words[1])<<32|uint64(words[0])))
}

// A getter returns a row that is not NULL. It may append its bytes to room.
type getter func(v *column.Vector, row int, room []byte) (parquet.Value, []byte)

// represent returns the Parquet type for a type's values. Tuples and bags become their text.
func represent(t column.Type) (parquet.Node, getter) {
	switch {
	case t.Kind == column.Bool:
		return parquet.Leaf(parquet.BooleanType), func(v *column.Vector, row int, room []byte) (parquet.Value, []byte) {
			return parquet.BooleanValue(v.Ints[row] != 0), room
		}
	case t.Kind == column.Double:
		return parquet.Leaf(parquet.DoubleType), func(v *column.Vector, row int, room []byte) (parquet.Value, []byte) {
			return parquet.DoubleValue(v.Doubles[row]), room
		}
	case t.Kind == column.Int && t.Bits < 64:
		return parquet.Int(t.Bits), getInt32
	case t.Kind == column.Int:
		return parquet.Int(64), getInt64
	case t.Kind == column.Date:
		return parquet.Date(), getInt32
	case t.Kind == column.Timestamp:
		return parquet.TimestampAdjusted(parquet.Microsecond, false), getInt64
	case t.Kind == column.Decimal && t.Precision <= 9:
		return parquet.Decimal(t.Scale, t.Precision, parquet.Int32Type), getInt32
	case t.Kind == column.Decimal && t.Precision <= 18:
		return parquet.Decimal(t.Scale, t.Precision, parquet.Int64Type), getInt64
	case t.Kind == column.Decimal:
		return parquet.Decimal(t.Scale, t.Precision, parquet.FixedLenByteArrayType(16)), getInt128
	default:
		return parquet.Encoded(parquet.String(), &parquet.RLEDictionary), getText
	}
}

func getInt32(v *column.Vector, row int, room []byte) (parquet.Value, []byte) {
	return parquet.Int32Value(int32(v.Ints[row])), room
}

func getInt64(v *column.Vector, row int, room []byte) (parquet.Value, []byte) {
	return parquet.Int64Value(v.Ints[row]), room
}

func getInt128(v *column.Vector, row int, room []byte) (parquet.Value, []byte) {
	high, low := v.Wide(row)
	more := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(room, uint64(high)), uint64(low))
	return parquet.FixedLenByteArrayValue(more[len(room):]), more
}

func getText(v *column.Vector, row int, room []byte) (parquet.Value, []byte) {
	more := v.AppendText(room, row)
	return parquet.ByteArrayValue(more[len(room):]), more
}
