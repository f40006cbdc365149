package format

import (
	"bytes"
	"fmt"
	"slices"
)

// In rewritten text one of these follows each field.
const (
	plainField   = 'p'
	literalField = 'l' // it had quotes or escapes, so it is neither NULL nor a blank line
)

const askMultiline = "give the table the property 'multiLine'='true', or in Pig pass 'YES_MULTILINE'"

func (l *lines) literal(end uint32) bool { return len(l.rewritten) > 0 && l.data[end] == literalField }

// A dialect is a format made ready for looking at each byte.
type dialect struct {
	separator, quote, escape byte
	special                  [256]bool // those three, and line ends
}

func (f Format) dialect() *dialect {
	d := &dialect{separator: f.Separator, quote: f.quote(), escape: f.escape()}
	d.special[d.quote], d.special[d.escape] = true, true
	d.special[0] = false // which stands for none
	d.special[d.separator], d.special['\n'], d.special['\r'] = true, true, true
	return d
}

// ordinary returns how many bytes at the start of text are not special.
func (d *dialect) ordinary(text []byte) (n int) {
	for n < len(text) && !d.special[text[n]] {
		n++
	}
	return n
}

func (d *dialect) endsField(c byte) bool { return c == d.separator || c == '\n' }

// spaces returns how many spaces text starts with, which may stand around quotes.
func (d *dialect) spaces(text []byte) (n int) {
	for text[n] == ' ' && !d.special[' '] {
		n++
	}
	return n
}

// rewrite is [lines.index] for text with quotes or escapes. It returns how much of the
// text it has used: a row whose quote is still open at the end is left for later.
func (l *lines) rewrite() (used int, err error) {
	d, out := l.format.dialect(), l.rewritten
	defer func() { l.rewritten = slices.Grow(out, 8) }() // numbers are read a word at a time
	for at := 0; at < len(l.text); {
		text, start, n := l.text[at:], len(out), 0
		if open := d.spaces(text); d.quote != 0 && text[open] == d.quote {
			out, n = d.appendQuoted(out, text, open+1)
			switch {
			case !l.multiline && bytes.IndexByte(text[:n], '\n') >= 0:
				return used, fmt.Errorf("a quote is open at the end of the line %s, in a file of over %d MiB, which tasks share; "+
					"if fields hold line ends, "+askMultiline, excerpt(l.text[used:]), MaxWholeCSV>>20)
			case n == len(text):
				return used, nil
			case d.endsField(text[n]):
			case bytes.IndexByte(text[:n], d.separator) >= 0 || bytes.IndexByte(text[:n], '\n') >= 0 || bytes.Contains(text[:n], []byte{'\\', d.quote}):
				return used, fmt.Errorf("text follows a closing quote in the row %s; double each quote inside a quoted field, "+
					"or in HiveQL declare quoteChar and escapeChar", excerpt(l.text[used:]))
			default: // the field only starts with something in quotes
				out, n = out[:start], 0
			}
		}
		if n == 0 {
			if out, n = d.appendUnquoted(out, text); string(text[:n]) == l.format.Null {
				out = append(out[:start], text[:n]...)
			}
		}
		kind := byte(plainField)
		if len(out)-start != n {
			kind = literalField
		}
		l.marks, out = append(l.marks, uint32(len(out))), append(out, kind)
		if at += n + 1; text[n] == '\n' {
			l.firsts, used = append(l.firsts, uint32(len(l.marks)-1)), at
		}
	}
	return used, nil
}

// appendQuoted appends the value that starts at text[at], and returns the index of what
// follows its closing quote and any spaces. That is the length if the quote stays open.
func (d *dialect) appendQuoted(dst, text []byte, at int) (_ []byte, end int) {
	for ; at < len(text); at++ {
		n := d.ordinary(text[at:])
		dst, at = append(dst, text[at:at+n]...), at+n
		c := text[at]
		switch {
		case c == d.quote && text[at+1] == d.quote:
			at++
		case c == d.quote:
			return dst, at + 1 + d.spaces(text[at+1:])
		case c == d.escape && c != 0:
			c, at = d.unescape(text, at)
		}
		dst = append(dst, c)
	}
	return dst, len(text)
}

// appendUnquoted appends the value that text starts with, and returns where it ends.
func (d *dialect) appendUnquoted(dst, text []byte) (_ []byte, end int) {
	for at := 0; ; at++ {
		n := d.ordinary(text[at:])
		dst, at = append(dst, text[at:at+n]...), at+n
		c := text[at]
		if d.endsField(c) {
			return dst, at
		} else if c == d.escape {
			c, at = d.unescape(text, at)
		}
		dst = append(dst, c)
	}
}

// unescape returns what the escape at text[at] stands for, and the index of its last byte.
// Delimited text follows Hive. In CSV an escape is itself unless a special character follows.
func (d *dialect) unescape(text []byte, at int) (c byte, last int) {
	switch c = text[at+1]; {
	case c == '\n' || d.quote != 0 && !d.special[c]:
		return d.escape, at
	case c == 'n' && d.quote == 0:
		c = '\n'
	case c == 'r' && d.quote == 0:
		c = '\r'
	}
	return c, at + 1
}

func unclosed(row []byte) error {
	return fmt.Errorf("a quote is not closed in the row %s; close it, or in HiveQL declare quoteChar and escapeChar", excerpt(row))
}

// excerpt quotes the start of a line.
func excerpt(text []byte) string {
	line, _, _ := bytes.Cut(text, []byte{'\n'})
	return fmt.Sprintf("%.80q", line)
}
