// Package scratch gives a shuffle its spill space in a local directory.
//
// All spills share one file that has no name, so they take one descriptor, and
// the kernel frees them even if the process is killed. A [Dir] is safe for
// concurrent use.
package scratch

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle"
)

// A Dir implements [shuffle.Scratch].
type Dir struct {
	path string
	file *direct.File
	end  atomic.Int64 // offsets are never reused; freed ones become holes
}

// Open makes scratch space in an existing directory.
func Open(path string) (*Dir, error) {
	file, err := direct.CreateUnnamed(path)
	if err != nil {
		return nil, fmt.Errorf("use %s for scratch space: %w; name a directory that you can write to", path, direct.Cause(err))
	}
	return &Dir{path: path, file: file}, nil
}

func (d *Dir) String() string { return d.path }

// Free implements [shuffle.Scratch].
func (d *Dir) Free() int64 {
	if free, known := direct.FreeSpace(d.path); known {
		return free
	}
	return math.MaxInt64
}

// Allocate implements [shuffle.Scratch].
func (d *Dir) Allocate(size int64) (shuffle.Extent, error) {
	e := &extent{file: d.file, start: d.end.Add(size) - size, size: size}
	if err := d.file.Allocate(e.start, size); err != nil {
		e.Discard(0, size)
		return nil, err
	}
	return e, nil
}

// Close frees all the space.
func (d *Dir) Close() error { return d.file.Close() }

type extent struct {
	file        *direct.File
	start, size int64
}

func (e *extent) ReadAt(p []byte, off int64) (int, error) { return e.file.ReadAt(p, e.start+off) }

func (e *extent) WriteAt(p []byte, off int64) (int, error) {
	if off+int64(len(p)) > e.size {
		panic("scratch: a write beyond its extent would damage the next")
	}
	return e.file.WriteAt(p, e.start+off)
}

func (e *extent) Discard(start, end int64) {
	if start < end {
		e.file.Punch(e.start+start, end-start)
	}
}
