// Package console is what 'sluice sql' and 'sluice pig' show and ask: results as a table,
// as tab-separated lines or as JSON, and a prompt with a history.
package console

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/sluice/sluice/query"
	"github.com/sluice/sluice/tools/dfs"
)

const bufferBytes = 64 << 10

// WriteTabs writes a line for each row, and first one of the columns' names if header is set.
func WriteTabs(w io.Writer, columns []query.Column, rows query.Rows, header bool) error {
	out := bufio.NewWriterSize(w, bufferBytes)
	var line []byte
	end := func() error {
		line[len(line)-1] = '\n'
		_, err := out.Write(line)
		line = line[:0]
		return err
	}
	if header {
		for _, column := range columns {
			line = append(append(line, escapes.Replace(column.Name)...), '\t')
		}
		_ = end() // the writer keeps its error
	}
	for row, err := range rows {
		if err != nil {
			_ = out.Flush()
			return err
		}
		for i := range columns {
			line = append(appendValue(line, row, i), '\t')
		}
		if err := end(); err != nil {
			return err
		}
	}
	return out.Flush()
}

var escapes = strings.NewReplacer("\t", `\t`, "\n", `\n`, "\r", `\r`)

// appendValue keeps a value within its row and its column.
func appendValue(dst []byte, row query.Row, i int) []byte {
	start := len(dst)
	dst = row.AppendText(dst, i)
	for _, c := range dst[start:] {
		if c <= '\r' {
			return append(dst[:start], escapes.Replace(string(dst[start:]))...)
		}
	}
	return dst
}

// fittedRows is how many rows a table's columns are made to fit. Later ones are not held back.
const fittedRows = 1000

// WriteTable writes rows in columns under their names, for a terminal.
func WriteTable(w io.Writer, columns []query.Column, rows query.Rows) error {
	t := table{out: bufio.NewWriterSize(w, bufferBytes), columns: columns, widths: make([]int, len(columns))}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = dfs.Printable(column.Name)
	}
	t.hold(names)
	var value []byte
	for row, err := range rows {
		if err != nil {
			_ = t.flush()
			return err
		}
		cells := make([]string, len(columns))
		for i := range cells {
			value = appendValue(value[:0], row, i)
			cells[i] = dfs.Printable(string(value))
		}
		if t.hold(cells); len(t.held) > fittedRows {
			if err := t.flush(); err != nil {
				return err
			}
		}
	}
	return t.flush()
}

type table struct {
	out     *bufio.Writer
	columns []query.Column
	widths  []int
	held    [][]string
	begun   bool // the heading has been written, and the widths are final
}

func (t *table) hold(cells []string) {
	t.held = append(t.held, cells)
	for i := 0; !t.begun && i < len(cells); i++ {
		t.widths[i] = max(t.widths[i], ansi.StringWidth(cells[i]))
	}
}

func (t *table) flush() error {
	for _, cells := range t.held {
		if t.write(cells); !t.begun {
			for i, width := range t.widths {
				cells[i] = strings.Repeat("-", width)
			}
			t.write(cells)
			t.begun = true
		}
	}
	t.held = t.held[:0]
	return t.out.Flush()
}

func (t *table) write(cells []string) {
	var line []byte
	for i, cell := range cells {
		padding := strings.Repeat(" ", max(t.widths[i]-ansi.StringWidth(cell), 0))
		if t.columns[i].Numeric {
			cell, padding = padding+cell, ""
		}
		line = append(append(append(line, cell...), padding...), "  "...)
	}
	_, _ = t.out.Write(append(bytes.TrimRight(line, " "), '\n')) // Flush reports an error
}
