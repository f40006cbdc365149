package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/tools/dfs"
)

// An outcome is a command's result in both its forms.
type outcome struct {
	json func(*json.Encoder) error
	text func(io.Writer)
}

func newOutcome[T any](result T, text func(io.Writer, T)) *outcome {
	return &outcome{
		json: func(e *json.Encoder) error { return e.Encode(result) },
		text: func(w io.Writer) { text(w, result) },
	}
}

// A printer shows an outcome in the form that --json asks for.
type printer struct{ json bool }

func (p *printer) addFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.json, "json", false, "print the result as one JSON object")
}

func (p *printer) print(w io.Writer, result *outcome) error {
	if p.json {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		return result.json(encoder)
	}
	var text strings.Builder
	result.text(&text)
	_, err := io.WriteString(w, text.String())
	return err
}

func newTable(w io.Writer, headings string) *tabwriter.Writer {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, headings)
	return table
}

// Data is counted in powers of ten, as disks are, and memory in powers of two.
func decimal(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
func binary(bytes int64) string  { return humanize.IBytes(uint64(bytes)) }

func megabytes(bytes float64) string { return humanize.Comma(int64(bytes/1e6 + 0.5)) }

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// row prints one labelled line of a summary.
func row(w io.Writer, label string, parts ...string) {
	fmt.Fprintf(w, "%-9s %s\n", label, strings.Join(parts, ", "))
}

// indented makes text that a job has written safe for the right side of a row.
func indented(text string) string {
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(text), "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = dfs.Printable(line)
	}
	return strings.Join(lines, "\n          ")
}

func percent[N int | int64](part, whole N) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
}
