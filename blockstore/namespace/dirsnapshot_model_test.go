package namespace

import (
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/blockstore/block"
)

// A referenceSnapshot is a full copy, by path from its directory.
type referenceSnapshot struct {
	name  string
	files map[string]DirEntry
}

// referenceKept is what the snapshots of one directory have alone.
type referenceKept struct{ Files, Directories, Length, SpaceConsumed int64 }

// A claim is the most that some snapshots ask of a block.
type claim struct {
	length      int64
	replication int
}

func claimsOf(dirs ...*referenceFile) map[block.ID]claim {
	claims := map[block.ID]claim{}
	for _, dir := range dirs {
		for _, snapshot := range dir.snapshots {
			for _, e := range snapshot.files {
				for _, b := range e.Blocks {
					claims[b.ID] = claim{max(claims[b.ID].length, b.Length), max(claims[b.ID].replication, b.Replication)}
				}
			}
		}
	}
	return claims
}

func (m *reference) sealed(id block.ID) bool { return m.claims[id].length > 0 || m.tails[id] > 0 }

func (m *reference) needNoSnapshots(top string) {
	for _, p := range m.subtree(top) {
		refuseIf(len(m.files[p].snapshots) > 0, ErrSnapshots)
	}
}

func (m *reference) anySnapshottable(match func(p string) bool) bool {
	return slices.ContainsFunc(m.paths(), func(p string) bool { return m.files[p].Snapshottable && match(p) })
}

func (m *reference) needMovable(from, to string) {
	m.needNoSnapshots(from)
	m.needNoSnapshots(to)
	refuseIf(m.anySnapshottable(func(p string) bool { return p == from || below(p, from) }) &&
		m.anySnapshottable(func(p string) bool { return below(to, p) }), ErrSnapshots)
}

func (m *reference) getDirectory(p string) *referenceFile {
	f := m.get(p, 0)
	refuseIf(!f.IsDir, ErrIsFile)
	return f
}

// getSnapshot returns a directory, and the place of a name among its snapshots.
func (m *reference) getSnapshot(p, name string) (*referenceFile, int) {
	f := m.getDirectory(p)
	refuseIf(!m.owns(f), ErrPermission)
	refuseIf(!f.Snapshottable, ErrSnapshots)
	f.snapshots = slices.Clone(f.snapshots)
	return f, slices.IndexFunc(f.snapshots, func(s referenceSnapshot) bool { return s.name == name })
}

func (m *reference) applyToSnapshots(command Command) {
	switch c := command.(type) {
	case *AllowSnapshots:
		refuseIf(!m.caller.Superuser, ErrPermission)
		f := m.getDirectory(c.Path)
		refuseIf(m.anySnapshottable(func(p string) bool { return below(p, c.Path) || below(c.Path, p) }), ErrSnapshots)
		f.Snapshottable = true
	case *DisallowSnapshots:
		refuseIf(!m.caller.Superuser, ErrPermission)
		f := m.getDirectory(c.Path)
		refuseIf(len(f.snapshots) > 0, ErrSnapshots)
		f.Snapshottable = false
	case *CreateDirSnapshot:
		f, i := m.getSnapshot(c.Path, c.Name)
		refuseIf(i >= 0, ErrSnapshots)
		f.ModTime = m.now
		f.snapshots = append(f.snapshots, referenceSnapshot{c.Name, m.copyOf(c.Path)})
	case *RenameDirSnapshot:
		_, other := m.getSnapshot(c.Path, c.NewName)
		f, i := m.getSnapshot(c.Path, c.Name)
		refuseIf(c.Name == c.NewName, unchanged)
		refuseIf(i < 0 || other >= 0, ErrSnapshots)
		f.snapshots[i].name = c.NewName
	case *DeleteDirSnapshot:
		f, i := m.getSnapshot(c.Path, c.Name)
		refuseIf(i < 0, ErrSnapshots)
		f.snapshots = slices.Delete(f.snapshots, i, i+1)
	}
}

func (m *reference) copyOf(top string) map[string]DirEntry {
	files, all := map[string]DirEntry{}, m.describe()
	for _, p := range m.subtree(top) {
		e := all[p]
		e.Open, e.Snapshottable, e.Length, e.Blocks = false, false, 0, nil
		for _, b := range all[p].Blocks {
			if b.State == BlockUnderConstruction || b.State == BlockRecovering {
				b.Length = b.ReopenedAt
			}
			if e.Length += b.Length; b.Length > 0 {
				e.Blocks = append(e.Blocks, Block{ID: b.ID, Offset: b.Offset, Length: b.Length, File: b.File, Replication: b.Replication})
			}
		}
		files[path.Join("/", strings.TrimPrefix(p, top))] = e
	}
	return files
}

