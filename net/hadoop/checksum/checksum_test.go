package checksum

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"pgregory.net/rapid"
)

func TestKnownValues(t *testing.T) {
	for kind, want := range map[Kind]uint32{CRC32: 0xcbf43926, CRC32C: 0xe3069283} {
		if got := kind.Append(nil, []byte("123456789"), ChunkSize); binary.BigEndian.Uint32(got) != want || len(got) != Size {
			t.Errorf("%v = %x, want %x", kind, got, want)
		}
	}
}

func TestChunksAgreeWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]Kind{CRC32, CRC32C}).Draw(t, "kind")
		chunk := rapid.SampledFrom([]int{1, 100, ChunkSize, ChunkSize, ChunkSize, 4096}).Draw(t, "chunk")
		data := make([]byte, rapid.IntRange(1, 70_000).Draw(t, "size"))
		for i, x := 0, rapid.Uint32().Draw(t, "seed"); i < len(data); i++ {
			x = x*1664525 + 1013904223
			data[i] = byte(x >> 24)
		}
		table := crc32.MakeTable(kind.polynomial())
		want := []byte("kept")
		for off := 0; off < len(data); off += chunk {
			want = binary.BigEndian.AppendUint32(want, crc32.Checksum(data[off:min(off+chunk, len(data))], table))
		}
		sums := kind.Append([]byte("kept"), data, chunk)
		if !bytes.Equal(sums, want) || len(sums)-4 != Len(len(data), chunk) {
			t.Fatal("the checksums differ")
		}
		sums = sums[4:]
		if got := kind.Compose(0, sums, int64(len(data)), chunk); got != crc32.Checksum(data, table) {
			t.Fatalf("composed %x", got)
		}
		at := rapid.IntRange(0, len(data)-1).Draw(t, "at")
		if got := kind.Concat(kind.Update(0, data[:at]), kind.Update(0, data[at:]), int64(len(data)-at)); got != crc32.Checksum(data, table) {
			t.Fatalf("concatenated %x", got)
		}
		if got := kind.Verify(sums, data, chunk); got != len(data) {
			t.Fatalf("good data verifies to %d", got)
		}
		if got := kind.Verify(sums[:at/chunk*Size], data, chunk); got != at/chunk*chunk {
			t.Fatalf("data with too few checksums verifies to %d", got)
		}
		data[at] ^= 1
		if got := kind.Verify(sums, data, chunk); got != at/chunk*chunk {
			t.Fatalf("data that is bad at %d verifies to %d", at, got)
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	data, sums := make([]byte, 1<<20), make([]byte, 0, 8<<10)
	for _, kind := range []Kind{CRC32, CRC32C} {
		b.Run(kind.String(), func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				kind.Append(sums, data, ChunkSize)
			}
		})
	}
}
