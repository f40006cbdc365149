package format

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/column/columntest"
	"github.com/sluice/sluice/query/internal/expr"
)

var (
	integers, texts = column.Of(column.Int), column.Of(column.String)

	pipes  = Format{Kind: Delimited, Separator: '|', Null: `\N`}
	commas = Format{Kind: CSV, Separator: ',', Quote: '"', Null: `\N`}
)

func with(f Format, change func(*Format)) Format {
	change(&f)
	return f
}

// fieldsOf calls its fields c0, c1 and so on.
func fieldsOf(types ...column.Type) (fields []column.Field) {
	for i, t := range types {
		fields = append(fields, column.Field{Name: fmt.Sprint("c", i), Type: t})
	}
	return fields
}

func tableOf(f Format, fields []column.Field, paths ...string) Table {
	return Table{Name: "t", Format: f, Fields: fields, Partitions: []Partition{{Paths: paths}}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(dir, name, content string) string {
	path := filepath.Join(dir, name)
	return must(path, os.WriteFile(path, []byte(content), 0o600))
}

// scanned runs a job, and returns its rows and its counts of bad fields.
func scanned(t Table, columns []int, filter *expr.Expr, splitSize int64) ([]string, map[string]int64, error) {
	printed := mapreduce.Map(Scan(t, columns, filter), func(_ mapreduce.None, b *column.Batch, out *mapreduce.Emitter[string, mapreduce.None]) error {
		for _, line := range columntest.Lines(b) {
			out.Emit(line, mapreduce.None{})
		}
		return nil
	})
	options := mapreduce.Options{SplitSize: splitSize, Memory: 128 << 20, Workers: 1, Log: io.Discard}
	records, summary, err := mapreduce.Collect(context.Background(), printed, options)
	var rows []string
	for _, record := range records {
		rows = append(rows, record.Key)
	}
	return rows, summary.Counters, err
}

func scannedWhole(t Table, splitSize int64) ([]string, map[string]int64, error) {
	columns := make([]int, len(t.Fields))
	for i := range columns {
		columns[i] = i
	}
	return scanned(t, columns, nil, splitSize)
}

func written(f Format, fields []column.Field, batches ...*column.Batch) (string, error) {
	var file bytes.Buffer
	w := NewWriter(f, fields, &file, 16<<20)
	for _, b := range batches {
		if err := w.Write(b); err != nil {
			return "", err
		}
	}
	err := w.Close()
	return file.String(), err
}

func drawFields(t *rapid.T) []column.Field {
	return fieldsOf(rapid.SliceOfN(rapid.OneOf(rapid.Just(texts), rapid.Custom(columntest.Type)), 1, 4).Draw(t, "types")...)
}

func drawRow(t *rapid.T, fields []column.Field) *column.Batch {
	row := column.NewBatch(column.Types(fields))
	for _, v := range row.Columns {
		v.Append(columntest.Value(t, v.Type))
	}
	row.Rows = 1
	return row
}

// differs says how a scan's outcome is not what is wanted: rows with a / between
// them, or after a ! part of an error.
func differs(rows []string, err error, want string) string {
	if message, fails := strings.CutPrefix(want, "!"); fails && err != nil && strings.Contains(err.Error(), message) ||
		err == nil && slices.Equal(rows, strings.FieldsFunc(want, func(c rune) bool { return c == '/' })) {
		return ""
	}
	return fmt.Sprintf("got %q and the error %v, want %q", rows, err, want)
}
