package namespace

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore/block"
)

// dirSnapshotsLog leaves every kind of record: the four saved shapes, a tail, and
// remnants that are complete and in recovery.
func dirSnapshotsLog() (log []*Entry) {
	commands := []Command{&Initialize{"cluster", "hdfs"}, &StartEpoch{7}}
	for i, p := range []string{"/d/cut", "/d/sub/gone", "/d/open", "/d/same"} {
		file := FileRef{Path: p}
		commands = append(commands, create(p), &AddBlock{file, "writer", BlockRef{}},
			&Complete{file, "writer", BlockRef{7<<36 + block.ID(i), uint64(i + 1), 600}})
	}
	for i, c := range append(commands,
		&AllowSnapshots{"/"}, &DisallowSnapshots{"/"}, &AllowSnapshots{"/d"}, &Append{"/d/open", "writer", false},
		&CreateDirSnapshot{"/d", "first"}, &Truncate{"/d/cut", 100}, &CreateDirSnapshot{"/d", "dropped"}, &Delete{"/d/sub", true},
		&CreateDirSnapshot{"/d", ""}, &Delete{"/d/open", false}, &Mkdirs{"/d/new", 0o755, false},
		&RenameDirSnapshot{"/d", "first", "z"}, &DeleteDirSnapshot{"/d", "dropped"},
	) {
		log = append(log, &Entry{1_800_000_000_000 + int64(i), admin, key(1, int32(i)), c, false})
	}
	return log
}

func TestFixtureOfDirSnapshots(t *testing.T) {
	checkFixture(t, "testdata/v2-dirsnapshots", dirSnapshotsLog())
}

// No record that passes the checksum may crash the loader, or the reading of what it accepts.
func TestFaultyDirSnapshotRecords(t *testing.T) {
	s := New()
	for _, e := range dirSnapshotsLog() {
		e.Retry = RetryKey{}
		_, _ = s.Apply(e)
	}
	good := encode(t, s.Snapshot())
	for i := len(snapshotMagic) + 8; i < len(good)-4; i++ {
		for _, step := range []byte{1, 255} {
			b := slices.Clone(good[:len(good)-4])
			b[i] += step
			if s, err := Load(bytes.NewReader(binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli)))); err == nil {
				encode(t, s.Snapshot())
				_, _, _ = s.Summarize(admin, "/d/.snapshot/z", 100)
			}
		}
	}
}

// snapshotted is sampleTree with the snapshot s of /d, and snapshots allowed in /full.
func snapshotted(t *testing.T) *fixture {
	f := sampleTree(t)
	f.must(admin, &AllowSnapshots{"/d"})
	f.must(admin, &AllowSnapshots{"/full"})
	f.must(alice, &CreateDirSnapshot{"/d", "s"})
	return f
}

