package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/format"
)

// formatVersion is that of the records that are written, and the only one that is read.
const formatVersion = 1

// A record is the file that describes one version of a table.
type record struct {
	Version int         `json:"version"`
	Table   *definition `json:"table"` // nil if it was dropped
	Change  change      `json:"change,omitzero"`
}

type definition struct {
	ID         string            `json:"id"`
	Created    time.Time         `json:"created"`
	Columns    []storedColumn    `json:"columns"`
	Keys       []storedColumn    `json:"partitioned_by,omitempty"`
	Format     storedFormat      `json:"format"`
	External   bool              `json:"external,omitempty"`
	Location   place             `json:"location,omitempty"`
	OwnsData   bool              `json:"owns_data,omitempty"`
	Located    map[string]place  `json:"partition_locations,omitempty"` // by the partitions' names
	Comment    string            `json:"comment,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
}

type storedColumn struct {
	Name    escaped `json:"name"`
	Type    string  `json:"type"`
	Comment string  `json:"comment,omitempty"`
}

type storedFormat struct {
	Kind        format.Kind `json:"kind"`
	Separator   byte        `json:"separator,omitempty"`
	Quote       byte        `json:"quote,omitempty"`
	Escape      byte        `json:"escape,omitempty"`
	Null        escaped     `json:"null,omitempty"`
	HeaderLines int         `json:"header_lines,omitempty"`
	Multiline   bool        `json:"multiline,omitempty"`
}

// A change is what must be done to the files to reach a version from the one before.
type change struct {
	Rows   place      `json:"rows,omitempty"` // the directory of the new files, and then of the old
	Add    []addition `json:"add,omitempty"`
	Remove []removal  `json:"remove,omitempty"`
	Prune  []place    `json:"prune,omitempty"` // directories to remove if they are empty

	// Originals are the files that LOAD DATA has copied, which may be on any file system.
	Originals []removal `json:"originals,omitempty"`
}

type addition struct {
	From escaped `json:"from"` // within Rows
	To   place   `json:"to"`
}

// A removal spares another file that has since been given the name.
type removal struct {
	Path place `json:"path"`
	stamp
}

// A stamp tells a file from the others that have had its name.
type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified_ns"`
}

func stampOf(info vfs.Info) stamp { return stamp{info.Size, info.ModTime.UnixNano()} }

// escaped is any bytes, which JSON has no string for.
type escaped string

func (e escaped) MarshalText() ([]byte, error) { return []byte(escape(string(e), "%")), nil }

func (e *escaped) UnmarshalText(text []byte) error {
	*e = escaped(unescape(string(text)))
	return nil
}

// escape writes %XX for the special characters, control characters, and bytes that are not UTF-8.
func escape(text, special string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r < ' ' || r == 0x7f || r == utf8.RuneError && size == 1 || strings.ContainsRune(special, r) {
			fmt.Fprintf(&out, "%%%02X", text[0])
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// unescape leaves a % that no two hexadecimal digits follow, as Hive does.
func unescape(text string) string {
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if n, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(n), i+2
			}
		}
		out = append(out, c)
	}
	return string(out)
}

func decodeRecord(data []byte) (r record, err error) {
	err = json.Unmarshal(data, &r) // which fills in what it can
	switch {
	case r.Version > formatVersion:
		return r, fmt.Errorf("it is in format %d, and this sluice reads format %d; use a newer sluice", r.Version, formatVersion)
	case err != nil:
		return r, fmt.Errorf("it is damaged: %w", err)
	case r.Version != formatVersion:
		return r, errors.New("it is damaged: it has no version")
	}
	return r, nil
}

// define returns what is stored of a new table, but for where its rows are.
func define(t Table) *definition {
	f := t.Format
	d := &definition{
		ID: newID(), Created: time.Now().UTC().Truncate(time.Second), External: t.External, Comment: t.Comment, Properties: t.Properties,
		Format: storedFormat{f.Kind, f.Separator, f.Quote, f.Escape, escaped(f.Null), f.HeaderLines, f.Multiline},
	}
	for i, field := range t.Fields {
		stored := storedColumn{Name: escaped(field.Name), Type: field.Type.String()}
		if i < len(t.Comments) {
			stored.Comment = t.Comments[i]
		}
		if i < len(t.Fields)-t.PartitionFields {
			d.Columns = append(d.Columns, stored)
		} else {
			d.Keys = append(d.Keys, stored)
		}
	}
	return d
}

// table returns the table that d describes, but for where its rows are, or says why there can be none.
func (d *definition) table(name string) (*Table, error) {
	f := d.Format
	t := &Table{
		Name: name, PartitionFields: len(d.Keys), Comment: d.Comment, Properties: d.Properties,
		External: d.External, OwnsData: d.OwnsData, Created: d.Created, id: d.ID,
		Format: format.Format{
			Kind: f.Kind, Separator: f.Separator, Quote: f.Quote, Escape: f.Escape,
			Null: string(f.Null), HeaderLines: f.HeaderLines, Multiline: f.Multiline,
		},
	}
	if len(d.Columns) == 0 {
		return nil, errors.New("a table needs a column besides those that it is partitioned by")
	} else if err := t.Format.Check(); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, stored := range slices.Concat(d.Columns, d.Keys) {
		field, lower := column.Field{Name: string(stored.Name)}, strings.ToLower(string(stored.Name))
		var known bool
		if field.Type, known = parseType(stored.Type); !known {
			return nil, fmt.Errorf("column %s has the type %s, which a table cannot hold; CAST it to another", field.Name, stored.Type)
		} else if seen[lower] || lower == "" {
			return nil, fmt.Errorf("the column name %q is empty or repeated; give each column a name of its own", field.Name)
		}
		t.Fields, t.Comments, seen[lower] = append(t.Fields, field), append(t.Comments, stored.Comment), true
	}
	return t, nil
}

func parseType(name string) (column.Type, bool) {
	types := []column.Type{
		column.Of(column.String), column.IntOf(64), column.IntOf(32), column.IntOf(16), column.IntOf(8),
		column.Of(column.Double), column.Of(column.Bool), column.Of(column.Date), column.Of(column.Timestamp),
	}
	if i := slices.IndexFunc(types, func(t column.Type) bool { return t.String() == name }); i >= 0 {
		return types[i], true
	}
	var precision, scale int
	_, err := fmt.Sscanf(name, "decimal(%d,%d)", &precision, &scale)
	return column.DecimalOf(precision, scale), err == nil && scale >= 0 && max(scale, 1) <= precision && precision <= column.MaxPrecision
}
