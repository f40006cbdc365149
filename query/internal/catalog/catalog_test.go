package catalog_test

import (
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/query/internal/catalog"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/format"
)

func TestTablesComeAndGo(t *testing.T) {
	onBoth(t, func(t *testing.T, fresh func(*testing.T) rig) {
		r := fresh(t)
		list := func(want ...string) {
			t.Helper()
			if got, err := r.List(r.ctx); err != nil || !slices.Equal(got, want) {
				t.Fatalf("List = %q, %v; want %q", got, err, want)
			}
		}
		list()
		fails(t, r.Drop(r.ctx, "a"), "table a does not exist")
		r.expectTree(".", "")

		want := catalog.Table{
			Name: "every_type", PartitionFields: 1, Comment: "é", Properties: map[string]string{"k": "v"}, External: true,
			Format: format.Format{Kind: format.CSV, Separator: 0xfe, Quote: '"', Escape: '\\', Null: "\xff%41", HeaderLines: 2, Multiline: true},
		}
		for _, t := range []column.Type{
			column.IntOf(8), column.IntOf(16), column.IntOf(32), column.IntOf(64), column.DecimalOf(38, 38), column.Of(column.Double),
			column.Of(column.Bool), column.Of(column.String), column.Of(column.Timestamp), column.Of(column.Date),
		} {
			want.Fields, want.Comments = append(want.Fields, column.Field{Name: t.String(), Type: t}), append(want.Comments, "a "+t.String())
		}
		got := r.create(want)
		if got.Format != want.Format || !reflect.DeepEqual(
			[]any{got.Fields, got.Comments, got.Comment, got.Properties, got.PartitionFields, got.External, got.Directory},
			[]any{want.Fields, want.Comments, want.Comment, want.Properties, 1, true, r.dir.Join("warehouse/every_type").URI()}) {
			t.Fatalf("stored %+v, and got %+v", want, got)
		}
		must(t, r.insert(r.create(words("A")), "x"))
		fails(t, r.Create(r.ctx, words("a"), nil, nil), "table a already exists")
		list("a", "every_type")
		must(t, errors.Join(r.Drop(r.ctx, "a"), r.Drop(r.ctx, "EVERY_TYPE")))
		list()
		r.expectTree(".", "warehouse/every_type/")
	})
}

func TestWhatCannotBeATable(t *testing.T) {
	r := local(t)
	for _, name := range []string{"", "..", "../x", "a/b", "a.b", "a\n", "é", strings.Repeat("x", catalog.MaxName+1)} {
		fails(t, r.Create(r.ctx, words(name), nil, nil), "cannot be a table's name")
		fails(t, r.Drop(r.ctx, name), "cannot be a table's name")
	}
	onlyKeys, untyped := words("t"), words("t")
	onlyKeys.PartitionFields, untyped.Fields[0].Type = 1, column.Of(column.Null)
	fails(t, r.Create(r.ctx, onlyKeys, nil, nil), "needs a column")
	fails(t, r.Create(r.ctx, untyped, nil, nil), "has the type void")
	fails(t, r.Create(r.ctx, words("t", "WORD"), nil, nil), "repeated")
	fails(t, r.Create(r.ctx, r.located(words("t"), "logs/*"), nil, nil), "is a pattern")
	r.expectTree(".", "")
	fails(t, r.Create(r.ctx, words("t"), nil, func(string) ([]catalog.File, error) { return nil, errKilled }), "killed")
	r.expectTree(".", "warehouse/")
}

func TestDropSparesWhatIsNotTheTables(t *testing.T) {
	external := words("t")
	external.External = true
	for _, tt := range []struct {
		name  string
		setUp func(r rig)
		want  string
	}{
		{"its own files go", func(r rig) { r.create(words("t", "p")); r.put("warehouse/t/p=1/a") }, ""},
		{"a location", func(r rig) { r.create(r.located(words("t"), "warehouse/t")); r.put("warehouse/t/a") }, "a"},
		{"an external table", func(r rig) { r.create(external); r.put("warehouse/t/a") }, "a"},
		{"a directory that was there", func(r rig) { r.put("warehouse/t/a"); r.create(words("t")); r.expect("t", "a") }, "a"},
		{"what it does not read", func(r rig) { r.create(words("t")); r.put("warehouse/t/a", "warehouse/t/_b", "warehouse/t/c/d") }, "_b c/d"},
		{"another table's location", func(r rig) {
			r.create(words("t", "p"))
			r.put("warehouse/t/p=1/a", "warehouse/t/p=2/b", "warehouse/t/p=3/c", "warehouse/t/p=3/d")
			r.create(r.located(words("u"), "warehouse/t/p=2"))
			r.create(r.located(words("v"), "warehouse/t/p=3/c"))
		}, "p=2/b p=3/c"},
		{"another table's location, by a link", func(r rig) {
			r.create(words("t"))
			r.put("warehouse/t/a")
			must(r.t, os.Symlink("warehouse/t", r.at("link")))
			r.create(r.located(words("u"), "link"))
		}, "a"},
		{"a partition's location", func(r rig) {
			must(r.t, r.AddPartition(r.ctx, r.create(words("t", "p")), []column.Value{text("1")}, r.at("warehouse/t/p=1")))
			r.put("warehouse/t/p=1/a", "warehouse/t/p=2/b")
			r.expect("t", "1/a 2/b")
		}, "p=1/a"},
		{"what a link leads to", func(r rig) {
			r.create(words("t", "p"))
			r.put("elsewhere/a")
			must(r.t, os.Symlink("../../elsewhere", r.at("warehouse/t/p=1")))
			r.expect("t", "1/a")
			r.t.Cleanup(func() { r.expectTree("elsewhere", "elsewhere/a") })
		}, "p=1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := local(t)
			tt.setUp(r)
			must(t, r.Drop(r.ctx, "t"))
			if got := strings.ReplaceAll(strings.Join(r.tree("warehouse/t"), " "), "warehouse/t/", ""); got != tt.want {
				t.Fatalf("DROP left %q, want %q", got, tt.want)
			}
		})
	}
}