func TestDirSnapshotRefusals(t *testing.T) {
	f := snapshotted(t)
	f.must(admin, &AllowSnapshots{"/public/locked"})
	f.must(alice, &CreateDirSnapshot{"/public/locked", "s"})
	before := encode(t, f.Snapshot())
	for _, tt := range []struct {
		rule    string
		caller  Caller
		command Command
		want    Kind
	}{
		{"only the superuser allows", alice, &AllowSnapshots{"/empty"}, ErrPermission},
		{"only the superuser disallows", alice, &DisallowSnapshots{"/full"}, ErrPermission},
		{"a file has no snapshots", admin, &AllowSnapshots{"/tmp/alices"}, ErrIsFile},
		{"none within another", admin, &AllowSnapshots{"/d/sub"}, ErrSnapshots},
		{"none around another", admin, &AllowSnapshots{"/"}, ErrSnapshots},
		{"none moves into another", alice, &Rename{"/full", "/d/sub"}, ErrSnapshots},
		{"snapshots go before the permission does", admin, &DisallowSnapshots{"/d"}, ErrSnapshots},
		{"only the owner takes one", bob, &CreateDirSnapshot{"/d", "t"}, ErrPermission},
		{"only the owner deletes one", bob, &DeleteDirSnapshot{"/d", "s"}, ErrPermission},
		{"they must be allowed", alice, &CreateDirSnapshot{"/empty", "t"}, ErrSnapshots},
		{"a name is used once", alice, &CreateDirSnapshot{"/d", "s"}, ErrSnapshots},
		{"a name has no slash", alice, &CreateDirSnapshot{"/d", "a/b"}, ErrInvalidPath},
		{"a name is not two dots", alice, &RenameDirSnapshot{"/d", "s", ".."}, ErrInvalidPath},
		{"a name is not .snapshot", alice, &CreateDirSnapshot{"/d", ".snapshot"}, ErrInvalidPath},
		{"a name is bounded", alice, &CreateDirSnapshot{"/d", strings.Repeat("n", 256)}, ErrInvalidPath},
		{"their directory is not deleted", alice, &Delete{"/d", true}, ErrSnapshots},
		{"not even if it is empty", alice, &Delete{"/public/locked", false}, ErrSnapshots},
		{"nor one above it", alice, &Delete{"/public", true}, ErrSnapshots},
		{"it is not moved, as to the trash", alice, &Rename{"/public", "/e"}, ErrSnapshots},
		{"it is not replaced", alice, &Rename2{"/empty", "/public/locked", true}, ErrSnapshots},
		{"nothing in one is deleted", admin, &Delete{"/d/.snapshot/s/f", false}, ErrReadOnly},
		{"nor the folder", admin, &Delete{"/d/.snapshot", true}, ErrReadOnly},
		{"nothing is overwritten", admin, overwrite("/d/.snapshot/s/f"), ErrReadOnly},
		{"nothing is appended to", admin, &Append{"/d/.snapshot/s/g", "w", false}, ErrReadOnly},
		{"nothing is cut", admin, &Truncate{"/d/.snapshot/s/g", 0}, ErrReadOnly},
		{"nothing moves out", admin, &Rename{"/d/.snapshot/s/g", "/g"}, ErrReadOnly},
		{"nothing moves in", admin, &Rename{"/empty", "/d/.snapshot/s"}, ErrReadOnly},
		{"nothing is concatenated", admin, &Concat{"/d/f", []string{"/d/.snapshot/s/g"}}, ErrReadOnly},
		{"no mode changes", admin, &SetPermission{"/d/.snapshot/s/g", 0}, ErrReadOnly},
		{"no lease is recovered", admin, &BeginRecovery{File: FileRef{Path: "/d/.snapshot/s/open"}}, ErrReadOnly},
		{"a snapshot has no snapshots", admin, &CreateDirSnapshot{"/d/.snapshot/s", "t"}, ErrReadOnly},
	} {
		_, err := f.try(tt.caller, tt.command)
		same(t, tt.rule, kindOf(err), tt.want)
	}
	same(t, "unchanged", bytes.Equal(before, encode(t, f.Snapshot())), true)
}

func TestDirSnapshotKeepsItsPermissions(t *testing.T) {
	f := snapshotted(t)
	f.must(alice, &SetPermission{"/d/f", 0o600})
	f.must(alice, &ChangeACL{"/d/g", ModifyACL, entries("user:carol:---")})
	f.must(alice, &CreateDirSnapshot{"/d", "t"})
	f.must(alice, &ChangeACL{"/d/g", ModifyACL, entries("user:carol:r--")})
	for path, want := range map[string]Kind{"s/f": "", "s/g": "", "t/f": ErrPermission, "t/g": ErrPermission, "s/f/x": ErrPermission, "u": ErrNotFound} {
		_, err := f.Blocks(carol, "/d/.snapshot/"+path, 0, 1)
		same(t, path, kindOf(err), want)
	}
	same(t, "the ACL", f.aclOf("/d/.snapshot/t/g"), "user::rw-,user:carol:---,group::r--,mask::r--,other::r--")
	same(t, "the folder", strings.Join(f.list("/d/.snapshot", 1), " "), "s t")
	same(t, "a folder elsewhere", f.stat("/empty/.snapshot"), Status{})
	f.must(alice, &SetPermission{"/d", 0o700})
	same(t, "behind a closed directory", kindOf(f.CheckAccess(carol, "/d/.snapshot/s/f", Read)), ErrPermission)
	same(t, "directories of another", len(f.Snapshottables(carol)), 0)
	same(t, "directories of the owner", len(f.Snapshottables(alice)), 2)
}

func TestABlockMayBeReadThroughAnySnapshot(t *testing.T) {
	f := newFixture(t)
	id := f.write(create("/d/sub/f"), 10).ID
	f.must(admin, &AllowSnapshots{"/d"})
	for _, step := range []struct {
		command Command
		want    bool
	}{
		{&CreateDirSnapshot{"/d", "open"}, true},
		{&SetPermission{"/d/sub", 0o700}, true}, // the snapshot shows the live file
		{&CreateDirSnapshot{"/d", "closed"}, true},
		{&Delete{"/d/sub/f", false}, true}, // and now one that the newer snapshot has saved
		{&SetPermission{"/d", 0o700}, false},
		{&SetPermission{"/d", 0o755}, true},
		{&DeleteDirSnapshot{"/d", "open"}, false},
	} {
		f.must(alice, step.command)
		same(t, fmt.Sprintf("after %T%v", step.command, step.command), f.MayRead(carol, id), step.want)
	}
}

