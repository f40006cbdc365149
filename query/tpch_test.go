package query_test

import (
	"flag"
	"io/fs"
	"testing"

	"github.com/sluice/sluice/bench/tpch"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query"
)

var tpchScale = flag.Float64("tpch", 0.01, "the scale of TestTPCH's data")

func TestTPCH(t *testing.T) {
	duck, dir := startDuckDB(t), t.TempDir()
	check(t, tpch.Generate(dir, *tpchScale))
	duck.must(t, tpch.DuckDBViews(dir))
	session := open(t, query.Options{Warehouse: t.TempDir(), Job: mapreduce.Options{Memory: 32 << 20, Maps: 3}})
	ask(t, session, query.HiveQL, tpch.HiveTables(dir))

	quotients := map[string][]int{"q01.sql": {6, 7, 8}, "q14.sql": {0}}
	files, err := fs.Glob(tpch.Queries, "*.sql")
	check(t, err)
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			text, err := fs.ReadFile(tpch.Queries, file)
			check(t, err)
			want := duck.must(t, string(text))
			if len(want) == 0 || want[0][0] == "NULL" {
				t.Fatal("the query selects nothing from this data")
			}
			got := ask(t, session, query.HiveQL, string(text))
			if difference := (comparison{ordered: true, rounded: quotients[file]}).difference(got, want); difference != "" {
				t.Error(difference)
			}
		})
	}
}
