package direct

import (
	"errors"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A File is read and written with O_DIRECT if its file system allows, and
// through the page cache if not. Callers align their requests either way.
type File struct {
	file   *os.File
	name   string // in errors
	fd     int
	direct atomic.Bool
}

// smallFile is the size under which the page cache beats a trip to the disk.
const smallFile = 256 << 10

// Open opens a file for reading.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	return adopt(file, path, err == nil && info.Size() >= smallFile), nil
}

// CreateUnnamed creates a file in dir that has no name, so that its space is
// freed however the process ends.
func CreateUnnamed(dir string) (*File, error) {
	file, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
	if err == nil {
		return adopt(file, dir, true), nil
	}
	if file, err = os.CreateTemp(dir, ".sluice-scratch-"); err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return adopt(file, dir, true), nil
}

// adopt asks for O_DIRECT after opening, because a refused open would still
// have created the file.
func adopt(file *os.File, name string, direct bool) *File {
	f := &File{file: file, name: name, fd: int(file.Fd())}
	if direct {
		_, err := unix.FcntlInt(uintptr(f.fd), unix.F_SETFL, unix.O_DIRECT)
		f.direct.Store(err == nil)
	}
	return f
}

// Direct reports whether the file bypasses the page cache.
func (f *File) Direct() bool { return f.direct.Load() }

// transfer makes one system call. Some file systems accept O_DIRECT and then
// refuse the requests, so a refusal turns it off.
func (f *File) transfer(op string, call func(int, []byte, int64) (int, error), p []byte, off int64) (int, error) {
	for {
		direct := f.direct.Load()
		n, err := call(f.fd, p, off)
		switch {
		case err == nil:
			return n, nil
		case errors.Is(err, unix.EINTR):
			continue
		case errors.Is(err, unix.EINVAL) && direct:
			if _, err = unix.FcntlInt(uintptr(f.fd), unix.F_SETFL, 0); err == nil {
				f.direct.Store(false)
				continue
			}
		}
		return 0, f.failed(op, err)
	}
}

func (f *File) failed(op string, err error) error {
	return &os.PathError{Op: op, Path: f.name, Err: err}
}

// Cause strips the operation and the path from a file system's error, for a
// caller that can name them better.
func Cause(err error) error {
	if inner, ok := errors.AsType[*os.PathError](err); ok {
		return inner.Err
	}
	return err
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(p []byte, off int64) (int, error) { return f.readWith(unix.Pread, p, off) }

func (f *File) readWith(pread func(int, []byte, int64) (int, error), p []byte, off int64) (int, error) {
	done := 0
	for done < len(p) {
		n, err := f.transfer("read", pread, p[done:], off+int64(done))
		done += n
		if err != nil {
			return done, err
		}
		// A direct read stops inside a sector only at the end of the file.
		if n == 0 || n%Align != 0 && f.Direct() {
			return done, io.EOF
		}
	}
	return done, nil
}

// WriteAt implements [io.WriterAt].
func (f *File) WriteAt(p []byte, off int64) (int, error) {
	done := 0
	for done < len(p) {
		n, err := f.transfer("write", unix.Pwrite, p[done:], off+int64(done))
		if err != nil {
			return done, err
		}
		done += n
	}
	return done, nil
}

// Allocate reserves disk space for a range, where the file system can.
func (f *File) Allocate(off, size int64) error {
	err := unix.Fallocate(f.fd, 0, off, size)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return f.failed("allocate", err)
	}
	return nil // writing will allocate, or report what is wrong
}

// Punch frees the disk space of a range, where the file system can.
func (f *File) Punch(off, size int64) {
	_ = unix.Fallocate(f.fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, off, size)
}

// Sync makes the file's writes durable, which O_DIRECT alone does not.
func (f *File) Sync() error {
	if err := f.file.Sync(); err != nil {
		return f.failed("sync", Cause(err))
	}
	return nil
}

// Close closes the file. No request may be in flight.
func (f *File) Close() error { return f.file.Close() }

// SyncDir makes the names in a directory durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// FreeSpace returns how many more bytes the file system of path accepts. It
// reports false if the file system does not say.
func FreeSpace(path string) (int64, bool) {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil || stat.Blocks == 0 {
		return 0, false
	}
	return int64(stat.Bavail) * stat.Frsize, true
}
