package mount

import (
	"errors"
	"os"
	"path"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore"
)

const maxName = 255

// in is [fileSystem.at] for a name in a directory. A program can stay in a directory
// for long, and must not act on another that has taken its name.
func (fs *fileSystem) in(dir *node, name string, f func(path string) error) error {
	if len(name) > maxName {
		return syscall.ENAMETOOLONG
	}
	if asked := time.Now(); !fs.tree.isFresh(dir) {
		if _, err := fs.stat(dir); err != nil {
			return err
		}
		fs.tree.confirm(dir, asked)
	}
	return fs.at(dir, func(parent string) error { return f(path.Join(parent, name)) })
}

func (fs *fileSystem) statIn(dir *node, name string) (info *blockstore.FileInfo, err error) {
	err = fs.in(dir, name, func(path string) (err error) {
		info, err = fs.client.Stat(fs.ctx, path)
		return err
	})
	return info, err
}

// enter tells the kernel of a directory's entry.
func (fs *fileSystem) enter(dir *node, name string, info *blockstore.FileInfo, asked time.Time, out *fuse.EntryOut) *node {
	n := fs.tree.remember(place{dir, name, info.ID()}, asked)
	out.NodeId = n.id
	out.SetAttrTimeout(fs.describe(n, info, asked, &out.Attr))
	out.SetEntryTimeout(max(staleness-time.Since(asked), 0))
	return n
}

func (fs *fileSystem) lookup(dir *node, name string, out *fuse.EntryOut) error {
	asked := time.Now()
	info, err := fs.statIn(dir, name)
	if err == nil {
		fs.enter(dir, name, info, asked, out)
	}
	return err
}

func (fs *fileSystem) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	err := fs.lookup(fs.tree.node(in.NodeId), name, out)
	if errors.Is(err, os.ErrInvalid) { // no file has such a name, and creating one will say why
		return fuse.ENOENT
	}
	return fs.status(err)
}

func (fs *fileSystem) Forget(id, lookups uint64) { fs.tree.forget(id, lookups) }

func (fs *fileSystem) Mkdir(_ <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	dir := fs.tree.node(in.NodeId)
	err := fs.in(dir, name, func(path string) error {
		return fs.client.MkdirMasked(fs.ctx, path, modeOf(in.Mode), modeOf(in.Umask))
	})
	if err == nil {
		err = fs.lookup(dir, name, out)
	}
	return fs.status(err)
}

func (fs *fileSystem) Unlink(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return fs.status(fs.remove(fs.tree.node(in.NodeId), name, false))
}

func (fs *fileSystem) Rmdir(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return fs.status(fs.remove(fs.tree.node(in.NodeId), name, true))
}

func (fs *fileSystem) remove(dir *node, name string, isDir bool) error {
	info, err := fs.statIn(dir, name)
	if err != nil {
		return err
	} else if info.IsDir() != isDir {
		return syscall.ESTALE
	}
	defer fs.tree.touch(dir)
	return fs.destroy(place{dir, name, info.ID()}, info, func() error {
		return fs.in(dir, name, func(path string) error { return fs.client.Remove(fs.ctx, path) })
	})
}

// destroy runs what deletes the file at a place, and lets those who have it open know.
func (fs *fileSystem) destroy(p place, info *blockstore.FileInfo, deleteIt func() error) error {
	if f := fs.tree.fileOf(fs.tree.find(p)); f != nil {
		return f.remove(info, deleteIt)
	}
	return deleteIt()
}

func (fs *fileSystem) Rename(_ <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	from, to := place{parent: fs.tree.node(in.NodeId), name: oldName}, place{parent: fs.tree.node(in.Newdir), name: newName}
	rename := fs.client.Replace
	if in.Flags == unix.RENAME_NOREPLACE {
		rename = fs.client.Rename
	} else if in.Flags != 0 {
		return fs.refuse(from.parent, oldName, syscall.EINVAL, "two names cannot be exchanged in one step")
	}
	source, err := fs.statIn(from.parent, oldName)
	if err != nil {
		return fs.status(err)
	}
	from.fileID = source.ID()
	target, err := fs.statIn(to.parent, newName)
	if err == nil {
		if to.fileID = target.ID(); target.Children() > 0 && in.Flags == 0 {
			return fuse.Status(syscall.ENOTEMPTY) // which HDFS has no exception for
		}
	} else if !errors.Is(err, os.ErrNotExist) {
		return fs.status(err)
	}
	defer fs.tree.touch(from.parent)
	defer fs.tree.touch(to.parent)
	return fs.status(fs.destroy(to, target, func() error {
		fs.renaming.Lock()
		defer fs.renaming.Unlock()
		err := rename(fs.ctx, path.Join(fs.tree.path(from.parent), oldName), path.Join(fs.tree.path(to.parent), newName))
		if err == nil {
			fs.tree.move(from, to.parent, newName)
		}
		return err
	}))
}

func (fs *fileSystem) Link(_ <-chan struct{}, in *fuse.LinkIn, name string, _ *fuse.EntryOut) fuse.Status {
	return fs.refuse(fs.tree.node(in.NodeId), name, syscall.EPERM, "there are no hard links; copy the file instead")
}

func (fs *fileSystem) Symlink(_ <-chan struct{}, in *fuse.InHeader, _, name string, _ *fuse.EntryOut) fuse.Status {
	return fs.refuse(fs.tree.node(in.NodeId), name, syscall.EPERM, "there are no symbolic links; copy what it points to, as cp -L and rsync -L do")
}

func (fs *fileSystem) Mknod(_ <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	dir := fs.tree.node(in.NodeId)
	if in.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return fs.refuse(dir, name, syscall.EPERM, "there are no devices, pipes or sockets; keep it on a local disk")
	}
	w, err := fs.create(dir, name, in.Mode, in.Umask)
	if err == nil {
		err = w.Close()
	}
	if err == nil {
		err = fs.lookup(dir, name, out)
	}
	return fs.status(err)
}

func (fs *fileSystem) create(dir *node, name string, bits, umask uint32) (w *blockstore.Writer, err error) {
	if fs.stopped.Load() {
		return nil, syscall.ENOTCONN
	}
	// A bit that is not stored keeps a mode of zero from meaning the default.
	options := blockstore.CreateOptions{NeedParent: true, Mode: modeOf(bits) | os.ModeAppend, Umask: modeOf(umask)}
	err = fs.in(dir, name, func(path string) (err error) {
		w, err = fs.client.Create(fs.ctx, path, options)
		return err
	})
	return w, err
}

func (fs *fileSystem) refuse(dir *node, name string, errno syscall.Errno, reason string) fuse.Status {
	return fs.status(refusef(errno, "%s: %s", path.Join(fs.tree.path(dir), name), reason))
}
