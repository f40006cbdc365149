package match

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func drawPattern(t *rapid.T, depth int) string {
	atoms := []string{
		"a", "b", "ab", "(?i:akb)", "k", "é", " ", ".", "(?s:.)", `\n`, `a\nb`, "[ab]", "[^a]", `\w`, `\W`, `\pL`, `\x{fffd}`, `[^\x00-\x{10ffff}]`,
		"^", "$", "(?m:^)", "(?m:$)", `\A`, `\z`, `\b`, `\B`, "",
	}
	if depth == 0 || rapid.IntRange(0, 4).Draw(t, "stop") == 0 {
		return rapid.SampledFrom(atoms).Draw(t, "atom")
	}
	form := rapid.SampledFrom([]string{
		"%s%s", "%s%s", "(?:%s|%s)", "(%s)%s", "%s(%s)", "(?i:%s)%s", "(%s)*%s", "%s(?:%s)+", "(%s)?%s",
		"(?:%s)*?%s", "%s(%s)+?", "(?:%s)??%s", "(?:%s){2,3}%s",
	}).Draw(t, "form")
	return fmt.Sprintf(form, drawPattern(t, depth-1), drawPattern(t, depth-1))
}

func TestMatchesAreThoseOfRegexp(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "a", "b", "b", "A", "k", "\u212a", " ", "é", "É", "\xc3", "\xa9", "\xff", "\n"})
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			re := regexp.MustCompile(drawPattern(t, 3))
			group := rapid.IntRange(0, re.NumSubexp()).Draw(t, "group")
			m, err := New(re.String(), group)
			if err != nil {
				t.Fatal(err)
			}
			if rapid.Bool().Draw(t, "forgetful") {
				m.ends.limit, m.starts.limit = 400, 400
			}
			for range 3 {
				text := []byte(strings.Join(rapid.SliceOfN(pieces, 0, 40).Draw(t, "text"), ""))
				if rapid.Bool().Draw(t, "sparse") { // or the filter would seldom be used
					text = append(bytes.Repeat([]byte{'-'}, 100), text...)
				}
				var want [][]byte
				for line := range bytes.SplitSeq(text, []byte{'\n'}) {
					for _, at := range re.FindAllSubmatchIndex(line, -1) {
						if at = at[2*group:]; at[0] >= 0 {
							want = append(want, line[at[0]:at[1]])
						}
					}
				}
				if got := slices.Collect(m.All(text)); !slices.EqualFunc(got, want, bytes.Equal) {
					t.Fatalf("group %d of %s in %q = %q, want %q", group, re, text, got, want)
				}
			}
		}
	})
}

func TestStatesStayWithinTheirMemory(t *testing.T) {
	m, err := New(`1[01]{16}[yz]`, 0)
	if err != nil {
		t.Fatal(err)
	}
	var text []byte
	for i := range 1 << 13 {
		text = fmt.Appendf(text, "%b", i*7919)
	}
	found := slices.Collect(m.All(append(text, "10000000000000000z"...)))
	if len(found) != 1 || 4*len(m.ends.table) > stateMemory {
		t.Fatalf("found %q with %d transitions", found, len(m.ends.table))
	}
}
