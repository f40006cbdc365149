package blockstore_test

import (
	"errors"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
	"github.com/sluice/sluice/blockstore/namenode"
)

func TestASnapshotOutlastsWhatHappensToItsFiles(t *testing.T) {
	t.Parallel()
	cluster := clustertest.Start(t, clustertest.Options{Nodes: 3, NameNodes: 3, NameNode: namenode.Options{Timeouts: namenode.Timeouts{Repair: time.Millisecond}}})
	client, ctx := cluster.Client(), t.Context()
	options := blockstore.CreateOptions{BlockSize: 2048, Replication: 2}
	write := func(w *blockstore.Writer, err error) *blockstore.Writer {
		t.Helper()
		check(t, err)
		_, _ = w.Write(noise(99, 300))
		check(t, w.Flush())
		return w
	}
	kept := map[string][]byte{}
	for i, name := range []string{"deleted", "replaced", "moved", "appended", "cut", "target", "source", "thinned", "closed", "recovered", "abandoned"} {
		kept[name] = noise(uint64(i), 3000)
		check(t, client.WriteFile(ctx, "/d/"+name, kept[name], options))
	}
	closed, recovered, abandoned := write(client.Append(ctx, "/d/closed")), write(client.Append(ctx, "/d/recovered")), write(client.Append(ctx, "/d/abandoned"))
	defer recovered.Abort()
	defer abandoned.Abort()
	young := write(client.Create(ctx, "/d/young", options))
	kept["young"] = nil
	check(t, client.AllowSnapshots(ctx, "/d"))
	top, err := client.CreateSnapshot(ctx, "/d", "")
	check(t, err)
	sums := map[string]blockstore.FileChecksum{}
	unchanged := func() {
		t.Helper()
		for name, data := range kept {
			expectFile(t, client, top+"/"+name, data)
			sum, err := client.Checksum(ctx, top+"/"+name, blockstore.CompositeCRC)
			if check(t, err); sums[name].Bytes != nil {
				equal(t, sum.Bytes, sums[name].Bytes)
			}
			sums[name] = sum
		}
	}
	unchanged()

	if err := client.Remove(ctx, top+"/cut"); !errors.Is(err, syscall.EROFS) {
		t.Errorf("removing from a snapshot gives %v", err)
	}
	if done, err := client.Truncate(ctx, "/d/cut", 1000); !done || err != nil {
		t.Fatalf("Truncate = %v, %v", done, err)
	}
	options.Overwrite = true
	check(t, errors.Join(
		closed.Close(), young.Close(), client.RecoverLease(ctx, "/d/recovered"), client.Remove(ctx, "/d/abandoned"),
		client.Remove(ctx, "/d/deleted"), client.WriteFile(ctx, "/d/replaced", []byte("new"), options),
		client.Rename(ctx, "/d/moved", "/moved"), client.Remove(ctx, "/moved"),
		write(client.Append(ctx, "/d/appended")).Close(), write(client.Append(ctx, "/d/cut")).Close(),
		client.Concat(ctx, "/d/target", "/d/source"), client.SetReplication(ctx, "/d/thinned", 1),
	))
	unchanged()
	cut := slices.Concat(kept["cut"][:1000], noise(99, 300))
	expectFile(t, client, "/d/cut", cut)
	expectFile(t, client, "/d/appended", slices.Concat(kept["appended"], noise(99, 300)))

	// A new leader repairs its blocks, so that they outlast the loss of two nodes.
	cluster.KillMember(cluster.Leader())
	cluster.Leader()
	cluster.StopNode(0)
	for _, path := range []string{top, "/d/cut"} { // the last block of which is in no snapshot
		eventually(t, "two live nodes have each block of "+path, func() bool {
			for info, err := range client.ListBlocks(ctx, path) {
				check(t, err)
				for _, b := range info.Blocks() {
					if len(slices.DeleteFunc(b.Nodes, func(n blockstore.Node) bool { return n.ID == cluster.Nodes[0].ID })) < 2 {
						return false
					}
				}
			}
			return true
		})
	}
	cluster.StopNode(1)
	unchanged()

	check(t, client.DeleteSnapshot(ctx, "/d", top[len("/d/.snapshot/"):]))
	expectFile(t, client, "/d/cut", cut)
	check(t, client.RemoveAll(ctx, "/d"))
	if status := cluster.Status(); status.Blocks != 0 || status.Files != 0 || status.Directories != 1 {
		t.Errorf("%d blocks, %d files and %d directories are left", status.Blocks, status.Files, status.Directories)
	}
}
