// Package input finds a job's files, divides them among its tasks, and reads
// their records by Hadoop's rules.
package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/sluice/sluice/blockstore/decompress"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/vfs"
)

// A File is one input, as it was when the job was planned.
type File struct {
	Path vfs.Path
	Size int64

	// BlockSize and Blocks are zero for a local file.
	BlockSize int64
	Blocks    vfs.Blocks

	Origin int  // the index of the path that named it
	Whole  bool // it must be read from its start, though it may not be compressed
}

// Divisible reports whether tasks may share the file.
func (f File) Divisible() bool { return !f.Whole && !f.Compressed() }

func (f File) open(ctx context.Context) (vfs.Input, error) {
	return f.Path.FS.OpenInput(ctx, f.Path.Name, f.Blocks)
}

// List expands paths into files. A path is a file, a directory of files, a
// glob of either, or a comma-separated list of those. Directories and globs
// give their files in name order, without those that start with _ or a dot.
func List(ctx context.Context, resolver *vfs.Resolver, paths []string) ([]File, error) {
	if len(paths) == 0 {
		return nil, errors.New("the job has no input; name a file or a directory")
	}
	var files []File
	for origin, text := range paths {
		matches, err := expand(ctx, resolver, text)
		if err != nil {
			return nil, err
		}
		first := len(files)
		for _, match := range matches {
			if files, err = appendFiles(ctx, files, match, true); err != nil {
				return nil, err
			}
		}
		for i := first; i < len(files); i++ {
			files[i].Origin = origin
		}
	}
	return files, nil
}

// expand prefers a path's literal meaning, so any file can be named.
func expand(ctx context.Context, resolver *vfs.Resolver, text string) ([]vfs.Match, error) {
	if text == "" {
		return nil, missing(ctx, vfs.LocalPath(text))
	}
	named, err := resolver.Reach(ctx, text)
	if err != nil {
		return nil, err
	}
	named = named.WithBlocks()
	info, err := named.FS.Lstat(ctx, named.Name)
	var matches []vfs.Match
	switch parts := splitList(text); {
	case err == nil:
		return []vfs.Match{{Path: named, Info: info}}, nil
	case len(parts) > 1:
		for _, part := range parts {
			more, err := expand(ctx, resolver, part)
			if err != nil {
				return nil, err
			}
			matches = append(matches, more...)
		}
	case vfs.IsPattern(named.Name):
		// A bad pattern is a name that does not exist.
		if matches, err = vfs.Glob(ctx, named, hidden); err != nil && !errors.Is(err, path.ErrBadPattern) {
			if failed, ok := errors.AsType[*fs.PathError](err); ok {
				named.Name = failed.Path // the directory that is to blame
			}
			return nil, unreadable(named, err)
		}
	case !errors.Is(err, fs.ErrNotExist):
		return nil, unreadable(named, err)
	}
	if len(matches) == 0 {
		return nil, missing(ctx, named)
	}
	return matches, nil
}

// splitList cuts text at the commas that are not between a glob's braces.
func splitList(text string) (parts []string) {
	start, depth := 0, 0
	for i, c := range text {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == ',' && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

// hidden keeps wildcards from matching the likes of an unfinished output.
func hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

func appendFiles(ctx context.Context, files []File, match vfs.Match, named bool) (_ []File, err error) {
	path, info := match.Path, match.Info
	if info.Mode&fs.ModeSymlink != 0 {
		if info, err = path.FS.Stat(ctx, path.Name); err != nil {
			return nil, unreadable(path, err)
		}
	}
	switch {
	case info.Mode.IsRegular() && decompress.Unsupported(path.Name):
		return nil, fmt.Errorf("input %s is packed in a format that sluice does not read; unpack it, or compress each file as .gz, .bz2 or .zst", path)
	case info.Mode.IsRegular():
		return append(files, File{Path: path, Size: info.Size, BlockSize: info.BlockSize, Blocks: info.Blocks}), nil
	case !info.IsDir():
		return nil, fmt.Errorf("input %s is a pipe, a socket or a device; save it to a file first", path)
	case !named:
		return nil, fmt.Errorf("input %s is a directory inside an input directory; to read it too, name the input as '%s'",
			path, path.Dir().Join("*"))
	}
	for entry, err := range path.FS.List(ctx, path.Name) {
		if err != nil {
			return nil, unreadable(path, err)
		}
		if !hidden(entry.Name) {
			if files, err = appendFiles(ctx, files, vfs.Match{Path: path.Join(entry.Name), Info: entry}, false); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

func unreadable(path vfs.Path, err error) error {
	return fmt.Errorf("input %s: %w; check the path and its permissions", path, direct.Cause(err))
}

// missing says where a plain path was sought, if that was on a cluster: whoever
// typed it may have meant a local file.
func missing(ctx context.Context, path vfs.Path) error {
	if path.IsLocal() || path.Prefix != "" {
		return fmt.Errorf("input %s: %w; check the path", path, fs.ErrNotExist)
	}
	advice := "check the path"
	if local, _ := vfs.Glob(ctx, vfs.LocalPath(path.Name), hidden); len(local) > 0 {
		advice = fmt.Sprintf("for the local one, write %s, or run the whole job on local files with --local", vfs.LocalPath(path.Name).URI())
	}
	return fmt.Errorf("input %s: %w on the cluster, as %s; %s", path, fs.ErrNotExist, path.URI(), advice)
}
