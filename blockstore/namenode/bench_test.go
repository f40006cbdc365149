package namenode

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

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
