package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
)

const (
	// gatherBytes of lines are divided at once: they stay in the cache while each field is parsed.
	gatherBytes = 96 << 10

	// maxQuoted bounds a row that goes on over several lines.
	maxQuoted = 16 << 20
)

// Undivided starts the name of the counter of rows that have one field where a table has several.
const Undivided = "rows without the separator "

// A textReader reads delimited text and CSV.
type textReader struct {
	*scanner
	lines lines
}

func newTextReader(s *scanner) *textReader {
	return &textReader{s, lines{format: s.table.Format}}
}

func (r *textReader) read(part *mapreduce.Part) (failure error) {
	r.lines.text, r.lines.multiline = r.lines.text[:0], part.Whole
	enough, first := gatherBytes, part.Start == 0
	ended, err := part.LineBatches(r.table.Format.HeaderLines, func(text []byte) bool {
		if first && bytes.HasPrefix(text, []byte(parquetStart)) {
			failure = r.refuse(errors.New("it is Parquet, not text; create the table with STORED AS PARQUET, or in Pig use ParquetLoader"))
		} else if first = false; r.lines.add(text) >= enough {
			failure = r.flush()
			enough = max(gatherBytes, 2*len(r.lines.text)) // an open quote is not searched again and again
		}
		return failure == nil
	})
	if err != nil || failure != nil {
		return errors.Join(err, failure)
	}
	if err := r.flush(); err != nil || !ended || len(r.lines.text) == 0 {
		return err
	}
	return r.refuse(unclosed(r.lines.text))
}

// flush scans the lines that have been gathered, and keeps those of a row that is not complete.
func (r *textReader) flush() error {
	used, err := r.lines.divide()
	if err != nil {
		return r.refuse(err)
	}
	if r.lines.undivided > 0 && len(r.table.stored()) > 1 {
		r.out.Count(fmt.Sprintf("%s%q in %s", Undivided, r.table.Format.Separator, r.table.Name), int64(r.lines.undivided))
	}
	for rows := range slices.Chunk(r.lines.rows, column.BatchRows) {
		if !r.part.Wanted() {
			break
		} else if err := r.scan(rows, r.lines.load); err != nil {
			return err
		}
	}
	if r.lines.text = slices.Delete(r.lines.text, 0, used); len(r.lines.text) > maxQuoted {
		return r.refuse(fmt.Errorf("after %d MiB, %w", maxQuoted>>20, unclosed(r.lines.text)))
	}
	return nil
}

func (s *scanner) refuse(err error) error {
	return mapreduce.Permanent(fmt.Errorf("cannot read %s: %w", s.part.Name, err))
}

// A Parser turns lines of delimited text into rows.
type Parser struct {
	lines lines
	batch *column.Batch
}

// NewParser returns a parser for a format without quotes. It knows of no header.
func NewParser(f Format, fields []column.Field) *Parser {
	f.Kind = Delimited
	return &Parser{lines{format: f}, column.NewBatch(column.Types(fields))}
}

// Parse returns the rows of whole lines, which last until the next call, and how many fields
// did not parse. The lines end with LF or CRLF, which the last may lack.
func (p *Parser) Parse(text []byte) (rows *column.Batch, bad int) {
	p.lines.text = p.lines.text[:0]
	for line := range bytes.Lines(text) {
		p.lines.add(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte{'\n'}), []byte{'\r'}))
	}
	_, _ = p.lines.divide() // only quotes can be wrong
	p.batch.Rows = len(p.lines.rows)
	for field, v := range p.batch.Columns {
		bad += p.lines.load(v, field, p.lines.rows)
	}
	return p.batch, bad
}
