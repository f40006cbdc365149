package match

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A kind is what ^, $ and \b know of a rune.
type kind byte

const (
	lineEnd kind = iota
	word
	other
	kinds
)

// examples holds a rune of each kind, as [syntax.EmptyOpContext] takes them.
var examples = [kinds]rune{-1, 'a', ' '}

func kindOf(r rune) kind {
	switch {
	case r == '\n':
		return lineEnd
	case syntax.IsWordChar(r):
		return word
	}
	return other
}

// consumes reports whether an instruction takes r. None takes a line end.
func consumes(inst *syntax.Inst, r rune) bool {
	return r != '\n' && len(inst.Rune) > 0 && inst.MatchRune(r)
}

// An alphabet divides the runes into classes that a program cannot tell apart.
type alphabet struct {
	firsts []rune // of the classes from 1; class 0 has no transitions

	// bytes has the classes of ASCII, and 0 for the bytes that must be decoded.
	bytes [256]uint8

	// inside says which bytes can be part of a match.
	inside [256]bool
}

func newAlphabet(program *syntax.Prog) *alphabet {
	a := &alphabet{firsts: []rune{0, utf8.RuneSelf}}
	split := func(first, last rune) { a.firsts = append(a.firsts, first, last+1) }
	for r := range rune(utf8.RuneSelf) {
		if kindOf(r) != kindOf(r+1) {
			a.firsts = append(a.firsts, r+1)
		}
	}
	for _, inst := range program.Inst {
		if len(inst.Rune) != 1 {
			for pair := range slices.Chunk(inst.Rune, 2) {
				split(pair[0], pair[1])
			}
			continue
		}
		r := inst.Rune[0]
		split(r, r)
		for twin := unicode.SimpleFold(r); twin != r && syntax.Flags(inst.Arg)&syntax.FoldCase != 0; twin = unicode.SimpleFold(twin) {
			split(twin, twin)
		}
	}
	slices.Sort(a.firsts)
	a.firsts = slices.Clone(slices.Compact(a.firsts))

	consumed := func(r rune) bool {
		return slices.ContainsFunc(program.Inst, func(inst syntax.Inst) bool { return consumes(&inst, r) })
	}
	wide := slices.ContainsFunc(a.firsts[a.class(utf8.RuneSelf)-1:], consumed)
	for b := range rune(len(a.bytes)) {
		if a.inside[b] = wide; b < utf8.RuneSelf {
			a.bytes[b], a.inside[b] = uint8(a.class(b)), consumed(b)
		}
	}
	return a
}

// width returns the number of classes.
func (a *alphabet) width() int { return len(a.firsts) + 1 }

func (a *alphabet) class(r rune) int {
	n, _ := slices.BinarySearch(a.firsts, r+1)
	return n
}
