package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/direct/fake"
)

// A history is a device that lost power after replica 0 went into a checkpoint
// and replicas 1 to 3 into a batch each.
type history struct {
	*fake.Device
	super   superblock
	batches [4]int64 // their offsets on the device
	end     int64
}

func forceCheckpoint(t tester, s *Store) {
	s.journalMu.Lock()
	defer s.journalMu.Unlock()
	check(t, s.journal.checkpoint(s.index, nil))
}

// newHistory stops the clock, so that no timer adds a batch.
func newHistory(t *testing.T) (h history) {
	inBubble(t, func(t *testing.T, device *fake.Device, s *Store) {
		for id := range block.ID(4) {
			h.batches[id] = h.end
			check(t, put(s, id, content(uint64(id), unit)))
			if id == 0 {
				forceCheckpoint(t, s)
				h.batches[0] = s.journal.super.regionOffset(s.journal.super.Region)
			}
			h.super, h.end = s.journal.super, h.batches[0]+s.journal.end
		}
		h.Device = device.Crash()
	})
	return h
}

func (h history) appendBatch(payload []byte) {
	frame := make([]byte, batchSize(int64(len(payload))))
	batchName{h.super.LogID, h.end - h.batches[0]}.frame(frame, payload)
	h.Poke(h.end, frame)
}

func forbidChanges(t *testing.T) func(fake.Op) error {
	return func(op fake.Op) error {
		if op.Kind != fake.Read && op.Kind != fake.Sync {
			t.Errorf("a refusal changed the device: %+v", op)
		}
		return nil
	}
}

func TestLogRecovery(t *testing.T) {
	const refused = -1
	for _, tt := range []struct {
		name     string
		damage   func(*testing.T, history)
		replicas int
	}{
		{"an intact log is replayed", func(*testing.T, history) {}, 4},
		{"a bad last header is cut as a torn write", func(_ *testing.T, h history) { h.FlipBit(h.batches[3] + 17) }, 3},
		{"a bad last payload is cut as a torn write", func(_ *testing.T, h history) { h.FlipBit(h.batches[3] + 50) }, 3},
		{"damage to padding is harmless", func(_ *testing.T, h history) { h.FlipBit(h.batches[1] + unit - 1) }, 4},
		{"a bad header before another is corruption", func(_ *testing.T, h history) { h.FlipBit(h.batches[2]) }, refused},
		{"a bad payload before a header is corruption", func(_ *testing.T, h history) { h.FlipBit(h.batches[1] + 50) }, refused},
		{"lost batches before another are corruption", func(_ *testing.T, h history) { h.Poke(h.batches[1], zeros(2*unit)) }, refused},
		{"a bad checkpoint is corruption though nothing follows", func(_ *testing.T, h history) { h.Poke(h.batches[0], zeros(4*unit)) }, refused},
		{"a batch in another's place is corruption", func(_ *testing.T, h history) { h.Poke(h.batches[1], h.Peek(h.batches[2], unit)) }, refused},
		{"a batch of the other log is ignored", func(_ *testing.T, h history) {
			h.super.LogID++
			h.appendBatch(appendEntry(nil, entry{id: 1}))
		}, 4},
		{"after a restart, a bad last batch is corruption", func(t *testing.T, h history) {
			open(t, h.Device)
			h.FlipBit(h.batches[3] + 50)
		}, refused},
		{"after a clean stop, a bad last batch is corruption", func(t *testing.T, h history) {
			s := open(t, h.Device)
			check(t, remove(s, 1))
			check(t, s.Close())
			h.FlipBit(h.end + unit + batchHeaderSize)
		}, refused},
		{"a malformed entry is corruption", func(_ *testing.T, h history) { h.appendBatch([]byte{1, 2, 3}) }, refused},
		{"a malformed record is corruption", func(_ *testing.T, h history) { h.appendBatch(appendEntry(nil, entry{9, "x"})) }, refused},
		{"a unit with two owners is corruption", func(t *testing.T, h history) {
			st, err := load(h)
			check(t, err)
			h.appendBatch(appendEntry(nil, entry{9, st.index[1]}))
		}, refused},
	} {
		t.Run(tt.name, func(t *testing.T) {
			h := newHistory(t)
			tt.damage(t, h)
			if tt.replicas == refused {
				h.Intercept(forbidChanges(t))
				_, err := Open(h, Options{})
				h.Intercept(nil)
				wantError(t, err, ErrCorrupt)
				return
			}
			s := open(t, h)
			if got := len(s.Replicas()); got != tt.replicas {
				t.Fatalf("%d replicas, want %d", got, tt.replicas)
			}
			for id := range block.ID(tt.replicas) {
				wantContent(t, s, id, content(uint64(id), unit))
			}
		})
	}
}