func TestAPageOfASnapshotPassesOverFewNames(t *testing.T) {
	f := snapshotted(t)
	want := f.list("/d/.snapshot/s", 100)
	for i := range 2*maxPassedOver + 1 {
		f.must(alice, &Mkdirs{fmt.Sprint("/d/a", i), 0o755, false})
	}
	page, _ := f.List(admin, "/d/.snapshot/s", "", 100, false)
	same(t, "an empty page with more to come", len(page.Entries) == 0 && page.More, true)
	same(t, "names", fmt.Sprint(f.list("/d/.snapshot/s", 100)), fmt.Sprint(want))
	_, done, _ := f.Summarize(admin, "/d/.snapshot/s", 100)
	same(t, "summed up within the limit", done, false)
}

// A rename copies what a snapshot needs, and a delete hands over the inodes, in one
// of several ways, by how many entries have changed.
func TestDeletingLeavesASnapshotAsMovingAwayDoes(t *testing.T) {
	changes := []Command{
		&SetPermission{"/d/a", 0o700}, &SetOwner{"/d/a", "bob", "ops"}, &Truncate{"/d/a/0/0", 5}, &Mkdirs{"/d/a/new", 0o755, false},
		&Delete{"/d/a/1", true}, create("/d/a/1"), &Append{"/d/a/2/2", "writer", false}, &SetQuota{"/d/a/3", Quota{100, NoQuota}},
		&SetReplication{"/d/a/3/0", 1}, &SetPermission{"/d/a/3/1", 0}, &Rename{"/d/a/3/2", "/d/a/4/moved"}, &SetPermission{"/d/a/5/0", 0},
	}
	for count := range len(changes) + 1 {
		after := func(removal ...Command) []byte {
			f := newFixture(t)
			for i := range 24 {
				f.write(create(fmt.Sprintf("/d/a/%d/%d", i/4, i%4)), 1024, 10)
			}
			for _, c := range slices.Concat([]Command{&AllowSnapshots{"/d"}, &CreateDirSnapshot{"/d", "s"}}, changes[:count]) {
				f.must(admin, c)
			}
			for _, c := range append(removal, &Mkdirs{"/last", 0o755, false}) {
				f.now = 1_900_000_000_000
				f.must(admin, c)
			}
			return encode(t, f.Snapshot())
		}
		if !bytes.Equal(after(&Delete{"/d/a", true}), after(&Rename{"/d/a", "/a"}, &Delete{"/a", true})) {
			t.Errorf("the namespaces differ after %d changes", count)
		}
	}
}

// The directory is large enough to be fetched in parts, which happens while it is being freed.
func TestAWideDirectoryIsSavedAndFreedWhole(t *testing.T) {
	f := newFixture(t)
	f.must(admin, &Mkdirs{"/d", 0o777, false})
	f.must(admin, &AllowSnapshots{"/d"})
	empty := f.Counts()
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(3000) {
		f.write(create(fmt.Sprintf("/d/a/%04d", i)), 1)
	}
	want := fmt.Sprint(f.list("/d/a", 1000))
	f.must(admin, &CreateDirSnapshot{"/d", "copied"})
	f.must(admin, &Rename{"/d/a", "/d/b"})
	f.must(admin, &CreateDirSnapshot{"/d", "retired"})
	f.must(admin, &Delete{"/d/b", true})
	same(t, "the copied names", fmt.Sprint(f.list("/d/.snapshot/copied/a", 1000)), want)
	same(t, "the retired names", fmt.Sprint(f.list("/d/.snapshot/retired/b", 1000)), want)
	f.must(admin, &DeleteDirSnapshot{"/d", "copied"})
	f.must(admin, &DeleteDirSnapshot{"/d", "retired"})
	same(t, "counts", f.Counts(), empty)
}

func TestLargeDeletesLeaveOtherNamesFindable(t *testing.T) {
	f := snapshotted(t)
	for i := range 1000 {
		f.write(create(fmt.Sprintf("/d/%d/%d/%d", i%3, i%7, i)), 1)
	}
	f.must(alice, &Delete{"/d/0", true})
	f.must(alice, &CreateDirSnapshot{"/d", "t"})
	f.must(alice, &Delete{"/d/1", true})
	f.must(alice, &DeleteDirSnapshot{"/d", "t"})
	for i := range 1000 {
		name := fmt.Sprintf("/d/%d/%d/%d", i%3, i%7, i)
		same(t, name+" exists", f.stat(name).ID != 0, i%3 == 2)
	}
	same(t, "counts", f.Counts(), load(t, encode(t, f.Snapshot())).Counts())
}

