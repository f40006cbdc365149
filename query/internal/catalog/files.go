package catalog

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/blockstore/vfs"
)

// files returns the file system through which the catalog reaches a path.
type files func(vfs.Path) vfs.FileSystem

func missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

func taken(err error) bool   { return errors.Is(err, fs.ErrExist) }
func refused(err error) bool { return errors.Is(err, fs.ErrPermission) }

// hidden is Hadoop's rule for the files in a directory that hold no rows.
func hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

func (f files) list(ctx context.Context, dir vfs.Path) (infos []vfs.Info, err error) {
	for info, err := range f(dir).List(ctx, dir.Name) {
		if err != nil {
			return nil, err
		}
		infos = append(infos, info)
	}
	return infos, nil
}

func (f files) lstat(ctx context.Context, p vfs.Path) (vfs.Info, error) {
	return f(p).Lstat(ctx, p.Name)
}

// has reports whether a file is still the one that was stamped.
func (f files) has(ctx context.Context, p vfs.Path, s stamp) bool {
	info, err := f.lstat(ctx, p)
	return err == nil && stampOf(info) == s
}

// isDir reports whether an entry of dir is a directory, or a link to one.
func (f files) isDir(ctx context.Context, dir vfs.Path, info vfs.Info) bool {
	if info.Mode&fs.ModeSymlink != 0 {
		info, _ = f(dir).Stat(ctx, dir.Join(info.Name).Name) // reading a broken link will fail
	}
	return info.IsDir()
}

func (f files) rename(ctx context.Context, from, to vfs.Path) error {
	return f(from).Rename(ctx, from.Name, to.Name, false)
}

// prune removes a directory if it is empty and may be removed.
func (f files) prune(ctx context.Context, dir vfs.Path) {
	if info, err := f.lstat(ctx, dir); err == nil && info.IsDir() {
		_ = f(dir).Remove(ctx, dir.Name)
	}
}

// write makes a new file whose content, unless that is nil, is durable.
func (f files) write(ctx context.Context, p vfs.Path, content io.Reader) error {
	w, err := f(p).Create(ctx, p.Name, vfs.CreateOptions{})
	if err != nil {
		return err
	}
	if content == nil {
		return w.Close()
	}
	_, err = w.ReadFrom(content)
	if local, ok := w.(interface{ Sync() error }); ok && err == nil && p.IsLocal() {
		err = local.Sync()
	}
	if err != nil {
		w.Abort()
		return err
	}
	return w.Close()
}

// makeDir makes a directory and its parents, durably.
func (f files) makeDir(ctx context.Context, dir vfs.Path) error {
	if _, err := f(dir).Stat(ctx, dir.Name); !missing(err) || dir.Name == "/" {
		return err
	}
	if err := f.makeDir(ctx, dir.Dir()); err != nil {
		return err
	}
	if err := f(dir).MkdirAll(ctx, dir.Name); err != nil {
		return err
	}
	return dir.Dir().SyncDir()
}

// syncDirs makes the names durable in those of the directories that still exist.
func syncDirs(dirs ...vfs.Path) error {
	synced := map[vfs.Path]bool{}
	for _, dir := range dirs {
		if !synced[dir] {
			if err := dir.SyncDir(); err != nil && !missing(err) {
				return err
			}
			synced[dir] = true
		}
	}
	return nil
}

// realName returns a path's name without symbolic links.
func realName(p vfs.Path) string {
	if p.IsLocal() {
		if name, err := filepath.EvalSymlinks(p.Name); err == nil {
			return name
		}
	}
	return p.Name
}

// within reports whether a clean name is dir, or lies below it.
func within(name, dir string) bool {
	return strings.HasPrefix(name+"/", strings.TrimSuffix(dir, "/")+"/")
}

// isPersonal reports whether dir is the user's home or working directory.
func isPersonal(dir vfs.Path) bool {
	home := dir.FS.Abs(".")
	if dir.IsLocal() {
		if own, err := os.UserHomeDir(); err == nil && realName(vfs.LocalPath(own).Clean()) == realName(dir) {
			return true
		}
		home = realName(vfs.LocalPath(home))
	}
	return home == realName(dir)
}
