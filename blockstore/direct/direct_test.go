package direct_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/blockstore/direct"
)

func aligned(t *testing.T, size int) []byte {
	t.Helper()
	region, err := direct.NewRegion(size)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(region.Free)
	return region.Bytes()
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func readAll(chunks direct.Chunks) (all []byte, err error) {
	for {
		chunk, err := chunks.Next()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		all = append(all, chunk...)
	}
}

func TestWhatIsWrittenIsReadBackInAnyRange(t *testing.T) {
	data, memory, dir := randomBytes(1<<20), aligned(t, 64*direct.Align), t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		path := filepath.Join(dir, "file")
		defer os.Remove(path) //nolint:errcheck // the next Create would fail
		want := data[:rapid.SampledFrom([]int{0, 1, 4095, 4096, 300_001, 1 << 20}).Draw(t, "size")]
		buffer := memory[:rapid.IntRange(2, 64).Draw(t, "blocks")*direct.Align]

		var queue direct.Queue
		out, err := direct.Create(path, "file", &queue, buffer)
		if err != nil {
			t.Fatal(err)
		}
		for rest, step := want, rapid.IntRange(50, 100_000).Draw(t, "step"); len(rest) > 0; {
			n := min(step, len(rest))
			if room := out.Extend(n); room != nil {
				copy(room, rest)
			} else if _, err := out.Write(rest[:n]); err != nil {
				t.Fatal(err)
			}
			rest = rest[n:]
		}
		if err := errors.Join(out.Commit(), out.Close()); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("the file has %d bytes that differ from the %d written: %v", len(got), len(want), err)
		}

		file, err := direct.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close() //nolint:errcheck // it was only read
		start := rapid.Int64Range(0, int64(len(want))).Draw(t, "start")
		span := direct.Range{
			Start: start, End: rapid.Int64Range(start, int64(len(want))).Draw(t, "end"),
			Likely: rapid.Int64Range(0, int64(len(want))).Draw(t, "likely"),
		}
		reader := direct.NewReader(file, span, &queue, buffer)
		defer reader.Drain()
		if got, err := readAll(reader); err != nil || !bytes.Equal(got, want[span.Start:span.End]) {
			t.Fatalf("read %d bytes of %+v wrongly: %v", len(got), span, err)
		}
	})
}

func TestReaderStopsReadingAheadWhereItsCallerExpectsToStop(t *testing.T) {
	var queue direct.Queue
	reader := direct.NewReader(bytes.NewReader(randomBytes(1<<20)), direct.Range{End: 1 << 20, Likely: 5000}, &queue, aligned(t, 1<<20))
	if _, err := reader.Next(); err != nil {
		t.Fatal(err)
	}
	reader.Drain()
	if read, _ := queue.Traffic(); read != 2*direct.Align {
		t.Fatalf("read %d bytes, want %d", read, 2*direct.Align)
	}
}

func TestAShortSourceIsAnError(t *testing.T) {
	reader := direct.NewReader(bytes.NewReader(randomBytes(9000)), direct.Range{End: 9001}, new(direct.Queue), aligned(t, 2*direct.Align))
	defer reader.Drain()
	if _, err := readAll(reader); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("err = %v, want %v", err, io.ErrUnexpectedEOF)
	}
}

type failAt int64

var errDisk = errors.New("disk failed")

func (f failAt) WriteAt(p []byte, off int64) (int, error) {
	if off == int64(f) {
		return 0, errDisk
	}
	return len(p), nil
}

func TestNoFailedWriteIsLost(t *testing.T) {
	const blocks = 10
	for block := range int64(blocks) {
		w := direct.NewWriter(failAt(block*direct.Align), new(direct.Queue), aligned(t, 2*direct.Align))
		_, _ = w.Write(make([]byte, blocks*direct.Align-1)) // Finish must say so again
		if err := w.Finish(); !errors.Is(err, errDisk) {
			t.Errorf("block %d failed, and Finish = %v", block, err)
		}
	}
}

func TestARefusedRequestIsRepeatedWithoutDirectIO(t *testing.T) {
	file, err := direct.CreateUnnamed(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close() //nolint:errcheck // nothing in it is wanted
	got := make([]byte, 9)
	if _, err := file.WriteAt([]byte("unaligned"), 3); err != nil {
		t.Fatal(err)
	}
	if _, err := file.ReadAt(got, 3); err != nil || string(got) != "unaligned" {
		t.Fatalf("read %q, %v", got, err)
	}
}

func TestCreateRefusesAnExistingFile(t *testing.T) {
	if _, err := direct.Create(t.TempDir(), "file", new(direct.Queue), nil); !errors.Is(err, fs.ErrExist) {
		t.Fatalf("err = %v, want %v", err, fs.ErrExist)
	}
}

type chunkList [][]byte

func (c *chunkList) Next() (chunk []byte, err error) {
	if len(*c) == 0 {
		return nil, io.EOF
	}
	chunk, *c = (*c)[0], (*c)[1:]
	return chunk, nil
}

func TestCutterJoinsPiecesAcrossChunks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chunks := chunkList(rapid.SliceOf(rapid.SliceOfN(rapid.Byte(), 1, 20)).Draw(t, "chunks"))
		rest := bytes.Join(chunks, nil)
		cutter := direct.Cutter{Source: &chunks, Spare: make([]byte, 30)}
		for {
			n := rapid.IntRange(1, 30).Draw(t, "n")
			piece, err := cutter.Cut(n)
			switch {
			case len(rest) == 0 && errors.Is(err, io.EOF), 0 < len(rest) && len(rest) < n && errors.Is(err, io.ErrUnexpectedEOF):
				return
			case err != nil || !bytes.Equal(piece, rest[:n]):
				t.Fatalf("Cut(%d) of %x = %x, %v", n, rest, piece, err)
			}
			rest = rest[n:]
		}
	})
}

func TestArenaDealsAlignedBuffersThatDoNotOverlap(t *testing.T) {
	arena := direct.NewArena(aligned(t, 4<<20))
	var end uintptr
	for _, size := range []int{1, 4096, 5000, 1 << 20} {
		buffer := arena.Take(size)
		start := uintptr(unsafe.Pointer(&buffer[0]))
		if start%direct.Align != 0 || start < end || cap(buffer) != size {
			t.Fatalf("Take(%d) = %d bytes at %x, after %x", size, cap(buffer), start, end)
		}
		end = start + uintptr(size)
	}
}

func TestShrinkKeepsTheStartOfARegion(t *testing.T) {
	region, err := direct.NewRegion(5 << 20)
	if err != nil {
		t.Fatal(err)
	}
	defer region.Free()
	data := randomBytes(5 << 20)
	copy(region.Bytes(), data)
	if region.Shrink(3<<20 + 1); !bytes.Equal(region.Bytes(), data[:3<<20+1]) {
		t.Fatal("the bytes that were kept have changed")
	}
}
