package format

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
)

// parquetStart is the magic number, and the start of the first page's header.
const parquetStart = "PAR1\x15"

// readParquet reads the row groups whose middles are in the part.
func (s *scanner) readParquet(part *mapreduce.Part) error {
	stored := &watchedReader{ReaderAt: part}
	file, err := openParquet(stored, part.Size)
	if err == nil {
		err = s.readGroups(file)
	}
	switch {
	case stored.err != nil:
		return stored.err
	case errors.Is(err, errDamaged) || errors.Is(err, errMismatch):
		return s.refuse(err)
	}
	return err
}

// A watchedReader remembers a failure, which tells a bad disk from a bad file.
type watchedReader struct {
	io.ReaderAt
	err error
}

func (r *watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := r.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

var (
	errDamaged  = errors.New("it is damaged, or is not Parquet")
	errMismatch = errors.New("it does not match the table")
)

// guard calls the library, which meets some damage with a panic.
func guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%w (%s); replace it, or check the table's format", errDamaged, err.Error())
		}
	}()
	return call()
}

func openParquet(r io.ReaderAt, size int64) (file *parquet.File, err error) {
	err = guard(func() error {
		file, err = parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(256<<10))
		return err
	})
	return file, err
}

// findColumn prefers the name in the same case. It returns nil if there is none in any.
func findColumn(file *parquet.File, name string) (found *parquet.Column) {
	for _, c := range file.Root().Columns() {
		if c.Name() == name || found == nil && strings.EqualFold(c.Name(), name) {
			found = c
		}
	}
	return found
}

func (s *scanner) readGroups(file *parquet.File) (err error) {
	readers := make([]*columnReader, len(s.table.stored()))
	var needed []*columnReader
	for i, field := range s.table.stored() {
		if s.needs(i) {
			if readers[i], err = newColumnReader(findColumn(file, field.Name), field); err != nil {
				return err
			}
			needed = append(needed, readers[i])
			defer readers[i].close()
		}
	}
	load := func(v *column.Vector, field int, rows []int32) int { return readers[field].load(v, rows) }
	rows := make([]int32, column.BatchRows)
	// Writers disagree on a group's offset, so each gets a share of the file by its rows.
	var before, total float64
	for _, group := range file.RowGroups() {
		total += float64(max(group.NumRows(), 0))
	}
	for _, group := range file.RowGroups() {
		left := max(group.NumRows(), 0)
		middle := min(int64((before+float64(left)/2)/max(total, 1)*float64(s.part.Size)), s.part.Size-1)
		if before += float64(left); middle < s.part.Start || middle >= s.part.End {
			continue
		} else if s.part.Sample {
			left = min(left, column.BatchRows)
		}
		for _, r := range needed {
			r.close()
			r.group = group
		}
		for left > 0 && s.part.Wanted() {
			n, err := readBatch(needed, int(min(left, column.BatchRows)))
			if err != nil {
				return err
			}
			for i := range rows[:n] {
				rows[i] = int32(i)
			}
			if err := s.scan(rows[:n], load); err != nil {
				return err
			}
			left -= int64(n)
		}
	}
	return nil
}

// readBatch moves the readers on by at most so many rows. It stops at the end of any
// column's page, so that strings can be borrowed from there.
func readBatch(readers []*columnReader, most int) (rows int, err error) {
	rows = most
	err = guard(func() error {
		for _, r := range readers {
			if err := r.turnPage(); err != nil {
				return err
			}
			rows = min(rows, r.left)
		}
		for _, r := range readers {
			if err := r.read(rows); err != nil {
				return err
			}
		}
		return nil
	})
	return rows, err
}
