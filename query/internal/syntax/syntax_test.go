package syntax

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
)

func TestTokens(t *testing.T) {
	for _, tt := range []struct {
		language Language
		text     string
		want     []string
	}{
		{Hive, "\uFEFFa<=>b--c\r/* d */||`e``f`", []string{"a", "<=>", "b", "||", "e`f"}},
		{Hive, "1.5e-3 .5 5. 1e 10BD 2nd 1.5x t.c", []string{"1.5e-3", ".5", "5.", "1e", "10BD", "2nd", "1.5x", "t", ".", "c"}},
		{Hive, `'\t\001\376\0\u00e9\ud83d\ude00' "\"\d\%" 'a''b'`, []string{"\t\x01\xfe\x00é😀", `"d\%`, "a'b"}},
		{Hive, "'a\r\nb' '\\u12", []string{"a\nb", "quotation"}},
		{Pig, `$0..$12 a::b 1..2 5L`, []string{"0", "..", "12", "a", "::", "b", "1", "..", "2", "5L"}},
		{Pig, `'\\d\d\'\u0001' ` + "`tr '\\t' \\``", []string{"\\d\\d'\x01", "tr '\\t' `"}},
	} {
		var got []string
		for c := NewCursor(NewSource("", tt.text), tt.language); c.Token.Kind != End; {
			got = append(got, c.Next().Text)
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%q has the tokens %q, want %q", tt.text, got, tt.want)
		}
	}
}

func TestComplete(t *testing.T) {
	for _, tt := range []struct {
		language Language
		text     string
		want     bool
	}{
		{Hive, "-- nothing", true},
		{Hive, "SELECT 1; -- done", true},
		{Hive, "SELECT 1; SELECT", false},
		{Hive, "SELECT ';", false},
		{Hive, "SELECT 1 -- ;", false},
		{Hive, "SELECT 1; /* ;", false},
		{Hive, "set a=/data/*/it's;", true},
		{Hive, "SET a=';'", false},
		{Pig, "a = LOAD 'x' AS (b:{(c:int)})", false},
		{Pig, "a = LOAD 'x' AS (b:{(c:int)});", true},
		{Pig, "a = FOREACH b { c = DISTINCT d;", false},
		{Pig, "a = FOREACH b { c = DISTINCT d; GENERATE c; }", true},
		{Pig, "%default day 1", true},
	} {
		if got := Complete(tt.text, tt.language); got != tt.want {
			t.Errorf("Complete(%q) = %v", tt.text, got)
		}
	}
}

func TestErrorsPointIntoWhatWasTyped(t *testing.T) {
	typed := NewSource("a.sql", "one;\r\né\t$x + $y + z\r\n")
	x, y := strings.Index(typed.Text, "$x"), strings.Index(typed.Text, "$y")
	edited := typed.Edit(len("one;"), len(typed.Text), []Edit{{x, x + 2, "long\nvalue"}, {y, y + 2, ""}})
	for text, column := range map[string]int{"é": 1, "long": 3, "value": 3, "+": 6, "z": 13} {
		if err := edited.Errorf(strings.Index(edited.Text, text), "no"); err.Line != 2 || err.Column != column {
			t.Errorf("%s is at %v", text, err)
		}
	}
	err := func() (err error) {
		defer Catch(&err)
		typed.Check(x, fs.ErrNotExist)
		return nil
	}()
	if want := "a.sql, line 2, column 3: file does not exist\n  é $x + $y + z\n    ^"; !errors.Is(err, fs.ErrNotExist) || err.Error() != want {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestALongLineIsCutAroundTheCaret(t *testing.T) {
	padding := strings.Repeat("a", 1000)
	lines := strings.Split(Source{Text: padding + "X" + padding}.Errorf(len(padding), "no").Error(), "\n")
	if len(lines[1]) > 3*shownWidth || strings.Index(lines[1], "X") != strings.Index(lines[2], "^") {
		t.Errorf("got %q", lines)
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"a", "artist", "SELECT", "title"}
	for typed, want := range map[string]string{"artsit": "artist", "selec": "SELECT", "tilte": "title", "b": "", "album": ""} {
		if got := Suggest(typed, known); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("Suggest(%q) = %q", typed, got)
		}
	}
}
