package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/direct/fake"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

// tester is what testing's and rapid's T have in common.
type tester interface {
	Helper()
	Fatalf(string, ...any)
	Cleanup(func())
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t tester, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func content(seed uint64, size int) []byte {
	p := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(p)
	return p
}

func formatted(t tester, size int64, seed uint64) *fake.Device {
	t.Helper()
	device := fake.New(size, seed)
	check(t, FormatDevice(device, false))
	return device
}

var sharedPool = NewPool(0)

func open(t tester, device direct.Device) *Store {
	t.Helper()
	s, err := Open(device, Options{Buffers: sharedPool})
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func openImage(t testing.TB, path string) *Store {
	t.Helper()
	device, err := direct.OpenDevice(path)
	check(t, err)
	return open(t, device)
}

func create(t tester, s *Store, id block.ID, data []byte) *Writer {
	t.Helper()
	w, err := s.Create(id, 1, checksum.CRC32C)
	check(t, err)
	check(t, w.Append(data, nil))
	return w
}

// put stores a finalized replica of generation 1.
func put(s *Store, id block.ID, data []byte) error {
	w, err := s.Create(id, 1, checksum.CRC32C)
	if err != nil {
		return err
	}
	if err := w.Append(data, nil); err != nil {
		return errors.Join(err, w.Close())
	}
	return w.Finalize()
}

func remove(s *Store, id block.ID) error { return s.Delete(block.Replica{ID: id, Generation: 1}) }

// verified reads everything as a client would.
func verified(r *Reader) ([]byte, error) {
	length := int(r.Replica().Length)
	data, sums := direct.Make(length)[:length], make([]byte, checksum.Len(length, chunk))
	if _, err := r.ReadAt(data, 0); err != nil {
		return nil, err
	}
	if err := r.ReadSums(sums, 0); err != nil {
		return nil, err
	}
	if good := r.Kind().Verify(sums, data, chunk); good < length {
		return nil, fmt.Errorf("data at offset %d: %w", good, ErrCorrupt)
	}
	if _, err := r.ReadAt(make([]byte, 1), int64(length)); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("reading past the end gave %w", err)
	}
	return data, nil
}

func get(s *Store, id block.ID) ([]byte, error) {
	r, err := s.NewReader(id)
	if err != nil {
		return nil, err
	}
	return verified(r)
}

func wantContent(t tester, s *Store, id block.ID, want []byte) {
	t.Helper()
	got, err := get(s, id)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("%v has %d bytes that are not the %d written", id, len(got), len(want))
	}
}

func recordOf(s *Store, id block.ID) record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.index[id].record()
}

// audit checks that every unit of a store without writers is in exactly one place.
func audit(t tester, s *Store) {
	t.Helper()
	st, err := load(s.device)
	check(t, err)
	a := s.allocator
	a.tidying.Lock()
	defer a.tidying.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	unused, count := a.free.units.Clone(), int64(a.free.units.GetCardinality())
	for _, e := range slices.Concat(extents{a.small, a.large}, a.ahead, a.released, a.spent) {
		unused.AddRange(uint64(e.start), uint64(e.end()))
		count += e.count
	}
	if want := newAllocator(s.device, a.capacity, st.free); !unused.Equals(&want.free.units) || count != st.free.units() || a.used.Load() != want.used.Load() {
		t.Fatalf("%d units are unused and %d counted as used, but the records leave %d of %d", count, a.used.Load(), st.free.units(), a.capacity)
	}
}

// sparse makes a fake behave as an image does.
type sparse struct{ *fake.Device }

func (sparse) Sparse() bool { return true }
