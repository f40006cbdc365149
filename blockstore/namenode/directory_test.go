package namenode

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/raft"
	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/namenode/internal/raftlog"
	pb "github.com/sluice/sluice/net/hadoop/hadooppb"
)

var newFixture = flag.String("new-fixture", "", "write a NameNode directory of the present format to this path")

func (r *rig) files(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(r.options.Dir, pattern))
	check(r.t, err)
	return paths
}

func (r *rig) refusesToOpen(words string) {
	r.t.Helper()
	_, err := Open(r.options)
	mentions(r.t, err, words)
}

func flipByte(t *testing.T, path string, offset int) {
	content, err := os.ReadFile(path)
	check(t, err)
	content[offset] ^= 1
	check(t, os.WriteFile(path, content, 0o600))
}

func TestOpenNeverFormatsAndFormatNeverErases(t *testing.T) {
	r := prepare(t, Options{})
	r.refusesToOpen("starting never formats")
	same(t, "files made", len(r.files("")), 0)
	check(t, Format(r.options.Dir, "admin"))
	mentions(t, Format(r.options.Dir, "admin"), "not empty")
	r.start()
	r.refusesToOpen("another NameNode is using it")
	check(t, r.stop())
	check(t, os.WriteFile(r.files(versionFile)[0], []byte("sluice namenode 2\n"), 0o600))
	r.refusesToOpen(`its format is "sluice namenode 2"`)
}

func TestEachStartHasANewEpoch(t *testing.T) {
	r := newRig(t, 1, Options{})
	before := block.ID(r.write("/f", 1).Block.GetId())
	r.restart()
	r.nodes[0].join()
	same(t, "the same epoch", block.ID(r.write("/g", 1).Block.GetId()).Epoch() == before.Epoch(), false)
	same(t, "the old block", r.locate("/f").LastBlock.Block.GetId(), uint64(before))
}

