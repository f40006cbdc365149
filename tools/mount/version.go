package mount

import (
	"bytes"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore"
)

// witnessSize is how much a reader keeps of the furthest bytes that it has fetched.
const witnessSize = 4096

// locate returns a file's status and its blocks, both of one moment.
func (fs *fileSystem) locate(n *node) (info *blockstore.FileInfo, err error) {
	err = fs.at(n, func(path string) (err error) {
		err = syscall.ENOENT // of an empty directory
		for info, err = range fs.client.ListBlocks(fs.ctx, path) {
			break
		}
		if err = n.verify(info, err); err == nil && len(info.Blocks()) == 0 {
			err = fs.client.Access(fs.ctx, path, unix.R_OK) // a listing withholds blocks silently
		}
		return err
	})
	return info, err
}

// open starts on the version that was located, unless this mount holds more of it.
func (r *reader) open(info *blockstore.FileInfo) error {
	r.changes, r.followed = r.file.changes.Load(), time.Now()
	if flushed, err := r.file.publish(); err != nil {
		return err
	} else if flushed {
		return r.follow()
	}
	return r.adopt(info)
}

// follow moves on to the file's present version, if that continues the reader's.
// It returns ESTALE if it does not, or if the file no longer has its name.
func (r *reader) follow() error {
	r.changes, r.followed = r.file.changes.Load(), time.Now()
	if _, err := r.file.publish(); err != nil {
		return err
	}
	info, err := r.file.fs.locate(r.file.node)
	if err != nil {
		return err
	}
	return r.adopt(info)
}

func (r *reader) adopt(info *blockstore.FileInfo) error {
	version, err := r.file.fs.client.OpenListed(r.file.fs.ctx, info)
	if err != nil {
		return err
	}
	if ok, err := r.isContinuedBy(version, info); !ok {
		_ = version.Close() // it was only read
		if err != nil {
			return err
		}
		r.rewritten = true
		return syscall.ESTALE
	}
	r.closeVersion()
	r.version, r.info = version, info
	r.file.seen.Store(&sighting{info, version.Size()})
	return nil
}

// isContinuedBy reports whether a version has the bytes that the reader has fetched.
// Blocks tell, except that an append and a truncation both give a block a new
// generation. So in the last one, the witness decides.
func (r *reader) isContinuedBy(version *blockstore.File, info *blockstore.FileInfo) (bool, error) {
	if r.reach == 0 {
		return true, nil
	} else if version.Size() < r.reach {
		return false, nil
	}
	before, now := r.info.Blocks(), info.Blocks()
	for i, b := range before {
		switch {
		case b.Offset >= r.reach:
			return true, nil
		case i >= len(now) || now[i].ID != b.ID:
			return false, nil
		case now[i].Generation == b.Generation:
		case i < len(before)-1:
			return false, nil
		default:
			found := make([]byte, len(r.witness))
			_, err := version.ReadAt(found, r.reach-int64(len(found)))
			return err == nil && bytes.Equal(found, r.witness), err
		}
	}
	return true, nil
}

// isUnchanged reports whether a chunk is surely of the reader's
// version. A DataNode serves a block that has since been cut and refilled.
func (r *reader) isUnchanged(c *chunk) (bool, error) {
	if c.arrived.Before(r.checked) {
		return true, nil
	}
	asked := time.Now()
	info, err := r.file.fs.stat(r.file.node)
	if isStale(err) { // it has been moved or replaced, which leaves its blocks alone
		return true, nil
	}
	if err != nil || !info.ModTime().Equal(r.info.ModTime()) {
		return false, err
	}
	r.checked = asked
	return true, nil
}

// testify keeps the end of a chunk, if none has gone further.
func (r *reader) testify(c *chunk) {
	if c.end() > r.reach {
		r.reach = c.end()
		r.witness = append(r.witness[:0], c.data[max(len(c.data)-witnessSize, 0):]...)
	}
}
