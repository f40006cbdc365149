// Package syntax is what the two parsers share: tokens, a cursor over them, and errors
// that point at their cause.
//
// A parser or binder gives up by [Source.Fail], which unwinds to the nearest [Catch].
package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const byteOrderMark = "\uFEFF"

// A Source is a script. Positions in it are offsets of bytes.
type Source struct {
	Name string // of its file, if it has one
	Text string

	// What [Source.Edit] made it from.
	origin *Source
	from   int
	edits  []Edit
}

// NewSource returns a script whose lines end in LF, however they were saved.
func NewSource(name, text string) Source {
	return Source{Name: name, Text: strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")}
}

// An Edit puts Text in the place of the bytes from From up to To.
type Edit struct {
	From, To int
	Text     string
}

// Edit returns a part of s with edits, which are in order, made to it. Its errors
// point into s, which is what the user typed.
func (s Source) Edit(from, to int, edits []Edit) Source {
	var text strings.Builder
	done := from
	for _, edit := range edits {
		text.WriteString(s.Text[done:edit.From])
		text.WriteString(edit.Text)
		done = edit.To
	}
	text.WriteString(s.Text[done:to])
	return Source{Name: s.Name, Text: text.String(), origin: &s, from: from, edits: edits}
}

// An Error is a mistake at a place in a script.
type Error struct {
	Name         string
	Line, Column int    // from 1; columns are characters
	Text         string // of the line
	Err          error
}

// shownWidth is how many characters of a line an error shows on each side of its place.
const shownWidth = 100

func (e *Error) Error() string {
	place := fmt.Sprintf("line %d, column %d", e.Line, e.Column)
	if e.Name != "" {
		place = e.Name + ", " + place
	}
	line := []rune(e.Text)
	at := min(e.Column-1, len(line))
	before, after := string(line[:at]), string(line[at:])
	if at > shownWidth {
		before = "..." + string(line[at-shownWidth:at])
	}
	if len(line) > at+shownWidth {
		after = string(line[at:at+shownWidth]) + "..."
	}
	margin := strings.Repeat(" ", utf8.RuneCountInString(before))
	return fmt.Sprintf("%s: %v\n  %s\n  %s^", place, e.Err, strings.Map(printable, before+after), margin)
}

// printable keeps tabs from moving the caret, and a script from steering the terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an error at a position. The format may use %w.
func (s Source) Errorf(pos int, format string, args ...any) *Error {
	if s.origin != nil {
		pos += s.from
		for _, edit := range s.edits {
			if pos < edit.From+len(edit.Text) {
				pos = min(pos, edit.From)
				break
			}
			pos += edit.To - edit.From - len(edit.Text)
		}
		return s.origin.Errorf(pos, format, args...)
	}
	start := strings.LastIndexByte(s.Text[:pos], '\n') + 1
	line, _, _ := strings.Cut(s.Text[start:], "\n")
	return &Error{
		Name:   s.Name,
		Line:   strings.Count(s.Text[:pos], "\n") + 1,
		Column: utf8.RuneCountInString(strings.TrimPrefix(s.Text[start:pos], byteOrderMark)) + 1,
		Text:   strings.TrimPrefix(line, byteOrderMark),
		Err:    fmt.Errorf(format, args...),
	}
}

// Fail gives up with an error at a position.
func (s Source) Fail(pos int, format string, args ...any) { panic(s.Errorf(pos, format, args...)) }

// Check gives up at a position unless err is nil.
func (s Source) Check(pos int, err error) {
	if err != nil {
		s.Fail(pos, "%w", err)
	}
}

// Catch, when it is deferred, sets *err to the error with which [Source.Fail] gave up.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *Error:
		*err = cause
	default:
		panic(cause)
	}
}
