package mount

import (
	"io"
	"syscall"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/net/hadoop"
)

const (
	atEnd = -1

	// maxHole bounds the zeros that one call can have stored, as there are no sparse files.
	maxHole = 1 << 30
)

func (f *file) write(h *handle, offset int64, data []byte) error {
	f.mu.Lock()
	if err := f.seek(h, offset); err != nil {
		f.mu.Unlock()
		return err
	} else if f.removed.Load() {
		defer f.mu.Unlock()
		if offset == atEnd {
			offset = f.end.Load()
		}
		f.end.Store(max(f.end.Load(), offset+int64(len(data))))
		return nil
	}
	packet := f.writer.AvailableBuffer()
	if len(data) < cap(packet) || packet == nil {
		defer f.mu.Unlock()
		_, err := f.writer.Write(data)
		return f.wrote(err)
	}
	// A full packet is sent while the program gets its next bytes. The sender keeps
	// the lock, so whatever comes next waits for it, and learns of its failure.
	packet = append(packet, data[:cap(packet)]...)
	f.overflow = append(f.overflow[:0], data[len(packet):]...)
	f.grew(f.writer.Size() + int64(len(data)))
	go func() {
		defer f.mu.Unlock()
		_, _ = f.writer.Write(packet) // the next call repeats the error
		_, err := f.writer.Write(f.overflow)
		f.fs.status(f.check(err))
	}()
	return nil
}

// seek sees to it that there is a writer at an offset, unless the file has been removed.
func (f *file) seek(h *handle, offset int64) error {
	if err := f.failed(h); err != nil || f.removed.Load() {
		return err
	}
	if err := f.reopen(true); err != nil {
		return err
	}
	if end := f.writer.Size(); offset != atEnd && offset < end {
		if h.explained {
			return syscall.ENOTSUP
		}
		h.explained = true
		return refusef(syscall.ENOTSUP, "%s: cannot write at offset %d of %d bytes, as a file only grows at its end; "+
			"write a new file and rename it over this one", f.fs.tree.path(f.node), offset, end)
	}
	return f.extend(offset)
}

func (f *file) grew(size int64) {
	f.unflushed = true
	f.end.Store(size)
	f.changes.Add(1)
}

func (f *file) wrote(err error) error {
	f.grew(f.writer.Size())
	return f.check(err)
}

// extend writes zeros up to a size, as cp and tar expect of a seek past the end.
func (f *file) extend(size int64) error {
	hole := size - f.writer.Size()
	if hole <= 0 {
		return nil
	} else if hole > maxHole {
		return refusef(syscall.EFBIG, "%s: cannot skip %d bytes, as holes are stored as zeros and limited to 1 GiB; "+
			"copy with cp --sparse=never", f.fs.tree.path(f.node), hole)
	}
	_, err := f.writer.ReadFrom(io.LimitReader(zeros{}, hole))
	return f.wrote(err)
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// reopen sees to it that there is a writer.
func (f *file) reopen(opened bool) error {
	if f.fs.stopped.Load() {
		return syscall.ENOTCONN
	} else if f.writer != nil {
		return nil
	}
	return f.change(opened, func(path string) error {
		w, err := f.fs.client.Append(f.fs.ctx, path)
		if err == nil {
			f.setWriter(w)
		}
		return err
	})
}

// change makes a call that needs the file closed. Whoever has opened a file may
// write to it whatever its mode, as cp does to a read-only copy.
func (f *file) change(opened bool, call func(path string) error) error {
	try := func(info *blockstore.FileInfo) error {
		if opened {
			return f.fs.asOwner(info, call)
		}
		return call(info.Path())
	}
	err := f.fs.on(f.node, try)
	if hadoop.ClassOf(err) == hadoop.RecoveryInProgress && f.await(f.fs.client.WaitClosed) == nil {
		err = f.fs.on(f.node, try)
	}
	if opened && isStale(err) {
		return refusef(syscall.ESTALE, "%s: another client has moved or removed the file since it was opened", f.fs.tree.path(f.node))
	}
	return err
}

func (f *file) truncate(h *handle, size int64, opened bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.failed(h); err != nil {
		return err
	}
	end := f.end.Load()
	if end == notWriting {
		info, err := f.fs.stat(f.node)
		if err != nil {
			return err
		}
		end = info.Size()
	} else if size == end {
		return nil
	}
	if size > end {
		if err := f.reopen(opened); err != nil {
			return err
		}
		if err := f.extend(size); err != nil || opened {
			return err
		}
		return f.closeWriter()
	}
	if err := f.closeWriter(); err != nil {
		return err
	}
	defer f.changes.Add(1)
	done := false
	err := f.change(opened, func(path string) (err error) {
		done, err = f.fs.client.Truncate(f.fs.ctx, path, size)
		return err
	})
	if err != nil {
		return err
	}
	f.seen.Store(&sighting{f.seen.Load().info, size})
	if done {
		return nil
	}
	return f.await(f.fs.client.WaitClosed)
}
