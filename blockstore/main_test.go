package blockstore_test

import (
	"flag"
	"io"
	"log"
	"os"
	"slices"
	"testing"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
)

// TestMain gives the examples a cluster and a profile.
func TestMain(m *testing.M) {
	// A case of the model takes many syncs. The flag -rapid.checks asks for more.
	if err := flag.Set("rapid.checks", "25"); err != nil {
		log.Fatal(err)
	}
	var host exampleHost
	defer host.cleanUp()
	cluster := clustertest.Start(&host, clustertest.Options{Nodes: 1})
	client = cluster.Client()
	check(&host, os.Setenv("SLUICE_HOME", host.TempDir()))
	check(&host, blockstore.SaveProfile(blockstore.Options{NameNode: cluster.Address}))
	m.Run()
}

// An exampleHost is as much of a test as a cluster needs.
type exampleHost struct {
	testing.TB
	cleanups []func()
}

func (*exampleHost) Helper()                           {}
func (*exampleHost) Output() io.Writer                 { return io.Discard }
func (*exampleHost) Fatal(args ...any)                 { log.Panic(args...) }
func (*exampleHost) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
func (*exampleHost) Errorf(format string, args ...any) { log.Panicf(format, args...) }
func (h *exampleHost) Cleanup(f func())                { h.cleanups = append(h.cleanups, f) }

func (h *exampleHost) TempDir() string {
	dir, err := os.MkdirTemp("", "sluice-examples-")
	check(h, err)
	h.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (h *exampleHost) cleanUp() {
	for _, f := range slices.Backward(h.cleanups) {
		f()
	}
}
