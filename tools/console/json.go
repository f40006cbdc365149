package console

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"math"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query"
)

// A Report writes all that scripts produce as one JSON object, and holds none of the rows.
type Report struct {
	out     *bufio.Writer
	results int
	totals  totals
}

// totals are the fields that follow the results.
type totals struct {
	Seconds        float64             `json:"seconds"`
	InputRecords   int64               `json:"input_records"`
	OutputRecords  int64               `json:"output_records"`
	ShuffledBytes  int64               `json:"shuffled_bytes"`
	SpilledBytes   int64               `json:"spilled_bytes"`
	Tasks          int                 `json:"tasks"`
	FailedAttempts int                 `json:"failed_attempts"`
	BadFields      map[string]int64    `json:"bad_fields"`
	Jobs           []mapreduce.Summary `json:"jobs"`
	Error          string              `json:"error,omitempty"`
}

// NewReport returns a report, which [Report.Close] completes.
func NewReport(w io.Writer) *Report {
	return &Report{out: bufio.NewWriterSize(w, bufferBytes), totals: totals{BadFields: map[string]int64{}, Jobs: []mapreduce.Summary{}}}
}

// write adds to the object. The writer keeps its first error.
func (r *Report) write(parts ...[]byte) (err error) {
	for _, part := range parts {
		_, err = r.out.Write(part)
	}
	return err
}

func (r *Report) beginResult(field string, value []byte) {
	lead := ","
	if r.results++; r.results == 1 {
		lead = `{"results":[`
	}
	_ = r.write([]byte(lead+`{"`+field+`":`), value)
}

// Rows adds a statement's result.
func (r *Report) Rows(columns []query.Column, rows query.Rows) error {
	r.beginResult("columns", marshal(columns))
	_ = r.write([]byte(`,"rows":[`))
	defer r.write([]byte("]}")) //nolint:errcheck // Close reports it
	var line []byte
	for row, err := range rows {
		if err != nil {
			return err
		}
		line = append(line, '[')
		for i, column := range columns {
			line = append(appendJSON(line, row, i, column), ',')
		}
		line[len(line)-1] = ']'
		if err := r.write(line); err != nil {
			return err
		}
		line = append(line[:0], ',')
	}
	return nil
}

func appendJSON(dst []byte, row query.Row, i int, column query.Column) []byte {
	bare := column.Numeric || column.Type == "boolean"
	if row.IsNull(i) {
		return append(dst, "null"...)
	} else if column.Type == "double" {
		f := row.Value(i).(float64)
		bare = !math.IsNaN(f) && !math.IsInf(f, 0)
	}
	start := len(dst)
	if dst = row.AppendText(dst, i); bare {
		return dst
	}
	return append(dst[:start], marshal(string(dst[start:]))...)
}

// Text adds an explanation or a description.
func (r *Report) Text(text string) error {
	r.beginResult("text", marshal(text))
	return r.write([]byte("}"))
}

// Ran adds a job to the totals.
func (r *Report) Ran(outcome query.Outcome) {
	t, s := &r.totals, outcome.Summary
	t.InputRecords, t.OutputRecords = t.InputRecords+s.InputRecords, t.OutputRecords+s.OutputRecords
	t.ShuffledBytes, t.SpilledBytes = t.ShuffledBytes+s.ShuffledBytes, t.SpilledBytes+s.SpilledBytes
	t.Tasks, t.FailedAttempts, t.Jobs = t.Tasks+s.Tasks, t.FailedAttempts+s.FailedAttempts, append(t.Jobs, s)
	for field, n := range outcome.BadFields {
		t.BadFields[field] += n
	}
}

// Close ends the object. It writes nothing for scripts that failed before they had a result.
func (r *Report) Close(seconds float64, failure error) error {
	if r.totals.Seconds = seconds; failure != nil {
		r.totals.Error = failure.Error()
	}
	if r.results == 0 && failure != nil {
		return nil
	} else if r.results == 0 {
		_ = r.write([]byte(`{"results":[`))
	}
	_ = r.write([]byte("],"), marshal(r.totals)[len("{"):], []byte("\n"))
	return r.out.Flush()
}

func marshal[T string | []query.Column | totals](value T) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // these types have no value that JSON lacks
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}
