// Package columntest draws types and values for property tests, and prints rows.
package columntest

import (
	"math"
	"strings"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

// Type draws a type that a table's column may have.
func Type(t *rapid.T) column.Type {
	switch kind := column.Kind(rapid.IntRange(int(column.Bool), int(column.Timestamp)).Draw(t, "kind")); kind {
	case column.Int:
		return column.IntOf(8 << rapid.IntRange(0, 3).Draw(t, "size"))
	case column.Decimal:
		precision := rapid.SampledFrom([]int{1, 4, 9, 10, 15, 18, 19, 20, 38}).Draw(t, "precision")
		return column.DecimalOf(precision, rapid.IntRange(0, precision).Draw(t, "scale"))
	default:
		return column.Of(kind)
	}
}

// pieces are what encodings and formats treat specially.
var pieces = []string{
	"a", "n", "7", " ", ",", "|", "\t", `"`, `\`, `\N`, "null", "\n", "\r", "é", "\x00", "\x01", "\x02", "\xfe", "\xff", "\ufeff", "eight ch",
}

// Value draws NULL or a value of a type from [Type].
func Value(t *rapid.T, of column.Type) (v column.Value) {
	if rapid.IntRange(0, 9).Draw(t, "null") == 5 {
		return column.Value{Null: true}
	}
	switch of.Kind {
	case column.Bool:
		v.Int = rapid.Int64Range(0, 1).Draw(t, "bool")
	case column.Int:
		v.Int = rapid.Int64Range(math.MinInt64>>(64-of.Bits), math.MaxInt64>>(64-of.Bits)).Draw(t, "int")
	case column.Double:
		odd := rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0.1, 1e7, 1234.5678})
		v.Double = rapid.OneOf(rapid.Float64(), odd).Draw(t, "double")
	case column.Decimal:
		digits := rapid.SliceOfN(rapid.ByteRange('0', '9'), 1, of.Precision).Draw(t, "digits")
		n, _ := decimal.Parse(digits, of.Precision, 0)
		if rapid.Bool().Draw(t, "long") {
			n, _ = n.Rescale(0, of.Precision-len(digits))
		}
		if rapid.Bool().Draw(t, "negative") {
			n = n.Neg()
		}
		v.High, v.Int = n.High, n.Low
	case column.String:
		v.Bytes = []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "string"), ""))
	case column.Date:
		v.Int = rapid.Int64Range(column.MinDate, column.MaxDate).Draw(t, "date")
	case column.Timestamp:
		v.Int = rapid.Int64Range(column.MinDate*column.MicrosPerDay, (column.MaxDate+1)*column.MicrosPerDay-1).Draw(t, "timestamp")
	}
	return v
}

// Lines prints each row with a ; between its values, and ∅ for NULL.
func Lines(b *column.Batch) (lines []string) {
	for row := range b.Rows {
		values := make([]string, len(b.Columns))
		for i, v := range b.Columns {
			if values[i] = "∅"; !v.IsNull(row) {
				values[i] = string(v.AppendText(nil, row))
			}
		}
		lines = append(lines, strings.Join(values, ";"))
	}
	return lines
}