func TestResentSnapshotHasTheSameName(t *testing.T) {
	f := snapshotted(t)
	first, _ := f.keyed(key(1, 1), alice, &CreateDirSnapshot{Path: "/d"})
	f.State = load(t, encode(t, f.Snapshot()))
	again, err := f.keyed(key(1, 1), alice, &CreateDirSnapshot{Path: "/d"})
	if err != nil || again.Name != first.Name || !strings.HasPrefix(first.Name, "s20270115-080000.0") || len(f.list("/d/.snapshot", 9)) != 2 {
		t.Errorf("%q was resent, and gave %q, %v", first.Name, again.Name, err)
	}
}

func TestPassingFilesLeaveNothingInASnapshot(t *testing.T) {
	f := snapshotted(t)
	before := f.hidden
	for i := range 10 {
		name := fmt.Sprint("/d/tmp", i)
		f.write(create(name+"/part"), 10)
		f.must(alice, &CreateDirSnapshot{"/d", "passing"})
		f.must(alice, &Rename{name, name + ".done"})
		f.must(alice, &Delete{name + ".done", true})
		f.must(alice, &DeleteDirSnapshot{"/d", "passing"})
	}
	same(t, "hidden inodes", f.hidden, before)
}

func TestSnapshotsHideNoReplicasFromAQuota(t *testing.T) {
	f := newFixture(t)
	f.write(create("/d/f"), 1000)
	f.must(admin, &AllowSnapshots{"/d"})
	f.must(admin, &SetQuota{"/d", Quota{NoQuota, 1 << 20}})
	for _, c := range []Command{
		&CreateDirSnapshot{"/d", "whole"}, &Truncate{"/d/f", 1}, &CreateDirSnapshot{"/d", "one-byte"},
		&SetReplication{"/d/f", 1}, &DeleteDirSnapshot{"/d", "whole"}, &Delete{"/d/f", false},
	} {
		f.must(alice, c)
		used, _, _ := f.QuotaUsage(admin, "/d")
		same(t, fmt.Sprintf("bytes after %T", c), used.Bytes, 3000)
	}
}

// BenchmarkDirSnapshotOfAMillionFiles reports for how long each command holds the
// namespace, in CPU time.
func BenchmarkDirSnapshotOfAMillionFiles(b *testing.B) {
	order := rand.New(rand.NewPCG(1, 2)).Perm(1_000_000)
	b.Run("written=shuffled", func(b *testing.B) { benchmarkDirSnapshot(b, order) })
	slices.Sort(order)
	b.Run("written=in-order", func(b *testing.B) { benchmarkDirSnapshot(b, order) })
}

func benchmarkDirSnapshot(b *testing.B, order []int) {
	const millisecond = 1e6
	for b.Loop() {
		f := newFixture(b)
		fill := func() {
			for _, i := range order {
				f.write(create(fmt.Sprintf("/d/a/part-%07d", i)), 1000)
			}
			runtime.GC()
		}
		fill()
		f.must(admin, &AllowSnapshots{"/d"})
		step := func(unit string, c Command) { reportCPU(b, unit, millisecond, func() { f.must(admin, c) }) }
		before := liveBytes()
		step("ms/create", &CreateDirSnapshot{"/d", "s"})
		step("ms/rename", &Rename{"/d/a", "/d/b"})
		b.ReportMetric((liveBytes()-before)/float64(len(order)), "B/saved")
		step("ms/drop-shared", &DeleteDirSnapshot{"/d", "s"})
		f.must(admin, &CreateDirSnapshot{"/d", "s"})
		step("ms/delete", &Delete{"/d/b", true})
		step("ms/drop-last", &DeleteDirSnapshot{"/d", "s"})

		f = newFixture(b)
		fill()
		step("ms/delete-plain", &Delete{"/d/a", true})

		f = newFixture(b)
		fill()
		f.must(admin, &AllowSnapshots{"/d"})
		f.must(admin, &CreateDirSnapshot{"/d", "s"})
		f.must(admin, &Delete{"/d/a/part-0000000", false})
		step("ms/delete-changed", &Delete{"/d/a", true})
	}
}
