package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path"
	"sync"

	"github.com/sluice/sluice/blockstore"
)

const (
	fileCount     = 100
	largestFile   = 8 << 20
	largestAppend = 16 << 10
	keptSnapshots = 3
	filesDir      = "files"
)

var smallBlocks = blockstore.CreateOptions{Overwrite: true, BlockSize: 2 << 20}

// files is what the cluster should hold. It is always about as much.
type files struct {
	noise     []byte // every file is a piece of it
	all       [fileCount]file
	snapshots []snapshot // oldest first
}

// A file keeps its size when it is written again, but not its name or bytes.
type file struct {
	sync.Mutex
	size int
	name string
	data []byte // its capacity holds what appends add
}

// A snapshot is checked by one of its files.
type snapshot struct {
	name, file string
	data       []byte
}

// makeFiles spreads the sizes evenly over the powers of two.
func (t *trial) makeFiles(ctx context.Context) error {
	random := t.random(0)
	t.noise = make([]byte, 3*largestFile)
	for i := range t.noise {
		t.noise[i] = byte(random.Uint32())
	}
	for i := range t.all {
		f := &t.all[i]
		f.size, f.name = int(math.Pow(largestFile, float64(i+1)/fileCount)), newName(filesDir, random)
		if err := t.write(ctx, random, f); err != nil {
			return err
		}
	}
	return t.client.AllowSnapshots(ctx, filesDir)
}

// newName never repeats itself, so whatever is remembered by name grows.
func newName(dir string, random *rand.Rand) string {
	return fmt.Sprintf("%s/%016x", dir, random.Uint64())
}

func (t *trial) piece(random *rand.Rand, size int) []byte {
	return t.noise[random.IntN(largestFile):][:size]
}

func same(name string, got, want []byte, err error) error {
	if err == nil && !bytes.Equal(got, want) {
		return fmt.Errorf("%s: the %d bytes read are not the %d expected", name, len(got), len(want))
	}
	return err
}

// onFile makes a step that has one of the files to itself.
func (t *trial) onFile(use func(context.Context, *rand.Rand, *file) error) step {
	return func(ctx context.Context, random *rand.Rand) error {
		f := &t.all[random.IntN(fileCount)]
		f.Lock()
		defer f.Unlock()
		return use(ctx, random, f)
	}
}

func (t *trial) write(ctx context.Context, random *rand.Rand, f *file) error {
	f.data = t.piece(random, f.size)
	return t.client.WriteFile(ctx, f.name, f.data, smallBlocks)
}

func (t *trial) recreate(ctx context.Context, random *rand.Rand, f *file) error {
	return errors.Join(t.client.Remove(ctx, f.name), t.write(ctx, random, f))
}

func (t *trial) extend(ctx context.Context, random *rand.Rand, f *file) error {
	w, err := t.client.Append(ctx, f.name)
	if err != nil {
		return err
	}
	old := len(f.data)
	f.data = f.data[:old+random.IntN(largestAppend)]
	_, err = w.Write(f.data[old:])
	return errors.Join(err, w.Close())
}

func (t *trial) read(ctx context.Context, _ *rand.Rand, f *file) error {
	got, err := t.client.ReadFile(ctx, f.name)
	return same(f.name, got, f.data, err)
}

func (t *trial) readAt(ctx context.Context, random *rand.Rand, f *file) error {
	r, err := t.client.Open(ctx, f.name)
	if err != nil {
		return err
	}
	offset := random.IntN(len(f.data))
	got := make([]byte, min(4096, len(f.data)-offset))
	_, err = r.ReadAt(got, int64(offset))
	return errors.Join(same(f.name, got, f.data[offset:][:len(got)], err), r.Close())
}

func (t *trial) rename(ctx context.Context, random *rand.Rand, f *file) error {
	old := f.name
	f.name = newName(filesDir, random)
	return t.client.Rename(ctx, old, f.name)
}

func (t *trial) tree(ctx context.Context, random *rand.Rand) error {
	top := newName("trees", random)
	return errors.Join(
		t.client.MkdirAll(ctx, newName(top, random), 0o755),
		t.client.SetXAttr(ctx, top, "user.noise", t.piece(random, 100), 0),
		t.client.RemoveAll(ctx, top))
}

func (t *trial) snapshot(ctx context.Context, random *rand.Rand, f *file) error {
	name := path.Base(newName("", random))
	dir, err := t.client.CreateSnapshot(ctx, filesDir, name)
	if err != nil {
		return err
	}
	t.snapshots = append(t.snapshots, snapshot{name, path.Join(dir, path.Base(f.name)), f.data})
	if len(t.snapshots) <= keptSnapshots {
		return nil
	}
	return t.dropSnapshot(ctx)
}

// dropSnapshot checks the oldest, and deletes it.
func (t *trial) dropSnapshot(ctx context.Context) error {
	s := t.snapshots[0]
	t.snapshots = t.snapshots[1:]
	got, err := t.client.ReadFile(ctx, s.file)
	return errors.Join(same(s.file, got, s.data, err), t.client.DeleteSnapshot(ctx, filesDir, s.name))
}

func (t *trial) abandonReader(ctx context.Context, _ *rand.Rand, f *file) error {
	return t.WithClient(ctx, func(client *blockstore.Client) error {
		r, err := client.Open(ctx, f.name)
		if err != nil {
			return err
		}
		got := make([]byte, 1)
		_, err = io.ReadFull(r, got)
		return errors.Join(same(f.name, got, f.data[:1], err), r.Close())
	})
}

// abandonWriter leaves a file open. Half are recovered and checked before they are removed.
func (t *trial) abandonWriter(ctx context.Context, random *rand.Rand) error {
	name, data := newName("abandoned", random), t.piece(random, 1+random.IntN(256<<10))
	err := t.WithClient(ctx, func(client *blockstore.Client) error {
		w, err := client.Create(ctx, name, smallBlocks)
		if err != nil {
			return err
		}
		defer w.Abort()
		_, err = w.Write(data)
		return errors.Join(err, w.Flush())
	})
	if err == nil && random.IntN(2) == 0 {
		recovery := t.client.RecoverLease(ctx, name)
		got, readErr := t.client.ReadFile(ctx, name)
		err = same(name, got, data, errors.Join(recovery, readErr))
	}
	return errors.Join(err, t.client.Remove(ctx, name))
}