func TestSuperblockCopiesInEveryCombination(t *testing.T) {
	states := []string{"old", "new", "bad", "blank", "unreadable"}
	for i := range len(states) * len(states) {
		copies := [2]string{states[i/len(states)], states[i%len(states)]}
		t.Run(fmt.Sprint(copies), func(t *testing.T) {
			device := formatted(t, MinSize, 1)
			s := open(t, device)
			check(t, put(s, 1, content(1, unit)))
			old := device.Peek(0, unit)
			forceCheckpoint(t, s)
			device = device.Crash()

			usable, unreadable := false, map[int64]bool{}
			for i, off := range superblockOffsets {
				switch copies[i] {
				case "old":
					device.Poke(off, old)
				case "bad":
					device.FlipBit(off + 40)
				case "blank":
					device.Poke(off, zeros(unit))
				case "unreadable":
					unreadable[off] = true
				}
				usable = usable || copies[i] == "old" || copies[i] == "new"
			}
			device.Intercept(func(op fake.Op) error {
				if op.Kind == fake.Read && unreadable[op.Off] {
					return syscall.EIO
				}
				return nil
			})
			if !usable {
				if _, err := Open(device, Options{}); err == nil || errors.Is(err, ErrNotFormatted) != (copies == [2]string{"blank", "blank"}) {
					t.Fatalf("Open = %v", err)
				}
				return
			}
			wantContent(t, open(t, device), 1, content(1, unit))
			if _, stale, err := readSuperblock(device.Crash()); err != nil || len(stale) > 0 {
				t.Errorf("the copies at %v were not repaired: %v", stale, err)
			}
		})
	}
}

func TestOpenRefuses(t *testing.T) {
	rewrite := func(change func(p []byte)) func(*fake.Device) {
		return func(d *fake.Device) {
			p := d.Peek(0, superblockSize)
			change(p)
			seal(p)
			d.Poke(0, p)
		}
	}
	for want, damage := range map[string]func(*fake.Device){
		"its format is version 2":    rewrite(func(p []byte) { p[11] = 2 }),
		"belong to different stores": rewrite(func(p []byte) { p[16]++ }),
		"and now has 8388608":        rewrite(func(p []byte) { p[39]++; binary.BigEndian.PutUint64(p[40:], 2*MinSize) }),
		"but an XFS file system":     func(d *fake.Device) { d.Poke(0, []byte("XFSB")) },
		"holds no sluice store":      func(d *fake.Device) { d.Poke(0, zeros(headSize)) },
	} {
		device := formatted(t, MinSize, 1)
		damage(device)
		device.Intercept(forbidChanges(t))
		if _, err := Open(device, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open = %v, want %q", err, want)
		}
	}
}

func TestFormattingAgainForgetsTheOldLog(t *testing.T) {
	h := newHistory(t)
	check(t, FormatDevice(h, true))
	if got := open(t, h).Replicas(); len(got) > 0 {
		t.Errorf("%v survived", got)
	}
}

func TestLogWrapsManyTimes(t *testing.T) {
	device := formatted(t, MinSize, 1)
	s := open(t, sparse{device})
	for id := range block.ID(600) {
		check(t, put(s, id, content(uint64(id), 100)))
		if id%100 != 0 {
			check(t, remove(s, id))
		}
	}
	after := open(t, device.Crash())
	if n := after.journal.super.Sequence; n < 4 || len(after.Replicas()) != 6 {
		t.Fatalf("%d replicas after %d superblocks", len(after.Replicas()), n)
	}
	wantContent(t, after, 500, content(500, 100))
}