func TestWritingHasNoSurprises(t *testing.T) {
	r := local(t)
	r.put("data/a", "data/_SUCCESS", "data/.notes", "tree/a", "tree/b/c", "home/a", "here/a")
	t.Setenv("HOME", r.at("home"))
	t.Chdir(r.at("here"))
	for dir, want := range map[string]string{
		"tree": "has the directory", "home": "home or working", "here": "home or working", "data/a": "must be a directory",
	} {
		before := r.tree(".")
		fails(t, r.overwrite(r.create(r.located(words("t"), dir)), "x"), want)
		must(t, r.Drop(r.ctx, "t"))
		if after := slices.DeleteFunc(r.tree("."), func(name string) bool { return name == "warehouse/" && !slices.Contains(before, name) }); !slices.Equal(after, before) {
			t.Fatalf("%s: the files were %q, and are %q", dir, before, after)
		}
	}
	fails(t, r.Create(r.ctx, r.located(words("t"), "data"), nil, r.producing("x")), "not an empty directory")
	r.create(r.located(words("one"), "data/a"))
	r.expect("one", "a")

	table := r.create(r.located(words("t"), "data"))
	must(t, r.overwrite(table, ""))
	r.expectTree("data", "data/.notes data/_SUCCESS")
	must(t, os.RemoveAll(r.at("data")))
	_, err := r.query("t")
	fails(t, err, "check its location")
	must(t, r.overwrite(table, "x"))
	r.expect("t", "x")
}

func TestPartitions(t *testing.T) {
	onBoth(t, func(t *testing.T, fresh func(*testing.T) rig) {
		r := fresh(t)
		names := func(table string, want ...string) {
			t.Helper()
			if got, err := r.Partitions(r.ctx, table); err != nil || !slices.Equal(got, want) {
				t.Fatalf("Partitions = %q, %v; want %q", got, err, want)
			}
		}
		into := func(table *catalog.Table, overwrite bool, rows string, static ...column.Value) error {
			return r.Insert(r.ctx, catalog.Target{Table: table, Static: static, Overwrite: overwrite}, nil, r.producing(rows))
		}

		odd := r.create(words("odd", "p"))
		for _, value := range []column.Value{text("../..:%41é\xff\n"), text("__HIVE_DEFAULT_PARTITION__"), text(""), {Null: true}} {
			must(t, into(odd, false, "a", value))
		}
		names("odd", "p=%5F_HIVE_DEFAULT_PARTITION__", "p=..%2F..%3A%2541é%FF%0A", "p=__HIVE_DEFAULT_PARTITION__")
		fails(t, into(odd, false, "a", text(strings.Repeat("x", 300))), "write to table odd")
		r.expect("odd", "../..:%41é\xff\n/a /a /a __HIVE_DEFAULT_PARTITION__/a")

		two := r.create(words("two", "p", "q"))
		must(t, into(two, false, "1/1/a 1/2/b 2/1/c"))
		must(t, into(two, true, "1/x 3/y", text("1")))
		must(t, into(two, true, "", text("2"), text("1")))
		r.expect("two", "1/1/x 1/2/b 1/3/y")

		// Directories that others made, in which equal values look different.
		monthly := r.located(words("months", "month"), "logs")
		monthly.Fields[1].Type = column.IntOf(32)
		r.put("logs/month=01/a", "logs/MONTH=1/b", "logs/month=2/c", "logs/README", "logs/other=3/d", "april/e")
		months := r.create(monthly)
		_, stray := r.Partitions(r.ctx, "months")
		fails(t, stray, "README is in no partition")
		must(t, r.AddPartition(r.ctx, months, []column.Value{{Int: 2}}, r.at("logs/month=2")))
		names("months", "month=1", "month=2")
		must(t, into(months, true, "x", column.Value{Int: 1}))
		must(t, r.AddPartition(r.ctx, months, []column.Value{{Int: 3}}, ""))
		must(t, r.AddPartition(r.ctx, months, []column.Value{{Int: 4}}, r.at("april")))
		fails(t, r.AddPartition(r.ctx, months, []column.Value{{Int: 4}}, r.at("may")), "already exists")
		names("months", "month=1", "month=2", "month=3", "month=4")
		r.expect("months", "/c /e /x")
		must(t, into(months, true, "y", column.Value{Int: 4}))
		if r.expect("months", "/c /x /y"); len(r.tree("april")) != 1 {
			t.Fatalf("april holds %q", r.tree("april"))
		}
		r.put("logs/month=may/f")
		_, err := r.query("months")
		fails(t, err, "month=may is not named for a value of the type int")
	})
}

