package disk

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/direct/fake"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

// An expected replica has from synced to all of its data after a crash.
type expected struct {
	exists, logged, finalized bool
	generation                uint64
	data                      []byte
	synced                    int
}

func (e expected) allows(got block.Replica, found bool, data []byte) bool {
	if !found {
		return !e.logged
	}
	return e.exists && got.Generation == e.generation && got.Finalized == e.finalized &&
		len(data) >= e.synced && bytes.HasPrefix(e.data, data)
}

const modelBlocks = 3

type view struct {
	reader *Reader
	data   []byte
	gone   bool
}

// A model runs operations on a store, and cuts a copy's power at each write and flush.
type model struct {
	device   *fake.Device
	store    *Store
	replicas [modelBlocks]expected
	writers  map[block.ID]*Writer
	views    []view

	mu      sync.Mutex
	crashes []*fake.Device
}

func (m *model) start(t *rapid.T, device *fake.Device) {
	device.Intercept(func(op fake.Op) error {
		if op.Kind == fake.Write || op.Kind == fake.Sync {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.crashes = append(m.crashes, device.Crash())
		}
		return nil
	})
	var opened direct.Device = device
	if rapid.IntRange(0, 7).Draw(t, "sparse") == 7 {
		opened = sparse{device}
	}
	m.device, m.store, m.writers, m.views = device, open(t, opened), map[block.ID]*Writer{}, nil
}

// step runs an operation. A crash during it leaves each replica as before or as after.
func (m *model) step(operation func(*rapid.T, block.ID, *expected)) func(*rapid.T) {
	return func(t *rapid.T) {
		id := block.ID(rapid.IntRange(0, modelBlocks-1).Draw(t, "block"))
		before := m.replicas
		operation(t, id, &m.replicas[id])
		m.mu.Lock()
		crashes := m.crashes
		m.crashes = nil
		m.mu.Unlock()
		for _, crashed := range crashes {
			recovered(t, crashed, before, m.replicas)
		}
		recovered(t, m.device.Crash(), m.replicas, m.replicas)
	}
}

func recovered(t *rapid.T, device *fake.Device, before, after [modelBlocks]expected) {
	s, err := Open(device, Options{Buffers: sharedPool})
	check(t, err)
	defer func() { check(t, s.Close()) }()
	for id := range block.ID(modelBlocks) {
		got, found := s.Stat(id)
		data, err := get(s, id)
		if found {
			check(t, err)
		}
		if !before[id].allows(got, found, data) && !after[id].allows(got, found, data) {
			t.Fatalf("a crash left %+v (found: %v), but %d of %d bytes were synced", got, found, before[id].synced, len(before[id].data))
		}
	}
}

// sizes favours the edges of chunks, units, inline checksums, pages and buffers.
var sizes = rapid.Custom(func(t *rapid.T) int {
	edge := rapid.SampledFrom([]int{0, chunk, chunk, unit, unit, unit, maxInline * chunk, smallBuffer, pageSums * chunk, largeBuffer + smallBuffer}).Draw(t, "edge")
	return max(edge+rapid.SampledFrom([]int{0, 0, 1, -1, 700, -700}).Draw(t, "beside"), 0)
})

func (m *model) writer(t *rapid.T, id block.ID, e *expected) *Writer {
	if !e.exists {
		w, err := m.store.Create(id, e.generation+1, rapid.SampledFrom([]checksum.Kind{checksum.CRC32, checksum.CRC32C}).Draw(t, "kind"))
		if errors.Is(err, ErrFull) && m.store.Usage().Free == 0 {
			t.Skip()
		}
		check(t, err)
		m.writers[id], *e = w, expected{exists: true, generation: e.generation + 1}
	}
	if m.writers[id] == nil {
		t.Skip()
	}
	return m.writers[id]
}

func (m *model) append(t *rapid.T, id block.ID, e *expected) {
	w, data := m.writer(t, id, e), content(rapid.Uint64().Draw(t, "content"), sizes.Draw(t, "size"))
	inPlace, withSums := rapid.Bool().Draw(t, "in place"), rapid.Bool().Draw(t, "with sums")
	for len(data) > 0 {
		piece := data
		if inPlace {
			var err error
			piece, err = w.Buffer(len(data))
			check(t, err)
			copy(piece, data)
		}
		var sums []byte
		if withSums && w.Len()%chunk == 0 {
			sums = w.Kind().Append(nil, piece, chunk)
		}
		err := w.Append(piece, sums)
		if errors.Is(err, ErrFull) {
			return
		}
		check(t, err)
		e.data, data = slices.Concat(e.data, data[:len(piece)]), data[len(piece):]
	}
}

func (m *model) flush(t *rapid.T, id block.ID, e *expected) {
	w, why := m.writer(t, id, e), rapid.SampledFrom([]purpose{syncing, syncing, closing, finalizing}).Draw(t, "purpose")
	check(t, [...]func() error{w.Sync, w.Close, w.Finalize}[why]())
	e.logged, e.synced, e.finalized = true, len(e.data), why == finalizing
	if why != syncing {
		delete(m.writers, id)
	}
}

func (m *model) reopen(t *rapid.T, id block.ID, e *expected) {
	if !e.exists || m.writers[id] != nil {
		t.Skip()
	}
	length := max(len(e.data)-sizes.Draw(t, "cut"), 0)
	w, err := m.store.Reopen(id, e.generation+1, int64(length))
	check(t, err)
	if length < len(e.data) {
		m.endViews(id)
	}
	m.writers[id], *e = w, expected{exists: true, logged: true, generation: e.generation + 1, data: e.data[:length], synced: length}
}

