package catalog_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/query/internal/catalog"
)

var thorough = flag.Bool("thorough", false, "interrupt every statement at every call, not a sample of them")

// A statement takes table t from old rows to new.
type statement struct {
	name     string
	table    func(rig) catalog.Table // which has the old rows beforehand
	old, new string
	run      func(r rig, t *catalog.Table) error
}

func plain(rig) catalog.Table  { return words("t") }
func byKeys(rig) catalog.Table { return words("t", "p") }

var statements = []statement{
	{"insert", plain, "a", "a x y", func(r rig, t *catalog.Table) error { return r.insert(t, "x y") }},
	{"overwrite a location", func(r rig) catalog.Table { return r.located(words("t"), "data") }, "a b", "x y",
		func(r rig, t *catalog.Table) error { return r.overwrite(t, "x y") }},
	{"overwrite partitions", byKeys, "1/a 2/b", "1/a 2/x 3/y", func(r rig, t *catalog.Table) error { return r.overwrite(t, "2/x 3/y") }},
	{"create", plain, noTable, "x y", func(r rig, _ *catalog.Table) error { return r.Create(r.ctx, words("t"), nil, r.producing("x y")) }},
	{"drop", byKeys, "1/a 2/b", noTable, func(r rig, _ *catalog.Table) error { return r.Drop(r.ctx, "t") }},
}

// interrupt runs each statement again and again, on a new table, with each of its calls in
// turn as the chosen one. Unless -thorough, that is a sample of the calls that change something.
func interrupt(t *testing.T, try func(r rig, s statement, table *catalog.Table, chosen func(changes bool) (now, past bool))) {
	onBoth(t, func(t *testing.T, fresh func(*testing.T) rig) {
		for i, s := range statements {
			t.Run(s.name, func(t *testing.T) {
				first, stride := 1, 1
				if !*thorough {
					if stride = 2; !fresh(t).dir.IsLocal() {
						stride = 7
					}
					first += i % stride
				}
				inTurn(first, stride, *thorough, func(chosen func(bool) (bool, bool)) {
					r := fresh(t)
					var table *catalog.Table
					if s.old != noTable {
						must(t, r.Create(r.ctx, s.table(r), nil, r.producing(s.old)))
						table, _ = r.Get(r.ctx, "t")
					}
					try(r, s, table, chosen)
				})
			})
		}
	})
}

// inTurn repeats try, and chooses a later call each time. Calls that change nothing count only with reads.
func inTurn(first, stride int, reads bool, try func(chosen func(changes bool) (now, past bool))) {
	for n, calls := first, first; calls >= n-stride; n += stride {
		calls = 0
		try(func(changes bool) (now, past bool) {
			if changes || reads {
				calls++
				now = calls == n
			}
			return now, calls >= n
		})
	}
}

// expectTidy drops the table, after which nothing that a statement left may remain, but
// the empty directories of partitions and the empty files that try them out.
func (r rig) expectTidy() {
	r.t.Helper()
	if err := r.Create(r.ctx, words("t"), nil, nil); !errors.Is(err, catalog.ErrExists) {
		must(r.t, err)
	}
	must(r.t, r.Drop(r.ctx, "t"))
	for _, name := range r.tree(".") {
		if strings.Contains(name, ".sluice-rows") || strings.Contains(name, ".sluice-writer") || strings.HasPrefix(name, "warehouse/.") ||
			strings.HasPrefix(name, "warehouse/") && strings.Contains(name, "part-") {
			r.t.Fatalf("%s was left behind", name)
		}
	}
}

var errKilled = errors.New("killed")

func TestAStatementThatIsKilledIsWholeOrAbsent(t *testing.T) {
	interrupt(t, func(r rig, s statement, table *catalog.Table, chosen func(bool) (bool, bool)) {
		err := s.run(r.watched(func(changes bool) error {
			if _, dead := chosen(changes); dead {
				return errKilled
			}
			return nil
		}), table)
		// Those who recover it are killed too, each a little later.
		for life, finished := 1, false; !finished; life += 2 {
			left := life
			_, failed := r.watched(func(changes bool) error {
				if changes {
					left--
				}
				if left < 0 {
					return errKilled
				}
				return nil
			}).Get(r.ctx, "t")
			finished = !errors.Is(failed, errKilled)
		}
		if got := r.expect("t", s.old, s.new); err == nil && got != s.new {
			r.t.Fatalf("the statement succeeded, but left %q", got)
		}
		r.expectTidy()
	})
}

