package blockstore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
)

// FS returns the whole tree as a read-only [fs.FS], which is also an [fs.StatFS],
// [fs.ReadDirFS], [fs.ReadFileFS] and [fs.SubFS]. Its files are [*File]s.
func (c *Client) FS(ctx context.Context) fs.FS { return tree{ctx, c, "/"} }

type tree struct {
	ctx    context.Context
	client *Client
	root   string
}

// within calls f with the path that a name stands for, and puts the name in any error.
func within[T any](t tree, op, name string, f func(string) (T, error)) (result T, err error) {
	if !fs.ValidPath(name) {
		return result, pathError(op, name, fs.ErrInvalid)
	}
	result, err = f(path.Join(t.root, name))
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return result, pathError(op, name, err)
}

func (t tree) Open(name string) (fs.File, error) {
	return within(t, "open", name, func(absolute string) (fs.File, error) {
		file, err := t.client.Open(t.ctx, absolute)
		switch {
		case errors.Is(err, syscall.EISDIR):
			return &directory{tree: t, name: name}, nil
		case err != nil:
			return nil, err
		}
		return file, nil
	})
}

func (t tree) Stat(name string) (fs.FileInfo, error) {
	return within(t, "stat", name, func(absolute string) (fs.FileInfo, error) {
		info, err := t.client.Stat(t.ctx, absolute)
		if err != nil {
			return nil, err
		}
		return info, nil
	})
}

func (t tree) ReadFile(name string) ([]byte, error) {
	return within(t, "read", name, func(absolute string) ([]byte, error) { return t.client.ReadFile(t.ctx, absolute) })
}

func (t tree) ReadDir(name string) ([]fs.DirEntry, error) {
	return within(t, "readdir", name, func(absolute string) (entries []fs.DirEntry, err error) {
		for info, err := range t.client.List(t.ctx, absolute) {
			if err != nil {
				return nil, err
			}
			if info.path == absolute {
				return nil, syscall.ENOTDIR
			}
			entries = append(entries, info)
		}
		// HDFS takes bytes to be signed.
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
		return entries, nil
	})
}

func (t tree) Sub(name string) (fs.FS, error) {
	return within(t, "sub", name, func(absolute string) (fs.FS, error) { return tree{t.ctx, t.client, absolute}, nil })
}

type directory struct {
	tree    tree
	name    string
	listed  bool
	entries []fs.DirEntry // not yet returned
}

func (d *directory) Stat() (fs.FileInfo, error) { return d.tree.Stat(d.name) }
func (d *directory) Read([]byte) (int, error)   { return 0, pathError("read", d.name, syscall.EISDIR) }
func (d *directory) Close() error               { return nil }

func (d *directory) ReadDir(n int) (entries []fs.DirEntry, err error) {
	if !d.listed {
		if d.entries, err = d.tree.ReadDir(d.name); err != nil {
			return nil, err
		}
		d.listed = true
	}
	if n > 0 && len(d.entries) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.entries) {
		n = len(d.entries)
	}
	entries, d.entries = d.entries[:n:n], d.entries[n:]
	return entries, nil
}