func (m *model) delete(t *rapid.T, id block.ID, e *expected) {
	check(t, m.store.Delete(block.Replica{ID: id, Generation: e.generation + 1}))
	if rapid.Bool().Draw(t, "right generation") {
		check(t, m.store.Delete(block.Replica{ID: id, Generation: e.generation}, block.Replica{ID: id, Generation: e.generation}))
		if w := m.writers[id]; w != nil {
			wantError(t, w.Append([]byte{1}, nil), fs.ErrNotExist)
		}
		delete(m.writers, id)
		m.endViews(id)
		*e = expected{generation: e.generation}
	}
}

func (m *model) endViews(id block.ID) {
	for i, v := range m.views {
		m.views[i].gone = v.gone || v.reader.Replica().ID == id
	}
}

func (m *model) read(t *rapid.T, id block.ID, e *expected) {
	if len(e.data) == 0 {
		t.Skip()
	}
	r, err := m.store.NewReader(id)
	check(t, err)
	m.views = append(m.views[max(len(m.views)-2, 0):], view{reader: r, data: e.data})
	off := rapid.IntRange(0, len(e.data)-1).Draw(t, "offset")
	want := e.data[off:min(off+sizes.Draw(t, "size"), len(e.data))]
	got, sums := make([]byte, len(want)), make([]byte, checksum.Size)
	_, err = r.ReadAt(got, int64(off))
	check(t, err)
	off -= off % chunk
	check(t, r.ReadSums(sums, int64(off)))
	if !bytes.Equal(got, want) || !bytes.Equal(sums, r.Kind().Append(nil, e.data[off:min(off+chunk, len(e.data))], chunk)) {
		t.Fatalf("a part of %v is wrong", id)
	}
}

// fillLog makes the next batch, or the one after, start a checkpoint.
func (m *model) fillLog(t *rapid.T, _ block.ID, _ *expected) {
	room := rapid.Int64Range(0, 1).Draw(t, "room")
	m.store.journalMu.Lock()
	defer m.store.journalMu.Unlock()
	j := &m.store.journal
	j.super.LogLimit = min(j.super.LogLimit, j.end+room*unit)
	check(t, j.writeSuperblock())
}

// restart cuts the power, or kills the process and leaves the device's cache.
func (m *model) restart(t *rapid.T, _ block.ID, _ *expected) {
	m.device.Intercept(nil)
	next := m.device.Crash()
	_ = m.store.Fail(errors.New("killed"))
	_ = m.store.Close()
	if rapid.Bool().Draw(t, "only killed") {
		next = m.device
	}
	m.start(t, next)
	for id := range block.ID(modelBlocks) {
		e := &m.replicas[id]
		got, found := m.store.Stat(id)
		data, _ := get(m.store, id)
		if !e.allows(got, found, data) {
			t.Fatalf("a restart left %+v (found: %v), but %d of %d bytes were synced", got, found, e.synced, len(e.data))
		}
		e.exists, e.logged, e.data, e.synced = found, found, data, len(data)
	}
}

func (m *model) invariants(t *rapid.T) {
	var want []block.Replica
	for id, e := range m.replicas {
		if e.exists {
			want = append(want, block.Replica{ID: block.ID(id), Generation: e.generation, Length: int64(len(e.data)), Finalized: e.finalized})
		}
	}
	got := slices.DeleteFunc(m.store.Replicas(), func(r block.Replica) bool { return r.ID == modelBlocks })
	if slices.SortFunc(got, func(a, b block.Replica) int { return int(a.ID) - int(b.ID) }); !slices.Equal(got, want) {
		t.Fatalf("the store lists %+v, want %+v", got, want)
	}
	for _, v := range m.views {
		if data, err := verified(v.reader); v.gone {
			wantError(t, err, fs.ErrNotExist)
		} else if !bytes.Equal(data, v.data) {
			t.Fatalf("the view %+v has changed: %v", v.reader.Replica(), err)
		} else {
			wantCachedSums(t, v.reader, data)
		}
	}
	if len(m.writers) == 0 {
		audit(t, m.store)
	}
}

// addBallast logs a replica that takes up units, and is never written or read.
func addBallast(t *rapid.T, s *Store, units int64) {
	first, pages := s.journal.super.units().start, pagesFor(units*unit/chunk)
	r := record{kind: checksum.CRC32C, length: (units - pages) * unit, data: extents{{start: first + pages, count: units - pages}}}
	r.pages = extents{{start: first, count: pagesFor(r.paged())}}
	check(t, s.commit(&commit{entries: []entry{{modelBlocks, r.encode()}}}))
}

func TestPowerCutsAtEveryWrite(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		device := formatted(t, MinSize, rapid.Uint64().Draw(t, "seed"))
		// A short log is quick to scan, and a ballast makes the disk fill up.
		s := open(t, device)
		s.journal.super.LogLimit = 16 * unit
		check(t, s.journal.writeSuperblock())
		if free := rapid.SampledFrom([]int64{0, 6, 300}).Draw(t, "free units"); free > 0 {
			addBallast(t, s, s.allocator.capacity-free)
		}
		check(t, s.Close())

		m := &model{}
		m.start(t, device)
		t.Repeat(map[string]func(*rapid.T){
			"append": m.step(m.append), "append more": m.step(m.append), "flush": m.step(m.flush), "flush again": m.step(m.flush),
			"reopen": m.step(m.reopen), "delete": m.step(m.delete), "read": m.step(m.read),
			"fill the log": m.step(m.fillLog), "restart": m.step(m.restart), "": m.invariants,
		})
		for _, id := range slices.Sorted(maps.Keys(m.writers)) {
			check(t, m.writers[id].Close())
		}
		audit(t, m.store)
	})
}
