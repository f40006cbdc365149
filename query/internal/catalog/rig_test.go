package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/query/internal/catalog"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/format"
)

// A rig is a warehouse in a directory of its own. Each file of a table is one row, a word.
type rig struct {
	*catalog.Catalog
	t        *testing.T
	ctx      context.Context
	resolver *vfs.Resolver
	dir      vfs.Path
}

func local(t *testing.T) rig { return rigIn(t, new(vfs.Resolver), t.TempDir()) }

func rigIn(t *testing.T, resolver *vfs.Resolver, dir string) rig {
	p, err := resolver.Resolve(t.Context(), dir)
	must(t, err)
	return rig{catalog.New(resolver, dir+"/warehouse"), t, t.Context(), resolver, p}
}

func resolverOf(t *testing.T, options blockstore.Options) *vfs.Resolver {
	resolver := &vfs.Resolver{Cluster: options}
	t.Cleanup(func() { _ = resolver.Close() })
	return resolver
}

// onBoth runs a test locally and on a cluster. fresh returns an empty warehouse.
func onBoth(t *testing.T, test func(t *testing.T, fresh func(*testing.T) rig)) {
	t.Run("local", func(t *testing.T) { t.Parallel(); test(t, local) })
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		resolver, made := resolverOf(t, blockstore.Options{NameNode: clustertest.Start(t, clustertest.Options{Nodes: 1}).Address}), 0
		test(t, func(t *testing.T) rig {
			made++
			return rigIn(t, resolver, fmt.Sprint("/rig", made))
		})
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("the error is %v, want %q", err, want)
	}
}

func (r rig) at(name string) string { return r.dir.Join(name).Name }

func (r rig) write(name, content string) error {
	err := r.dir.FS.MkdirAll(r.ctx, path.Dir(name))
	if err != nil {
		return err
	}
	w, err := r.dir.FS.Create(r.ctx, name, vfs.CreateOptions{})
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, content)
	return errors.Join(err, w.Close())
}

// put makes files that hold their own names, less the directories.
func (r rig) put(names ...string) {
	r.t.Helper()
	for _, name := range names {
		must(r.t, r.write(r.at(name), path.Base(name)))
	}
}

// tree returns the files and empty directories below a directory, hidden or not.
func (r rig) tree(dir string) (names []string) {
	for info, err := range r.dir.FS.List(r.ctx, r.at(dir)) {
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		must(r.t, err)
		name := path.Join(dir, info.Name)
		if !info.IsDir() {
			names = append(names, name)
		} else if below := r.tree(name); below != nil {
			names = append(names, below...)
		} else {
			names = append(names, name+"/")
		}
	}
	return names
}

func (r rig) expectTree(dir, want string) {
	r.t.Helper()
	if got := strings.Join(r.tree(dir), " "); got != want {
		r.t.Fatalf("%s holds %q, want %q", dir, got, want)
	}
}

func text(s string) column.Value { return column.Value{Bytes: []byte(s)} }

// words returns a table of words, which may be partitioned by strings.
func words(name string, keys ...string) catalog.Table {
	t := catalog.Table{Name: name, Format: format.Format{Kind: format.Delimited, Separator: '\t'}, PartitionFields: len(keys)}
	for _, field := range append([]string{"word"}, keys...) {
		t.Fields = append(t.Fields, column.Field{Name: field, Type: column.Of(column.String)})
	}
	return t
}

func (r rig) located(t catalog.Table, dir string) catalog.Table {
	t.Location = r.at(dir)
	return t
}

func (r rig) create(t catalog.Table) *catalog.Table {
	r.t.Helper()
	must(r.t, r.Create(r.ctx, t, nil, nil))
	made, err := r.Get(r.ctx, t.Name)
	must(r.t, err)
	return made
}

// producing makes rows such as "word" and "partition/word".
func (r rig) producing(rows string) catalog.Producer {
	return func(dir string) (files []catalog.File, err error) {
		for i, row := range strings.Fields(rows) {
			parts := strings.Split(row, "/")
			file := catalog.File{Name: fmt.Sprint("part-", i)}
			for _, value := range parts[:len(parts)-1] {
				file.Partition = append(file.Partition, text(value))
			}
			files, err = append(files, file), errors.Join(err, r.write(dir+"/"+file.Name, path.Base(row)))
		}
		return files, err
	}
}

func (r rig) insert(t *catalog.Table, rows string) error {
	return r.Insert(r.ctx, catalog.Target{Table: t}, nil, r.producing(rows))
}

func (r rig) overwrite(t *catalog.Table, rows string) error {
	return r.Insert(r.ctx, catalog.Target{Table: t, Overwrite: true}, nil, r.producing(rows))
}

