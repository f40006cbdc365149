package vfs

import (
	"errors"
	"os"
	"path"
	"strings"
	"testing"
)

func TestGlob(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"a/1", "a/2", "a/_x", "a-b/1", "b/1", "b/c/3", "odd/*", "odd/{x}", "odd/a,b", "odd/é", "file"} {
		if err := errors.Join(os.MkdirAll(path.Dir(name), 0o777), os.WriteFile(name, nil, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	glob := func(pattern string, hidden func(string) bool) (string, error) {
		matches, err := Glob(t.Context(), LocalPath(pattern), hidden)
		var names []string
		for _, match := range matches {
			if names = append(names, match.Path.Name); match.Info.Name != match.Path.Base() {
				t.Errorf("%s matches %s, described as %+v", pattern, match.Path, match.Info)
			}
		}
		return strings.Join(names, " "), err
	}
	for pattern, want := range map[string]string{
		"file": "file", ".": ".", "/": "/", "missing": "", "file/*": "", "missing/*": "",
		"a/*": "a/1 a/2 a/_x", "*/1": "a/1 a-b/1 b/1", "./?//c/": "b/c", "odd/?": "odd/* odd/é",
		"a/[1-2]": "a/1 a/2", "a/[^1]": "a/2", "a/[!1]": "a/2", "odd/[{]x[}]": "odd/{x}",
		"{b,a-b,a}/1": "a/1 a-b/1 b/1", "{a/{2,9},b/c/*}": "a/2 b/c/3", "a{,-b}/1": "a/1 a-b/1", "a/{1,?}": "a/1 a/2",
		`odd/\*`: "odd/*", `odd/\{x\}`: "odd/{x}", "odd/a,b": "odd/a,b", `odd/{a\,b,z}`: "odd/a,b",
	} {
		if got, err := glob(pattern, nil); got != want || err != nil {
			t.Errorf("%s matches %q, %v; want %q", pattern, got, err, want)
		}
	}
	for pattern, want := range map[string]string{"a/*": "a/1 a/2", "a/_*": "", "?/_x": "a/_x"} {
		if got, err := glob(pattern, func(name string) bool { return name[0] == '_' }); got != want || err != nil {
			t.Errorf("with hidden names, %s matches %q, %v; want %q", pattern, got, err, want)
		}
	}
	for _, pattern := range []string{"[", "a/[1", "{a,b", "a/[]", `a\`} {
		if got, err := glob(pattern, nil); !errors.Is(err, path.ErrBadPattern) {
			t.Errorf("%s matches %q, %v; want %v", pattern, got, err, path.ErrBadPattern)
		}
	}
	if _, err := glob(strings.Repeat("{a,b}", 60), nil); err == nil || !strings.Contains(err.Error(), "over 10000 choices") {
		t.Errorf("2^60 choices: error = %v", err)
	}
}

func FuzzAnEscapedNameMatchesItself(f *testing.F) {
	for _, seed := range []string{"plain", "{a,b}", "[!a]*", `\`, "{{,}[}]", "\xff?"} {
		f.Add(seed)
	}
	escape := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`)
	f.Fuzz(func(t *testing.T, name string) {
		_, _ = MatchName(name, name) // any answer will do
		if matched, err := MatchName(escape.Replace(name), name); !matched || err != nil {
			t.Fatalf("%q: %v, %v", name, matched, err)
		}
	})
}
