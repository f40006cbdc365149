package column

import (
	"bytes"
	"math"
	"strconv"

	"github.com/sluice/sluice/query/internal/decimal"
)

// AppendText appends a row that is not NULL as Hive prints it, or a tuple or a bag as Pig does.
func (v *Vector) AppendText(dst []byte, row int) []byte {
	switch v.Type.Kind {
	case Bool:
		return strconv.AppendBool(dst, v.Ints[row] != 0)
	case Double:
		return appendDoubleText(dst, v.Doubles[row])
	case Decimal:
		return decimal.Wide(v.Wide(row)).Append(dst, v.Type.Scale)
	case String:
		return append(dst, v.Bytes[row]...)
	case Date:
		return appendDate(dst, v.Ints[row])
	case Timestamp:
		return appendTimestamp(dst, v.Ints[row])
	case Tuple:
		return appendTuples(dst, v.Type.Fields, v.Bytes[row])
	case Bag:
		return append(appendTuples(append(dst, '{'), v.Type.Fields, v.Bytes[row]), '}')
	default:
		return strconv.AppendInt(dst, v.Ints[row], 10)
	}
}

func appendTuples(dst []byte, fields []Field, encoded []byte) []byte {
	for tuple := NewBatch(Types(fields)); len(encoded) > 0; tuple.Clear() {
		dst, encoded = append(dst, '('), tuple.Decode(encoded)
		for i, field := range tuple.Columns {
			if i > 0 {
				dst = append(dst, ',')
			}
			if !field.IsNull(0) {
				dst = field.AppendText(dst, 0)
			}
		}
		if dst = append(dst, ')'); len(encoded) > 0 {
			dst = append(dst, ',')
		}
	}
	return dst
}

// appendDoubleText follows Java's Double.toString.
func appendDoubleText(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size < 1e7 && f == math.Trunc(f):
		return strconv.AppendFloat(dst, f, 'f', 1, 64)
	case size < 1e7 && size >= 1e-3:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	var room [32]byte
	digits, exponent, _ := bytes.Cut(strconv.AppendFloat(room[:0], f, 'e', -1, 64), []byte{'e'})
	if dst = append(dst, digits...); bytes.IndexByte(digits, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	power, _ := parseInt(exponent, 64)
	return strconv.AppendInt(append(dst, 'E'), power, 10)
}

func appendPair(dst []byte, mark byte, n int) []byte {
	return append(dst, mark, byte('0'+n/10), byte('0'+n%10))
}

func appendDate(dst []byte, days int64) []byte {
	year, month, day := CivilDate(days)
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	for limit := 1000; limit > max(year, 1); limit /= 10 {
		dst = append(dst, '0')
	}
	return appendPair(appendPair(strconv.AppendInt(dst, int64(year), 10), '-', month), '-', day)
}

func appendTimestamp(dst []byte, micros int64) []byte {
	days, ofDay := SplitTimestamp(micros)
	seconds, fraction := int(ofDay/1e6), int(ofDay%1e6)
	dst = appendPair(appendPair(appendPair(appendDate(dst, days), ' ', seconds/3600), ':', seconds/60%60), ':', seconds%60)
	if fraction > 0 {
		dst = append(dst, '.')
	}
	for unit := 100_000; fraction > 0; unit /= 10 {
		dst, fraction = append(dst, byte('0'+fraction/unit)), fraction%unit
	}
	return dst
}
