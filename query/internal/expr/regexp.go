package expr

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf16"
)

// posixClasses are ASCII's in Java. Go lacks some, and takes others for Unicode's.
var posixClasses = strings.Fields("Lower Upper ASCII Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space")

// compileRegexp accepts the part of Java's syntax that Go can give the same meaning.
func compileRegexp(source string) (*regexp.Regexp, error) {
	var translated strings.Builder
	for rest, inClass := source, false; rest != ""; {
		text, used := rest[:1], 1
		switch {
		case rest[0] == '\\':
			text, used = translateEscape(rest, inClass)
		case inClass && (rest[0] == '[' || strings.HasPrefix(rest, "&&")):
			return nil, errors.New(`the regular expression nests or intersects classes of characters, which is not supported; write \[ or \& for the character`)
		case rest[0] == '[' || rest[0] == ']':
			inClass = rest[0] == '['
		}
		translated.WriteString(text)
		rest = rest[used:]
	}
	re, err := regexp.Compile(translated.String())
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("the regular expression has %s at '%s'; the syntax is RE2's, without lookaround or backreferences", problem.Code, problem.Expr)
	}
	return re, err
}

// translateEscape returns Go's form of the escape that source starts with, and the length of Java's.
func translateEscape(source string, inClass bool) (text string, used int) {
	switch start := source[:min(2, len(source))]; start {
	case `\Q`:
		quoted, _, _ := strings.Cut(source, `\E`)
		used = min(len(quoted)+2, len(source))
		return source[:used], used
	case `\u`:
		digits := source[2:min(6, len(source))]
		if r, err := strconv.ParseUint(digits, 16, 16); err == nil && len(digits) == 4 && !utf16.IsSurrogate(rune(r)) {
			return `\x{` + digits + `}`, 6
		}
	case `\p`, `\P`:
		for _, name := range posixClasses {
			if !strings.HasPrefix(source[2:], "{"+name+"}") {
				continue
			}
			if text = "[:" + strings.ToLower(name) + ":]"; start == `\P` {
				text = "[:^" + text[2:]
			}
			if !inClass {
				text = "[" + text + "]"
			}
			return text, len(name) + 4
		}
	}
	used = min(2, len(source))
	return source[:used], used
}
