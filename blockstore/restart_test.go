package blockstore_test

import (
	"testing"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/direct/fake"
	"github.com/sluice/sluice/blockstore/disk"
)

func TestARestartedNodeDoesNotHideFlushedBytes(t *testing.T) {
	t.Parallel()
	const synced = 1000
	devices := []*fake.Device{fake.New(64<<20, 1), fake.New(64<<20, 2)}
	for _, device := range devices {
		check(t, disk.FormatDevice(device, false))
	}
	cluster := clustertest.Start(t, clustertest.Options{Nodes: 2, Device: func(i int) direct.Device { return devices[i] }})
	data := noise(1, 3*synced)
	w, err := cluster.Client().Create(t.Context(), "/f", blockstore.CreateOptions{BlockSize: 1 << 20, Replication: 2})
	check(t, err)
	defer w.Abort()
	_, _ = w.Write(data[:synced])
	check(t, w.Sync())
	for i := range devices {
		devices[i] = devices[i].Crash() // what each node restarts with
	}
	_, _ = w.Write(data[synced:])
	check(t, w.Flush())

	for i, want := range [][]byte{data, data[:synced]} {
		cluster.StopNode(i)
		cluster.StartNode(i)
		for range 10 { // the NameNode shuffles the replicas
			expectFile(t, cluster.Client(), "/f", want)
		}
	}
}
