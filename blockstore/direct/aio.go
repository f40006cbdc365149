package direct

import (
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A read that blocks keeps one of Go's processors until the runtime notices, and then
// costs two threads a wake-up. That is more than the rest of a small read, and lets few
// be in flight. So those go through Linux's AIO, and wait in Go's poller as sockets do.
const (
	// maxAsyncRead leaves out the checksums of long reads, whose splices keep threads busy anyway.
	maxAsyncRead = 16 << 10

	// asyncDepth is how many such reads a process has in flight. Further ones block.
	asyncDepth = 256

	// crowdMemory is for how many reads a device expects company after it has had some.
	crowdMemory = 64
)

// An iocb and an ioEvent are as in linux/aio_abi.h, on a little-endian machine.
type iocb struct {
	data                 uint64
	_                    [2]uint32
	_                    [2]uint16 // the opcode, which is zero for a read, and the priority
	fd                   uint32
	buffer, size, offset uint64
	_                    uint64
	flags, eventFD       uint32
}

type ioEvent struct {
	data, _   uint64
	result, _ int64
}

const iocbFlagEventFD = 1

// An aio is the kernel's queue. A process keeps its one, since ending it takes
// tens of milliseconds.
type aio struct {
	context  uintptr
	inFlight atomic.Int32 // reads, and so bells

	mu      sync.Mutex
	pending map[uint64]*asyncRead
	last    uint64 // of their numbers
	events  [64]ioEvent
}

// sharedAIO returns nil if the kernel has none to give.
var sharedAIO = sync.OnceValue(func() *aio {
	a := &aio{pending: map[uint64]*asyncRead{}}
	if _, _, errno := unix.Syscall(unix.SYS_IO_SETUP, asyncDepth, uintptr(unsafe.Pointer(&a.context)), 0); errno != 0 {
		return nil
	}
	if _, errno := a.poll(); errno != 0 && errno != unix.EINTR { // a filter may refuse this call alone
		return nil
	}
	return a
})

// An asyncRead has a bell of its own, an eventfd, so the kernel wakes the very goroutine
// that waits. The poller hears each ring, so the bell is never read.
type asyncRead struct {
	bell    syscall.RawConn
	request iocb
	list    [1]*iocb

	// The queue's lock guards these.
	buffer []byte // nil once the kernel has let go of it
	result int64
}

// asyncReads yields nil if descriptors have run out. The collector closes unused bells.
var asyncReads = sync.Pool{New: func() any {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil
	}
	bell := os.NewFile(uintptr(fd), "eventfd")
	raw, err := bell.SyscallConn()
	if err != nil || bell.SetDeadline(time.Time{}) != nil { // the poller has refused it
		_ = bell.Close()
		return nil
	}
	r := &asyncRead{bell: raw, request: iocb{flags: iocbFlagEventFD, eventFD: uint32(fd)}}
	r.list[0] = &r.request
	return r
}}

// pread is [unix.Pread] for a descriptor with O_DIRECT. It calls that if it must.
func (a *aio) pread(fd int, p []byte, off int64) (int, error) {
	if a.inFlight.Add(1) > asyncDepth {
		a.inFlight.Add(-1)
		return unix.Pread(fd, p, off)
	}
	defer a.inFlight.Add(-1)
	r, _ := asyncReads.Get().(*asyncRead)
	if r == nil {
		return unix.Pread(fd, p, off)
	}
	defer asyncReads.Put(r)
	submitted := false
	_ = r.bell.Read(func(uintptr) (done bool) { // it has no deadline, and nobody closes it
		if submitted {
			return a.reap(r)
		}
		submitted = a.submit(r, fd, p, off)
		return !submitted
	})
	switch {
	case !submitted:
		return unix.Pread(fd, p, off)
	case r.result < 0:
		return 0, syscall.Errno(-r.result)
	}
	return int(r.result), nil
}

func (a *aio) submit(r *asyncRead, fd int, p []byte, off int64) bool {
	a.mu.Lock()
	a.last++
	number := a.last
	a.pending[number], r.buffer = r, p // which also keeps p off the stack, where it could move
	a.mu.Unlock()

	q := &r.request
	q.data, q.fd, q.offset = number, uint32(fd), uint64(off)
	q.buffer, q.size = uint64(address(p)), uint64(len(p))
	// This may block, as on a file system's lock, so the runtime is told of it.
	if _, _, errno := unix.Syscall(unix.SYS_IO_SUBMIT, a.context, 1, uintptr(unsafe.Pointer(&r.list))); errno == 0 {
		return true
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.pending, number)
	r.buffer = nil
	return false
}

// reap reports whether r has ended. It notes the results of others on the way.
func (a *aio) reap(r *asyncRead) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for r.buffer != nil {
		n, errno := a.poll()
		if errno == unix.EINTR {
			continue
		} else if errno != 0 || n == 0 {
			return false
		}
		for _, event := range a.events[:n] {
			ended := a.pending[event.data]
			ended.buffer, ended.result = nil, event.result
			delete(a.pending, event.data)
		}
	}
	return true
}

// poll fills events with the reads that have ended, and says how many. It never waits.
func (a *aio) poll() (uintptr, syscall.Errno) {
	var now unix.Timespec
	n, _, errno := unix.RawSyscall6(unix.SYS_IO_GETEVENTS, a.context, 0, uintptr(len(a.events)), uintptr(unsafe.Pointer(&a.events)), uintptr(unsafe.Pointer(&now)), 0)
	return n, errno
}
