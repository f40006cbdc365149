package input

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const wildcards = "*?["

// glob differs from [filepath.Glob] in two ways that keep a job's input whole:
// a directory that cannot be read is an error, and no wildcard matches a hidden
// name, such as that of an unfinished output.
func glob(pattern string) ([]string, error) {
	if !strings.ContainsAny(pattern, wildcards) {
		return []string{pattern}, nil
	}
	dirs, err := glob(filepath.Dir(pattern))
	if err != nil {
		return nil, err
	}
	var matches []string
	for _, dir := range dirs {
		names, err := match(dir, filepath.Base(pattern))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, unreadable(dir, err)
		}
		for _, name := range names {
			matches = append(matches, filepath.Join(dir, name))
		}
	}
	return matches, nil
}

// match returns the names in dir that match one element of a pattern.
func match(dir, element string) (names []string, err error) {
	if !strings.ContainsAny(element, wildcards) {
		if _, err := os.Lstat(filepath.Join(dir, element)); err != nil {
			return nil, err
		}
		return []string{element}, nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		// A bad pattern is a name that does not exist.
		if matched, _ := filepath.Match(element, entry.Name()); matched && !hidden(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
