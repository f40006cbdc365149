package sorter

import (
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/blockstore/direct"
)

func BenchmarkSortRandomKeys(b *testing.B) {
	const records = 500_000
	memory, err := direct.NewRegion(records * 140)
	if err != nil {
		b.Fatal(err)
	}
	defer memory.Free()
	buffer, random, record := New(memory.Bytes()), rand.NewChaCha8([32]byte{}), make([]byte, 100)
	for b.Loop() {
		b.StopTimer()
		for buffer.Reset(); buffer.Len() < records; {
			_, _ = random.Read(record[:10])
			buffer.Add(Unassigned, record[:10], record[10:])
		}
		b.StartTimer()
		entries, spare := buffer.index()
		buffer.sort(entries, spare, nil)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
}
