package format

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/sluice/sluice/blockstore/decompress"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
)

// A Size is a guess at how large a table is.
type Size struct {
	Rows   int64
	Widths []float64 // the bytes that each field takes when it is encoded
}

// Estimate lists a table's files, and takes the start of the largest to stand for them all.
// What is wrong with their contents is left for the scan to report.
func Estimate(ctx context.Context, resolver *vfs.Resolver, t Table) (Size, error) {
	const usualWidth = 8
	size := Size{Widths: slices.Repeat([]float64{usualWidth}, len(t.Fields))}
	paths, _ := t.paths()
	if len(paths) == 0 {
		return size, nil
	}
	files, err := mapreduce.ListInput(ctx, resolver, paths...)
	if err != nil || len(files) == 0 {
		return size, err
	}
	largest := slices.MaxFunc(files, func(a, b mapreduce.InputFile) int { return cmp.Compare(a.PlainSize, b.PlainSize) })
	rowsPerByte := 1 / float64(usualWidth*len(t.Fields)+1)
	if file, err := largest.Path.FS.Open(ctx, largest.Path.Name); err == nil {
		defer file.Close() //nolint:errcheck // it was only read
		glimpse := glimpseText
		if t.Format.Kind == Parquet {
			glimpse = glimpseParquet
		}
		rowsPerByte = cmp.Or(glimpse(&t, file, largest, size.Widths), rowsPerByte)
	}
	var total int64
	for _, file := range files {
		total += file.PlainSize
	}
	size.Rows = int64(min(float64(total)*rowsPerByte+0.5, 1<<60))
	return size, nil
}

// glimpseText sets the widths that it learns, and returns the rows in a byte, or zero.
func glimpseText(t *Table, file vfs.File, listed mapreduce.InputFile, widths []float64) (rowsPerByte float64) {
	const glimpse = 32 << 10
	var plain io.Reader = io.NewSectionReader(file, 0, listed.Size)
	if packing := decompress.ByName(listed.Path.Name); packing != decompress.None {
		unpacked, err := packing.NewReader(file, decompress.UsualWindow)
		if err != nil {
			return 0
		}
		defer unpacked.Close() //nolint:errcheck // it was only read
		plain = unpacked
	}
	text := make([]byte, glimpse)
	n, err := io.ReadFull(plain, text)
	if err == nil {
		n = 1 + bytes.LastIndexAny(text, "\r\n")
	}
	l := lines{format: t.Format, multiline: true}
	l.add(bytes.ReplaceAll(text[:n], []byte{'\r'}, []byte{'\n'}))
	if _, _ = l.divide(); len(l.rows) == 0 { // the rows before a fault will do
		return 0
	}
	for i, field := range t.stored() {
		v, total := column.Vector{Type: field.Type}, 0
		l.load(&v, i, l.rows)
		for row := range l.rows {
			total += len(v.Encode(text[:0], row, column.Order{}))
		}
		widths[i] = float64(total) / float64(len(l.rows))
	}
	return float64(len(l.rows)) / float64(n)
}

// glimpseParquet is [glimpseText] from a file's footer.
func glimpseParquet(t *Table, file vfs.File, listed mapreduce.InputFile, widths []float64) (rowsPerByte float64) {
	opened, err := openParquet(file, listed.Size)
	if err != nil || opened.NumRows() <= 0 || len(opened.RowGroups()) == 0 {
		return 0
	}
	group := opened.Metadata().RowGroups[0]
	for i, field := range t.stored() {
		if c := findColumn(opened, field.Name); field.Type.InBytes() && c != nil && c.Leaf() && c.Index() < len(group.Columns) {
			// A dictionary makes a column look narrower than it is.
			widths[i] += float64(max(group.Columns[c.Index()].MetaData.TotalUncompressedSize, 0)) / float64(max(group.NumRows, 1))
		}
	}
	return float64(opened.NumRows()) / float64(listed.PlainSize)
}
