package namespace

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func (f *fixture) list(dir string, pageSize int) (names []string) {
	for after, more := "", true; more; {
		page, err := f.List(admin, dir, after, pageSize, false)
		if err != nil {
			f.t.Fatal(err)
		}
		for _, e := range page.Entries {
			names = append(names, e.Name)
		}
		after, more = page.Next, page.More
	}
	return names
}

func TestListing(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"b", "aé", "é", "a", "B", "ab"} {
		f.write(create("/d/"+name), 1024, 1)
	}
	same(t, "order by signed bytes", strings.Join(f.list("/d", 2), " "), "é B a aé ab b")

	page, _ := f.List(bob, "/d", "aa", 2, false)
	same(t, "after a missing name", fmt.Sprint(page.Entries[0].Name, len(page.Entries), page.More), "ab2 false")
	page, _ = f.List(bob, "/d", "", 3, true)
	same(t, "entries in a page of three blocks", len(page.Entries), 2)
	page, _ = f.List(bob, "/d/a", "", 10, true)
	same(t, "a file's name and blocks", fmt.Sprint(page.Entries[0].Name, len(page.Entries[0].Blocks)), "2")
	f.must(alice, &SetPermission{"/d/a", 0o600})
	page, _ = f.List(bob, "/d/a", "", 10, true)
	same(t, "blocks of an unreadable file", len(page.Entries[0].Blocks), 0)
}

func TestStatUnderAFile(t *testing.T) {
	f := sampleTree(t)
	same(t, "for the superuser", f.stat("/d/f/x"), Status{})
	_, _, err := f.Stat(alice, "/d/f/x")
	same(t, "for others", kindOf(err), ErrPermission)
}

func TestStatDoesNotAllocate(t *testing.T) {
	f := sampleTree(t)
	same(t, "allocations", testing.AllocsPerRun(10, func() {
		for _, path := range []string{"/d/f", "/d/no/such"} {
			if _, _, err := f.Stat(bob, path); err != nil {
				t.Fatal(err)
			}
		}
	}), 0)
}

func TestBlocksInARange(t *testing.T) {
	f := sampleTree(t)
	f.must(alice, &Concat{"/d/g", []string{"/d/f"}})
	for _, tt := range []struct {
		path           string
		offset, length int64
		want           string // offset+length of each block
	}{
		{"/d/g", 0, math.MaxInt64, "0+300 300+1024 1324+1024 2348+100"},
		{"/d/g", 299, 2, "0+300 300+1024"},
		{"/d/g", 300, 1024, "300+1024"},
		{"/d/g", 300, 0, "300+1024"},
		{"/d/g", 2447, math.MaxInt64, "2348+100"},
		{"/d/g", 2448, 1, ""},
		{"/d/zero", 0, 1, ""},
		{"/d/open", 0, 1024, "0+1024"},
		{"/d/open", 1030, 1, "1024+0"},
	} {
		found, err := f.Blocks(bob, tt.path, tt.offset, tt.length)
		var got []string
		for _, b := range found.Blocks {
			got = append(got, fmt.Sprintf("%d+%d", b.Offset, b.Length))
		}
		if strings.Join(got, " ") != tt.want || err != nil || found.Last.Offset+found.Last.Length != found.Status.Length {
			t.Errorf("Blocks(%s, %d, %d) = %+v, %v; want %s", tt.path, tt.offset, tt.length, found, err, tt.want)
		}
	}
	_, err := f.Blocks(bob, "/d/g", -1, 1)
	same(t, "a negative offset", kindOf(err), ErrInvalid)
}

func TestSummaryCountsAnUnfinishedBlockAsFull(t *testing.T) {
	f := newFixture(t)
	f.write(create("/d/closed"), 100)
	f.begin(create("/d/e/open"), 1024, 5)
	got, _, _ := f.Summarize(bob, "/d", 4)
	same(t, "summary", got, Summary{Files: 2, Directories: 2, Length: 1124, SpaceConsumed: 3 * (100 + 2048), Quota: unlimited})
}

func TestALargeSummaryIsOfOneMoment(t *testing.T) {
	f := newFixture(t)
	f.write(create("/d/a"), 100)
	f.write(create("/d/b"), 20)
	_, done, _ := f.Summarize(bob, "/d", 2)
	same(t, "done within the limit", done, false)
	walk := f.SummarizeLater(bob, "/d")
	_, err := f.Apply(&Entry{Caller: Caller{Superuser: true}, Command: &Delete{Path: "/d", Recursive: true}})
	same(t, "the deletion's error", err, nil)
	got, _ := walk()
	same(t, "summary", got, Summary{Files: 2, Directories: 1, Length: 120, SpaceConsumed: 360, Quota: unlimited})
}

func (f *fixture) height(n node) int {
	if n == 0 {
		return 0
	}
	return 1 + max(f.height(f.inodes.Get(n).left), f.height(f.inodes.Get(n).right))
}

func TestBigDirectoryStaysShallowAndReusesSpace(t *testing.T) {
	const n = 20_000
	f := newFixture(t)
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("part-%06d", i)
	}
	order, random := slices.Clone(names), rand.New(rand.NewPCG(1, 2))
	for range 2 { // in order, then shuffled
		for _, name := range order {
			f.write(create("/"+name), 1)
		}
		for _, g := range []*fixture{f, {State: load(t, encode(t, f.Snapshot())), t: t}} {
			same(t, "listed in order", slices.Equal(g.list("/", 1000), names), true)
			if h := g.height(g.directoryOf(root).top); h > 5*bits.Len(n) {
				t.Errorf("%d entries lie %d deep", n, h)
			}
		}
		random.Shuffle(n, func(i, j int) { order[i], order[j] = order[j], order[i] })
		for _, name := range order {
			same(t, "deleted", f.must(alice, &Delete{"/" + name, false}).OK, true)
		}
	}
	same(t, "inodes ever held", f.inodes.Highest(), n+1)
	same(t, "slot limit", f.SlotLimit(), n+1)
	same(t, "attributes", f.attributes.Len(), 1)
	same(t, "bytes of names", f.names.Bytes(), 4)
}

func TestRenamesMayNestPastTheDepthLimit(t *testing.T) {
	const depth = 20_000
	f := newFixture(t)
	last := f.write(create("/a/f"), 1)
	for range depth {
		f.must(alice, &Mkdirs{"/b", 0o755, false})
		f.must(alice, &Rename{"/a", "/b"})
		f.must(alice, &Rename{"/b", "/a"})
	}
	f.State = load(t, encode(t, f.Snapshot()))
	same(t, "length", f.stat(f.PathOf(last.ID)).Length, 1)
	f.must(alice, &Delete{"/a", true})
	same(t, "counts", f.Counts(), Counts{Directories: 1})
}
