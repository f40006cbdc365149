package format

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/column/columntest"
	"github.com/sluice/sluice/query/internal/expr"
)

var parquets = Format{Kind: Parquet}

func TestParquetOfOtherWriters(t *testing.T) {
	const (
		wide    = "-999999999999999999999999999999999999.99/∅/0.01"
		moments = "1969-12-31 23:59:59.25/∅/2013-01-05 10:00:00.123"
	)
	timestamps, doubles := column.Of(column.Timestamp), column.Of(column.Double)
	for _, tt := range []struct {
		file, name string
		as         column.Type
		want       string
		bad        int64
	}{
		{"duckdb", "bool", column.Of(column.Bool), "true/∅/false", 0},
		{"duckdb", "tiny", column.IntOf(8), "-128/∅/5", 0},
		{"duckdb", "int", integers, "-128000/∅/5000", 0},
		{"duckdb", "int", column.IntOf(16), "∅/∅/5000", 1},
		{"duckdb", "int", texts, "-128000/∅/5000", 0},
		{"duckdb", "int", timestamps, "!column int is bigint there and timestamp in the table", 0},
		{"duckdb", "huge", column.DecimalOf(20, 0), "18446744073709551615/∅/1", 0},
		{"duckdb", "huge", integers, "∅/∅/1", 1},
		{"duckdb", "unsigned", integers, "4294967295/∅/1", 0},
		{"duckdb", "float", doubles, "-32.0/∅/1.25", 0},
		{"duckdb", "d9", column.DecimalOf(9, 2), "-32.00/∅/1.25", 0},
		{"duckdb", "d18", column.DecimalOf(10, 1), "-32.0/∅/1.3", 0},
		{"duckdb", "d38", column.DecimalOf(38, 2), wide, 0},
		{"duckdb", "string", integers, "∅/∅/∅", 2},
		{"duckdb", "date", column.Of(column.Date), "1969-12-31/∅/2013-01-05", 0},
		{"duckdb", "millis", timestamps, moments, 0},
		{"duckdb", "micros", timestamps, moments, 0},
		{"duckdb", "nanos", timestamps, moments, 0},
		{"duckdb", "uuid", texts, "00000000-0000-4000-8000-0000000000ff/∅/∅", 0},
		{"duckdb", "absent", texts, "∅/∅/∅", 3},
		{"duckdb", "list", texts, "!column list is a list, a map or a struct", 0},
		{"duckdb", "time", texts, "!column time has the type TIME", 0},
		{"spark", "d9", column.DecimalOf(9, 2), "-32.00/∅/1.25", 0},
		{"spark", "d38", column.DecimalOf(38, 2), wide, 0},
		{"spark", "string", texts, "again/again/again", 0},
		{"spark", "int96", timestamps, moments, 0},
	} {
		rows, bad, err := scannedWhole(tableOf(parquets, []column.Field{{Name: tt.name, Type: tt.as}}, "testdata/"+tt.file+".parquet"), 0)
		if problem := differs(rows, err, tt.want); problem != "" || bad[expr.BadFields+"t."+tt.name] != tt.bad {
			t.Errorf("%s's %s as %s: %s; bad fields: %v", tt.file, tt.name, tt.as, problem, bad)
		}
	}
}

func TestWrittenParquetReadsBackAtAnySplitSize(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		fields := drawFields(t)
		slices.Reverse(fields)
		var file strings.Builder
		var want []string
		w := NewWriter(parquets, fields, &file, 16<<20).(*parquetWriter)
		for range rapid.IntRange(0, 30).Draw(t, "rows") {
			row := drawRow(t, fields)
			if want = append(want, columntest.Lines(row)...); rapid.IntRange(0, 5).Draw(t, "group") == 3 {
				w.rows = groupRows
			}
			must(0, w.Write(row))
		}
		must(0, w.Close())
		split := rapid.Int64Range(int64(file.Len()/10), int64(file.Len())).Draw(t, "split")
		if got, bad, err := scannedWhole(tableOf(parquets, fields, save(dir, "file", file.String())), split); err != nil || len(bad) > 0 || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v and the bad fields %v; want %q", got, err, bad, want)
		}
	})
}

func TestDamagedParquetIsRefusedByName(t *testing.T) {
	dir, sound := t.TempDir(), must(os.ReadFile("testdata/spark.parquet"))
	fields := []column.Field{{Name: "d38", Type: column.DecimalOf(38, 2)}, {Name: "string", Type: texts}, {Name: "int96", Type: texts}}
	for _, content := range []string{"a,b\n", string(sound[:len(sound)-1]), string(sound[:4]) + string(sound[len(sound)/4:])} {
		if rows, _, err := scannedWhole(tableOf(parquets, fields, save(dir, "file", content)), 0); differs(rows, err, "!file: it is damaged") != "" {
			t.Errorf("%.10q gives %q and %v", content, rows, err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		damaged := slices.Clone(sound)
		damaged[rapid.Uint64().Draw(t, "place")*2654435761%uint64(len(sound))] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		_, _, err := scannedWhole(tableOf(parquets, fields, save(dir, "file", string(damaged))), 0)
		if err != nil && !strings.Contains(err.Error(), "cannot read") {
			t.Fatal(err)
		}
	})
}
