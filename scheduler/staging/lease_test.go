package staging_test

import (
	"errors"
	"io/fs"
	"slices"
	"testing"

	"github.com/sluice/sluice/blockstore/clustertest"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/scheduler/staging"
)

func addPart(t *testing.T, dir *staging.Dir, name string) error {
	w, err := dir.Path.FS.Create(t.Context(), dir.Path.Join(name).Name, vfs.CreateOptions{})
	if err != nil {
		return err
	}
	return w.Close()
}

func beginOn(t *testing.T, target vfs.Path) *staging.Dir {
	t.Helper()
	dir, err := staging.Begin(t.Context(), target)
	must(t, err)
	must(t, addPart(t, dir, "part"))
	return dir
}

func expectOn(t *testing.T, dir vfs.Path, want ...string) {
	t.Helper()
	var got []string
	for info, err := range dir.FS.List(t.Context(), dir.Name) {
		must(t, err)
		got = append(got, info.Name)
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("%s holds %q, want %q", dir, got, want)
	}
}

func TestOnACluster(t *testing.T) {
	client := clustertest.Start(t, clustertest.Options{Nodes: 1}).Client()
	root := vfs.Path{FS: vfs.Cluster{Client: client}, Name: "/jobs"}

	t.Run("output appears only when published", func(t *testing.T) {
		parent := root.Join("new/parent")
		must(t, beginOn(t, parent.Join("out")).Close())
		expectOn(t, parent)

		dir := beginOn(t, parent.Join("out"))
		expectOn(t, parent, dir.Path.Base(), dir.Path.Base()+".lock")
		must(t, errors.Join(dir.Publish(t.Context()), dir.Close()))
		expectOn(t, parent, "out")
		expectOn(t, parent.Join("out"), "_SUCCESS", "part")
	})

	t.Run("a target is neither replaced nor entered", func(t *testing.T) {
		target := root.Join("race/out")
		dir := beginOn(t, target)
		must(t, target.FS.Mkdir(t.Context(), target.Name))
		if err := dir.Publish(t.Context()); !errors.Is(err, fs.ErrExist) {
			t.Fatalf("Publish = %v, want %v", err, fs.ErrExist)
		}
		must(t, dir.Close())
		expectOn(t, target.Dir(), "out")
		expectOn(t, target)
	})

	t.Run("only an owner that lost its lease is swept, and it cannot publish", func(t *testing.T) {
		parent := root.Join("sweep")
		live, stalled := beginOn(t, parent.Join("live")), beginOn(t, parent.Join("stalled"))
		must(t, parent.FS.Mkdir(t.Context(), parent.Join(".sluice-staging-unproven").Name))
		must(t, client.RecoverLease(t.Context(), stalled.Path.Name+".lock"))

		must(t, beginOn(t, parent.Join("next")).Close())
		expectOn(t, parent, live.Path.Base(), live.Path.Base()+".lock", ".sluice-staging-unproven")
		if late, published := addPart(t, stalled, "late"), stalled.Publish(t.Context()); late == nil || published == nil {
			t.Fatalf("after the sweep, Create = %v and Publish = %v", late, published)
		}
		must(t, errors.Join(stalled.Close(), live.Publish(t.Context()), live.Close()))
		expectOn(t, parent, "live", ".sluice-staging-unproven")
	})
}
