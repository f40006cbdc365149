// Package fake is a disk in memory that can lose power, fail and rot.
//
// A [Device] promises no more than a real one does: a crash keeps what was
// synced and, of each other 512-byte sector, any version written since. The
// choices follow from a seed. It is safe for concurrent use.
package fake

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"unsafe"

	"github.com/sluice/sluice/blockstore/direct"
)

const sectorSize = 512

// A page never changes once it is in a map, so devices can share it.
type page [direct.Align]byte

var zeros page

// A Kind is a kind of operation.
type Kind uint8

// The kinds.
const (
	Read Kind = iota
	Write
	Sync
	Reserve
	Discard
)

// An Op is an operation that a device is about to carry out.
type Op struct {
	Kind      Kind
	Off, Size int64
}

// A Device implements [direct.Device]. A request that is not aligned, or not
// within the device, panics. Only pages that were written take memory.
type Device struct {
	size int64

	mu       sync.Mutex
	random   *rand.Rand
	durable  map[int64]*page   // nil is zeros
	unsynced map[int64][]*page // oldest first
	hook     func(Op) error
}

// New returns a device of zeros.
func New(size int64, seed uint64) *Device {
	return &Device{
		size:     size,
		random:   rand.New(rand.NewPCG(seed, 0)),
		durable:  map[int64]*page{},
		unsynced: map[int64][]*page{},
	}
}

// Intercept has hook called before each operation. The hook may stall the
// operation, fail it by returning an error, or call the methods that
// [direct.Device] lacks. Nil removes it.
func (d *Device) Intercept(hook func(Op) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hook = hook
}

// FailAfter lets n more operations of a kind succeed, and fails the next one.
// It replaces the hook.
func (d *Device) FailAfter(kind Kind, n int) {
	d.Intercept(func(op Op) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if op.Kind == kind {
			if n--; n == -1 {
				return fmt.Errorf("%s: %w", d.Name(), syscall.EIO)
			}
		}
		return nil
	})
}

// Crash returns what a power cut at this moment could leave. d carries on.
func (d *Device) Crash() *Device {
	d.mu.Lock()
	defer d.mu.Unlock()
	after := New(d.size, d.random.Uint64())
	after.durable = maps.Clone(d.durable)
	for _, off := range slices.Sorted(maps.Keys(d.unsynced)) {
		versions := append([]*page{d.durable[off]}, d.unsynced[off]...)
		pick := func() *page { return versions[d.random.IntN(len(versions))] }
		if d.random.IntN(4) > 0 { // or hardly a page would survive whole
			after.durable[off] = pick()
			continue
		}
		torn := new(page)
		for i := 0; i < len(torn); i += sectorSize {
			if version := pick(); version != nil {
				copy(torn[i:i+sectorSize], version[i:])
			}
		}
		after.durable[off] = torn
	}
	return after
}

// Peek returns a copy of any range.
func (d *Device) Peek(off int64, size int) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := make([]byte, size)
	d.read(p, off)
	return p
}

// Poke changes any range for good, as rot or a misdirected write would.
func (d *Device) Poke(off int64, p []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(p) > 0 {
		start, changed := direct.RoundDown(off), new(page)
		d.read(changed[:], start)
		n := copy(changed[off-start:], p)
		d.durable[start] = changed
		delete(d.unsynced, start)
		p, off = p[n:], off+int64(n)
	}
}

// FlipBit damages the byte at off.
func (d *Device) FlipBit(off int64) { d.Poke(off, []byte{d.Peek(off, 1)[0] ^ 1}) }

func (d *Device) read(p []byte, off int64) {
	for len(p) > 0 {
		start := direct.RoundDown(off)
		newest := d.durable[start]
		if versions := d.unsynced[start]; len(versions) > 0 {
			newest = versions[len(versions)-1]
		}
		if newest == nil {
			newest = &zeros
		}
		n := copy(p, newest[off-start:])
		p, off = p[n:], off+int64(n)
	}
}

func (d *Device) do(op Op, p []byte, effect func()) (int, error) {
	address := int64(uintptr(unsafe.Pointer(unsafe.SliceData(p))))
	if (op.Off|op.Size|address)%direct.Align != 0 || op.Off < 0 || op.Size < 0 || op.Off > d.size-op.Size {
		panic(fmt.Sprintf("fake: %+v at address %#x is unaligned, or outside %d bytes", op, address, d.size))
	}
	d.mu.Lock()
	hook := d.hook
	d.mu.Unlock()
	if hook != nil {
		if err := hook(op); err != nil {
			return 0, err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	effect()
	return len(p), nil
}

func (d *Device) ReadAt(p []byte, off int64) (int, error) {
	return d.do(Op{Read, off, int64(len(p))}, p, func() { d.read(p, off) })
}

func (d *Device) WriteAt(p []byte, off int64) (int, error) {
	return d.do(Op{Write, off, int64(len(p))}, p, func() {
		for chunk := range slices.Chunk(p, direct.Align) {
			written := page(chunk)
			d.unsynced[off] = append(d.unsynced[off], &written)
			off += direct.Align
		}
	})
}

func (d *Device) Sync() error {
	_, err := d.do(Op{Kind: Sync}, nil, func() {
		for off, versions := range d.unsynced {
			if d.durable[off] = versions[len(versions)-1]; d.durable[off] == nil {
				delete(d.durable, off)
			}
		}
		clear(d.unsynced)
	})
	return err
}

func (d *Device) Reserve(off, size int64) error {
	_, err := d.do(Op{Reserve, off, size}, nil, func() {})
	return err
}

// Discard writes zeros, as a hole in an image does.
func (d *Device) Discard(off, size int64) {
	_, _ = d.do(Op{Discard, off, size}, nil, func() {
		written := slices.AppendSeq(slices.Collect(maps.Keys(d.durable)), maps.Keys(d.unsynced))
		for _, at := range written {
			if at >= off && at < off+size {
				d.unsynced[at] = append(d.unsynced[at], nil)
			}
		}
	})
}

func (d *Device) Available() int64 { return math.MaxInt64 }
func (d *Device) Sparse() bool     { return false }
func (d *Device) Size() int64      { return d.size }
func (d *Device) Name() string     { return "fake device" }

// Close does nothing, so that opening the device again is like restarting a
// process: what was not synced can be read, and can still be lost.
func (d *Device) Close() error { return nil }
