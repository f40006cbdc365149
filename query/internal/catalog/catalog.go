// Package catalog keeps tables as files in a warehouse directory, on either file system.
//
// A table's rows are the plain files in its directory. Every change, of the rows or of
// the definition, is committed by one rename and then carried out by steps that anyone
// may repeat. So no process ever waits for another, and whichever next uses a table
// finishes what a dead one began. docs/tables.md has the format and the rules.
//
// A [Catalog] may be used by any number of goroutines and processes at once.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/format"
)

// The errors that callers branch on. Each follows the name of what it is about.
var (
	ErrNoTable = errors.New("does not exist")
	ErrExists  = errors.New("already exists")
	ErrChanged = errors.New("was changed by another statement; run this one again")
)

// A Catalog is the tables of one warehouse.
type Catalog struct {
	resolver  *vfs.Resolver
	warehouse string
	files     files
}

// New returns the catalog in a directory, which is made when the first table is.
func New(resolver *vfs.Resolver, warehouse string) *Catalog {
	return &Catalog{resolver, warehouse, func(p vfs.Path) vfs.FileSystem { return p.FS }}
}

// A Table is what CREATE TABLE says.
type Table struct {
	Name   string // letters, digits and underscores; case is ignored
	Format format.Format

	// Fields are the columns in the files, and then the last PartitionFields, which are not.
	Fields          []column.Field
	PartitionFields int

	Comment    string
	Comments   []string // of the fields, if any has one
	Properties map[string]string

	External bool
	Location string // empty for the directory of the table's name in the warehouse

	// The catalog sets the rest.
	Directory string // in full
	OwnsData  bool   // DROP deletes the rows
	Created   time.Time
	id        string // tells it from other tables that have had its name
}

// Get returns a table, or [ErrNoTable].
func (c *Catalog) Get(ctx context.Context, name string) (*Table, error) {
	_, v, err := c.open(ctx, name)
	if err != nil {
		return nil, err
	}
	return v.table, nil
}

// List returns the names of the tables, in order.
func (c *Catalog) List(ctx context.Context) (names []string, err error) {
	entries, err := c.entries(ctx)
	for _, e := range entries {
		// A table that cannot be read exists all the same, and using it will say what is wrong.
		if v, err := e.current(ctx); err != nil || v.table != nil {
			names = append(names, e.name)
		}
	}
	slices.Sort(names)
	return names, errors.Join(err, context.Cause(ctx))
}

// An entry is a name in the warehouse, which a table may have.
type entry struct {
	*Catalog
	name      string
	warehouse vfs.Path // absolute
}

const entrySuffix = ".table"

var validName = regexp.MustCompile(`^\w+$`)

// MaxName is the length of the longest name of a table.
const MaxName = 128

func (c *Catalog) entry(ctx context.Context, name string) (entry, error) {
	if len(name) > MaxName || !validName.MatchString(name) {
		return entry{}, fmt.Errorf("%q cannot be a table's name; use up to %d letters, digits and underscores", name, MaxName)
	}
	warehouse, err := c.resolve(ctx, c.warehouse)
	return entry{c, strings.ToLower(name), warehouse}, err
}

func (c *Catalog) entries(ctx context.Context) (entries []entry, err error) {
	warehouse, err := c.resolve(ctx, c.warehouse)
	if err != nil {
		return nil, err
	}
	infos, err := c.files.list(ctx, warehouse)
	if err != nil && !missing(err) {
		return nil, fmt.Errorf("list the warehouse: %w", err)
	}
	for _, info := range infos {
		name := strings.TrimSuffix(info.Name[1:], entrySuffix)
		if info.Name == "."+name+entrySuffix && validName.MatchString(name) {
			entries = append(entries, entry{c, name, warehouse})
		}
	}
	return entries, nil
}

// open returns the settled version of a table that exists.
func (c *Catalog) open(ctx context.Context, name string) (e entry, v version, err error) {
	if e, err = c.entry(ctx, name); err != nil {
		return e, v, err
	}
	if v, err = e.settle(ctx); err == nil && v.table == nil {
		err = e.is(ErrNoTable)
	}
	return e, v, err
}

func (e entry) is(state error) error { return fmt.Errorf("table %s %w", e.name, state) }

// resolve returns the absolute path that someone typed.
func (c *Catalog) resolve(ctx context.Context, text string) (vfs.Path, error) {
	p, err := c.resolver.Reach(ctx, text)
	if err == nil {
		p.Name = p.FS.Abs(p.Name)
	}
	return p, err
}

// text returns a path as jobs take it. A cluster's address is left out if it goes without saying.
func (c *Catalog) text(ctx context.Context, p vfs.Path) string {
	if plain, err := c.resolver.Resolve(ctx, p.Name); err == nil && plain.FS == p.FS {
		return p.Name
	}
	return p.URI()
}

// A place is a path as it is stored: relative to the warehouse, absolute on the warehouse's
// file system, or else a URI. So a warehouse may move, and its cluster's address change.
type place = escaped

func (e entry) place(p vfs.Path) place {
	if p.FS != e.warehouse.FS {
		return place(p.URI())
	}
	return place(strings.TrimPrefix(p.Name, e.warehouse.Name+"/"))
}

func (e entry) path(ctx context.Context, at place) (vfs.Path, error) {
	switch name := string(at); {
	case path.IsAbs(name):
		return vfs.Path{FS: e.warehouse.FS, Name: name, Prefix: e.warehouse.Prefix}, nil
	case strings.Contains(name, "://"):
		return e.resolve(ctx, name)
	default:
		return e.warehouse.Join(name), nil
	}
}