// A warehouse as format 1 has it, whose writer died while it replaced the file "old" with two.
func TestFormat1(t *testing.T) {
	r := local(t)
	const stored = `{"version": 1,
		"table": {"id": "i", "created": "2027-01-02T03:04:05Z", "owns_data": true,
			"columns": [{"name": "word", "type": "string", "comment": "c"}], "partitioned_by": [{"name": "p", "type": "string"}],
			"format": {"kind": "csv", "separator": 44, "quote": 34, "escape": 92, "null": "%FF", "header_lines": 1, "multiline": true},
			"partition_locations": {"p=2": "two"}},
		"change": {"rows": "t/.sluice-rows-0-X",
			"add": [{"from": "new/a", "to": "t/p=1/a"}, {"from": "new/b", "to": "t/p=1/b"}],
			"remove": [{"path": "t/p=1/old", "size": 3, "modified_ns": 1000000000}, {"path": "t/p=1/newer", "size": 5, "modified_ns": 1}]}}`
	r.put("warehouse/t/p=1/a", "warehouse/t/.sluice-rows-0-X/new/b", "warehouse/t/p=1/old", "warehouse/t/p=1/newer", "warehouse/two/c")
	must(t, os.Chtimes(r.at("warehouse/t/p=1/old"), time.Time{}, time.Unix(1, 0)))
	must(t, r.write(r.at("warehouse/.t.table/v.pending/v.json"), stored))
	r.expect("t", "1/a 1/b 1/newer 2/c")
	r.expectTree("warehouse/.t.table", "warehouse/.t.table/v.done/v.json")
	table, err := r.Get(r.ctx, "t")
	want := format.Format{Kind: format.CSV, Separator: ',', Quote: '"', Escape: '\\', Null: "\xff", HeaderLines: 1, Multiline: true}
	if err != nil || table.Format != want || !table.OwnsData {
		t.Fatalf("Get = %+v, %v", table, err)
	}

	for content, want := range map[string]string{
		`{"version": 2, "table": []}`: "in format 2", stored[:100]: "damaged", "{}": "damaged", `{"version": 1}`: "damaged",
	} {
		must(t, os.WriteFile(r.at("warehouse/.t.table/v.done/v.json"), []byte(content), 0o666))
		_, err := r.query("t")
		fails(t, err, want)
		fails(t, r.Drop(r.ctx, "t"), want)
		fails(t, r.Create(r.ctx, words("t"), nil, nil), want)
	}
}

func TestAWarehouseMayMove(t *testing.T) {
	r := local(t)
	must(t, r.insert(r.create(words("t")), "a"))
	must(t, os.Rename(r.at("warehouse"), r.at("moved")))
	r.Catalog = catalog.New(r.resolver, r.at("moved"))
	r.expect("t", "a")
}

func TestUsersAndFileSystemsOfACluster(t *testing.T) {
	cluster := clustertest.Start(t, clustertest.Options{Nodes: 1})
	must(t, cluster.Client().MkdirAll(t.Context(), "/shared/warehouse", 0o777))
	as := func(user string) rig {
		return rigIn(t, resolverOf(t, blockstore.Options{NameNode: cluster.Address, User: user}), "/shared")
	}
	ann, bob, superuser := as("ann"), as("bob"), as("")
	table := ann.create(words("t"))
	must(t, errors.Join(ann.insert(table, "a"), bob.insert(bob.create(words("u")), "b")))
	bob.expect("t", "a")
	fails(t, bob.overwrite(table, "x"), "Permission denied")
	fails(t, bob.Drop(bob.ctx, "t"), "Permission denied")

	// Nobody else carries out what a record says, whatever their rights.
	fails(t, ann.watched(func(bool) error {
		if strings.Contains(superuser.tree("warehouse/.t.table")[0], ".pending") {
			return errKilled
		}
		return nil
	}).overwrite(table, "c"), "committed, but not finished")
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := superuser.Get(ctx, "t"); err == nil {
		t.Fatal("another user finished the change")
	}
	ann.expect("t", "c")
	bob.expect("t", "c")

	here, onThisMachine := local(t), words("here")
	here.put("data/a")
	onThisMachine.Location = vfs.LocalPath(here.at("data")).URI()
	ann.create(onThisMachine)
	files, err := ann.Read().Table(ann.ctx, "here")
	if err != nil || !slices.Equal(files.Partitions[0].Paths, []string{onThisMachine.Location + "/a"}) {
		t.Fatalf("Table = %v, %v", files, err)
	}
}
