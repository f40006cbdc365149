package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
)

// A Writer fills a file with rows. Errors that lie in the rows are [mapreduce.Permanent].
type Writer interface {
	Write(*column.Batch) error

	// Close writes what ends the file. It does not close the [io.Writer].
	Close() error
}

// NewWriter returns a writer that refuses any value which would not be read back as itself.
// The exception is the empty string in delimited text whose NULL is empty too. It holds
// back about as many bytes as memory says, at most.
func NewWriter(f Format, fields []column.Field, w io.Writer, memory int) Writer {
	if err := f.Check(); err != nil {
		return refusal{mapreduce.Permanent(err)}
	} else if f.Kind == Parquet {
		return newParquetWriter(fields, w, memory)
	}
	t := &textWriter{dialect: f.dialect(), format: f, fields: fields, out: w}
	if f.HeaderLines > 0 {
		t.appendHeader()
	}
	return t
}

type refusal struct{ err error }

func (r refusal) Write(*column.Batch) error { return r.err }
func (r refusal) Close() error              { return r.err }

type textWriter struct {
	*dialect
	format Format
	fields []column.Field
	out    io.Writer

	text, value []byte
	written     int64
	multiline   bool // a quoted field has had a line end
}

// appendHeader appends the fields' names, after empty lines if the header has several.
func (w *textWriter) appendHeader() {
	w.text = bytes.Repeat([]byte{'\n'}, w.format.HeaderLines-1)
	for i, field := range w.fields {
		if i > 0 && w.separator != '\n' {
			w.text = append(w.text, w.separator)
		}
		name := strings.Join(strings.Fields(field.Name), " ")
		if name == "" {
			name = fmt.Sprint("_c", i)
		}
		if w.quote != 0 && w.ordinary([]byte(name)) < len(name) {
			w.text = w.appendInQuotes(w.text, []byte(name))
		} else {
			w.text = append(w.text, name...)
		}
	}
	w.text = append(w.text, '\n')
}

func (w *textWriter) Write(b *column.Batch) error {
	for row := range b.Rows {
		if err := w.appendRow(b, row); err != nil {
			return mapreduce.Permanent(err)
		}
		if len(w.text) >= 64<<10 {
			if err := w.Close(); err != nil {
				return err
			}
		}
	}
	return w.Close()
}

// Close only flushes, since nothing marks the end of a text.
func (w *textWriter) Close() (err error) {
	if w.written += int64(len(w.text)); w.multiline && w.written > MaxWholeCSV && !w.format.Multiline {
		return mapreduce.Permanent(fmt.Errorf("a field holds a line end in a CSV file of over %d MiB; "+askMultiline, MaxWholeCSV>>20))
	}
	if len(w.text) > 0 {
		_, err = w.out.Write(w.text)
	}
	w.text = w.text[:0]
	return err
}

func (w *textWriter) appendRow(b *column.Batch, row int) error {
	start := len(w.text)
	for i, v := range b.Columns {
		if i > 0 {
			w.text = append(w.text, w.separator)
		}
		if v.IsNull(row) {
			w.text = append(w.text, w.format.Null...)
			continue
		}
		at := len(w.text)
		w.text = v.AppendText(w.text, row)
		if value := w.text[at:]; w.ordinary(value) < len(value) || string(value) == w.format.Null {
			w.value, w.text = append(w.value[:0], value...), w.text[:at]
			if problem := w.appendAwkward(w.value); problem != "" {
				return fmt.Errorf("cannot write %.80q in column %s, since it %s", w.value, w.fields[i].Name, problem)
			}
		}
	}
	switch line := w.text[start:]; {
	case w.format.BlankRows:
	case w.separator == '\n' && (len(b.Columns) > 1 || isBlank(line)):
		return errors.New("a table whose separator is the line feed holds one field in each row, and no blank ones; choose another separator")
	case isBlank(line):
		w.text = append(w.text, w.separator) // readers skip blank lines, and ignore a field too many
	case w.written == 0 && start == 0 && misleads(line):
		w.text = append([]byte{'\n'}, line...)
	}
	w.text = append(w.text, '\n')
	return nil
}

// misleads reports whether a file that started with the line would be taken for something else.
func misleads(line []byte) bool {
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff", parquetStart} {
		if bytes.HasPrefix(line, []byte(mark)) {
			return true
		}
	}
	return false
}

// appendAwkward appends a value that is the text of NULL or has special characters, or says why it cannot.
func (w *textWriter) appendAwkward(value []byte) (problem string) {
	const otherwise = "use Parquet, or in HiveQL declare ESCAPED BY"
	null := string(value) == w.format.Null
	switch {
	case w.quote != 0 && bytes.IndexByte(value, '\r') >= 0:
		return "holds a carriage return, which is read as a line feed; remove that, or use Parquet"
	case w.quote != 0:
		w.text, w.multiline = w.appendInQuotes(w.text, value), w.multiline || bytes.IndexByte(value, '\n') >= 0
	case len(value) == 0:
	case w.escape != 0:
		at := len(w.text)
		if w.text = w.appendEscaped(w.text, value, null); string(w.text[at:]) == w.format.Null {
			return "would be read as NULL; choose another text for NULL"
		}
	case null:
		return "would be read as NULL; choose another text for NULL, " + otherwise
	case bytes.ContainsAny(value, "\r\n"):
		return "holds a line end; remove that, " + otherwise
	default:
		return fmt.Sprintf("holds the separator %q; choose another separator, %s", w.separator, otherwise)
	}
	return ""
}

func (d *dialect) appendInQuotes(dst, value []byte) []byte {
	dst = append(dst, d.quote)
	for _, c := range value {
		if c == d.quote || c == d.escape && c != 0 {
			dst = append(dst, c)
		}
		dst = append(dst, c)
	}
	return append(dst, d.quote)
}

// appendEscaped escapes the special characters, or else all that it can.
func (d *dialect) appendEscaped(dst, value []byte, all bool) []byte {
	for _, c := range value {
		switch {
		case c == '\n':
			dst = append(dst, d.escape, 'n')
		case c == '\r':
			dst = append(dst, d.escape, 'r')
		case d.special[c] || all && c != 'n' && c != 'r':
			dst = append(dst, d.escape, c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
