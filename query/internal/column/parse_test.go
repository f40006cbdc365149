package column_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/column/columntest"
)

// reprint parses a text that has digits after it in memory, and prints the value, ∅, or bad.
func reprint(of column.Type, text string) string {
	v := &column.Vector{Type: of}
	if bad := v.Parse([][]byte{[]byte(text + "12345678")[:len(text)]}); bad > 0 && v.IsNull(0) {
		return "bad"
	}
	return columntest.Lines(&column.Batch{Rows: 1, Columns: []*column.Vector{v}})[0]
}

func TestParse(t *testing.T) {
	for _, tt := range []struct {
		of    column.Type
		cases string // text>result
	}{
		{column.Of(column.String), `>; a > a ;\N>\N`},
		{column.Of(column.Bool), ">∅;TRUE>true;f>false;1>true;yes>bad"},
		{column.IntOf(8), "127>127;128>bad;-128>-128;-129>bad;+5>5; 7 >7; >∅;3.7>3;-3.7>-3;.5>0;5.>5;.>bad;->bad;1e3>bad;1,000>bad;1 0>bad;0x1>bad;1.2.3>bad"},
		{column.IntOf(64), "9223372036854775807>9223372036854775807;9223372036854775808>bad;-9223372036854775808>-9223372036854775808;" +
			"18446744073709551617>bad;000000000000000000000012>12;123456789>123456789;012345678>12345678;:>bad;/>bad"},
		{column.DecimalOf(8, 2), "17>17.00;0.04>0.04;.04>0.04;104949.50>104949.50;999999.99>999999.99;999999.995>bad;1000000>bad;1.005>1.01;" +
			"-1.005>-1.01;1.5>1.50;1e2>100.00;x04949.50>bad;1..00>bad;1,50>bad;NaN>bad"},
		{column.Of(column.Double), "1>1.0;-0>-0.0;0.1>0.1;.5>0.5;1e7>1.0E7;9999999>9999999.0;0.001>0.001;0.00012>1.2E-4;12345678.9>1.23456789E7;" +
			"0.30000000000000004>0.30000000000000004;nan>NaN;-inf>-Infinity;Infinity>Infinity;1e999>bad;0x1p2>bad;1_0>bad;.>bad;+>bad"},
		{column.Of(column.Date), "2013-01-31>2013-01-31;2013-1-5>2013-01-05;2012-02-29>2012-02-29;2013-02-29>bad;1900-02-29>bad;2013-04-31>bad;" +
			"2013-00-01>bad;2013-13-01>bad;2013-01-00>bad;0000-01-01>0000-01-01;2013-01-05 10:00:00>2013-01-05;2013-01-05x>bad;" +
			"01/02/2013>bad;2013/01/02>bad;13-01-02>bad;20130102>bad;2013-01>bad"},
		{column.Of(column.Timestamp), "2013-01-05>2013-01-05 00:00:00;2013-01-05T10:00:00.000Z>2013-01-05 10:00:00;2013-01-05 9:05>2013-01-05 09:05:00;" +
			"1969-12-31 23:59:59.123456789>1969-12-31 23:59:59.123456;2013-01-05 10:00:00.05>2013-01-05 10:00:00.05;" +
			"2013-01-05 24:00:00>bad;2013-01-05 10:00:00+01:00>2013-01-05 09:00:00;2013-01-05 10:00:00+01:>bad;2013-01-05 10:00:00.>bad;2013-01-05 10:00:00 PM>bad;2013-01-05Z>bad"},
	} {
		for pair := range strings.SplitSeq(tt.cases, ";") {
			if text, want, _ := strings.Cut(pair, ">"); reprint(tt.of, text) != want {
				t.Errorf("%q as %s is %s, want %s", text, tt.of, reprint(tt.of, text), want)
			}
		}
	}
}

func TestTextParsesAsItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := &column.Vector{Type: columntest.Type(t)}
		texts := make([][]byte, 30)
		for row := range texts {
			if v.Append(columntest.Value(t, v.Type)); !v.IsNull(row) {
				texts[row] = v.AppendText(make([]byte, 0, 64), row)
			}
		}
		parsed := &column.Vector{Type: v.Type}
		bad := parsed.Parse(texts)
		for row, text := range texts {
			if bad > 0 || !slices.Equal(v.Encode(nil, row, column.Order{}), parsed.Encode(nil, row, column.Order{})) {
				t.Fatalf("%v is printed as %q, which parses as %v", v.Value(row), text, parsed.Value(row))
			}
		}
	})
}

// A blank before a text keeps it from being read a word at a time.
func TestTheShortWaysAgreeWithTheLongOnes(t *testing.T) {
	texts := rapid.SliceOfN(rapid.OneOf(
		rapid.StringMatching(`[0-9]{0,9}(\.[0-9]{0,3})?`), rapid.StringMatching(`[-0-9./:é]{1,10}`),
		rapid.StringMatching(`[0-9]{4}[-,][01/][0-9]-[0-3][0-9:]`)), 50, 50)
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range texts.Draw(t, "texts") {
			for _, of := range []column.Type{
				column.IntOf(16), column.IntOf(64), column.Of(column.Date),
				column.DecimalOf(5, 0), column.DecimalOf(15, 2), column.DecimalOf(3, 3), column.DecimalOf(38, 1), column.DecimalOf(20, 7),
			} {
				if short, long := reprint(of, text), reprint(of, " "+text); short != long {
					t.Fatalf("%q as %s is %s, but after a blank %s", text, of, short, long)
				}
			}
		}
	})
}

func TestTheCalendarIsGos(t *testing.T) {
	for days := int64(column.MinDate - 1000); days <= column.MaxDate+1000; days += 1 + max(days, -days)/100_000 {
		year, month, day := time.Unix(days*24*60*60, 0).UTC().Date()
		y, m, d := column.CivilDate(days)
		if y != year || m != int(month) || d != day || column.Days(y, m, d) != days || d > column.DaysIn(y, m) {
			t.Fatalf("day %d is %d-%d-%d, which is day %d; want %d-%d-%d", days, y, m, d, column.Days(y, m, d), year, month, day)
		}
	}
	if column.Days(0, 1, 1) != column.MinDate || column.Days(9999, 12, 31) != column.MaxDate {
		t.Fatal("the calendar does not span the years 0 to 9999")
	}
}