func TestSnapshotsAreTakenBesideWritesAndTrimTheLog(t *testing.T) {
	r := newRig(t, 0, Options{SnapshotEvery: 200})
	made := 0
	await(t, "the log to be trimmed", func() bool {
		var writers sync.WaitGroup
		for writer := range 2 {
			writers.Go(func() {
				for i := range 50 {
					if err := r.try("mkdirs", directory(fmt.Sprint("/", made, "-", writer, "-", i))); err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		made += 100
		first, _ := r.node.editLog.FirstIndex()
		return first > 1
	})
	check(t, r.stop())
	snapshots, err := raft.NewFileSnapshotStore(r.options.Dir, keptSnapshots, t.Output())
	check(t, err)
	kept, _ := snapshots.List()
	check(t, os.Mkdir(filepath.Join(r.options.Dir, "snapshots", "interrupted.tmp"), 0o700))
	r.options.SnapshotEvery = 0

	// The newest snapshot, then the older one in its place.
	for _, snapshot := range kept {
		r.start()
		same(t, "directories", int(r.stat("/").GetChildren()), made)
		check(t, r.stop())
		flipByte(t, r.files("snapshots/" + snapshot.ID + "/state.bin")[0], 20)
	}
	same(t, "snapshots", len(r.files("snapshots/*")), keptSnapshots)
	r.refusesToOpen("failed to load any existing snapshots")
	check(t, os.RemoveAll(r.files("snapshots")[0]))
	r.refusesToOpen("replay the log")
	for _, path := range r.files("log/*") {
		check(t, os.Remove(path))
	}
	r.refusesToOpen("its newest files are missing")
}

func TestADamagedOrUnreadableLogIsRefused(t *testing.T) {
	r := newRig(t, 0, Options{})
	check(t, r.stop())
	segment := r.files("log/*")[0]
	flipByte(t, segment, 2*4096+30)
	r.refusesToOpen("the log is damaged at byte 8192")
	flipByte(t, segment, 2*4096+30)

	log, err := raftlog.Open(filepath.Dir(segment))
	check(t, err)
	last, _ := log.LastIndex()
	check(t, log.StoreLog(&raft.Log{Index: last + 1, Term: 2, Data: []byte{0xff}}))
	check(t, log.Close())
	r.refusesToOpen(fmt.Sprintf("read entry %d of the log", last+1))
}

func TestAFailedLogWriteStopsTheNameNode(t *testing.T) {
	r := newRig(t, 0, Options{})
	r.do("mkdirs", directory("/kept"))
	check(t, r.node.editLog.Close())
	same(t, "acknowledged", r.try("mkdirs", directory("/lost")) == nil, false)
	await(t, "the NameNode to stop serving", func() bool { return r.try("getFileInfo", at("/")) != nil })
	mentions(t, r.stop(), "write the log")
	r.start()
	same(t, "names", fmt.Sprint(r.node.namesIn("/")), "[kept]")
}

func TestASnapshotThatFillsTheDiskGivesItsSpaceBack(t *testing.T) {
	r := prepare(t, Options{})
	mount := filepath.Dir(r.options.Dir)
	if err := unix.Mount("tmpfs", mount, "tmpfs", 0, "size=4600k"); err != nil { // one segment, and half a megabyte
		t.Skipf("mounting a small file system needs root: %v", err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(mount, unix.MNT_DETACH)) })
	check(t, Format(r.options.Dir, "admin"))
	r.start()
	for i := range 150 {
		r.do("mkdirs", directory(fmt.Sprint("/", i, strings.Repeat("/"+strings.Repeat("n", 250), 30))))
	}
	check(t, r.stop())

	// As a crash would leave it.
	draft := filepath.Join(r.options.Dir, "snapshots", "interrupted.tmp")
	check(t, os.Mkdir(draft, 0o700))
	mentions(t, os.WriteFile(filepath.Join(draft, "state.bin"), make([]byte, 1<<20), 0o600), "no space")
	r.start()
	same(t, "directories", r.stat("/").GetChildren(), 150)

	mentions(t, r.node.saveSnapshot(), "no space")
	check(t, os.WriteFile(filepath.Join(mount, "room"), make([]byte, 400<<10), 0o600))
}

// Every directory under testdata was written by a released format, and must open.
func TestFixturesOpen(t *testing.T) {
	if *newFixture != "" {
		t.Run("write", writeFixture)
		return
	}
	fixtures, _ := filepath.Glob("testdata/v*")
	same(t, "there are fixtures", len(fixtures) > 0, true)
	for _, fixture := range fixtures {
		r := prepare(t, Options{})
		check(t, os.CopyFS(r.options.Dir, os.DirFS(fixture)))
		r.start()
		var listing []string
		for _, name := range r.node.namesIn("/d") {
			s := r.stat("/d/" + name)
			listing = append(listing, fmt.Sprintf("%s %d x%d %o %s", name, s.GetLength(), s.GetReplication(), s.Permission.GetMode(), s.GetOwner()))
		}
		same(t, fixture, strings.Join(listing, ", "), "late 100 x1 666 admin, open 0 x1 666 admin, renamed 100 x2 666 alice")
		same(t, "the open file is closed", r.asks("isFileClosed", at("/d/open")), false)
		same(t, "DataNodes", len(r.status().Nodes), 2)
	}
}

func writeFixture(t *testing.T) {
	r := newRig(t, 2, Options{})
	r.write("/d/early", 2)
	r.begin("/d/open", 1)
	check(t, r.node.raft.Snapshot().Error())
	r.write("/d/late", 1)
	r.do("rename", &pb.RenameRequest{Source: new("/d/early"), Target: new("/d/renamed")})
	r.do("setOwner", &pb.SetOwnerRequest{Path: new("/d/renamed"), Owner: new("alice")})
	check(t, r.stop())
	segment := r.files("log/*")[0]
	content, err := os.ReadFile(segment)
	check(t, err)
	check(t, os.Truncate(segment, int64(len(bytes.TrimRight(content, "\x00"))/4096+1)*4096))
	check(t, os.CopyFS(*newFixture, os.DirFS(r.options.Dir)))
}
