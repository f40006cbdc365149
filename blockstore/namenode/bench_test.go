package namenode

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/net/auth"
	pb "github.com/sluice/sluice/net/hadoop/hadooppb"
)

// BenchmarkFileLife is five calls from each of 16 threads, the client's cost included.
func BenchmarkFileLife(b *testing.B) {
	r := newRig(b, 0, Options{})
	var next atomic.Int64
	var threads sync.WaitGroup
	b.ReportAllocs()
	b.ResetTimer()
	for range 16 {
		threads.Go(func() {
			for i := next.Add(1); i <= int64(b.N); i = next.Add(1) {
				path := fmt.Sprintf("/bench/%d/part-%08d", i%16, i)
				r.do("create", r.creation(path, 3))
				r.do("complete", r.completion(path, nil))
				r.stat(path)
				r.do("rename", &pb.RenameRequest{Source: &path, Target: new(path + ".done")})
				r.do("delete", &pb.DeleteRequest{Path: new(path + ".done"), Recursive: new(false)})
			}
		})
	}
	threads.Wait()
}

// BenchmarkRestart starts on two million files of one block, with the longest
// tail that the log can have, and takes in three DataNodes' reports.
func BenchmarkRestart(b *testing.B) {
	const files, logged = 2_000_000, 83_000
	r := newRig(b, 0, Options{})
	r.node.mu.Lock()
	for i := range files - logged {
		writeFile(b, i, r.node.state.Apply)
	}
	r.node.mu.Unlock()
	check(b, r.node.raft.Snapshot().Error())
	var threads sync.WaitGroup
	for first := range 16 {
		threads.Go(func() {
			for i := first; i < logged; i += 16 {
				writeFile(b, files+i, r.node.execute)
			}
		})
	}
	threads.Wait()
	check(b, r.stop())
	reports := inventoryOf(r.node.state)
	for b.Loop() {
		earlier := r.node // stays in the heap, so that it cancels out
		heap, cpu := usage()
		r.start()
		_, opened := usage()
		for _, id := range []string{"a", "b", "c"} {
			node := &fakeNode{id: id}
			var err error
			node.stream, err = r.greet(b.Context(), auth.DataNode, id, node.hello())
			check(b, err)
			for _, report := range reports {
				node.send(report)
			}
			await(b, "the inventory", func() bool { return r.live(id) })
		}
		loaded, reported := usage()
		runtime.KeepAlive(earlier)
		runtime.KeepAlive(reports)
		b.ReportMetric((opened - cpu).Seconds(), "open-cpu-s")
		b.ReportMetric((reported - opened).Seconds(), "reports-cpu-s")
		b.ReportMetric(float64(loaded-heap)/files, "heap-B/file")
		check(b, r.stop())
	}
}

func writeFile(b *testing.B, i int, apply func(*namespace.Entry) (namespace.Result, error)) {
	run := func(command namespace.Command) namespace.Result {
		result, err := apply(&namespace.Entry{Caller: namespace.Caller{User: "admin", Superuser: true}, Command: command})
		check(b, err)
		return result
	}
	path := fmt.Sprintf("/data/%d/part-r-%08d", i/1000, i)
	file := namespace.FileRef{ID: run(&namespace.Create{Path: path, Holder: "w", Replication: 3, BlockSize: blockSize, CreateParent: true}).Status.ID}
	last := run(&namespace.AddBlock{File: file, Holder: "w"}).Block
	run(&namespace.Complete{File: file, Holder: "w", Last: namespace.BlockRef{ID: last.ID, Generation: last.Generation, Length: 4096}})
}

func inventoryOf(state *namespace.State) (reports []*control.Report) {
	var held []control.Held
	for b := range state.AllBlocks() {
		held = append(held, control.Held{Replica: block.Replica{ID: b.ID, Generation: b.Generation, Length: b.Length, Finalized: true}})
	}
	for part := range slices.Chunk(held, control.MaxReportBlocks) {
		reports = append(reports, control.NewReport(part, nil))
	}
	return append(reports, &control.Report{CompletesInventory: true})
}

// usage returns the live heap, and the processor time so far.
func usage() (heap int64, cpu time.Duration) {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	return int64(memory.HeapAlloc), time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
