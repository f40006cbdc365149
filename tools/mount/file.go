package mount

import (
	"context"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sluice/sluice/blockstore"
)

const (
	notWriting = -1

	// recoveryTime is how long a request waits for DataNodes to settle a file's last block.
	recoveryTime = 30 * time.Second
)

// A file is what the handles of a node share: above all the writer, as HDFS allows only one.
type file struct {
	fs      *fileSystem
	node    *node
	handles int // guarded by the tree's lock

	// These can be read while a write is stuck.
	seen    atomic.Pointer[sighting]
	end     atomic.Int64 // the writer's size, or the last size of a removed file, or notWriting
	changes atomic.Uint64
	removed atomic.Bool

	mu        sync.Mutex
	writer    *blockstore.Writer // from a write until the next close
	writers   int                // handles that may write
	overflow  []byte             // the part of a write that its packet had no room for
	unflushed bool
	failures  int           // of writers, each of which may have lost bytes
	failure   syscall.Errno // the latest
}

// A sighting is a file's status, and the size that could be read then. That is more
// than the NameNode knows of while the file is written.
type sighting struct {
	info *blockstore.FileInfo
	size int64
}

// size returns the best that is known of the length of a file with the given status.
func (f *file) size(info *blockstore.FileInfo) int64 {
	if end := f.end.Load(); end != notWriting {
		return end
	}
	if seen := f.seen.Load(); seen.info.ModTime().Equal(info.ModTime()) {
		return max(seen.size, info.Size())
	}
	return info.Size()
}

// observe notes a status, and what another client has flushed since, which tail -f waits for.
func (f *file) observe(info *blockstore.FileInfo) {
	size := f.size(info)
	if f.end.Load() == notWriting {
		if closed, err := f.fs.client.IsClosed(f.fs.ctx, info.Path()); err == nil && !closed {
			if version, err := f.fs.client.Open(f.fs.ctx, info.Path()); err == nil {
				size = version.Size()
				_ = version.Close() // nothing was read
			}
		}
	}
	f.seen.Store(&sighting{info, size})
}

// admit counts a handle that may write. Earlier failures are not its concern.
func (f *file) admit(h *handle) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.writers++
	h.failures = f.failures
}

// dismiss undoes admit. Bytes are left to close only if they came by aio or io_uring.
func (f *file) dismiss() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.writers--; f.writers > 0 {
		return nil
	}
	return f.closeWriter()
}

// adopt takes the writer that created the file.
func (f *file) adopt(w *blockstore.Writer, keep bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.setWriter(w); !keep {
		return f.closeWriter()
	}
	return nil
}

func (f *file) setWriter(w *blockstore.Writer) {
	if f.writer, f.unflushed = w, false; w != nil {
		f.end.Store(w.Size())
	} else {
		f.fs.tree.touch(f.node)
		f.end.Store(notWriting)
	}
}

// failed returns an errno if bytes have been lost since a handle was opened.
func (f *file) failed(h *handle) error {
	if h.writes && h.failures != f.failures {
		return f.failure
	}
	return nil
}

// check gives the writer up if err is not nil.
func (f *file) check(err error) error {
	if err == nil {
		return nil
	}
	f.writer.Abort()
	f.setWriter(nil)
	f.failures++
	f.failure, _ = errnoOf(err)
	// After other failures the lease is left to lapse, as it may be another writer's by now.
	if f.failure == syscall.EDQUOT || f.failure == syscall.ENOSPC {
		_ = f.await(f.fs.client.RecoverLease)
	}
	return refusef(f.failure, "%v", err)
}

// await runs a call that may take a while, during which renames must not wait.
func (f *file) await(call func(context.Context, string) error) error {
	info, err := f.fs.stat(f.node)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(f.fs.ctx, recoveryTime)
	defer cancel()
	return call(ctx, info.Path())
}

func (f *file) closeWriter() error {
	if f.writer == nil {
		return nil
	}
	err := f.check(f.writer.Close())
	f.setWriter(nil)
	return err
}

// finish closes the cluster's file, which a later write appends to.
func (f *file) finish() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.closeWriter()
}

func (f *file) close(h *handle) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.failed(h); err != nil {
		return err
	}
	return f.closeWriter()
}

func (f *file) sync(h *handle) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.failed(h); err != nil || f.writer == nil {
		return err
	}
	f.unflushed = false
	return f.check(f.writer.Sync())
}

// publish lets readers see all that this mount has written, and reports whether that took a flush.
func (f *file) publish() (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.unflushed {
		return false, nil
	}
	f.unflushed = false
	return true, f.check(f.writer.Flush())
}

// remove runs what deletes the file. Writes then succeed and go nowhere, as on a local disk.
func (f *file) remove(info *blockstore.FileInfo, deleteIt func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := deleteIt(); err != nil {
		return err
	}
	f.end.Store(f.size(info))
	f.removed.Store(true)
	if f.writer != nil {
		f.writer.Abort()
		f.writer, f.unflushed = nil, false
	}
	return nil
}
