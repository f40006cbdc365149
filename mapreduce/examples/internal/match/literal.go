package match

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// requiredText returns the longest literal that every match of re must hold.
func requiredText(re *syntax.Regexp) (longest []byte) {
	switch re.Op {
	case syntax.OpLiteral:
		// U+FFFD matches any byte that is not UTF-8, and is what a surrogate becomes.
		text := []byte(string(re.Rune))
		if re.Flags&syntax.FoldCase == 0 && !slices.Contains(bytes.Runes(text), utf8.RuneError) {
			return text
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		for _, sub := range re.Sub {
			if text := requiredText(sub); len(text) > len(longest) && (re.Op != syntax.OpRepeat || re.Min > 0) {
				longest = text
			}
		}
	default:
	}
	return longest
}

// A literal is sought by its rarest byte, for which the processor can skim.
type literal struct {
	text   []byte
	rarest int
	stale  int // bytes until the rarest is chosen again
}

// study keeps the choice of the rarest byte true to the input.
func (l *literal) study(input []byte) {
	const sample, period = 16 << 10, 64
	if l.stale -= len(input); l.stale > 0 {
		return
	}
	input = input[:min(len(input), sample)]
	l.stale = period * len(input)
	least := len(input) + 1
	for i := range l.text {
		if n := bytes.Count(input, l.text[i:i+1]); n < least {
			l.rarest, least = i, n
		}
	}
}

// index returns where the literal next is in input, from an offset, or -1.
func (l *literal) index(input []byte, from int) int {
	for from+len(l.text) <= len(input) {
		i := bytes.IndexByte(input[from+l.rarest:], l.text[l.rarest])
		if i < 0 {
			break
		}
		if from += i; bytes.HasPrefix(input[from:], l.text) {
			return from
		}
		from++
	}
	return -1
}
