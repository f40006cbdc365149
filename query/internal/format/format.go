// Package format reads and writes the files of tables: delimited text, CSV and Parquet.
package format

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/query/internal/column"
)

// A Kind is a way to store rows.
type Kind string

// The kinds of format.
const (
	Delimited Kind = "delimited" // fields between separators, a row on each line
	CSV       Kind = "csv"       // the same, but a field may be quoted
	Parquet   Kind = "parquet"   // whose columns are found by name
)

// A Format says how rows are stored. All but Kind is for text.
type Format struct {
	Kind Kind

	Separator     byte   // a line feed makes the whole line one field
	Quote, Escape byte   // zero means none; only CSV has quotes
	Null          string // the text of NULL: \N in Hive, and nothing in Pig
	HeaderLines   int    // at the start of each file

	// Multiline lets quoted fields hold line ends in files of over [MaxWholeCSV] bytes
	// too. One task then reads each file.
	Multiline bool

	// BlankRows makes a blank line a row, which is how Pig writes one that is only a NULL.
	BlankRows bool
}

const (
	// MaxWholeCSV is the size up to which one task reads all of a CSV file. In the middle
	// of a file nothing tells whether a line starts inside quotes.
	MaxWholeCSV = 64 << 20

	// MaxHeaderLines is the most lines that a header has.
	MaxHeaderLines = 10_000
)

// Check reports why files cannot have the format, if they cannot.
func (f Format) Check() error {
	quote, escape := f.quote(), f.escape()
	switch {
	case f.Kind == Parquet:
		return nil
	case f.Kind != Delimited && f.Kind != CSV:
		return fmt.Errorf("the format %q is not known; use delimited text, CSV or Parquet", f.Kind)
	case f.HeaderLines < 0 || f.HeaderLines > MaxHeaderLines:
		return fmt.Errorf("a header cannot have %d lines; choose 0 to %d", f.HeaderLines, MaxHeaderLines)
	case f.Separator == '\r' || strings.ContainsAny(string([]byte{quote, escape}), "\r\n"):
		return errors.New("a line end cannot separate, quote or escape fields; choose another character")
	case f.Separator != 0 && (f.Separator == quote || f.Separator == escape):
		return errors.New("the separator is also the quote or the escape; choose another character")
	case escape != 0 && strings.ContainsAny(string([]byte{f.Separator, escape}), "nr"):
		return errors.New("an escaped n or r is a line end, so neither can be the separator or the escape; choose another character")
	case strings.ContainsAny(f.Null, "\r\n") || strings.IndexByte(f.Null, f.Separator) >= 0 || quote != 0 && strings.IndexByte(f.Null, quote) >= 0:
		return fmt.Errorf("the text of NULL, %q, has a separator, a quote or a line end in it; choose another", f.Null)
	case escape != 0 && strings.HasSuffix(f.Null, string([]byte{escape})):
		return fmt.Errorf("the text of NULL, %q, would escape the separator after it; choose another", f.Null)
	}
	return nil
}

func (f Format) quote() byte {
	if f.Kind != CSV {
		return 0
	}
	return f.Quote
}

// escape is zero for the quote, which may always be doubled.
func (f Format) escape() byte {
	if f.Escape == f.quote() {
		return 0
	}
	return f.Escape
}

// A Table is some files, and what their rows mean.
type Table struct {
	Name   string // for people
	Format Format

	// Fields are the columns in the files, and then the last PartitionFields, which are not.
	Fields          []column.Field
	PartitionFields int

	// Partitions has one element if the table has no partition fields.
	Partitions []Partition
}

// stored returns the fields that are in the files.
func (t *Table) stored() []column.Field { return t.Fields[:len(t.Fields)-t.PartitionFields] }

// paths returns the paths of all the partitions, and which partition each belongs to.
func (t *Table) paths() (paths []string, partitions []int) {
	for i, partition := range t.Partitions {
		for _, path := range partition.Paths {
			paths, partitions = append(paths, path), append(partitions, i)
		}
	}
	return paths, partitions
}

// A Partition is the files that share the values of the partition fields.
type Partition struct {
	Values []column.Value

	// Paths are files, directories or globs, as [mapreduce.ReadLines] takes them.
	// There are none if there are no rows.
	Paths []string
}
