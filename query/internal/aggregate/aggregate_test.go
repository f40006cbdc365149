package aggregate_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
)

// compute folds the texts before cut and those after it apart, and merges the two. A dash is NULL.
func compute(call aggregate.Call, texts []string, cut int) string {
	merged := aggregate.NewGroups([]aggregate.Call{call})
	merged.Resize(1)
	for _, part := range [][]string{texts[:cut], texts[cut:]} {
		fields := make([][]byte, len(part))
		for i, text := range part {
			if text != "-" {
				fields[i] = []byte(text)
			}
		}
		v, groups := &column.Vector{Type: call.Args[0].Type}, aggregate.NewGroups([]aggregate.Call{call})
		v.Parse(fields)
		groups.Resize(1)
		groups.Add(make([]int32, len(part)), []*column.Vector{v})
		merged.Merge(0, groups.AppendPartial(nil, 0))
	}
	results, err := merged.Results()
	if err != nil {
		return err.Error()
	} else if results[0].IsNull(0) {
		return call.Type.String() + " -"
	}
	return call.Type.String() + " " + string(results[0].AppendText(nil, 0))
}

func TestResultsDoNotDependOnHowRowsAreDivided(t *testing.T) {
	integer, double, text := column.Of(column.Int), column.Of(column.Double), column.Of(column.String)
	money, widest, most, nines := column.DecimalOf(5, 2), column.DecimalOf(38, 0), "9223372036854775807", strings.Repeat("9", 38)
	for _, tt := range []struct {
		name         string
		of           column.Type
		values, want string
	}{
		{"count", text, "a - b", "bigint 2"},
		{"count", text, "", "bigint 0"},
		{"sum", integer, "- -", "bigint -"},
		{"sum", integer, most + " 1 - -2", "bigint 9223372036854775806"},
		{"sum", integer, most + " 1", "a sum overflows bigint; cast its argument to decimal(38,0) or double"},
		{"avg", integer, most + " " + most, "double 9.223372036854776E18"},
		{"avg", integer, "1 - 2", "double 1.5"},
		{"sum", money, "999.99 -0.01 - 999.99", "decimal(15,2) 1999.97"},
		{"avg", money, "-0.01 -0.01 0", "decimal(9,6) -0.006667"},
		{"sum", widest, nines + " " + nines + " -" + nines, "decimal(38,0) " + nines},
		{"sum", widest, nines + " 1", "a sum overflows decimal(38,0); cast its argument to double"},
		{"sum", widest, strings.Repeat(nines+" ", 4), "a sum overflows decimal(38,0); cast its argument to double"},
		{"sum", double, "0.5 - 2", "double 2.5"},
		{"avg", double, "-", "double -"},
		{"min", text, "b - ab c", "string ab"},
		{"max", widest, "-" + nines + " 5 " + nines, "decimal(38,0) " + nines},
		{"max", integer, "-3 - -2", "bigint -2"},
		{"max", double, "1 NaN Infinity", "double NaN"},
		{"min", double, "NaN 1 -0.0 0.0", "double 0.0"},
		{"min", column.Of(column.Date), "-", "date -"},
		{"variance", double, "1000000001 - 1000000003", "double 1.0"},
		{"var_samp", double, "1 3", "double 2.0"},
		{"stddev", double, "1 5 1 5", "double 2.0"},
		{"stddev_pop", double, "7", "double 0.0"},
		{"stddev_samp", double, "7", "double -"},
		{aggregate.Bag, text, "a b", "bag(string) {(a),(b)}"},
	} {
		call, err := aggregate.New(tt.name, false, expr.Ref(0, tt.of))
		if err != nil {
			t.Fatal(err)
		}
		texts := strings.Fields(tt.values)
		for cut := range len(texts) + 1 {
			if got := compute(call, texts, cut); got != tt.want {
				t.Errorf("%s(%s) cut at %d = %s, want %s", tt.name, tt.values, cut, got, tt.want)
			}
		}
	}
}

func TestWrongCallsAreRefused(t *testing.T) {
	date := expr.Ref(0, column.Of(column.Date))
	for want, args := range map[string][]*expr.Expr{
		"sum takes a number, not a date": {date},
		"sum takes one argument, not 2":  {date, date},
		"sum takes one argument, not 0":  nil,
	} {
		if _, err := aggregate.New("sum", false, args...); err == nil || err.Error() != want {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}
