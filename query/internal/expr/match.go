package expr

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

func init() {
	define(map[string]binder{
		"like":           withPattern("string, string -> boolean", compileLike, func(r *row, p likePattern) { r.setInt(bit(p.matches(r.text(0)))) }),
		"rlike":          withPattern("string, string -> boolean", compileRegexp, func(r *row, re *regexp.Regexp) { r.setInt(bit(re.Match(r.text(0)))) }),
		"regexp_extract": fallible(withPattern("string, string, int? -> string", compileRegexp, extractGroup)),
		"regexp_replace": fallible(withPattern("string, string, string -> string", compileRegexp, replaceMatches)),
		"$split":         withPattern("string, string, int -> string", compileRegexp, splitItem),
	})
}

// A likePattern is the stretches before, between and after its percent signs.
type likePattern []stretch

// A stretch is the texts before, between and after its underscores.
type stretch [][]byte

func compileLike(source string) (likePattern, error) {
	p := likePattern{{nil}}
	for i := 0; i < len(source); i++ {
		last := &p[len(p)-1]
		switch source[i] {
		case '%':
			p = append(p, stretch{nil})
		case '_':
			*last = append(*last, nil)
		default:
			if strings.HasPrefix(source[i:], `\%`) || strings.HasPrefix(source[i:], `\_`) {
				i++
			}
			(*last)[len(*last)-1] = append((*last)[len(*last)-1], source[i])
		}
	}
	return p, nil
}

// matches takes each stretch where it first occurs, which never needs undoing.
func (p likePattern) matches(s []byte) bool {
	s, ok := p[0].cutPrefix(s)
	if len(p) == 1 {
		return ok && len(s) == 0
	}
	for i := 1; ok && i < len(p)-1; i++ {
		s, ok = p[i].skipPast(s)
	}
	return ok && p[len(p)-1].ends(s)
}

func (t stretch) cutPrefix(s []byte) (rest []byte, ok bool) {
	rest, ok = bytes.CutPrefix(s, t[0])
	for i := 1; ok && i < len(t); i++ {
		_, size := utf8.DecodeRune(rest)
		rest, ok = bytes.CutPrefix(rest[size:], t[i])
		ok = ok && size > 0
	}
	return rest, ok
}

func (t stretch) skipPast(s []byte) (rest []byte, ok bool) {
	for {
		i := bytes.Index(s, t[0])
		if i < 0 {
			return nil, false
		}
		if rest, ok = t.cutPrefix(s[i:]); ok || len(s) == 0 {
			return rest, ok
		}
		_, s = cut(s[i:], 1)
	}
}

func (t stretch) ends(s []byte) bool {
	s, ok := bytes.CutSuffix(s, t[len(t)-1])
	for i := len(t) - 2; ok && i >= 0; i-- {
		_, size := utf8.DecodeLastRune(s)
		s, ok = bytes.CutSuffix(s[:len(s)-size], t[i])
		ok = ok && size > 0
	}
	return ok
}

// putGroup appends a group of a match, and reports whether it took part.
func (r *row) putGroup(match []int, group int64) bool {
	if group < 0 || group >= int64(len(match)/2) {
		r.err = fmt.Errorf("the regular expression '%s' has no group %d; group 0 is the whole match", r.text(1), group)
		return false
	}
	start, end := match[2*group], match[2*group+1]
	if start >= 0 {
		r.put(r.text(0)[start:end])
	}
	return start >= 0
}

func extractGroup(r *row, re *regexp.Regexp) {
	if match := re.FindSubmatchIndex(r.text(0)); match != nil && !r.putGroup(match, r.thirdOr(1)) {
		r.setNull()
	}
}

// replaceMatches reads the replacement as Java does: $1 is a group, and a backslash quotes.
func replaceMatches(r *row, re *regexp.Regexp) {
	s, template, done := r.text(0), r.text(2), 0
	isDigit := func(i int) bool { return i < len(template) && template[i]-'0' <= 9 }
	for _, match := range re.FindAllSubmatchIndex(s, -1) {
		r.put(s[done:match[0]])
		for i := 0; i < len(template) && r.err == nil; i++ {
			switch {
			case template[i] == '$' && isDigit(i+1):
				group := 0
				for first := true; isDigit(i+1) && (first || 10*group+int(template[i+1]-'0') <= re.NumSubexp()); first = false {
					i++
					group = 10*group + int(template[i]-'0')
				}
				r.putGroup(match, int64(group))
			case template[i] == '$':
				r.err = fmt.Errorf(`the replacement '%s' has a $ without a group's number; write \$ for the sign`, template)
			case template[i] == '\\' && i+1 < len(template):
				i++
				fallthrough
			default:
				r.put(template[i : i+1])
			}
		}
		done = match[1]
	}
	r.put(s[done:])
}

// splitItem is Hive's split(s, pattern)[index].
func splitItem(r *row, re *regexp.Regexp) {
	s, index, start := r.text(0), r.int(2), 0
	for _, match := range re.FindAllIndex(s, -1) {
		if match[1] == 0 { // Java makes no item of an empty match at the start
			continue
		}
		if index == 0 {
			s = s[:match[0]]
		}
		if index <= 0 {
			break
		}
		index, start = index-1, match[1]
	}
	if index == 0 {
		r.put(s[start:])
	} else {
		r.setNull()
	}
}
