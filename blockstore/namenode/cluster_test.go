package namenode_test

import (
	"bytes"
	"errors"
	"io/fs"
	"testing"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
)

// After every daemon has restarted, nobody knows the pipeline and no replica can
// vouch for what was acknowledged.
func TestSyncedBytesSurviveTheWriterAndEveryDaemon(t *testing.T) {
	t.Parallel()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster := clustertest.Start(t, clustertest.Options{})
	data := bytes.Repeat([]byte("synced "), 10_000)
	w, err := cluster.Client().Create(t.Context(), "/log", blockstore.CreateOptions{})
	check(err)
	for _, part := range [][]byte{data[:777], data[777:]} {
		_, err = w.Write(part)
		check(errors.Join(err, w.Sync()))
	}
	cluster.StopNameNode()
	for i := range cluster.Nodes {
		cluster.StopNode(i)
	}
	cluster.RestartNameNode()
	for i := range cluster.Nodes {
		cluster.StartNode(i)
	}
	client := cluster.Client()
	check(client.RecoverLease(t.Context(), "/log"))
	got, err := fs.ReadFile(client.FS(t.Context()), "log")
	check(err)
	if !bytes.Equal(got, data) {
		t.Fatalf("read %d bytes that are not the %d synced", len(got), len(data))
	}
}
