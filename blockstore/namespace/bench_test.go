package namespace

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"syscall"
	"testing"
	"time"
)

func liveBytes() float64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapInuse)
}

// reportCPU runs step and reports the process's CPU time for each of its n parts.
func reportCPU(b *testing.B, unit string, n float64, step func()) {
	used := func() time.Duration {
		var u syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &u); err != nil {
			b.Fatal(err)
		}
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	start := used()
	step()
	b.ReportMetric(float64(used()-start)/n, unit)
}

// BenchmarkTwoMillionFiles writes one-block files with names of 12 to 20 bytes,
// in random order and quickly enough to fill the retry cache. Times are CPU time.
func BenchmarkTwoMillionFiles(b *testing.B) {
	const files, millisecond = 2_000_000, 1e6
	for _, dirs := range []int{1, 2000} {
		b.Run(fmt.Sprint("directories=", dirs), func(b *testing.B) {
			paths := make([]string, files)
			for i, n := range rand.New(rand.NewPCG(1, 2)).Perm(files) {
				paths[i] = fmt.Sprintf("/data/d%d/part-%07d%s", n%dirs, n, ".parquet"[:n%9])
			}
			for b.Loop() {
				before := liveBytes()
				f := newFixture(b)
				reportCPU(b, "ns/write", files, func() {
					for i, path := range paths {
						r, err := f.keyed(key(i%16, int32(i)), alice, create(path))
						if err != nil {
							b.Fatal(err)
						}
						file := FileRef{ID: r.Status.ID}
						added := f.must(alice, &AddBlock{File: file, Holder: "writer"}).Block
						f.must(alice, &Complete{file, "writer", BlockRef{added.ID, added.Generation, 1000}})
						f.now -= 3
					}
				})
				b.ReportMetric((liveBytes()-before)/files, "B/file")
				reportCPU(b, "ns/stat", files, func() {
					for i := range files {
						if _, found, _ := f.Stat(bob, paths[i*7919%files]); !found {
							b.Fatal("a file is missing")
						}
					}
				})
				var snapshot *Snapshot
				reportCPU(b, "ms/freeze", millisecond, func() { snapshot = f.Snapshot() })
				reportCPU(b, "ms/save", millisecond, func() {
					if _, err := snapshot.WriteTo(io.Discard); err != nil {
						b.Fatal(err)
					}
				})
				saved := encode(b, snapshot)
				b.ReportMetric(float64(len(saved))/files, "saved-B/file")
				runtime.GC()
				reportCPU(b, "ms/load", millisecond, func() { f.State = load(b, saved) })
				reportCPU(b, "ns/delete", files, func() {
					for _, path := range paths {
						f.must(alice, &Delete{Path: path})
					}
				})
			}
		})
	}
}

// BenchmarkStat looks up one path of four components, which stays in the cache.
func BenchmarkStat(b *testing.B) {
	const path = "/user/alice/output/part-r-00000"
	f := newFixture(b)
	f.write(create(path), 1)
	b.ReportAllocs()
	for b.Loop() {
		if _, found, _ := f.Stat(bob, path); !found {
			b.Fatal("the file is missing")
		}
	}
}
