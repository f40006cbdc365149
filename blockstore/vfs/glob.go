package vfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/sluice/sluice/blockstore/direct"
)

// A Match is a path that exists, as Lstat describes it.
type Match struct {
	Path Path
	Info Info
}

// IsPattern reports whether [Glob] would take name for more than itself.
func IsPattern(name string) bool { return strings.ContainsAny(name, `*?[{\`) }

// Glob returns the paths that match a pattern, in name order, and perhaps none.
// The syntax is Hadoop's: * ? [a-z] [^a] [!a] {a,b}, and \ before any of them.
// A malformed pattern is [path.ErrBadPattern].
//
// No wildcard matches a name for which hidden, if it is not nil, reports true.
// Unlike in a shell, a directory that cannot be read is an error.
func Glob(ctx context.Context, pattern Path, hidden func(name string) bool) ([]Match, error) {
	choices, err := expandBraces(pattern.Name)
	if err != nil {
		return nil, &fs.PathError{Op: "glob", Path: pattern.String(), Err: err}
	}
	var matches []Match
	for _, choice := range choices {
		if matches, err = glob(ctx, matches, pattern.named(choice).Clean(), hidden); err != nil {
			return nil, err
		}
	}
	if len(choices) > 1 {
		slices.SortFunc(matches, func(a, b Match) int {
			return slices.Compare(strings.Split(a.Path.Name, "/"), strings.Split(b.Path.Name, "/"))
		})
	}
	return slices.CompactFunc(matches, func(a, b Match) bool { return a.Path == b.Path }), nil
}

// glob appends the matches of a clean pattern without braces.
func glob(ctx context.Context, matches []Match, pattern Path, hidden func(string) bool) (_ []Match, err error) {
	dirs := []Match{{Path: pattern.Dir()}}
	if IsPattern(pattern.Dir().Name) {
		if dirs, err = glob(ctx, nil, pattern.Dir(), hidden); err != nil {
			return nil, err
		}
	}
	for _, dir := range dirs {
		if dir.Info.Name != "" && dir.Info.Mode.IsRegular() {
			continue
		}
		matches, err = match(ctx, matches, dir.Path, pattern.Base(), hidden)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, err
		}
	}
	return matches, nil
}

// match appends what one element of a pattern matches in dir.
func match(ctx context.Context, matches []Match, dir Path, element string, hidden func(string) bool) ([]Match, error) {
	if name, ok := Literal(element); ok {
		info, err := dir.FS.Lstat(ctx, dir.Join(name).Name)
		if err != nil {
			return matches, &fs.PathError{Op: "glob", Path: dir.Name, Err: direct.Cause(err)}
		}
		return append(matches, Match{dir.Join(name), info}), nil
	}
	if _, err := path.Match(element, ""); err != nil {
		return nil, &fs.PathError{Op: "glob", Path: dir.Join(element).String(), Err: err}
	}
	for info, err := range dir.FS.List(ctx, dir.Name) {
		if err != nil {
			return matches, err
		}
		if matched, _ := path.Match(element, info.Name); matched && (hidden == nil || !hidden(info.Name)) {
			matches = append(matches, Match{dir.Join(info.Name), info})
		}
	}
	return matches, nil
}

// Literal returns the only name that pattern matches, if it has no wildcard.
func Literal(pattern string) (string, bool) {
	name := make([]byte, 0, len(pattern))
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '*', '?', '[', '{':
			return "", false
		case '\\':
			if i++; i == len(pattern) {
				return "", false
			}
		}
		name = append(name, pattern[i])
	}
	return string(name), true
}

// maxChoices bounds the patterns that braces may stand for.
const maxChoices = 10_000

// expandBraces returns the patterns, in the syntax of [path.Match], that
// together match what pattern does.
func expandBraces(pattern string) ([]string, error) {
	// Each open brace has the choices before it, and those that it has finished.
	type group struct{ before, finished []string }
	var open []group
	current, inClass := []string{""}, false
	for i := 0; i < len(pattern); i++ {
		next := []string{pattern[i : i+1]}
		switch c, last := pattern[i], len(open)-1; {
		case c == '\\' && i+1 < len(pattern):
			next[0] = pattern[i : i+2]
			i++
		case inClass:
			inClass = c != ']'
		case c == '[':
			if inClass = true; strings.HasPrefix(pattern[i:], "[!") {
				next[0] = "[^"
				i++
			}
		case c == '{':
			open, current = append(open, group{before: current}), []string{""}
			continue
		case c == ',' && last >= 0:
			open[last].finished, current = append(open[last].finished, current...), []string{""}
			continue
		case c == '}' && last >= 0:
			next, current, open = slices.Concat(open[last].finished, current), open[last].before, open[:last]
		}
		if len(current)*len(next) > maxChoices {
			return nil, fmt.Errorf("the braces make over %d choices; use a wildcard instead", maxChoices)
		}
		current = product(current, next)
	}
	if len(open) > 0 || inClass {
		return nil, path.ErrBadPattern
	}
	return current, nil
}

func product(starts, ends []string) []string {
	all := make([]string, 0, len(starts)*len(ends))
	for _, start := range starts {
		for _, end := range ends {
			all = append(all, start+end)
		}
	}
	return all
}

// MatchName reports whether a name, without its directory, matches a pattern
// of [Glob].
func MatchName(pattern, name string) (bool, error) {
	choices, err := expandBraces(pattern)
	for _, choice := range choices {
		if matched, err := path.Match(choice, name); matched || err != nil {
			return matched, err
		}
	}
	return false, err
}
