package match

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A literal is plain text. If its case is folded, it is ASCII in lower case.
type literal struct {
	text   []byte
	folded bool
}

const maxLiterals = 8

// required returns literals of which every match of re holds one, or nil.
func required(re *syntax.Regexp) (best []literal) {
	switch re.Op {
	case syntax.OpLiteral:
		return longestPlain(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			some := required(sub)
			if best = append(best, some...); some == nil || len(best) > maxLiterals {
				return nil
			}
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		for _, sub := range re.Sub {
			if some := required(sub); shortest(some) > shortest(best) && (re.Op != syntax.OpRepeat || re.Min > 0) {
				best = some
			}
		}
	default:
	}
	return best
}

func shortest(literals []literal) int {
	if literals == nil {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b literal) int { return len(a.text) - len(b.text) }).text)
}

// longestPlain returns the longest stretch of runes that can be sought as bytes.
func longestPlain(runes []rune, folded bool) (best []literal) {
	var text []byte
	for _, r := range runes {
		// U+FFFD matches any byte that is not UTF-8, and K and S have twins beyond ASCII.
		plain := r != utf8.RuneError && utf8.ValidRune(r)
		if folded {
			twin := unicode.SimpleFold(r)
			r, plain = unicode.ToLower(r), max(r, twin, unicode.SimpleFold(twin)) < utf8.RuneSelf
		}
		if !plain {
			text = nil
		} else if text = utf8.AppendRune(text, r); len(text) > shortest(best) {
			best = []literal{{text, folded}}
		}
	}
	return best
}

// A filter finds literals by their rarest bytes, for which the processor can skim.
type filter struct {
	literals []literal
	probes   []probe // none, if those bytes are too common to help
	stale    int     // bytes of input until the probes are chosen again
}

// A probe finds a literal that has a given byte at a given offset.
type probe struct {
	literal
	rare   byte
	offset int
	next   int // where it last found the literal
}

// begin readies the filter for an input, and reports whether it will help.
func (f *filter) begin(input []byte) bool {
	const sample, period, leastGap = 16 << 10, 64, 12
	if f.stale -= len(input); f.stale <= 0 {
		seen := input[:min(len(input), sample)]
		f.probes, f.stale = f.probes[:0], period*len(seen)
		stops := 0
		for _, l := range f.literals {
			stops += f.addProbes(l, seen)
		}
		if stops > 2+len(seen)/leastGap {
			f.probes = f.probes[:0]
		}
	}
	for i := range f.probes {
		f.probes[i].next = -1
	}
	return len(f.probes) > 0
}

// addProbes returns how often the new probes would stop in sample.
func (f *filter) addProbes(l literal, sample []byte) (stops int) {
	var best []probe
	for i, b := range l.text {
		probes := []probe{{literal: l, rare: b, offset: i}}
		if l.folded && 'a' <= b && b <= 'z' {
			probes = append(probes, probe{literal: l, rare: b - 'a' + 'A', offset: i})
		}
		n := 0
		for _, p := range probes {
			n += bytes.Count(sample, []byte{p.rare})
		}
		if i == 0 || n < stops {
			best, stops = probes, n
		}
	}
	f.probes = append(f.probes, best...)
	return stops
}

// index returns where a literal next is in input, or len(input). from never falls.
func (f *filter) index(input []byte, from int) int {
	first := len(input)
	for i := range f.probes {
		p := &f.probes[i]
		if p.next < from {
			p.next = p.index(input, from)
		}
		first = min(first, p.next)
	}
	return first
}

func (p *probe) index(input []byte, from int) int {
	for last := len(input) - len(p.text); from <= last; from++ {
		i := bytes.IndexByte(input[from+p.offset:last+p.offset+1], p.rare)
		if i < 0 {
			break
		}
		from += i
		found := input[from : from+len(p.text)]
		if found[0]|' ' == p.text[0]|' ' && (bytes.Equal(found, p.text) || p.folded && bytes.EqualFold(found, p.text)) {
			return from
		}
	}
	return len(input)
}
