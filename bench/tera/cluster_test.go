package tera

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
	"github.com/sluice/sluice/mapreduce"
)

func TestOnACluster(t *testing.T) {
	client := clustertest.Start(t, clustertest.Options{Nodes: 3}).Client()
	o := mapreduce.Options{Memory: 8 << 20, Workers: 1, Maps: 3, Reducers: 4, Scratch: t.TempDir()}
	o.Cluster = blockstore.Options{NameNode: client.URI(), User: client.User(), BlockSize: 1 << 20} // which records cross

	t.Run("the checksum is Hadoop's", func(t *testing.T) {
		const rows, checksum = 100_000, "c327a1c42c28"
		generated, err := Gen(t.Context(), rows, "/jobs/in", o)
		must(t, err)
		sorted, err := Sort(Layout, "/jobs/in", "/jobs/out").Run(t.Context(), o)
		must(t, err)
		checked, err := Validate(t.Context(), Layout, "/jobs/out", "/jobs/report", o)
		must(t, err)
		must(t, checked.Verdict(checksum))
		report, err := fs.ReadFile(client.FS(t.Context()), "jobs/report/part-r-00000")
		if generated.Checksum != checksum || checked.Rows != rows || string(report) != "checksum\t"+checksum+"\n" {
			t.Errorf("generated %s, checked %d rows, and reported %q, %v", generated.Checksum, checked.Rows, report, err)
		}
		if generated.Replication != 3 || sorted.Replication != 1 || sorted.SpilledBytes == 0 {
			t.Errorf("%d replicas were sorted into %d, spilling %d bytes", generated.Replication, sorted.Replication, sorted.SpilledBytes)
		}
	})

	t.Run("the benchmark measures it and cleans up", func(t *testing.T) {
		each := func(string) mapreduce.Options { return o }
		b, err := Bench(t.Context(), 1000, "/jobs/bench", each)
		must(t, err)
		if w := b.Cluster.Writes; b.Checksum != "1f9ffe645ec" || len(w) != 2 || w[0].Replication != 3 || w[1].Replication != 1 {
			t.Errorf("the checksum is %s, and the cluster %+v", b.Checksum, b.Cluster)
		}
		_, err = json.Marshal(b) // refuses a rate that is not finite
		must(t, err)
		if _, err := Bench(t.Context(), 1e16, "/jobs/bench", each); !strings.Contains(fmt.Sprint(err), "choose a smaller size") {
			t.Errorf("an exabyte: error = %v", err)
		}
		for left, err := range client.List(t.Context(), "/jobs/bench") {
			t.Errorf("left behind: %v, %v", left, err)
		}
	})
}

func TestOnAClusterOnlySpillsMeetTheDisk(t *testing.T) {
	b := Benchmark{Bytes: 1200, Disk: Disk{ReadBytesPerSecond: 200, WriteBytesPerSecond: 100}}
	b.Cluster = &Cluster{ReadBytesPerSecond: 1200, Writes: []WriteRate{{3, 100}, {1, 600}}}
	for spilled, want := range map[int64]string{0: "400 cluster", 600: "100 disk"} {
		b.add("", mapreduce.Summary{
			InputBytes: 1200, OutputBytes: 1200, Replication: 1, ReadBytes: 1200 + spilled, WrittenBytes: 1200 + spilled,
			Budget: mapreduce.Budget{Cores: 2},
		})
		if p := b.Phases[len(b.Phases)-1]; fmt.Sprint(p.DiskAllows, " ", p.Bottleneck) != want {
			t.Errorf("phase = %+v, want %s", p, want)
		}
	}
}