func TestAStatementThatMeetsOneErrorIsWholeOrAbsent(t *testing.T) {
	if !*thorough {
		t.Skip("needs -thorough")
	}
	interrupt(t, func(r rig, s statement, table *catalog.Table, chosen func(bool) (bool, bool)) {
		err := s.run(r.watched(func(changes bool) error {
			if now, _ := chosen(changes); now {
				return errKilled
			}
			return nil
		}), table)
		if got := r.expect("t", s.old, s.new); err == nil && got != s.new {
			r.t.Fatalf("the statement succeeded, but left %q", got)
		}
	})
}

func TestAStatementThatStallsLosesNothing(t *testing.T) {
	interrupt(t, func(r rig, s statement, table *catalog.Table, chosen func(bool) (bool, bool)) {
		want := s.new
		err := s.run(r.watched(func(changes bool) error {
			if now, _ := chosen(changes); !now {
				return nil
			}
			// Meanwhile, another reads the table and then writes it.
			switch seen := r.expect("t", s.old, s.new); {
			case seen == noTable:
				want = "z"
				must(r.t, r.Create(r.ctx, words("t"), nil, r.producing(want)))
			case seen == s.new:
				table, _ := r.Get(r.ctx, "t")
				if want = "z"; table.PartitionFields > 0 {
					want = "1/z 2/z 3/z"
				}
				must(r.t, r.overwrite(table, want))
			case table.PartitionFields > 0:
				must(r.t, r.insert(table, "2/z 4/z"))
				if want != noTable {
					want += " 4/z"
				}
			default:
				must(r.t, r.insert(table, "z"))
				if s.name == "insert" {
					want += " z"
				}
			}
			return nil
		}), table)
		if s.old != noTable || !errors.Is(err, catalog.ErrExists) {
			must(r.t, err)
		}
		r.expect("t", want)
		r.expectTidy()
	})
}

func TestAnyCreateOrDropSweepsUpAfterAKilledCreate(t *testing.T) {
	for _, location := range []string{"", "data"} {
		r := local(t)
		table := words("t")
		if location != "" {
			table = r.located(table, location)
		}
		// A copy that is made in mid-statement is what kill -9 leaves: the files, and no locks.
		after := local(t)
		must(t, r.Create(r.ctx, table, nil, func(dir string) ([]catalog.File, error) {
			files, err := r.producing("x")(dir)
			must(t, os.CopyFS(after.dir.Name, os.DirFS(r.dir.Name)))
			r.create(words("other")) // which must spare a live one
			return files, err
		}))
		r.expect("t", "x")

		must(t, errors.Join(r.dir.FS.RemoveAll(r.ctx, r.dir.Name), r.dir.FS.Rename(r.ctx, after.dir.Name, r.dir.Name, false)))
		if left := strings.Join(r.tree("."), " "); !strings.Contains(left, "part-0") {
			t.Fatalf("the killed statement left %q, want its rows", left)
		}
		if location == "" {
			fails(t, r.Drop(r.ctx, "absent"), catalog.ErrNoTable.Error())
			r.expectTree(".", "warehouse/")
		} else {
			r.create(words("other"))
			r.expectTree("data", "")
		}
	}
}

func TestALateStepSparesAFileThatWasPutBack(t *testing.T) {
	for n, calls := 1, 1; calls >= n-1; n++ {
		r := local(t)
		r.put("data/a")
		table, want := r.create(r.located(words("t"), "data")), "x"
		calls = 0
		must(t, r.watched(func(bool) error {
			if calls++; calls == n && r.expect("t", "a", "x") == "x" {
				r.put("data/a")
				want = "a x"
			}
			return nil
		}).overwrite(table, "x"))
		r.expect("t", want)
	}
}

func TestAReaderSeesOneVersion(t *testing.T) {
	for n, calls := 1, 1; calls >= n-1; n++ {
		r := local(t)
		table := r.create(words("t", "p"))
		must(t, r.insert(table, "1/a 2/b"))
		calls = 0
		r.watched(func(bool) error {
			if calls++; calls == n {
				must(t, r.overwrite(table, "1/x 2/y"))
			}
			return nil
		}).expect("t", "1/a 2/b", "1/x 2/y")
	}
}

