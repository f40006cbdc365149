package disk

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"github.com/sluice/sluice/blockstore/direct/fake"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

var sampleRecord = record{
	generation: 3, length: 40*chunk + 1, kind: checksum.CRC32C, inline: []byte{1, 2, 3, 4},
	data: extents{{start: 800, count: 2}, {start: 900, count: 4}}, pages: extents{{start: 850, count: 1, salt: 5}},
}

func FuzzRecord(f *testing.F) {
	f.Add(string(sampleRecord.encode()))
	f.Fuzz(func(t *testing.T, input string) {
		var r record
		if r.decode(encoded(input)) != nil {
			return
		}
		if again := r.encode().record(); !reflect.DeepEqual(r, again) {
			t.Errorf("%+v comes back as %+v", r, again)
		}
	})
}

// FuzzSuperblock seals its input, or hardly any would get past the CRC.
func FuzzSuperblock(f *testing.F) {
	f.Add(formatted(f, MinSize, 1).Peek(0, superblockSize))
	f.Fuzz(func(t *testing.T, input []byte) {
		device, p := fake.New(MinSize, 1), make([]byte, superblockSize)
		copy(p, input)
		seal(p)
		device.Poke(0, p)
		if s, err := Open(device, Options{}); err == nil {
			check(t, put(s, 1, content(1, unit)))
			check(t, s.Close())
			wantContent(t, open(t, device), 1, content(1, unit))
		}
	})
}

// FuzzLog makes a batch of a payload, and lays other bytes after it.
func FuzzLog(f *testing.F) {
	blank := formatted(f, MinSize, 1)
	super, _, err := readSuperblock(blank)
	check(f, err)
	f.Add(appendEntry(appendEntry(nil, entry{1, sampleRecord.encode()}), entry{id: 2}), []byte("rest"))
	f.Fuzz(func(t *testing.T, payload, rest []byte) {
		device, frame := blank.Crash(), make([]byte, batchSize(int64(len(payload))))
		batchName{super.LogID, 0}.frame(frame, payload)
		device.Poke(super.regionOffset(0), append(frame, rest...))
		s, err := Open(device, Options{})
		if err != nil {
			wantError(t, err, ErrCorrupt)
			return
		}
		for _, r := range s.Replicas() {
			_, _ = get(s, r.ID) // any answer but a panic
			if w, err := s.Reopen(r.ID, r.Generation, r.Length); err == nil {
				_ = errors.Join(w.Append(content(1, 700), nil), w.Finalize())
			}
		}
		check(t, s.Delete(s.Replicas()...))
		audit(t, s)
		check(t, s.Close())
	})
}

func FuzzPage(f *testing.F) {
	device := formatted(f, MinSize, 1)
	s := open(f, device)
	check(f, put(s, 1, content(1, 100*chunk)))
	place := recordOf(s, 1).pages[0].offset()
	page := device.Peek(place, unit)
	f.Add([]byte{})
	f.Add([]byte{1})
	f.Fuzz(func(t *testing.T, input []byte) {
		changed := bytes.Clone(page)
		copy(changed[max(unit-len(input), 0):], input)
		device.Poke(place, changed)
		if _, err := get(s, 1); (err == nil) != bytes.Equal(changed, page) {
			t.Errorf("reading gave %v", err)
		}
	})
}

func FuzzSignatures(f *testing.F) {
	f.Add([]byte("XFSB"), []byte("EFI PART"))
	f.Fuzz(func(t *testing.T, head, tail []byte) {
		if (ends{head, tail}).occupant() == "" && len(bytes.Trim(head, "\x00")) > 0 {
			t.Error("a device that is not blank would be formatted")
		}
	})
}
