package frame_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/frame"
)

type compressAll bool

func (c compressAll) Compress(_ int, compress func() int) int {
	if c {
		return compress()
	}
	return 0
}

const runID, largest = 7, 5 * frame.Size

// encode takes keys and values in turn.
func encode(fields [][]byte, compress bool) []byte {
	var stored bytes.Buffer
	w := frame.NewWriter(make([]byte, frame.WriterMemory))
	w.Start(&stored, runID, compressAll(compress))
	for i := 0; i+1 < len(fields); i += 2 {
		if i%4 == 0 {
			w.Append(fields[i], fields[i+1])
			continue
		}
		record := make([]byte, frame.RecordSize(len(fields[i]), len(fields[i+1])))
		frame.PutRecord(record, fields[i], fields[i+1])
		w.AppendEncoded(record)
	}
	_ = w.Flush() // into memory
	return stored.Bytes()
}

type chunked struct {
	data []byte
	size int
}

func (c *chunked) Next() (chunk []byte, err error) {
	if len(c.data) == 0 {
		return nil, io.EOF
	}
	n := min(c.size, len(c.data))
	chunk, c.data = c.data[:n], c.data[n:]
	return chunk, nil
}

func decode(stored []byte, at frame.Position, length, chunk int) (fields [][]byte, err error) {
	source := direct.Cutter{Source: &chunked{stored, chunk}, Spare: make([]byte, frame.Size)}
	r := frame.NewReader(source, at, make([]byte, frame.Size), make([]byte, largest))
	r.ReadUntil(at.Offset + int64(length))
	for err = r.Next(); err == nil; err = r.Next() {
		fields = append(fields, bytes.Clone(r.Key()), bytes.Clone(r.Value()))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return fields, err
}

func TestRecordsComeBackAndStayWithinTheirBound(t *testing.T) {
	sizes := rapid.OneOf(rapid.IntRange(0, 3), rapid.IntRange(126, 130), rapid.IntRange(frame.Size/2-5, frame.Size/2+5),
		rapid.IntRange(frame.Size-8, frame.Size+1), rapid.IntRange(0, 2*frame.Size))
	rapid.Check(t, func(t *rapid.T) {
		var want [][]byte
		var rawSize int64
		for i := range rapid.IntRange(0, 12).Draw(t, "records") {
			key, value := bytes.Repeat([]byte{byte(i)}, sizes.Draw(t, "key")), bytes.Repeat([]byte{^byte(i)}, sizes.Draw(t, "value"))
			want, rawSize = append(want, key, value), rawSize+int64(frame.RecordSize(len(key), len(value)))
		}
		stored := encode(want, rapid.Bool().Draw(t, "compress"))
		if bound := frame.Bound(rawSize, 1); int64(len(stored)) > bound {
			t.Fatalf("%d bytes stored, over the bound of %d", len(stored), bound)
		}
		got, err := decode(stored, frame.Position{Run: runID}, len(stored), rapid.IntRange(1, 3*frame.Size).Draw(t, "chunk"))
		if err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("%d fields came back for %d, or they differ: %v", len(got), len(want), err)
		}
	})
}

func TestLayout(t *testing.T) {
	stored := encode([][]byte{[]byte("k"), []byte("val")}, true)
	if got, want := hex.EncodeToString(stored[4:]), "01"+"00"+"0600"+"0103"+"6b"+"76616c"; got != want {
		t.Fatalf("after its CRC the frame is %s, want %s", got, want)
	}
}

func TestDamageIsNeverReturned(t *testing.T) {
	for _, compress := range []bool{false, true} {
		stored := encode([][]byte{[]byte("key"), bytes.Repeat([]byte("value "), 30)}, compress)
		check := func(what string, stored []byte, at frame.Position, length int) {
			t.Helper()
			if got, err := decode(stored, at, length, 64); len(got) > 0 || !errors.Is(err, frame.ErrDamaged) {
				t.Fatalf("%s, compressed %v: got %q, %v", what, compress, got, err)
			}
		}
		here := frame.Position{Run: runID}
		for bit := range 8 * len(stored) {
			flipped := bytes.Clone(stored)
			flipped[bit/8] ^= 1 << (bit % 8)
			check("a flipped bit", flipped, here, len(stored))
		}
		for n := range stored {
			check("a cut stream", stored[:n], here, len(stored))
		}
		check("a lost write", make([]byte, len(stored)), here, len(stored))
		check("another run's frame", stored, frame.Position{Run: runID + 1}, len(stored))
		check("a frame in the wrong place", stored, frame.Position{Run: runID, Offset: 4096}, len(stored))
	}
}

func FuzzReader(f *testing.F) {
	f.Add(encode([][]byte{[]byte("key"), []byte("value")}, false))
	f.Add(encode([][]byte{[]byte("key"), make([]byte, 2*frame.Size)}, true))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if _, err := decode(stored, frame.Position{Run: runID}, len(stored), 100); err != nil && !errors.Is(err, frame.ErrDamaged) {
			t.Fatalf("err = %v, want nil or %v", err, frame.ErrDamaged)
		}
	})
}
