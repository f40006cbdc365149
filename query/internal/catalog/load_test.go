package catalog_test

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/query/internal/catalog"
)

func TestLoadData(t *testing.T) {
	onBoth(t, func(t *testing.T, fresh func(*testing.T) rig) {
		r, here := fresh(t), local(t)
		into := catalog.Target{Table: r.create(words("t"))}
		load := func(source string, isLocal bool) error {
			_, err := r.LoadData(r.ctx, into, source, isLocal)
			return err
		}
		here.put("in/a", "in/b.gz", "in/_SUCCESS")
		must(t, errors.Join(load(here.at("in"), true), load(here.at("in/a"), true)))
		r.expect("t", "a a b.gz")
		here.expectTree("in", "in/_SUCCESS in/a in/b.gz")
		files := r.tree("warehouse/t")
		if len(files) != 3 || filepath.Ext(files[1]) != ".gz" {
			t.Fatalf("the table's files are %q", files)
		}

		into.Overwrite = true
		r.put("in/c1", "in/c2", "in/d/e")
		must(t, r.write(r.at("in/parquet"), "PAR1\x15"))
		fails(t, load(r.at(files[0]), false), "already a file of table t")
		fails(t, load(r.at("in"), false), "is not a plain file")
		fails(t, load(r.at("in/parquet"), false), "not in the format")
		fails(t, load(r.at("absent"), false), "there is no file")
		r.expect("t", "a a b.gz")
		must(t, load(r.at("in/c*"), false))
		r.expect("t", "c1 c2")
		r.expectTree("in", "in/d/e in/parquet")
	})
}

func (r rig) move(t *catalog.Table, source string) error {
	_, err := r.LoadData(r.ctx, catalog.Target{Table: t}, source, false)
	return err
}

// eachChange runs try with each of its calls that change something as the chosen one, or on a cluster every third.
func eachChange(t *testing.T, try func(r rig, chosen func(changes bool) (now, past bool))) {
	onBoth(t, func(t *testing.T, fresh func(*testing.T) rig) {
		stride := 1
		if !*thorough && !fresh(t).dir.IsLocal() {
			stride = 3
		}
		inTurn(1, stride, false, func(chosen func(bool) (bool, bool)) { try(fresh(t), chosen) })
	})
}

func TestAKilledLoadLeavesEachRowInOnePlace(t *testing.T) {
	eachChange(t, func(r rig, chosen func(bool) (bool, bool)) {
		table := r.create(words("t"))
		r.put("in/a", "in/b")
		_ = r.watched(func(changes bool) error {
			if _, dead := chosen(changes); dead {
				return errKilled
			}
			return nil
		}).move(table, r.at("in"))
		if r.expect("t", "", "a b") == "" {
			r.expectTree("in", "in/a in/b")
		} else {
			r.expectTree("in", "")
		}
	})
}

func TestTwoLoadsOfOneFileAddItOnce(t *testing.T) {
	eachChange(t, func(r rig, chosen func(bool) (bool, bool)) {
		table := r.create(words("t"))
		r.put("in/a")
		second := fs.ErrNotExist
		first := r.watched(func(changes bool) error {
			if now, _ := chosen(changes); now {
				second = r.move(table, r.at("in/a"))
			}
			return nil
		}).move(table, r.at("in/a"))
		if (first == nil) == (second == nil) {
			r.t.Fatalf("the loads ended with %v and %v, want one success", first, second)
		}
		r.expect("t", "a")
		r.expectTree("in", "")
	})
}

func TestLoadSparesAFileThatReplacesItsOriginal(t *testing.T) {
	eachChange(t, func(r rig, chosen func(bool) (bool, bool)) {
		table, name, replaced := r.create(words("t")), r.at("in/a"), false
		r.put("in/a")
		err := r.watched(func(changes bool) error {
			if now, _ := chosen(changes); now {
				r.expect("t", "", "a") // which finishes the load, if it is committed
				must(r.t, errors.Join(r.dir.FS.RemoveAll(r.ctx, name), r.write(name, "later")))
				replaced = true
			}
			return nil
		}).move(table, name)
		if err != nil {
			fails(r.t, err, "load "+name)
			r.expect("t", "")
		} else {
			r.expect("t", "a")
		}
		if replaced {
			r.expectTree("in", "in/a")
		}
	})
}

func TestLoadOnACluster(t *testing.T) {
	address := clustertest.Start(t, clustertest.Options{Nodes: 1}).Address
	r := rigIn(t, resolverOf(t, blockstore.Options{NameNode: address}), "/rig")
	table := r.create(words("t"))

	w, err := r.dir.FS.Create(r.ctx, r.at("open"), vfs.CreateOptions{})
	must(t, err)
	_, err = io.WriteString(w, "a")
	must(t, err)
	fails(t, r.move(table, r.at("open")), "it is being written")
	must(t, errors.Join(w.Close(), r.move(table, r.at("open"))))

	here := local(t)
	here.put("in/b")
	must(t, r.move(table, "file://"+here.at("in/b")))
	here.expectTree("in", "")
	r.expect("t", "a b")

	r.put("kept/c")
	must(t, errors.Join(r.dir.FS.Mkdir(r.ctx, "/guest"), r.dir.FS.Chmod(r.ctx, "/guest", 0o777)))
	guest := rigIn(t, resolverOf(t, blockstore.Options{NameNode: address, User: "guest"}), "/guest")
	fails(t, guest.move(guest.create(words("t")), r.at("kept/c")), "could not be removed")
	guest.expect("t", "c")
	r.expectTree("kept", "kept/c")
}
