// Package match finds what package regexp finds in each line of a text, faster.
//
// Package regexp follows every possible match at once, at some 50 ns a byte.
// Here a deterministic automaton finds where a match ends, with one look-up a
// byte, and another runs backwards from there to its start. If every match holds
// one of a few literals, they see only the surroundings of those. Package regexp
// is left to find a group inside a match.
//
// A [Matcher] belongs to one goroutine.
package match

import (
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"unicode/utf8"
)

// stateMemory bounds each of a matcher's two automata.
const stateMemory = 2 << 20

// A Matcher finds the matches of a pattern, or one group of each.
type Matcher struct {
	group        int
	filter       filter
	alphabet     *alphabet
	ends, starts *automaton

	// spans match all of a text that is a match with a rune before it, after it,
	// both or neither.
	spans [2][2]*regexp.Regexp
}

// New returns a matcher for a pattern in the syntax of [regexp]. Group zero is
// the whole match.
func New(pattern string, group int) (*Matcher, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("%w; the syntax is RE2's, which has no look-around or back-references", err)
	}
	if groups := tree.MaxCap(); group < 0 || group > groups {
		return nil, fmt.Errorf("the pattern has no group %d; choose 0 to %d", group, groups)
	}
	forward, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	backward, err := syntax.Compile(reverse(tree).Simplify())
	if err != nil {
		return nil, err
	}
	m := &Matcher{group: group, filter: filter{literals: required(tree)}, alphabet: newAlphabet(forward)}
	m.ends, m.starts = newAutomaton(forward, m.alphabet, false, stateMemory), newAutomaton(backward, m.alphabet, true, stateMemory)
	for i := 0; i < 4 && group > 0 && err == nil; i++ {
		m.spans[i/2][i%2], err = regexp.Compile(fmt.Sprintf(`\A.{%d}(?:%s).{%d}\z`, i/2, tree, i%2))
	}
	return m, err
}

// All yields the matches in lines, which are joined by LFs. It leaves out those
// in which the group takes no part.
func (m *Matcher) All(lines []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !m.filter.begin(lines) {
			m.search(lines, 0, len(lines), yield)
			return
		}
		for done := 0; ; {
			from := m.filter.index(lines, done)
			if from == len(lines) {
				return
			}
			to := from + 1
			for from > done && m.alphabet.inside[lines[from-1]] {
				from--
			}
			for to < len(lines) && m.alphabet.inside[lines[to]] {
				to++
			}
			if done = to; !m.search(lines, from, to, yield) {
				return
			}
		}
	}
}

// search yields the matches in lines[from:to], and reports whether more are wanted.
func (m *Matcher) search(lines []byte, from, to int, yield func([]byte) bool) bool {
	for previous := -1; from <= to; {
		end := m.ends.forward(lines, from, to)
		if end < 0 {
			break
		}
		if end > previous { // an empty match right after another does not count
			if found, ok := m.pick(lines, m.starts.backward(lines, from, end), end); ok && !yield(found) {
				return false
			}
		}
		if previous = end; end == from {
			_, size := utf8.DecodeRune(lines[end:])
			end += max(size, 1)
		}
		from = end
	}
	return true
}

// pick returns the group of the match lines[start:end].
func (m *Matcher) pick(lines []byte, start, end int) (found []byte, ok bool) {
	if m.group == 0 {
		return lines[start:end], true
	}
	// The runes on either side decide ^, $ and \b.
	var before, after int
	if byteAt(lines, start-1) != '\n' {
		_, size := utf8.DecodeLastRune(lines[:start])
		before, start = 1, start-size
	}
	if byteAt(lines, end) != '\n' {
		_, size := utf8.DecodeRune(lines[end:])
		after, end = 1, end+size
	}
	at := m.spans[before][after].FindSubmatchIndex(lines[start:end])[2*m.group:]
	if at[0] < 0 {
		return nil, false
	}
	return lines[start+at[0] : start+at[1]], true
}
