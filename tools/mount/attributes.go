package mount

import (
	"cmp"
	"errors"
	"hash/crc32"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sluice/sluice/blockstore"
)

// at calls f with a node's path, which this mount does not change meanwhile.
func (fs *fileSystem) at(n *node, f func(path string) error) error {
	fs.renaming.RLock()
	defer fs.renaming.RUnlock()
	return f(fs.tree.path(n))
}

// on calls f with a node's status, so that it acts on no file that has taken the node's name.
func (fs *fileSystem) on(n *node, f func(*blockstore.FileInfo) error) error {
	return fs.at(n, func(path string) error {
		info, err := fs.client.Stat(fs.ctx, path)
		if err := n.verify(info, err); err != nil {
			return err
		}
		return f(info)
	})
}

// verify returns ESTALE if a node's name no longer leads to it. The kernel then
// looks the name up anew, and repeats the call.
func (n *node) verify(info *blockstore.FileInfo, err error) error {
	switch {
	case n.id == fuse.FUSE_ROOT_ID:
	case errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ENOTDIR), err == nil && info.ID() != n.fileID:
		return syscall.ESTALE
	}
	return err
}

func isStale(err error) bool { return errors.Is(err, syscall.ESTALE) }

func (fs *fileSystem) stat(n *node) (info *blockstore.FileInfo, err error) {
	err = fs.on(n, func(found *blockstore.FileInfo) error {
		info = found
		return nil
	})
	return info, err
}

// describe fills in a node's attributes, and returns how long the kernel may keep them.
func (fs *fileSystem) describe(n *node, info *blockstore.FileInfo, asked time.Time, out *fuse.Attr) time.Duration {
	*out = fuse.Attr{
		Ino: inodeOf(info), Size: uint64(info.Size()), Mode: kindOf(info) | uint32(info.Mode().Perm()),
		Nlink: 1, Owner: fs.owners.numbers(info), Blksize: requestSize,
	}
	if info.Mode()&os.ModeSticky != 0 {
		out.Mode |= syscall.S_ISVTX
	}
	accessed, modified := info.AccessTime(), info.ModTime()
	out.SetTimes(&accessed, &modified, &modified)
	valid, f := fs.tree.state(n, asked)
	if f != nil {
		valid, out.Size = 0, uint64(f.size(info))
		if f.removed.Load() {
			out.Nlink = 0
		}
	}
	out.Blocks = (out.Size + 511) / 512
	return valid
}

// inodeOf gives a snapshot's files numbers of their own. They have the IDs of the
// live ones, which cp and diff would take them for.
func inodeOf(info *blockstore.FileInfo) uint64 {
	dir, rest, ok := strings.Cut(info.Path(), "/.snapshot")
	if !ok || rest != "" && rest[0] != '/' {
		return info.ID()
	}
	snapshot, _, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
	return info.ID() ^ uint64(crc32.ChecksumIEEE([]byte(dir+"/"+snapshot)))<<32
}

func kindOf(info *blockstore.FileInfo) uint32 {
	if info.IsDir() {
		return syscall.S_IFDIR
	}
	return syscall.S_IFREG
}

// modeOf drops the set-uid and set-gid bits, which HDFS lacks.
func modeOf(bits uint32) os.FileMode {
	mode := os.FileMode(bits).Perm()
	if bits&syscall.S_ISVTX != 0 {
		mode |= os.ModeSticky
	}
	return mode
}

func (fs *fileSystem) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	return fs.status(fs.getAttr(fs.tree.node(in.NodeId), out))
}

func (fs *fileSystem) getAttr(n *node, out *fuse.AttrOut) error {
	asked := time.Now()
	info, err := fs.stat(n)
	if f := fs.tree.fileOf(n); f != nil {
		if err == nil {
			f.observe(info)
		} else if isStale(err) { // fstat outlives the name
			info, err = f.seen.Load().info, nil
		}
	}
	if err == nil {
		out.SetTimeout(fs.describe(n, info, asked, &out.Attr))
	}
	return err
}

func (fs *fileSystem) SetAttr(_ <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	n := fs.tree.node(in.NodeId)
	err := fs.setAttr(n, in)
	if fs.tree.touch(n); err == nil {
		err = fs.getAttr(n, out)
	}
	return fs.status(err)
}

func (fs *fileSystem) setAttr(n *node, in *fuse.SetAttrIn) error {
	f := fs.tree.fileOf(n)
	if f != nil && f.removed.Load() {
		if size, ok := in.GetSize(); ok {
			f.end.Store(int64(size))
		}
		return nil
	}
	if size, ok := in.GetSize(); ok {
		if err := fs.truncate(n, fs.handles.get(in.Fh), int64(size)); err != nil {
			return err
		}
		in.Valid &^= fuse.FATTR_MTIME // which comes along, and has been seen to
	}
	if in.Valid&(fuse.FATTR_MODE|fuse.FATTR_UID|fuse.FATTR_GID|fuse.FATTR_ATIME|fuse.FATTR_MTIME) == 0 {
		return nil
	}
	modified, setsModified := in.GetMTime()
	if setsModified && f != nil {
		if err := f.finish(); err != nil { // closing it later would set the time again
			return err
		}
	}
	return fs.on(n, func(info *blockstore.FileInfo) (err error) {
		accessed, setsAccessed := in.GetATime()
		if setsAccessed || setsModified {
			setTimes := func(path string) error { return fs.client.Chtimes(fs.ctx, path, accessed, modified) }
			if err := fs.asOwner(info, setTimes); err != nil {
				return err
			}
		}
		if bits, ok := in.GetMode(); ok {
			err = fs.client.Chmod(fs.ctx, info.Path(), modeOf(bits))
		}
		if owner, group := fs.owners.changes(info, in); err == nil && owner+group != "" {
			err = fs.client.Chown(fs.ctx, info.Path(), owner, group)
		}
		if errors.Is(err, syscall.EACCES) {
			return syscall.EPERM // which cp -a knows to pass over
		}
		return err
	})
}

// asOwner makes a call for which HDFS, unlike POSIX, asks write permission of a
// file's owner. If that is lacking, the owner has it for the length of the call.
func (fs *fileSystem) asOwner(info *blockstore.FileInfo, call func(path string) error) error {
	const ownerWrites = 0o200
	err := call(info.Path())
	if !errors.Is(err, syscall.EACCES) || info.Mode()&ownerWrites != 0 || fs.client.Chmod(fs.ctx, info.Path(), info.Mode()|ownerWrites) != nil {
		return err
	}
	return cmp.Or(call(info.Path()), fs.client.Chmod(fs.ctx, info.Path(), info.Mode()))
}

// Access leaves it to the NameNode, which knows the user's groups and the ACLs.
func (fs *fileSystem) Access(_ <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	return fs.status(fs.on(fs.tree.node(in.NodeId), func(info *blockstore.FileInfo) error {
		if in.Mask == 0 {
			return nil
		} else if in.Mask&fuse.X_OK != 0 && !info.IsDir() && info.Mode()&0o111 == 0 {
			return syscall.EACCES // even for the superuser
		}
		return fs.client.Access(fs.ctx, info.Path(), os.FileMode(in.Mask))
	}))
}