// inTreeOrder sorts paths as a walk meets them.
func inTreeOrder(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "/"), strings.Split(b, "/"), func(x, y string) int {
		return slices.CompareFunc([]byte(x), []byte(y), func(p, q byte) int { return int(int8(p)) - int(int8(q)) })
	})
}

// reckonSnapshots works out afresh what follows from a command, given the files before it.
func (m *reference) reckonSnapshots(before map[string]*referenceFile) {
	m.claims = claimsOf(slices.Collect(maps.Values(m.files))...)
	for _, p := range slices.SortedFunc(maps.Keys(before), inTreeOrder) {
		f := before[p]
		if last := *f.last(); last.State != BlockComplete && m.sealed(last.ID) && m.search(func(g *referenceFile) bool { return g.ID == f.ID }).ID == 0 {
			if last.State == BlockUnderConstruction {
				last.State, last.NextGeneration = BlockRecovering, m.generation()
			}
			m.orphans = append(m.orphans, &referenceFile{Status: Status{ID: f.ID, Open: true}, blocks: []Block{last}})
		}
	}
	stored := map[block.ID]int64{}
	maps.Copy(stored, m.stored)
	for _, f := range slices.AppendSeq(slices.Clone(m.orphans), maps.Values(m.files)) {
		for _, b := range f.blocks {
			stored[b.ID] = b.Length + m.tails[b.ID]
		}
	}
	m.stored = stored
	m.orphans = slices.DeleteFunc(m.orphans, func(f *referenceFile) bool { return !f.Open || !m.sealed(f.last().ID) })
	for p, dir := range m.files {
		if dir.kept = (referenceKept{}); len(dir.snapshots) == 0 {
			continue
		}
		claims, gone := claimsOf(dir), map[FileID]bool{}
		for _, snapshot := range dir.snapshots {
			for _, e := range snapshot.files {
				gone[e.ID] = e.IsDir
			}
		}
		for _, p := range m.subtree(p) {
			delete(gone, m.files[p].ID)
			for _, b := range m.files[p].blocks {
				claims[b.ID] = claim{0, max(0, claims[b.ID].replication-m.files[p].Replication)}
			}
		}
		for id, c := range claims {
			dir.kept.Length += c.length
			dir.kept.SpaceConsumed += stored[id] * int64(c.replication)
		}
		for _, isDir := range gone {
			if isDir {
				dir.kept.Directories++
			} else {
				dir.kept.Files++
			}
		}
	}
}

func (m *reference) addKept(sum *Summary, top string) {
	for _, p := range m.subtree(top) {
		kept, part := m.files[p].kept, &sum.InSnapshots
		sum.Files, sum.Directories, sum.Length = sum.Files+kept.Files, sum.Directories+kept.Directories, sum.Length+kept.Length
		*part = referenceKept{part.Files + kept.Files, part.Directories + kept.Directories, part.Length + kept.Length, part.SpaceConsumed + kept.SpaceConsumed}
	}
}

// blocksBeyond counts the blocks that only snapshots have.
func (m *reference) blocksBeyond() int64 {
	alone := maps.Clone(m.claims)
	for _, f := range m.files {
		for _, b := range f.blocks {
			delete(alone, b.ID)
		}
	}
	return int64(len(alone))
}

func (r *trial) changeSnapshots() {
	name := func() string { return pick(r, "snapshot", "s1", "s2", "s3", "é") }
	p, caller := r.existing(func(f *referenceFile) bool { return f.Snapshottable }), admin
	if r.rarely() {
		caller = r.caller()
	}
	other := &AllowSnapshots{r.existing(func(f *referenceFile) bool { return f.IsDir })}
	r.send(caller, pick[Command](r, "command",
		&CreateDirSnapshot{p, name()}, &CreateDirSnapshot{p, name()}, &DeleteDirSnapshot{p, name()}, &CreateDirSnapshot{p, name()},
		&DeleteDirSnapshot{p, name()}, &RenameDirSnapshot{p, name(), name()}, other, &DisallowSnapshots{p}))
}

// shuffle moves and deletes as the superuser, whom little refuses.
func (r *trial) shuffle() {
	p := r.existing(func(f *referenceFile) bool { return notRoot(f) && !f.Snapshottable })
	to := path.Join(r.existing(func(f *referenceFile) bool { return f.IsDir }), pick(r, "name", "a", "b", "c"))
	r.send(admin, pick[Command](r, "command", &Rename2{p, to, true}, &Mkdirs{to + "/a", 0o777, true}, &Delete{p, true},
		&Append{r.existing(isFile), "w1", false}, &Truncate{r.existing(isFile), r.length() / 2}))
}

