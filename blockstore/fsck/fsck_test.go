package fsck

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
)

func TestTheVerdictFollowsTheNodes(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster := clustertest.Start(t, clustertest.Options{Nodes: 2})
	client, ctx := cluster.Client(), t.Context()
	must(client.WriteFile(ctx, "/d/once", []byte("1"), blockstore.CreateOptions{Replication: 1}))
	must(client.WriteFile(ctx, "/d/e/twice", make([]byte, 1000), blockstore.CreateOptions{Replication: 2, BlockSize: 512}))
	must(client.WriteFile(ctx, "/d/empty", nil, blockstore.CreateOptions{}))
	open, err := client.Create(ctx, "/d/open", blockstore.CreateOptions{})
	must(err)
	_, _ = open.Write([]byte("x"))
	must(open.Flush())

	expect := func(want Counts, wantFiles map[string]Counts) {
		t.Helper()
		for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(2 * time.Millisecond) {
			files := map[string]Counts{}
			report, err := Check(ctx, client, "/d", func(file File) { files[file.Path] = file.Counts })
			must(err)
			if report.Counts == want && report.Files == 4 && report.Directories == 2 && maps.Equal(files, wantFiles) {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("got %+v and %+v, want %+v and %+v", report, files, want, wantFiles)
			}
		}
	}
	files := map[string]Counts{"/d/once": {Blocks: 1}, "/d/e/twice": {Blocks: 2}, "/d/empty": {}, "/d/open": {Blocks: 1}}
	expect(Counts{Blocks: 4}, files)

	blocks, err := client.Blocks(ctx, "/d/once")
	must(err)
	cluster.StopNode(slices.IndexFunc(cluster.Nodes, func(node *clustertest.Node) bool { return node.ID == blocks[0].Nodes[0].ID }))
	files["/d/once"], files["/d/e/twice"] = Counts{Blocks: 1, Missing: 1}, Counts{Blocks: 2, UnderReplicated: 2}
	expect(Counts{Blocks: 4, Missing: 1, UnderReplicated: 2}, files)

	must(client.Chmod(ctx, "/d/e", 0o700))
	report, err := Check(ctx, cluster.Dial(blockstore.Options{User: "stranger"}), "/d", func(File) {})
	if must(err); report.Files != 3 || !slices.Equal(report.Skipped, []string{"/d/e"}) {
		t.Errorf("a stranger got %+v", report)
	}
}

func TestABlockWithOnlyDamagedReplicasIsCorrupt(t *testing.T) {
	var counts Counts
	counts.add(stateOf(blockstore.Block{Nodes: make([]blockstore.Node, 1), Corrupt: true}, 3))
	if counts != (Counts{Blocks: 1, Corrupt: 1}) || !counts.Damaged() {
		t.Errorf("got %+v", counts)
	}
}