func TestAWriterThatLosesItsLockCannotCommit(t *testing.T) {
	onBoth(t, func(t *testing.T, fresh func(*testing.T) rig) {
		r := fresh(t)
		table := r.create(words("t"))
		err := r.Insert(r.ctx, catalog.Target{Table: table, Overwrite: true}, nil, func(dir string) ([]catalog.File, error) {
			files, err := r.producing("x")(dir)
			lock := strings.Replace(strings.TrimSuffix(dir, "/new"), ".sluice-rows-", ".sluice-writer-", 1)
			return files, errors.Join(err, r.dir.FS.Remove(r.ctx, lock), r.insert(table, "a")) // which sweeps the rows
		})
		fails(t, err, "lost its lock")
		r.expect("t", "a")
	})
}

func TestWritersAndReadersAtOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, fresh func(*testing.T) rig) {
		const writers, rounds = 3, 4
		r := fresh(t)
		log, latest := r.create(words("log")), r.create(words("latest", "p"))
		var want []string
		var writing, reading sync.WaitGroup
		var over atomic.Bool
		for w := range writers {
			for i := range rounds {
				want = append(want, fmt.Sprint(w, ".", i), fmt.Sprint(w, ".", i))
			}
			writing.Go(func() {
				for i := range rounds {
					word := fmt.Sprint(w, ".", i)
					if err := errors.Join(r.insert(log, word+" "+word), r.overwrite(latest, "1/"+word+" 2/"+word)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		pairs := func(rows string) (n int) {
			all := strings.Fields(strings.NewReplacer("1/", "", "2/", "").Replace(rows))
			if n = len(slices.Compact(slices.Clone(all))); len(all) != 2*n {
				t.Errorf("a reader saw half of a statement: %s", rows)
			}
			return n
		}
		reading.Go(func() {
			for seen := false; !over.Load(); {
				rows, err := r.query("log")
				if pairs(rows); err != nil {
					t.Errorf("an append disturbed a reader: %v", err)
				}
				switch rows, err := r.query("latest"); {
				case errors.Is(err, catalog.ErrChanged):
				case err != nil || pairs(rows) > 1 || seen && rows == "":
					t.Errorf("a reader saw %q, %v", rows, err)
				default:
					seen = rows != ""
				}
			}
		})
		writing.Wait()
		over.Store(true)
		reading.Wait()
		r.expect("log", strings.Join(want, " "))
	})
}

func TestReadingAndWritingOneTable(t *testing.T) {
	r := local(t)
	table := r.create(words("t"))
	must(t, r.insert(table, "a"))
	double := func(overwrite bool, meanwhile func()) error {
		source := r.Read()
		files, err := source.Table(r.ctx, "T")
		must(t, err)
		return r.Insert(r.ctx, catalog.Target{Table: table, Overwrite: overwrite}, source, func(dir string) ([]catalog.File, error) {
			meanwhile()
			rows, err := r.scan(files)
			if err != nil {
				return nil, err
			}
			return r.producing(strings.ToUpper(rows))(dir)
		})
	}
	must(t, double(true, func() {}))
	r.expect("t", "A")
	must(t, double(false, func() { must(t, r.insert(table, "b")) }))
	r.expect("t", "A A b")
	fails(t, double(true, func() { must(t, r.insert(table, "c")) }), catalog.ErrChanged.Error())
	r.expect("t", "A A b c")
	fails(t, double(false, func() { must(t, r.overwrite(table, "d")) }), catalog.ErrChanged.Error())
	r.expect("t", "d")
	fails(t, r.Insert(r.ctx, catalog.Target{Table: table}, nil, func(dir string) ([]catalog.File, error) {
		must(t, r.Drop(r.ctx, "t"))
		r.create(words("t"))
		return r.producing("x")(dir)
	}), catalog.ErrChanged.Error())
	r.expect("t", "")
}

func TestManyFilesAreReadByTheirDirectory(t *testing.T) {
	r := local(t)
	table := r.create(words("t"))
	for i := range catalog.MaxPinned + 1 {
		r.put(fmt.Sprint("warehouse/t/", i))
	}
	reading := r.Read()
	files, err := reading.Table(r.ctx, "t")
	if must(t, errors.Join(err, reading.Verify(r.ctx, nil))); !slices.Equal(files.Partitions[0].Paths, []string{r.at("warehouse/t")}) {
		t.Fatalf("the paths are %v", files.Partitions[0].Paths)
	}
	must(t, r.insert(table, "x"))
	fails(t, reading.Verify(r.ctx, nil), catalog.ErrChanged.Error())
}
