package dfs

import (
	"errors"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/vfs"
)

// A side says where a plain path is.
type side bool

const (
	remote side = false
	local  side = true
)

// resolve returns the path that an operand names, spelled as Hadoop prints it.
func (c *command) resolve(operand string, plain side) (p vfs.Path, err error) {
	if operand == "" {
		return p, usageError("Can not create a Path from an empty string")
	}
	location, err := vfs.Parse(operand)
	if err != nil {
		return p, err
	}
	resolve := c.resolver.ResolveCluster
	if plain == local {
		resolve = c.resolver.ResolveLocal
	}
	if onCluster := location.Scheme == "hdfs" || location.Scheme == "" && plain == remote; onCluster && c.resolver.Cluster.NameNode == "" {
		if c.resolver.Cluster, err = blockstore.OptionsFor(c.nameNode); err != nil && location.NameNode == "" {
			return p, fatal{err}
		}
	}
	if p, err = resolve(c.ctx, operand); err != nil {
		return p, fatal{err}
	}
	if p = p.Clean(); strings.HasSuffix(p.Prefix, ":") {
		p.Prefix += "//"
	}
	if !p.IsLocal() && strings.HasPrefix(p.Name, "..") {
		p.Name, err = filepath.Rel(p.FS.Abs("."), p.FS.Abs(p.Name))
	}
	return p, err
}

// look returns what is at p, which may be nothing or a symbolic link.
func (c *command) look(p vfs.Path) (item, error) {
	info, err := p.FS.Lstat(c.ctx, p.Name)
	if missing(err) {
		return item{Path: p}, nil
	}
	return item{Path: p, info: info, exists: true}, err
}

// follow returns the item with the facts of what it leads to, if it is a link.
func (c *command) follow(it item) (_ item, err error) {
	if it.isLink() {
		it.info, err = it.FS.Stat(c.ctx, it.Name)
	}
	return it, err
}

// literal returns the item of an operand that is not a pattern.
func (c *command) literal(operand string, plain side) (item, error) {
	p, err := c.resolve(operand, plain)
	if err != nil {
		return item{}, err
	}
	return c.lookOperand(p, operand)
}

func (c *command) lookOperand(p vfs.Path, operand string) (item, error) {
	it, err := c.look(p)
	if !it.exists {
		it.typed = operand
	}
	if err != nil || c.verb.keepsLinks {
		return it, err
	}
	return c.follow(it)
}

// errNoMatch marks the error of a pattern that matches nothing.
var errNoMatch = errors.New("no match")

// expand yields the items that an operand matches, and none with an error. One
// without wildcards gives an item even if nothing is there.
func (c *command) expand(operand string) (iter.Seq[item], error) {
	none := slices.Values([]item{})
	p, err := c.resolve(operand, remote)
	if err != nil {
		return none, err
	}
	if name, ok := vfs.Literal(p.Name); ok {
		p.Name = name
		it, err := c.lookOperand(p, operand)
		if err != nil {
			return none, err
		}
		return slices.Values([]item{it}), nil
	}
	matches, err := vfs.Glob(c.ctx, p, nil)
	switch {
	case errors.Is(err, path.ErrBadPattern):
		return none, &pathError{path: operand, problem: `Illegal file pattern; write \ before a [, { or \ that is part of the name`}
	case err != nil:
		return none, err
	case len(matches) == 0:
		problem := notFound
		if it, err := c.look(p); err == nil && it.exists {
			problem += `; to mean the file of this very name, write \ before each [ and {`
		}
		return none, errors.Join(&pathError{path: operand, problem: problem}, errNoMatch)
	}
	return func(yield func(item) bool) {
		for _, match := range matches {
			it := item{Path: match.Path, info: match.Info, exists: true}
			if !c.verb.keepsLinks {
				if followed, err := c.follow(it); err == nil { // a broken link stays a link
					it = followed
				}
			}
			if !yield(it) {
				return
			}
		}
	}, nil
}