// scan reads files as a job does, and returns the rows in order.
func (r rig) scan(t format.Table) (string, error) {
	var rows []string
	for _, p := range t.Partitions {
		prefix := ""
		for _, value := range p.Values {
			prefix += string(value.Bytes) + "/"
		}
		for _, name := range p.Paths {
			file, err := r.dir.FS.Open(r.ctx, name)
			if err != nil {
				return "", err
			}
			word, err := io.ReadAll(file)
			if err = errors.Join(err, file.Close()); err != nil {
				return "", err
			}
			rows = append(rows, prefix+string(word))
		}
	}
	slices.Sort(rows)
	return strings.Join(rows, " "), nil
}

const noTable = "(no table)"

// query is SELECT *.
func (r rig) query(name string) (string, error) {
	reading := r.Read()
	t, err := reading.Table(r.ctx, name)
	if errors.Is(err, catalog.ErrNoTable) {
		return noTable, nil
	} else if err != nil {
		return "", err
	}
	rows, err := r.scan(t)
	return rows, reading.Verify(r.ctx, err)
}

// expect returns which of the given rows a table has.
func (r rig) expect(name string, anyOf ...string) string {
	r.t.Helper()
	got, err := r.query(name)
	if err != nil || !slices.Contains(anyOf, got) {
		r.t.Fatalf("%s has %q, %v; want one of %q", name, got, err, anyOf)
	}
	return got
}

// watched returns the same warehouse, whose catalog calls before ahead of each call to a
// file system, and fails with its error.
func (r rig) watched(before func(changes bool) error) rig {
	r.Catalog = r.Through(func(actual vfs.FileSystem) vfs.FileSystem { return watchedFS{actual, before} })
	return r
}

type watchedFS struct {
	vfs.FileSystem
	before func(changes bool) error
}

func get[T any](w watchedFS, changes bool, call func() (T, error)) (none T, err error) {
	if err := w.before(changes); err != nil {
		return none, err
	}
	return call()
}

func (w watchedFS) change(call func() error) error {
	if err := w.before(true); err != nil {
		return err
	}
	return call()
}

func (w watchedFS) Stat(ctx context.Context, name string) (vfs.Info, error) {
	return get(w, false, func() (vfs.Info, error) { return w.FileSystem.Stat(ctx, name) })
}

func (w watchedFS) Lstat(ctx context.Context, name string) (vfs.Info, error) {
	return get(w, false, func() (vfs.Info, error) { return w.FileSystem.Lstat(ctx, name) })
}

func (w watchedFS) Open(ctx context.Context, name string) (vfs.File, error) {
	return get(w, false, func() (vfs.File, error) { return w.FileSystem.Open(ctx, name) })
}

func (w watchedFS) List(ctx context.Context, dir string) iter.Seq2[vfs.Info, error] {
	if err := w.before(false); err != nil {
		return func(yield func(vfs.Info, error) bool) { yield(vfs.Info{}, err) }
	}
	return w.FileSystem.List(ctx, dir)
}

// Create is two steps, as the file is empty at first.
func (w watchedFS) Create(ctx context.Context, name string, options vfs.CreateOptions) (vfs.Writer, error) {
	file, err := get(w, true, func() (vfs.Writer, error) { return w.FileSystem.Create(ctx, name, options) })
	if err == nil {
		if err = w.before(true); err != nil {
			file.Abort()
		}
	}
	return file, err
}

func (w watchedFS) Mkdir(ctx context.Context, name string) error {
	return w.change(func() error { return w.FileSystem.Mkdir(ctx, name) })
}

func (w watchedFS) MkdirAll(ctx context.Context, name string) error {
	return w.change(func() error { return w.FileSystem.MkdirAll(ctx, name) })
}

func (w watchedFS) Rename(ctx context.Context, from, to string, overwrite bool) error {
	return w.change(func() error { return w.FileSystem.Rename(ctx, from, to, overwrite) })
}

func (w watchedFS) Remove(ctx context.Context, name string) error {
	return w.change(func() error { return w.FileSystem.Remove(ctx, name) })
}

// RemoveAll is a step for each entry of a local directory.
func (w watchedFS) RemoveAll(ctx context.Context, name string) error {
	if w.FileSystem == (vfs.Local{}) {
		for info, err := range w.FileSystem.List(ctx, name) {
			if err == nil {
				if err := w.change(func() error { return w.FileSystem.RemoveAll(ctx, path.Join(name, info.Name)) }); err != nil {
					return err
				}
			}
		}
	}
	return w.change(func() error { return w.FileSystem.RemoveAll(ctx, name) })
}
