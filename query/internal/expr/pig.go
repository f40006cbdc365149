package expr

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"strings"

	"github.com/sluice/sluice/query/internal/column"
)

// Those of Pig's functions that differ from Hive's. They count from 0, and follow Java.
func init() {
	define(map[string]binder{
		"$trim":       each("string -> string", func(r *row) { r.put(bytes.TrimFunc(r.text(0), func(c rune) bool { return c <= ' ' })) }),
		"$substring":  each("string, int, int -> string", slice),
		"$indexof":    each("string, string, int? -> int", func(r *row) { r.setInt(locate(r.text(1), r.text(0), max(r.thirdOr(0), 0)+1) - 1) }),
		"$startswith": stringTest(bytes.HasPrefix),
		"$endswith":   stringTest(bytes.HasSuffix),
		"$equalfold":  stringTest(bytes.EqualFold),
		"$ucfirst":    changeFirst(bytes.ToUpper),
		"$lcfirst":    changeFirst(bytes.ToLower),
		"$extract":    withPattern("string, string, int -> string", compileRegexp, extractOrNull),
		"$groups":     shorthand("string, string", bindGroups),
		"$strsplit":   withPattern("string, string, int? -> string", compileRegexp, splitIntoLines),

		"$floor": each("double -> double", func(r *row) { r.setDouble(math.Floor(r.double(0))) }),
		"$ceil":  each("double -> double", func(r *row) { r.setDouble(math.Ceil(r.double(0))) }),
		"$round": fallible(each("double -> bigint", func(r *row) {
			whole := math.Floor(r.double(0))
			r.setOrFail(wholeOf(whole + float64(bit(r.double(0)-whole >= 0.5))))
		})),
		"$millis": each("timestamp -> bigint", func(r *row) { r.setInt(floorDiv(r.int(0), 1000)) }),
	})
}

func stringTest(test func(a, b []byte) bool) binder {
	return each("string, string -> boolean", func(r *row) { r.setInt(bit(test(r.text(0), r.text(1)))) })
}

func changeFirst(change func([]byte) []byte) binder {
	return each("string -> string", func(r *row) {
		first, rest := cut(r.text(0), 1)
		r.put(change(first))
		r.put(rest)
	})
}

// slice gives the characters from a start up to an end, which may be beyond the last.
func slice(r *row) {
	s, start, end := r.text(0), r.int(1), r.int(2)
	if start < 0 || end < start || start > length(s) {
		r.setNull()
		return
	}
	s, _ = cut(s, end)
	_, s = cut(s, start)
	r.put(s)
}

func extractOrNull(r *row, re *regexp.Regexp) {
	match, group := re.FindSubmatchIndex(r.text(0)), r.int(2)
	if group < 0 || group >= int64(len(match)/2) || !r.putGroup(match, group) {
		r.setNull()
	}
}

// bindGroups makes a tuple of the groups of a match.
func bindGroups(c *call) error {
	if c.args[1].varies() {
		return errors.New("the regular expression must be a constant")
	}
	re, err := compileRegexp(string(c.args[1].Value.Bytes))
	if err != nil {
		return err
	} else if re.NumSubexp() == 0 {
		return errors.New("the regular expression has no group in parentheses")
	}
	c.result = column.Type{Kind: column.Tuple}
	for range re.NumSubexp() {
		c.result.Fields = append(c.result.Fields, column.Field{Type: text})
	}
	groups := &column.Vector{Type: text}
	c.run = perRow(func(r *row) {
		match := re.FindSubmatch(r.text(0))
		if groups.Resize(0); match == nil {
			r.setNull()
			return
		}
		for i, group := range match[1:] {
			groups.Append(column.Value{Bytes: group, Null: group == nil})
			r.putEncoded(groups, i)
		}
	})
	return nil
}

// splitIntoLines is Java's String.split, with a line feed between the pieces.
func splitIntoLines(r *row, re *regexp.Regexp) {
	s, limit := string(r.text(0)), int(r.thirdOr(0))
	if limit != 0 {
		r.put([]byte(strings.Join(re.Split(s, min(limit, len(s)+1)), "\n")))
	} else {
		r.put([]byte(strings.TrimRight(strings.Join(re.Split(s, -1), "\n"), "\n")))
	}
}
