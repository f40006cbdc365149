package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/query/internal/column"
)

func init() {
	define(map[string]binder{
		"length char_length character_length": each("string -> int", func(r *row) { r.setInt(length(r.text(0))) }),

		"octet_length":     each("string -> int", func(r *row) { r.setInt(int64(len(r.text(0)))) }),
		"concat":           each("string... -> string", concat),
		"concat_ws":        lenient(each("string, string... -> string", concatWith)),
		"substr substring": each("string, int, int? -> string", substring),
		"substring_index":  each("string, string, int -> string", substringIndex),
		"split_part":       each("string, string, int -> string", splitPart),
		"instr":            each("string, string -> int", func(r *row) { r.setInt(locate(r.text(1), r.text(0), 1)) }),
		"locate":           each("string, string, int? -> int", func(r *row) { r.setInt(locate(r.text(0), r.text(1), r.thirdOr(1))) }),
		"find_in_set":      each("string, string -> int", findInSet),
		"replace":          each("string, string, string -> string", replace),
		"translate":        each("string, string, string -> string", translate),
		"reverse":          each("string -> string", reverse),
		"trim":             each("string -> string", func(r *row) { r.put(bytes.Trim(r.text(0), " ")) }),
		"ltrim":            each("string -> string", func(r *row) { r.put(bytes.TrimLeft(r.text(0), " ")) }),
		"rtrim":            each("string -> string", func(r *row) { r.put(bytes.TrimRight(r.text(0), " ")) }),
		"upper ucase":      changeCase(func(_, c rune) rune { return unicode.ToUpper(c) }),
		"lower lcase":      changeCase(func(_, c rune) rune { return unicode.ToLower(c) }),
		"initcap":          changeCase(capitalize),
		"lpad":             pad(true),
		"rpad":             pad(false),
		"repeat":           fallible(each("string, int -> string", func(r *row) { r.repeat(r.text(0), r.int(1)) })),
		"space":            fallible(each("int -> string", func(r *row) { r.repeat([]byte{' '}, r.int(0)) })),
		"ascii":            each("string -> int", firstCode),
		"chr":              each("int -> string", character),
		"hex":              shorthand("any", bindHex),
		"md5":              each("string -> string", func(r *row) { sum := md5.Sum(r.text(0)); r.out.Text = hex.AppendEncode(r.out.Text, sum[:]) }),
		"sha1 sha":         each("string -> string", func(r *row) { sum := sha1.Sum(r.text(0)); r.out.Text = hex.AppendEncode(r.out.Text, sum[:]) }),
	})
}

// length counts characters. Here and below, a byte that is not UTF-8 is a character, and is kept.
func length(s []byte) int64 { return int64(utf8.RuneCount(s)) }

// cut splits s after n characters, or at its end.
func cut(s []byte, n int64) (head, tail []byte) {
	end := 0
	for ; n > 0 && end < len(s); n-- {
		_, size := utf8.DecodeRune(s[end:])
		end += size
	}
	return s[:end], s[end:]
}

func concat(r *row) {
	for i := range r.args {
		r.put(r.text(i))
	}
}

func concatWith(r *row) {
	if r.args[0].IsNull(r.i) {
		r.setNull()
		return
	}
	var separator []byte
	for _, v := range r.args[1:] {
		if !v.IsNull(r.i) {
			r.put(separator)
			r.put(v.Bytes[r.i])
			separator = r.text(0)
		}
	}
}

func substring(r *row) {
	s, start := r.text(0), r.int(1)
	if start < 0 {
		if start += length(s) + 1; start <= 0 {
			return
		}
	}
	_, s = cut(s, start-1)
	s, _ = cut(s, r.thirdOr(math.MaxInt64))
	r.put(s)
}

func substringIndex(r *row) {
	s, delimiter, count := r.text(0), r.text(1), r.int(2)
	if count == 0 || len(delimiter) == 0 {
		return
	}
	start, end := 0, len(s)
	for at := -1; count > 0; count-- { // as in Hive, delimiters may overlap
		i := bytes.Index(s[at+1:], delimiter)
		if at += i + 1; i < 0 {
			break
		} else if count == 1 {
			end = at
		}
	}
	for limit := len(s); count < 0; count++ {
		i := bytes.LastIndex(s[:limit], delimiter)
		if limit = i + len(delimiter) - 1; i < 0 {
			break
		} else if count == -1 {
			start = i + len(delimiter)
		}
	}
	r.put(s[start:end])
}

