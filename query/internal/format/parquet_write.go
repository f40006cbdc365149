package format

import (
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/query/internal/column"
)

// A row group is held in memory until it has so many bytes or rows.
const groupBytes, groupRows = 16 << 20, 1 << 20

type parquetWriter struct {
	file    *parquet.Writer
	getters []getter
	values  []parquet.Value
	room    []byte

	groupStart int64 // the size of the file before the current row group
	rows       int   // in that group
}

// An orderedGroup keeps its fields in their order, where a [parquet.Group] sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func newParquetWriter(fields []column.Field, out io.Writer) Writer {
	w, root := &parquetWriter{}, orderedGroup{Group: parquet.Group{}}
	for _, field := range fields {
		if root.Group[field.Name] != nil {
			return refusal{permanent(fmt.Errorf("two columns are called %s, and Parquet finds them by name; rename one", field.Name))}
		}
		node, get := represent(field.Type)
		root.Group[field.Name] = parquet.Optional(node)
		root.fields = append(root.fields, parquet.Group{field.Name: root.Group[field.Name]}.Fields()...)
		w.getters = append(w.getters, get)
	}
	// Pages of the first version, with Snappy, are what every reader knows.
	w.file = parquet.NewWriter(out, parquet.NewSchema("table", root),
		parquet.DataPageVersion(1), parquet.Compression(&parquet.Snappy), parquet.DictionaryMaxBytes(1<<20))
	return w
}

func (w *parquetWriter) Write(b *column.Batch) error {
	for i, writer := range w.file.ColumnWriters() {
		v := b.Columns[i]
		w.values, w.room = w.values[:0], w.room[:0]
		for row := range b.Rows {
			value, defined := parquet.NullValue(), 0
			if !v.IsNull(row) {
				value, w.room = w.getters[i](v, row, w.room)
				defined = 1
			}
			w.values = append(w.values, value.Level(0, defined, i))
		}
		if _, err := writer.WriteRowValues(w.values); err != nil {
			return err
		}
	}
	if w.rows += b.Rows; w.rows < groupRows && w.file.Size()-w.groupStart < groupBytes {
		return nil
	}
	err := w.file.Flush()
	w.groupStart, w.rows = w.file.Size(), 0
	return err
}

func (w *parquetWriter) Close() error { return w.file.Close() }
