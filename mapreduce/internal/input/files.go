// Package input finds a job's files, divides them among its tasks, and reads
// their records by Hadoop's rules.
package input

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sluice/sluice/blockstore/direct"
)

// A File is one input, as it was when the job was planned.
type File struct {
	Path string
	Size int64
}

// List expands paths into files. A path is a file, a directory of files, a
// glob of either, or a comma-separated list of those. Directories and globs
// give their files in name order, without those that start with _ or a dot.
func List(paths []string) ([]File, error) {
	if len(paths) == 0 {
		return nil, errors.New("the job has no input; name a file or a directory")
	}
	var files []File
	for _, path := range paths {
		matches, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if files, err = appendFiles(files, match, true); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

// expand prefers a path's literal meaning, so any file can be named.
func expand(path string) ([]string, error) {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENAMETOOLONG) {
		return []string{path}, nil
	}
	var matches []string
	if strings.Contains(path, ",") {
		for part := range strings.SplitSeq(path, ",") {
			more, err := expand(part)
			if err != nil {
				return nil, err
			}
			matches = append(matches, more...)
		}
		return matches, nil
	}
	if strings.ContainsAny(path, wildcards) {
		var err error
		if matches, err = glob(filepath.Clean(path)); err != nil {
			return nil, err
		}
	}
	if len(matches) == 0 {
		return nil, fmt.Errorf("input %s: %w; check the path", path, fs.ErrNotExist)
	}
	return matches, nil
}

func hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

func appendFiles(files []File, path string, named bool) ([]File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, unreadable(path, err)
	case info.Mode().IsRegular():
		return append(files, File{path, info.Size()}), checkSuffix(path)
	case !info.IsDir():
		return nil, fmt.Errorf("input %s is a pipe, a socket or a device; save it to a file first", path)
	case !named:
		return nil, fmt.Errorf("input %s is a directory inside an input directory; to read it too, name the input as '%s'",
			path, filepath.Join(filepath.Dir(path), "*"))
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	for _, entry := range entries {
		if !hidden(entry.Name()) {
			if files, err = appendFiles(files, filepath.Join(path, entry.Name()), false); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

func unreadable(path string, err error) error {
	return fmt.Errorf("input %s: %w; check the path and its permissions", path, direct.Cause(err))
}
