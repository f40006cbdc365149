// Charts draws the charts of a Markdown page from its tables, so that no figure is
// kept twice.
//
// Usage:
//
//	go run ./bench/charts BENCHMARKS.md
//
// An image whose title names a column, as in ![Sorting](docs/images/sort.svg "Wall s"),
// is drawn from the table before it: a bar for each row, named by its first cell.
package main

import (
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: charts PAGE")
		os.Exit(2)
	}
	if err := drawAll(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "charts:", err)
		os.Exit(1)
	}
}

func drawAll(page string) error {
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	charts, err := chartsOf(string(text))
	if err != nil {
		return fmt.Errorf("%s: %w", page, err)
	}
	for _, c := range charts {
		if err := os.WriteFile(filepath.Join(filepath.Dir(page), c.file), c.svg(), 0o666); err != nil {
			return err
		}
	}
	return nil
}
