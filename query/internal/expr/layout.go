package expr

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/query/internal/column"
)

func init() {
	define(map[string]binder{
		"date_format": withPattern("timestamp, string -> string", compileLayout, func(r *row, l layout) { l.format(r, r.int(0)) }),
		"$parse_time": withPattern("string, string -> timestamp", compileLayout, parseTime),

		"from_unixtime":                    shorthand("int, string?", bindFromUnixTime),
		"unix_timestamp to_unix_timestamp": shorthand("any, string?", bindUnixTimestamp),
	})
}

func bindFromUnixTime(c *call) error {
	if len(c.args) == 1 {
		c.args = append(c.args, Literal(text, column.Value{Bytes: []byte("yyyy-MM-dd HH:mm:ss")}))
	}
	return withPattern("int, string -> string", compileLayout, func(r *row, l layout) {
		if days := floorDiv(r.int(0), secondsPerDay); days < column.MinDate || days > column.MaxDate {
			r.setNull()
		} else {
			l.format(r, r.int(0)*microsPerSecond)
		}
	})(c)
}

func bindUnixTimestamp(c *call) (err error) {
	if len(c.args) == 2 && !isMoment(c.args[0].Type) {
		if c.args[0], err = Call("$parse_time", c.args...); err != nil {
			return err
		}
	}
	c.args = c.args[:1]
	return each("timestamp -> bigint", func(r *row) { r.setInt(floorDiv(r.int(0), microsPerSecond)) })(c)
}

// A layout is a pattern for times in Java's notation, such as yyyy-MM-dd.
type layout []layoutItem

// A layoutItem is a letter and how often it is repeated, or else a byte that stands for itself.
type layoutItem struct {
	letter, literal byte
	width           int
}

const layoutLetters = "yMdDHhmsSaEZ"

func compileLayout(source string) (l layout, _ error) {
	for i, quoted := 0, false; i < len(source); i++ {
		switch c := source[i]; {
		case strings.HasPrefix(source[i:], "''"):
			l = append(l, layoutItem{literal: c})
			i++
		case c == '\'':
			quoted = !quoted
		case quoted || (c|0x20)-'a' >= 26:
			l = append(l, layoutItem{literal: c})
		case strings.IndexByte(layoutLetters, c) < 0:
			return nil, fmt.Errorf("the letter %c of the pattern '%s' is not supported; use those of %s, or put it in quotes", c, source, layoutLetters)
		case i > 0 && source[i-1] == c:
			l[len(l)-1].width++
		default:
			l = append(l, layoutItem{letter: c, width: 1})
		}
	}
	return l, nil
}

// word returns what an item that is not a number says of a time, or else nothing.
func (item layoutItem) word(t time.Time) (word string) {
	switch {
	case item.letter == 'a':
		return [...]string{"AM", "PM"}[t.Hour()/12]
	case item.letter == 'E':
		word = t.Weekday().String()
	case item.letter == 'M' && item.width >= 3:
		word = t.Month().String()
	default:
		return ""
	}
	if item.width <= 3 {
		return word[:3]
	}
	return word
}

func (l layout) format(r *row, micros int64) {
	t := time.UnixMicro(micros).UTC()
	for _, item := range l {
		switch word := item.word(t); {
		case word != "":
			r.put([]byte(word))
		case item.letter == 0:
			r.put([]byte{item.literal})
		case item.letter == 'Z':
			r.put([]byte("+0000"))
		case item.letter == 'S':
			digits, _ := powerOfTen(9 - min(item.width, 9))
			r.putNumber(t.Nanosecond()/int(digits), min(item.width, 9))
		case item.letter == 'y' && item.width == 2:
			r.putNumber(t.Year()%100, 2)
		default:
			numbers := [...]int{t.Year(), int(t.Month()), t.Day(), t.YearDay(), t.Hour(), (t.Hour()+11)%12 + 1, t.Minute(), t.Second()}
			r.putNumber(numbers[strings.IndexByte(layoutLetters, item.letter)], item.width)
		}
	}
}

func (r *row) putNumber(n, width int) {
	if n >= 10 {
		r.putNumber(n/10, width-1)
	} else {
		r.repeat([]byte{'0'}, int64(width-1))
	}
	r.put([]byte{byte('0' + n%10)})
}

// parseTime gives NULL for a text that does not start with a real time in the layout.
func parseTime(r *row, l layout) {
	s, ok := r.text(0), true
	fields := [...]int{'y': 1970, 'M': 1, 'd': 1}
	for i := 0; i < len(l) && ok; i++ {
		abuts := i+1 < len(l) && l[i+1].isNumber()
		fields[l[i].letter], s, ok = l[i].read(s, abuts)
	}
	year, month, day := fields['y'], fields['M'], fields['d']
	if fields['h'] > 0 {
		fields['H'] = fields['h']%12 + 12*fields['a']
	}
	if !ok || len(s) > 0 && s[0]-'0' <= 9 || year > 9999 || month < 1 || month > 12 || day < 1 || day > column.DaysIn(year, month) ||
		fields['D'] > 337+column.DaysIn(year, 2) || fields['h'] > 12 || fields['H'] > 23 || fields['m'] > 59 || fields['s'] > 59 {
		r.setNull()
		return
	}
	if fields['D'] > 0 {
		month, day = 1, fields['D']
	}
	seconds := column.Days(year, month, day)*secondsPerDay + int64((60*fields['H']+fields['m']-fields['Z'])*60+fields['s'])
	r.setMoment(column.SplitTimestamp(seconds*microsPerSecond + int64(fields['S'])))
}

func (item layoutItem) isNumber() bool {
	return item.letter != 0 && item.letter != 'Z' && item.word(time.Time{}) == ""
}

// read returns the value that s starts with. A number that abuts the next has exactly its item's width.
func (item layoutItem) read(s []byte, abuts bool) (value int, rest []byte, ok bool) {
	switch {
	case item.letter == 0:
		rest, ok = bytes.CutPrefix(s, []byte{item.literal})
		return 0, rest, ok
	case item.letter == 'Z':
		return column.CutOffset(s)
	case !item.isNumber():
		return item.readWord(s)
	}
	most := item.width
	if !abuts {
		most = max(most, 2+2*int(bit(item.letter == 'y' && most != 2))+int(bit(item.letter == 'D')))
	}
	s = bytes.TrimLeft(s, " ") // as syslog pads its days
	value, digits := leadingNumber(s, min(most, 9))
	switch {
	case item.letter == 'y' && item.width == 2:
		value += 2000
	case item.letter == 'S':
		scale, _ := powerOfTen(9 - digits)
		value = value * int(scale) / 1000
	}
	return value, s[digits:], digits == most || digits > 0 && !abuts
}

// readWord returns a month's number, or 1 for PM.
func (item layoutItem) readWord(s []byte) (value int, rest []byte, ok bool) {
	for _, item.width = range [...]int{4, 3} {
		for month := range 12 { // the first days of a year's months fall on every weekday
			t := time.Date(2001, time.Month(month+1), 1, 12*(month%2), 0, 0, 0, time.UTC)
			if word := item.word(t); len(s) >= len(word) && isOneOf(s[:len(word)], word) {
				return month + int(bit(item.letter == 'M')), s[len(word):], true
			}
		}
	}
	return 0, nil, false
}

func leadingNumber(s []byte, most int) (value, digits int) {
	for ; digits < min(len(s), most) && s[digits]-'0' <= 9; digits++ {
		value = 10*value + int(s[digits]-'0')
	}
	return value, digits
}
