package streaming

import (
	"bytes"
	"io"
	"strconv"
	"strings"
)

// How much of a failed program's standard error is in the job's error.
const tailBytes, tailLines = 2 << 10, 15

// reporterPrefix starts the lines that set counters and the status, unless a property names another.
const reporterPrefix = "reporter:"

// A reporter reads a program's standard error. It obeys the lines that set
// counters and the status, and logs the others.
type reporter struct {
	task   Task
	log    io.Writer
	prefix []byte

	plain []byte // lines that wait for the log
	tail  []byte
}

func (r *reporter) read(lines []byte) {
	r.plain = r.plain[:0]
	for line := range bytes.Lines(lines) {
		if order, ok := bytes.CutPrefix(line, r.prefix); !ok || !r.obey(string(order)) {
			r.plain = append(r.plain, line...)
		}
	}
	if len(r.plain) > 0 {
		_, _ = r.log.Write(r.plain) // a full log does not fail the task
		r.tail = append(r.tail, r.plain...)
		r.tail = r.tail[:copy(r.tail, r.tail[max(len(r.tail)-tailBytes, 0):])]
	}
}

// obey reports whether it understood counter:GROUP,NAME,AMOUNT or status:TEXT.
func (r *reporter) obey(order string) bool {
	if status, ok := strings.CutPrefix(order, "status:"); ok {
		r.task.SetStatus(printable(strings.TrimSpace(status)))
		return true
	}
	counter, ok := strings.CutPrefix(order, "counter:")
	fields := strings.Split(counter, ",")
	if !ok || len(fields) != 3 {
		return false
	}
	amount, err := strconv.ParseInt(strings.TrimSpace(fields[2]), 10, 64)
	if err == nil {
		r.task.Count(printable(strings.TrimSpace(fields[0])+"."+strings.TrimSpace(fields[1])), amount)
	}
	return err == nil
}

func (r *reporter) lastLines() []string {
	lines := strings.FieldsFunc(printable(string(r.tail)), func(c rune) bool { return c == '\n' || c == '\r' })
	return lines[max(len(lines)-tailLines, 0):]
}

// printable makes a program's bytes fit for messages, which must be UTF-8.
func printable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