func splitPart(r *row) {
	rest, delimiter, n := r.text(0), r.text(1), r.int(2)
	found := n > 0 && len(delimiter) > 0
	for ; found && n > 1; n-- {
		_, rest, found = bytes.Cut(rest, delimiter)
	}
	if part, _, _ := bytes.Cut(rest, delimiter); found {
		r.put(part)
	} else {
		r.setNull()
	}
}

func locate(wanted, s []byte, start int64) int64 {
	if start < 1 || start > 1 && start > length(s)+1 {
		return 0
	}
	_, s = cut(s, start-1)
	if before, _, found := bytes.Cut(s, wanted); found {
		return start + length(before)
	}
	return 0
}

func findInSet(r *row) {
	r.setInt(0)
	for n, rest, more := int64(1), r.text(1), true; more; n++ {
		var item []byte
		if item, rest, more = bytes.Cut(rest, []byte{','}); bytes.Equal(item, r.text(0)) {
			r.setInt(n)
			return
		}
	}
}

func replace(r *row) {
	s, old := r.text(0), r.text(1)
	for i := bytes.Index(s, old); i >= 0 && len(old) > 0; i = bytes.Index(s, old) {
		r.put(s[:i])
		r.put(r.text(2))
		s = s[i+len(old):]
	}
	r.put(s)
}

func translate(r *row) {
	for c, rest := cut(r.text(0), 1); len(c) > 0; c, rest = cut(rest, 1) {
		if at := locate(c, r.text(1), 1); at > 0 {
			_, c = cut(r.text(2), at-1)
			c, _ = cut(c, 1)
		}
		r.put(c)
	}
}

func reverse(r *row) {
	for s := r.text(0); len(s) > 0; {
		_, size := utf8.DecodeLastRune(s)
		r.put(s[len(s)-size:])
		s = s[:len(s)-size]
	}
}

func changeCase(change func(previous, c rune) rune) binder {
	return each("string -> string", func(r *row) {
		for s, previous := r.text(0), ' '; len(s) > 0; {
			c, size := utf8.DecodeRune(s)
			if c == utf8.RuneError {
				r.put(s[:size])
			} else {
				r.out.Text = utf8.AppendRune(r.out.Text, change(previous, c))
			}
			s, previous = s[size:], c
		}
	})
}

func capitalize(previous, c rune) rune {
	if unicode.IsSpace(previous) {
		return unicode.ToTitle(c)
	}
	return unicode.ToLower(c)
}

func pad(left bool) binder {
	return fallible(each("string, int, string -> string", func(r *row) {
		width, padding := r.int(1), r.text(2)
		if width < 0 || len(padding) == 0 {
			r.setNull()
			return
		}
		s, _ := cut(r.text(0), width)
		missing := width - length(s)
		last, _ := cut(padding, missing%length(padding))
		if !left {
			r.put(s)
		}
		r.repeat(padding, missing/length(padding))
		if r.put(last); left {
			r.put(s)
		}
	}))
}

func (r *row) repeat(s []byte, times int64) {
	if len(s) > 0 && times > maxText/int64(len(s)) {
		r.err = errTooMuchText
	}
	for ; times > 0 && len(s) > 0 && r.err == nil; times-- {
		r.put(s)
	}
}

func firstCode(r *row) {
	c, size := utf8.DecodeRune(r.text(0))
	r.setInt(int64(c) * bit(size > 0))
}

func character(r *row) {
	if code := r.int(0); code >= 0 {
		r.out.Text = utf8.AppendRune(r.out.Text, rune(code%256))
	}
}

func bindHex(c *call) error {
	if c.args[0].Type.Kind == column.String {
		return each("string -> string", func(r *row) { r.put(fmt.Appendf(nil, "%X", r.text(0))) })(c)
	}
	return each("int -> string", func(r *row) { r.put(fmt.Appendf(nil, "%X", uint64(r.int(0)))) })(c)
}
