package direct

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Device is a flat array of bytes: a block device or a sparse image file.
// Offsets, lengths and addresses keep to [Align]. It is safe for concurrent use.
type Device interface {
	io.ReaderAt
	io.WriterAt

	// Sync makes durable every write that has returned.
	Sync() error

	// Reserve makes sure that writing a range cannot fail for want of space.
	Reserve(off, size int64) error

	// Discard gives up what Reserve took. The range's contents become arbitrary.
	Discard(off, size int64)

	// Available returns how many more bytes can be reserved. It may exceed Size.
	Available() int64

	// Sparse reports whether a range takes space only once it is reserved. The
	// first write to such a range is slower to sync than later ones.
	Sparse() bool

	Size() int64
	Name() string
	Close() error
}

// A Splicer is a [Device] that can read without copying.
type Splicer interface {
	// Splice moves up to size bytes at off into a pipe that has room for them.
	// Later writes do not change them. It returns (0, nil) if it cannot.
	Splice(pipeFD int, off int64, size int) (int, error)
}

// ErrBusy means that a device is mounted, or that another process has it open.
var ErrBusy = errors.New("it is mounted or in use")

// OpenDevice opens a block device or an image for this caller alone.
func OpenDevice(path string) (Device, error) {
	// Without O_CREAT, O_EXCL claims a block device and means nothing to a file.
	d, err := openDevice(path, os.O_RDWR|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	claim := d.checkBackingFile
	if d.image {
		claim = d.lockImage
	}
	if err := claim(); err != nil {
		return nil, errors.Join(d.failed("open", err), d.Close())
	}
	return d, nil
}

// checkBackingFile refuses a loop device whose file is open as an image.
func (d *device) checkBackingFile() error {
	var stat unix.Stat_t
	_ = unix.Fstat(d.fd, &stat) // or there is no such path
	text, _ := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/loop/backing_file", unix.Major(stat.Rdev), unix.Minor(stat.Rdev)))
	path := strings.TrimSuffix(string(text), "\n")
	backing, err := os.Open(path)
	if err != nil {
		return nil //nolint:nilerr // it is no loop device, or its file is out of sight
	}
	defer func() { _, _ = unix.Flock(int(backing.Fd()), unix.LOCK_UN), backing.Close() }()
	if errors.Is(unix.Flock(int(backing.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return fmt.Errorf("%w, as %s", ErrBusy, path)
	}
	return nil
}

func (d *device) lockImage() error {
	if err := unix.Flock(d.fd, unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return explainBusy(err)
	}
	image, err := d.file.Stat()
	// A loop device takes no lock on its file.
	loops, _ := filepath.Glob("/sys/block/loop*/loop/backing_file")
	for _, loop := range loops {
		path, _ := os.ReadFile(loop)
		if backing, _ := os.Stat(strings.TrimSuffix(string(path), "\n")); os.SameFile(image, backing) {
			return fmt.Errorf("%w, as /dev/%s", ErrBusy, strings.Split(loop, "/")[3])
		}
	}
	return err
}

// ViewDevice opens a device for reading only, whoever else has it open.
func ViewDevice(path string) (Device, error) {
	d, err := openDevice(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return d, nil
}

type device struct {
	*File
	size  int64
	image bool

	reads   atomic.Int32 // in flight
	crowded atomic.Int32 // for so many more small reads
}

func openDevice(path string, flags int) (*device, error) {
	info, err := os.Stat(path) // opening a FIFO would wait
	if err == nil && !info.Mode().IsRegular() && info.Mode().Type() != os.ModeDevice {
		err = errors.New("it is neither a block device nor an image file")
	}
	var file *os.File
	if err == nil {
		file, err = os.OpenFile(path, flags, 0)
	}
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: explainBusy(Cause(err))}
	}
	d := &device{File: adopt(file, path, true), image: info.Mode().IsRegular()}
	if d.size, err = file.Seek(0, io.SeekEnd); err == nil && !d.image {
		err = d.checkSectors()
	}
	if err != nil {
		return nil, errors.Join(d.failed("open", Cause(err)), d.Close())
	}
	return d, nil
}

func explainBusy(err error) error {
	if errors.Is(err, unix.EBUSY) || errors.Is(err, unix.EWOULDBLOCK) {
		return ErrBusy
	}
	return err
}

func (d *device) checkSectors() error {
	sector, err := unix.IoctlGetUint32(d.fd, unix.BLKSSZGET)
	if err == nil && sector > Align {
		return fmt.Errorf("its sectors are %d bytes long, and the limit is %d", sector, Align)
	}
	return err
}

func (d *device) Sparse() bool { return d.image }
func (d *device) Size() int64  { return d.size }
func (d *device) Name() string { return d.name }

// Close unlocks first, since a child that was just forked shares the lock.
func (d *device) Close() error {
	if raw, err := d.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Flock(int(fd), unix.LOCK_UN) })
	}
	return d.File.Close()
}

// ReadAt makes small reads asynchronous while reads tend to overlap. For one that is
// alone, blocking is as quick.
func (d *device) ReadAt(p []byte, off int64) (int, error) {
	defer d.reads.Add(-1)
	if d.reads.Add(1) > 1 {
		d.crowded.Store(crowdMemory)
	}
	if len(p) <= maxAsyncRead && d.Direct() && d.crowded.Load() > 0 {
		d.crowded.Add(-1)
		if queue := sharedAIO(); queue != nil {
			return d.readWith(queue.pread, p, off)
		}
	}
	return d.File.ReadAt(p, off)
}

// Sync leaves out an image's times, which would cost its file system a commit.
func (d *device) Sync() error {
	for {
		if err := unix.Fdatasync(d.fd); err == nil {
			return nil
		} else if !errors.Is(err, unix.EINTR) {
			return d.failed("sync", err)
		}
	}
}

func (d *device) Reserve(off, size int64) error {
	if !d.image {
		return nil
	}
	return d.Allocate(off, size)
}

func (d *device) Discard(off, size int64) {
	if d.image { // on a drive, a discard can stall every other request
		d.Punch(off, size)
	}
}

func (d *device) Available() int64 {
	if d.image {
		if free, known := FreeSpace(d.name); known {
			return free
		}
	}
	return math.MaxInt64
}

func (d *device) Splice(pipeFD int, off int64, size int) (int, error) {
	if !d.Direct() {
		return 0, nil // the pipe would share the cache's pages, which later writes change
	}
	for {
		n, err := unix.Splice(d.fd, &off, pipeFD, nil, size, unix.SPLICE_F_NONBLOCK)
		switch {
		case err == nil:
			return int(n), nil
		case errors.Is(err, unix.EINVAL):
			return 0, nil
		case errors.Is(err, unix.EAGAIN): // each call takes whole pages of the pipe, and they may be 64 KiB
			return 0, nil
		case !errors.Is(err, unix.EINTR):
			return 0, d.failed("splice", err)
		}
	}
}