func TestDamageToReplicasIsNoticed(t *testing.T) {
	const size = 3*pageSums*chunk + 100*chunk + 7
	swap := func(d *fake.Device, a, b extents, i, j int64) {
		x, y := a.slice(i, i+1)[0].offset(), b.slice(j, j+1)[0].offset()
		first, second := d.Peek(x, unit), d.Peek(y, unit)
		d.Poke(x, second)
		d.Poke(y, first)
	}
	for name, damage := range map[string]func(d *fake.Device, a, b record){
		"a bit of data": func(d *fake.Device, a, _ record) { d.FlipBit(a.data[0].offset() + 9) },
		"a bit of the last chunk": func(d *fake.Device, a, _ record) {
			d.FlipBit(a.data.slice(size/unit, size)[0].offset() + size%unit - 1)
		},
		"a bit of a checksum": func(d *fake.Device, a, _ record) { d.FlipBit(a.pages[0].offset()) },
		"a bit of a trailer":  func(d *fake.Device, a, _ record) { d.FlipBit(a.pages[0].offset() + pageBytes) },
		"a lost write":        func(d *fake.Device, a, _ record) { d.Poke(a.data[0].offset(), zeros(unit)) },
		"two units swapped":   func(d *fake.Device, a, _ record) { swap(d, a.data, a.data, 0, 1) },
		"data and checksums swapped with another offset's": func(d *fake.Device, a, _ record) {
			const units = pageSums * chunk / unit
			for i := range int64(units) {
				swap(d, a.data, a.data, i, units+i)
			}
			swap(d, a.pages, a.pages, 0, 1)
		},
		"data and checksums swapped with another block's": func(d *fake.Device, a, b record) {
			for i := range int64(pageSums * chunk / unit) {
				swap(d, a.data, b.data, i, i)
			}
			swap(d, a.pages, b.pages, 0, 0)
		},
		"an unreadable sector": func(d *fake.Device, _, _ record) { d.FailAfter(fake.Read, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			device := formatted(t, MinSize, 1)
			s := open(t, device)
			check(t, errors.Join(put(s, 1, content(1, size)), put(s, 2, content(2, size)), put(s, 3, content(3, unit))))
			damage(device, recordOf(s, 1), recordOf(s, 2))
			_, err := get(s, 1)
			wantError(t, err, ErrCorrupt)
			wantContent(t, s, 3, content(3, unit))
			check(t, remove(s, 1))
		})
	}
}

func TestReopenDoesNotBlessRot(t *testing.T) {
	device := formatted(t, MinSize, 1)
	s := open(t, device)
	check(t, put(s, 1, content(1, 1000)))
	device.FlipBit(recordOf(s, 1).data[0].offset() + 600)
	for _, length := range []int64{700, 1000} {
		_, err := s.Reopen(1, 2, length)
		wantError(t, err, ErrCorrupt)
	}
	w, err := s.Reopen(1, 2, chunk)
	check(t, err)
	check(t, w.Finalize())
	wantContent(t, s, 1, content(1, chunk))
}

// A process that dies, or fails, at a flush leaves writes that the next one can
// read and a power cut can still take.
func TestRecoveryFromAnUnfinishedFlush(t *testing.T) {
	data := content(1, 200)
	for seed := range uint64(60) {
		device := formatted(t, MinSize, seed)
		s := open(t, device)
		w := create(t, s, 1, data[:100])
		check(t, w.Sync())
		device.FailAfter(fake.Sync, int(seed%2))
		wantError(t, errors.Join(w.Append(data[100:], nil), w.Sync()), syscall.EIO)
		wantError(t, s.Close(), syscall.EIO)

		var crashes []*fake.Device
		device.Intercept(func(op fake.Op) error {
			if op.Kind == fake.Write || op.Kind == fake.Sync {
				crashes = append(crashes, device.Crash())
			}
			return nil
		})
		check(t, open(t, device).Close())
		for _, crashed := range crashes {
			s := open(t, crashed)
			if got, err := get(s, 1); len(got) < 100 || !bytes.HasPrefix(data, got) {
				t.Fatalf("seed %d left %d bytes: %v", seed, len(got), err)
			}
			check(t, s.Close())
		}
	}
}