// TestSnapshotsAgreeWithReference has the steps of TestAgreesWithReference, in a mix
// that is rich in snapshots. In the end it deletes them, which must leave nothing.
func TestSnapshotsAgreeWithReference(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		r := newTrial(rt)
		for _, dir := range pick(r, "snapshottable", []string{"/a", "/b"}, []string{"/"}, []string{"/a/b"}) {
			r.send(admin, &Mkdirs{dir, 0o777, true})
			r.send(admin, &AllowSnapshots{dir})
		}
		r.run(100, r.writeFile, r.changeSnapshots, r.shuffle, r.writeFile, r.changeSnapshots, r.shuffle, r.write, r.write,
			r.changeFile, r.changeTree, r.changeMetadata, r.changeExtras, r.changeQuota, r.query, r.disturb)
		for _, p := range r.model.paths() {
			for len(r.model.files[p].snapshots) > 0 {
				r.send(admin, &DeleteDirSnapshot{p, pick(r, "snapshot", r.model.files[p].snapshots...).name})
				r.compareAll()
			}
			if r.model.files[p].Snapshottable {
				r.send(admin, &DisallowSnapshots{p})
			}
		}
		if s := r.state; s.hidden != (Counts{}) || s.savedBlocks.Len()+len(s.histories)+len(s.snapshottableIn) > 0 {
			r.Fatalf("%+v hidden inodes and %d saved blocks are left", s.hidden, s.savedBlocks.Len())
		}
	})
}

// compareReaders holds MayRead against a check of every path that has a block.
func (r *trial) compareReaders() {
	paths := map[block.ID][]string{}
	for p, f := range r.model.files {
		for _, b := range f.blocks {
			paths[b.ID] = append(paths[b.ID], p)
		}
		for _, snapshot := range f.snapshots {
			for name, e := range snapshot.files {
				for _, b := range e.Blocks {
					paths[b.ID] = append(paths[b.ID], path.Join(p, SnapshotFolder, snapshot.name, name))
				}
			}
		}
	}
	for id, paths := range paths {
		for _, c := range []Caller{alice, bob, carol} {
			if want := slices.ContainsFunc(paths, func(p string) bool { return r.state.CheckAccess(c, p, Read) == nil }); r.state.MayRead(c, id) != want {
				r.Fatalf("MayRead(%s) is not %v for the block of %v", c.User, want, paths)
			}
		}
	}
}

func (r *trial) compareSnapshots() {
	r.compareReaders()
	for p, dir := range r.model.files {
		for _, f := range dir.blocks {
			if b, _ := r.state.Block(f.ID); b.Length != f.Length+r.model.tails[f.ID] || b.Replication != max(dir.Replication, r.model.claims[f.ID].replication) {
				r.Fatalf("the replicas of %s are to be %+v", p, b)
			}
		}
		if !dir.Snapshottable {
			continue
		}
		listed, err := r.state.DirSnapshots(admin, p)
		if err != nil || !slices.EqualFunc(listed, dir.snapshots, func(a DirSnapshot, b referenceSnapshot) bool { return a.Name == b.name }) {
			r.Fatalf("DirSnapshots(%s) = %+v, %v", p, listed, err)
		}
		for _, snapshot := range dir.snapshots {
			r.compareSnapshot(path.Join(p, SnapshotFolder, snapshot.name), snapshot.files)
		}
	}
	for id, c := range r.model.claims {
		// Whatever its writer does next, the block has the bytes.
		b, _ := r.state.Block(id)
		if b.State == BlockUnderConstruction || b.State == BlockRecovering {
			b.Length = b.ReopenedAt
		}
		if st, _, _ := r.state.Stat(admin, r.state.PathOf(id)); b.Length < c.length || b.Replication < c.replication || st.ID == 0 {
			r.Fatalf("snapshots need %+v of %+v, which is in %q", c, b, r.state.PathOf(id))
		}
	}
}

func (r *trial) compareSnapshot(top string, files map[string]DirEntry) {
	want, sum := map[string]DirEntry{}, Summary{Quota: unlimited}
	for p, e := range files {
		p, e.Blocks = path.Join(top, p), slices.Clone(e.Blocks)
		for i := range e.Blocks {
			b, _ := r.state.Block(e.Blocks[i].ID)
			e.Blocks[i].Generation = b.Generation
		}
		if want[p] = e; e.IsDir {
			sum.Directories++
			continue
		}
		sum.Files, sum.Length, sum.SpaceConsumed = sum.Files+1, sum.Length+e.Length, sum.SpaceConsumed+e.Length*int64(e.Replication)
		if got, err := r.state.Blocks(admin, p, 0, math.MaxInt64); err != nil || got.Status != e.Status || got.Last.Offset+got.Last.Length != e.Length {
			r.Fatalf("Blocks(%s) = %+v, %v; want %+v", p, got, err, e)
		}
	}
	r.compareUnder(r.state, top, want)
	if got, _, err := r.state.Summarize(admin, top, 1000); err != nil || got != sum {
		r.Fatalf("Summarize(%s) = %+v, %v; want %+v", top, got, err, sum)
	}
}
