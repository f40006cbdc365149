package pipeline

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/net/hadoop/checksum"
)

// The rules are those that a real HDFS enforces, and the alignment that direct I/O wants.
func TestPacketsAreWhatADataNodeTakes(t *testing.T) {
	const chunk = checksum.ChunkSize
	rapid.Check(t, func(t *rapid.T) {
		k := packer{
			blockSize:  int64(rapid.SampledFrom([]int{1, 3, 200, 700}).Draw(t, "chunks")) * chunk,
			packetSize: rapid.SampledFrom([]int{minPacket, 4 * minPacket}).Draw(t, "packet size"),
		}
		k.offset = rapid.Int64Range(0, k.blockSize-1).Draw(t, "appending at")
		start := k.offset
		written, stored := make([]byte, start), make([]byte, start)
		base := 0 // of the block in the file
		receive := func(p *packet, full bool) {
			if p == nil {
				return
			}
			if p.opens {
				if base += int(k.blockSize); base != len(stored) {
					t.Fatalf("a block opens after %d bytes", len(stored))
				}
			}
			resent, misaligned := len(stored)-base-int(p.Offset), p.Offset%chunk
			switch {
			case resent < 0 || resent >= min(chunk, p.Length) || p.end() > k.blockSize:
				t.Fatalf("%+v follows %d bytes", p.Packet, len(stored)-base)
			case misaligned > 0 && (base > 0 || p.Offset != start || int64(p.Length) > chunk-misaligned):
				t.Fatalf("%+v starts within a chunk", p.Packet)
			case full && misaligned == 0 && p.end()%int64(k.packetSize) != 0 && p.end() != k.blockSize:
				t.Fatalf("%+v is full, but not aligned", p.Packet)
			}
			stored = append(stored[:len(stored)-resent], p.data()...)
			p.release()
		}
		for step := range rapid.IntRange(1, 20).Draw(t, "writes") {
			for left := rapid.IntRange(0, 100_000).Draw(t, "size"); left > 0; {
				free := k.free()
				n := copy(free, bytes.Repeat([]byte{byte(step + 1)}, min(left, len(free))))
				written, left = append(written, free[:n]...), left-n
				receive(k.commit(n), true)
			}
			if rapid.Bool().Draw(t, "flush") {
				k.free()
				receive(k.cut(), false)
			}
		}
		if receive(k.cut(), false); !bytes.Equal(stored, written) {
			t.Fatalf("%d bytes were written, and %d others stored", len(written), len(stored))
		}
	})
}
