package dfs

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/blockstore/vfs"
)

const otherFileSystem = "Does not match target filesystem"

// stream is the item of standard input or output.
var stream = item{Path: vfs.LocalPath("-"), info: vfs.Info{Mode: fs.ModeNamedPipe | newFileMode}, exists: true, isStream: true}

// splitDestination parts the last operand from the others. One that stands
// alone is a source, whose destination is the working directory.
func splitDestination(args []string) (sources []string, destination string) {
	if len(args) < 2 {
		return args, "."
	}
	return args[:len(args)-1], args[len(args)-1]
}

// destination returns the item of an operand that is to be written. A remote one
// may be a pattern with one match, and a local one may be standard output.
func (c *command) destination(operand string, plain side) (it item, err error) {
	switch {
	case plain == local && (operand == "-" || operand == "/dev/stdout"):
		return stream, nil
	case plain == local:
		if it, err = c.literal(operand, local); err != nil {
			return it, err
		}
	default:
		matches, err := c.expand(operand)
		if err != nil {
			return it, err
		}
		items := slices.Collect(matches)
		if len(items) > 1 {
			return it, &pathError{path: operand, problem: "Too many matches"}
		}
		it = items[0]
	}
	if it, err = c.follow(it); err == nil && it.IsLocal() && it.exists && it.info.Mode.IsRegular() {
		// Replacing a file must not replace the link that leads to it.
		it.typed = it.String()
		it.Name, err = filepath.EvalSymlinks(it.Name)
	}
	return it, err
}

// collect returns the items of all operands, having reported the bad ones.
func (c *command) collect(operands []string) (items []item, err error) {
	err = c.each(operands, func(it item) error {
		items = append(items, it)
		return nil
	})
	return items, err
}

// localSources returns the items of operands that are local unless they say
// otherwise. They are not patterns, since the user's shell has expanded those.
func (c *command) localSources(operands []string) ([]item, error) {
	if len(operands) == 1 && operands[0] == "-" {
		return []item{stream}, nil
	}
	items := make([]item, len(operands))
	for i, operand := range operands {
		var err error
		if items[i], err = c.literal(operand, local); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// checkDestination refuses a destination that cannot take so many sources.
func (c *command) checkDestination(to item, sources int, overwrite bool) error {
	switch {
	case to.isDir(), to.isStream, sources == 0:
		return nil
	case sources > 1 && to.exists:
		return to.error(notDirectory)
	case sources > 1:
		return to.error(notFound)
	case to.exists && !overwrite:
		return to.error(exists)
	case to.exists:
		return nil
	case strings.HasSuffix(to.typed, "/") || strings.HasSuffix("/"+to.typed, "/."): // it was meant to be a directory
		return to.nowhere(to)
	}
	return c.needParent(to)
}

// targetOf returns the name that a source gets at a destination.
func (c *command) targetOf(source, to item) (target item, err error) {
	if target = to; to.isDir() {
		if target, err = c.look(to.Join(source.base())); err != nil {
			return target, err
		}
	}
	if !source.isDir() || source.FS != target.FS {
		return target, nil
	}
	switch from, into := source.physical(), target.physical(); {
	case from == into:
		return target, &pathError{source.String(), target.URI(), "are identical"}
	case within(into, from):
		return target, &pathError{source.String(), target.String(), "is a subdirectory of itself"}
	}
	return target, nil
}

// physical returns an item's absolute path, without symbolic links.
func (it item) physical() string {
	name := it.abs()
	if !it.IsLocal() {
		return name
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	dir, _ := filepath.EvalSymlinks(filepath.Dir(name))
	return filepath.Join(cmp.Or(dir, filepath.Dir(name)), filepath.Base(name))
}

// distinct refuses a source that is its own target.
func distinct(source, target item) error {
	if target.exists && !source.isStream && source.FS == target.FS && source.physical() == target.physical() {
		return &pathError{source.String(), target.String(), "are identical"}
	}
	return nil
}
