package column_test

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/column/columntest"
	"github.com/sluice/sluice/query/internal/decimal"
)

func compare(a, b column.Value, o column.Order) int {
	rank := func(yes bool) int { return map[bool]int{true: 1}[yes] }
	if a.Null || b.Null {
		return rank(a.Null == o.NullsLast) - rank(b.Null == o.NullsLast)
	}
	order := cmp.Or(rank(math.IsNaN(a.Double))-rank(math.IsNaN(b.Double)), cmp.Compare(a.Double, b.Double),
		bytes.Compare(a.Bytes, b.Bytes), decimal.Wide(a.High, a.Int).Cmp(decimal.Wide(b.High, b.Int)))
	if o.Descending {
		return -order
	}
	return order
}

func TestEncodingsSortAsTheirValuesAndDecodeToThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		of := columntest.Type(t)
		order := column.Order{Descending: rapid.Bool().Draw(t, "descending"), NullsLast: rapid.Bool().Draw(t, "last")}
		v, decoded := &column.Vector{Type: of}, &column.Vector{Type: of}
		var encoded [][]byte
		for row := range 30 {
			v.Append(columntest.Value(t, of))
			encoded = append(encoded, v.Encode([]byte{7}, row, order)[1:])
		}
		for rest := slices.Concat(encoded...); len(rest) > 0; {
			rest = decoded.Decode(rest, order)
		}
		for i, a := range encoded {
			if compare(value(v, i), value(decoded, i), order) != 0 {
				t.Fatalf("%v came back as %v", v.Value(i), decoded.Value(i))
			}
			for j, b := range encoded {
				want := compare(value(v, i), value(v, j), order)
				if bytes.Compare(a, b) != want || want != 0 && bytes.HasPrefix(a, b) {
					t.Fatalf("%v and %v compare as %d, but are encoded as %x and %x", v.Value(i), v.Value(j), want, a, b)
				}
			}
		}
	})
}

// value gives every integer its upper half.
func value(v *column.Vector, row int) column.Value {
	value := v.Value(row)
	if v.Type.Kind != column.Decimal {
		value.High = value.Int >> 63
	}
	return value
}

func TestIntegersSortAcrossEveryChangeOfLength(t *testing.T) {
	edges, power := []decimal.Int{decimal.Of(-21), decimal.Of(200)}, decimal.Of(1)
	for range 126 {
		edges = append(edges, power, power.Neg())
		power, _ = power.Add(power)
	}
	for _, edge := range edges {
		v, decoded := &column.Vector{Type: column.DecimalOf(38, 0)}, &column.Vector{Type: column.DecimalOf(38, 0)}
		var last []byte
		for row := range 5 {
			n, _ := edge.Add(decimal.Of(int64(row - 2)))
			v.Append(column.Value{High: n.High, Int: n.Low})
			encoded := v.Encode(nil, row, column.Order{})
			if decoded.Decode(encoded, column.Order{}); bytes.Compare(last, encoded) >= 0 || decimal.Wide(decoded.Wide(row)) != n {
				t.Fatalf("%v is %x, after %x, and comes back as %v", n, encoded, last, decoded.Value(row))
			}
			last = encoded
		}
	}
}

func TestRowsWithoutColumnsAreCounted(t *testing.T) {
	var from, to column.Batch
	for rest := from.Encode(from.Encode(nil, 0), 1); len(rest) > 0; {
		rest = to.Decode(rest)
	}
	if to.Rows != 2 {
		t.Fatalf("two rows came back as %d", to.Rows)
	}
}

func TestTuplesAndBagsPrintAsInPig(t *testing.T) {
	fields := []column.Field{{Type: column.Of(column.String)}, {Type: column.Of(column.Int)}}
	inner := column.NewBatch(column.Types(fields))
	inner.Columns[0].Parse([][]byte{[]byte("a"), nil})
	inner.Columns[1].Parse([][]byte{[]byte("1"), []byte("2")})
	bag := column.Type{Kind: column.Bag, Fields: fields}
	outer := column.NewBatch([]column.Type{bag, bag})
	outer.Columns[0].Append(column.Value{Bytes: inner.Encode(inner.Encode(nil, 0), 1)})
	outer.Columns[1].Append(column.Value{})
	tuple := column.Vector{Type: column.Type{Kind: column.Tuple, Fields: []column.Field{{Type: bag}, {Type: bag}}}}
	tuple.Append(column.Value{Bytes: outer.Encode(nil, 0)})
	if got, want := string(tuple.AppendText(nil, 0)), "({(a,1),(,2)},{})"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}
