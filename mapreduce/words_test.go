package mapreduce_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/mapreduce"
)

func checkWords(t *testing.T, line string) {
	t.Helper()
	want := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n\r\f", r) })
	equal(t, fmt.Sprintf("words of %q", line), slices.Collect(mapreduce.Words(line)), want)
	var raw []string
	for word := range mapreduce.Words([]byte(line)) {
		raw = append(raw, string(word))
	}
	equal(t, fmt.Sprintf("raw words of %q", line), raw, want)
}

func TestOnlyHadoopsSeparatorsDivideWords(t *testing.T) {
	for b := range 256 {
		for _, before := range []int{0, 1, 7, 8, 63, 64} {
			checkWords(t, strings.Repeat("a", before)+string([]byte{byte(b)})+"z")
		}
	}
	checkWords(t, "no\u00a0break\u2003here\u0085")
}

func TestWordsOfRandomLines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		alphabet := " \t\n\r\f\v\x00\x1f!`\x80\x89\xa0\xff" + strings.Repeat("w", oneOf(random, 0, 30, 500))
		line := make([]byte, i%200)
		for j := range line {
			line[j] = alphabet[random.IntN(len(alphabet))]
		}
		checkWords(t, string(line))
	}
}

func TestWordsMayBeLeftAndRestarted(t *testing.T) {
	words := mapreduce.Words("one two")
	var got []string
	for word := range words {
		got = append(got, word)
		break
	}
	equal(t, "words", slices.AppendSeq(got, words), []string{"one", "one", "two"})
}
