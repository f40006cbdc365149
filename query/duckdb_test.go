package query_test

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/query"
)

// A duckDB is a process of DuckDB's shell, whose answers are taken to be right.
type duckDB struct {
	in  io.Writer
	out *bufio.Scanner
}

// startDuckDB finds the program where bench/peers/install puts it, or else in PATH.
func startDuckDB(t *testing.T) *duckDB {
	t.Helper()
	peers := cmp.Or(os.Getenv("PEERS"), filepath.Join(os.Getenv("HOME"), ".cache", "sluice-peers"))
	program, err := exec.LookPath(filepath.Join(peers, "duckdb", "bin", "duckdb"))
	if err != nil {
		if program, err = exec.LookPath("duckdb"); err != nil {
			t.Skip("DuckDB is not installed; run bench/peers/install duckdb")
		}
	}
	cmd := exec.CommandContext(t.Context(), program, "-init", os.DevNull, "-batch", "-list", "-noheader", "-separator", "\t", "-nullvalue", "NULL")
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Dir, cmd.Stderr = t.TempDir(), cmd.Stdout
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	d := &duckDB{in, bufio.NewScanner(out)}
	d.must(t, "SET autoinstall_known_extensions = false; SET threads = 1; SET default_null_order = 'nulls_first_on_asc_last_on_desc'")
	return d
}

// ask returns the rows of some statements.
func (d *duckDB) ask(sql string) (rows [][]string, err error) {
	const end = "the end of the answer"
	go fmt.Fprintf(d.in, "%s;\n.print %s\n", strings.TrimRight(sql, ";\n"), end) // while its answer is read
	var lines []string
	for d.out.Scan() {
		if line := d.out.Text(); line != end {
			lines, rows = append(lines, line), append(rows, strings.Split(line, "\t"))
		} else if text := strings.Join(lines, "\n"); strings.Contains(text, "Error: ") {
			return nil, errors.New(text)
		} else {
			return rows, nil
		}
	}
	return nil, fmt.Errorf("DuckDB ended: %q", lines)
}

func (d *duckDB) must(t *testing.T, sql string) [][]string {
	t.Helper()
	rows, err := d.ask(sql)
	check(t, err)
	return rows
}

// An answer is a result as text.
type answer struct {
	columns []query.Column
	rows    [][]string
}

// ask returns the last result of a script, all of whose fields must parse.
func ask(t failer, session *query.Session, language query.Language, text string) (a answer) {
	t.Helper()
	err := session.Run(t.Context(), query.Script{Language: language, Text: text}, query.Handler{
		Rows: func(columns []query.Column, rows query.Rows) error {
			a = answer{columns: columns}
			for row, err := range rows {
				if err != nil {
					return err
				}
				values := make([]string, len(columns))
				for i := range values {
					values[i] = string(row.AppendText(nil, i))
				}
				a.rows = append(a.rows, values)
			}
			return nil
		},
		Ran: func(outcome query.Outcome) {
			if len(outcome.BadFields) > 0 {
				t.Errorf("these fields did not parse: %v", outcome.BadFields)
			}
		},
	})
	if err != nil {
		t.Fatalf("%v\n\n%s", err, text)
	}
	return a
}

// A comparison says how far two answers may differ. Numbers are always compared by their values.
type comparison struct {
	ordered bool

	// rounded is the columns that DuckDB computes as doubles and Hive as decimals, or whose last bits follow
	// the order of the rows. Unless the rows are ordered, it can only be the last.
	rounded []int
}

// difference describes the first between an answer and the right rows, if there is one.
func (c comparison) difference(got answer, want [][]string) string {
	gotRows, wantRows := c.normalize(got.columns, got.rows), c.normalize(got.columns, want)
	for i := range max(len(gotRows), len(wantRows)) {
		if i >= len(gotRows) || i >= len(wantRows) || c.compare(gotRows[i], wantRows[i], 1e-6) != 0 {
			near := func(rows [][]string) [][]string { return rows[i:min(i+3, len(rows))] }
			return fmt.Sprintf("got %d rows and want %d; from row %d on\n got %q\nwant %q", len(gotRows), len(wantRows), i, near(gotRows), near(wantRows))
		}
	}
	return ""
}

func (c comparison) normalize(columns []query.Column, rows [][]string) (normal [][]string) {
	var number big.Rat
	for _, row := range rows {
		row = slices.Clone(row)
		for i, column := range columns[:min(len(columns), len(row))] {
			if column.Numeric && !slices.Contains(c.rounded, i) && strings.Contains(row[i], ".") {
				if _, ok := number.SetString(row[i]); ok {
					row[i] = number.RatString()
				}
			}
		}
		normal = append(normal, row)
	}
	if !c.ordered {
		slices.SortFunc(normal, func(a, b []string) int { return c.compare(a, b, 0) })
	}
	return normal
}

func (c comparison) compare(a, b []string, tolerance float64) int {
	for i := range min(len(a), len(b)) {
		order := strings.Compare(a[i], b[i])
		if order != 0 && slices.Contains(c.rounded, i) {
			x, errX := strconv.ParseFloat(a[i], 64)
			y, errY := strconv.ParseFloat(b[i], 64)
			switch {
			case errX != nil || errY != nil:
			case math.Abs(x-y) <= tolerance*max(1, math.Abs(y)/1000):
				order = 0
			default:
				order = cmp.Compare(x, y)
			}
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}
