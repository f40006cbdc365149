package format

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
)

// A row group is held in memory, and has at most so many bytes and rows.
const maxGroupBytes, groupRows = 16 << 20, 1 << 20

type parquetWriter struct {
	file    *parquet.GenericWriter[any]
	getters []getter
	values  []parquet.Value
	room    []byte

	groupBytes int64
	groupStart int64 // the size of the file before the current row group
	rows       int   // in that group
}

// An orderedGroup keeps its fields in their order, where a [parquet.Group] sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func newParquetWriter(fields []column.Field, out io.Writer, memory int) Writer {
	w, root := &parquetWriter{groupBytes: int64(min(max(memory, 1<<20), maxGroupBytes))}, orderedGroup{Group: parquet.Group{}}
	for _, field := range fields {
		if root.Group[field.Name] != nil {
			return refusal{mapreduce.Permanent(fmt.Errorf("two columns are called %s, and Parquet finds them by name; rename one", field.Name))}
		}
		node, get := represent(field.Type)
		root.Group[field.Name] = parquet.Optional(node)
		root.fields = append(root.fields, parquet.Group{field.Name: root.Group[field.Name]}.Fields()...)
		w.getters = append(w.getters, get)
	}
	// Pages of the first version, with Snappy, are what every reader knows.
	w.file = parquet.NewGenericWriter[any](out, parquet.NewSchema("table", root),
		parquet.DataPageVersion(1), parquet.Compression(&parquet.Snappy), parquet.DictionaryMaxBytes(w.groupBytes/16))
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
	if w.rows += b.Rows; w.rows < groupRows && w.file.Size()-w.groupStart < w.groupBytes {
		return nil
	}
	err := w.file.Flush()
	w.groupStart, w.rows = w.file.Size(), 0
	return err
}

func (w *parquetWriter) Close() error { return w.file.Close() }

// A getter returns a row that is not NULL. It may append its bytes to room.
type getter func(v *column.Vector, row int, room []byte) (parquet.Value, []byte)

// represent returns the Parquet type for a type's values. Tuples and bags become their text.
func represent(t column.Type) (parquet.Node, getter) {
	switch {
	case t.Kind == column.Bool:
		return parquet.Leaf(parquet.BooleanType), func(v *column.Vector, row int, room []byte) (parquet.Value, []byte) {
			return parquet.BooleanValue(v.Ints[row] != 0), room
		}
	case t.Kind == column.Double:
		return parquet.Leaf(parquet.DoubleType), func(v *column.Vector, row int, room []byte) (parquet.Value, []byte) {
			return parquet.DoubleValue(v.Doubles[row]), room
		}
	case t.Kind == column.Int && t.Bits < 64:
		return parquet.Int(t.Bits), getInt32
	case t.Kind == column.Int:
		return parquet.Int(64), getInt64
	case t.Kind == column.Date:
		return parquet.Date(), getInt32
	case t.Kind == column.Timestamp:
		return parquet.TimestampAdjusted(parquet.Microsecond, false), getInt64
	case t.Kind == column.Decimal && t.Precision <= 9:
		return parquet.Decimal(t.Scale, t.Precision, parquet.Int32Type), getInt32
	case t.Kind == column.Decimal && t.Precision <= 18:
		return parquet.Decimal(t.Scale, t.Precision, parquet.Int64Type), getInt64
	case t.Kind == column.Decimal:
		return parquet.Decimal(t.Scale, t.Precision, parquet.FixedLenByteArrayType(16)), getInt128
	default:
		return parquet.Encoded(parquet.String(), &parquet.RLEDictionary), getText
	}
}

func getInt32(v *column.Vector, row int, room []byte) (parquet.Value, []byte) {
	return parquet.Int32Value(int32(v.Ints[row])), room
}

func getInt64(v *column.Vector, row int, room []byte) (parquet.Value, []byte) {
	return parquet.Int64Value(v.Ints[row]), room
}

func getInt128(v *column.Vector, row int, room []byte) (parquet.Value, []byte) {
	high, low := v.Wide(row)
	more := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(room, uint64(high)), uint64(low))
	return parquet.FixedLenByteArrayValue(more[len(room):]), more
}

func getText(v *column.Vector, row int, room []byte) (parquet.Value, []byte) {
	more := v.AppendText(room, row)
	return parquet.ByteArrayValue(more[len(room):]), more
}
