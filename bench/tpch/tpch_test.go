package tpch

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGenerate(t *testing.T) {
	dir, digest := t.TempDir(), sha256.New()
	if err := Generate(dir, 0.002); err != nil {
		t.Fatal(err)
	}
	rows := map[string][][]string{}
	for _, table := range Tables {
		text, err := os.ReadFile(filepath.Join(dir, table.Name, "part-00000"))
		if err != nil {
			t.Fatal(err)
		}
		digest.Write(text)
		for line := range strings.Lines(string(text)) {
			fields := strings.Split(line, "|")
			if len(fields) != strings.Count(table.Columns, ", ")+1 {
				t.Fatalf("%s has the line %q, but the columns %s", table.Name, line, table.Columns)
			}
			rows[table.Name] = append(rows[table.Name], fields)
		}
	}

	for table, want := range map[string]int{"region": 5, "nation": 25, "supplier": 20, "customer": 300, "part": 400, "partsupp": 1600, "orders": 3000} {
		if len(rows[table]) != want {
			t.Errorf("%s has %d rows, want %d", table, len(rows[table]), want)
		}
	}
	ordered, supplied := map[string]string{}, map[[2]string]bool{}
	for _, order := range rows["orders"] {
		ordered[order[0]] = order[4]
	}
	for _, supply := range rows["partsupp"] {
		supplied[[2]string(supply)] = true
	}
	for _, item := range rows["lineitem"] {
		if date, ok := ordered[item[0]]; !ok || item[10] <= date || item[12] <= item[10] || !supplied[[2]string(item[1:])] {
			t.Fatalf("the item %q does not agree with its order, of %q, or with its supplier", item, date)
		}
	}
	// Measurements are comparable only as long as the data is the same.
	if got, want := fmt.Sprintf("%.8x", digest.Sum(nil)), "1d309ef991d2052a"; got != want {
		t.Errorf("the data has the digest %s, want %s", got, want)
	}
}
