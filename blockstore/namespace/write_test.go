package namespace

import (
	"errors"
	"testing"

	"github.com/sluice/sluice/blockstore/block"
)

func (f *fixture) refuses(want Kind, c Command) {
	f.t.Helper()
	if _, err := f.try(alice, c); !errors.Is(err, want) {
		f.t.Errorf("%T%+v = %v, want %v", c, c, err, want)
	}
}

func TestWriterFollowsItsFileAndMayRepeatItself(t *testing.T) {
	f := newFixture(t)
	file, first := f.begin(create("/d/f"), 1024)
	f.must(alice, &Rename{"/d", "/e"})
	f.write(create("/d/f"))

	add := &AddBlock{file, "writer", first}
	added, again := f.must(alice, add), f.must(alice, add)
	same(t, "the block of a second addBlock", again.Block, added.Block)
	same(t, "its changes", len(again.Changes), 0)
	st, open, err := f.Leased(alice, file, "writer")
	if err != nil || st.Length != 1024 || open.Last != added.Block {
		t.Errorf("Leased = %+v, %+v, %v", st, open, err)
	}

	last := BlockRef{added.Block.ID, added.Block.Generation, 7}
	f.must(alice, &Complete{file, "writer", last})
	same(t, "closing sets the time", f.stat("/e/f").ModTime, f.now)
	f.must(alice, &Complete{file, "writer", last})
	same(t, "length", f.stat("/e/f").Length, 1031)
	last.Length++
	f.refuses(ErrNoLease, &Complete{file, "writer", last})
}

func TestOverwriteEvictsTheWriter(t *testing.T) {
	f := newFixture(t)
	file, last := f.begin(create("/f"), 10)
	r := f.must(alice, overwrite("/f"))
	if r.Status.ID == file.ID || r.Status.Length != 0 || !f.WasDeleted(last.ID) {
		t.Errorf("the new file is %+v", r.Status)
	}
	f.refuses(ErrNoLease, &Complete{file, "writer", last})
}

func TestGenerationsAreReservedAndThenCommitted(t *testing.T) {
	f := newFixture(t)
	old := f.write(create("/f"), 100)
	file := FileRef{Path: "/f"}
	same(t, "reopened", refOf(f.must(alice, &Append{"/f", "w", false}).Block), old)
	f.refuses(ErrRefused, &UpdatePipeline{"w", BlockRef{old.ID, old.Generation + 1, 100}})
	reserved := f.must(alice, &ReserveGeneration{"w", old.ID}).Block
	same(t, "generation after reserving", reserved.Generation, old.Generation)
	f.must(alice, &UpdatePipeline{"w", BlockRef{old.ID, reserved.NextGeneration, 100}})

	f.refuses(ErrRefused, &Complete{file, "w", old})
	f.refuses(ErrRefused, &Complete{file, "w", BlockRef{old.ID, reserved.NextGeneration, 99}})
	f.refuses(ErrRefused, &AbandonBlock{file, "w", old.ID})
	// Some clients reserve a generation after every block, and never use it.
	f.must(alice, &ReserveGeneration{"w", old.ID})
	f.must(alice, &Complete{file, "w", BlockRef{old.ID, reserved.NextGeneration, 1024}})
	same(t, "a full block is not reopened", f.must(alice, &Append{"/f", "w", false}).Block, Block{})
}

func TestRecoveryFencesTheWriterAndEarlierAttempts(t *testing.T) {
	f := newFixture(t)
	file, last := f.begin(create("/f"), 1024, 10)
	reserved := f.must(alice, &ReserveGeneration{"writer", last.ID}).Block.NextGeneration
	_, err := f.try(alice, &Append{"/f", "next", false})
	leased, _ := errors.AsType[*Error](err)

	begin := &BeginRecovery{FileRef{ID: leased.File}, leased.Holder}
	first := f.must(admin, begin).Block
	same(t, "newer than any the writer has", first.NextGeneration > reserved, true)
	f.refuses(ErrNoLease, &Complete{file, "writer", last})
	f.refuses(ErrNoLease, &UpdatePipeline{"writer", BlockRef{last.ID, reserved, 10}})
	f.refuses(ErrRecovering, &Append{"/f", "next", false})

	second := f.must(admin, &BeginRecovery{File: file}).Block
	f.refuses(ErrRefused, &FinishRecovery{BlockRef{last.ID, first.NextGeneration, 8}})
	settled := BlockRef{last.ID, second.NextGeneration, 9}
	f.must(admin, &FinishRecovery{settled})
	same(t, "the next writer's block", refOf(f.must(alice, &Append{"/f", "next", false}).Block), settled)
}

func TestRecoveryKeepsWhatPrecededAnAppend(t *testing.T) {
	f := newFixture(t)
	f.write(create("/f"), 100)
	f.must(alice, &Append{"/f", "w", false})
	b := f.must(admin, &BeginRecovery{File: FileRef{Path: "/f"}}).Block
	same(t, "length before the append", b.ReopenedAt, 100)
	f.refuses(ErrRefused, &FinishRecovery{BlockRef{b.ID, b.NextGeneration, 0}})
	f.must(admin, &FinishRecovery{BlockRef{b.ID, b.NextGeneration, 100}})
}

func TestRestoredNamespaceKeepsBlocksItNeverAllocated(t *testing.T) {
	f := newFixture(t)
	deleted := f.write(create("/deleted"), 1)
	f.must(alice, &Delete{"/deleted", false})
	backup := encode(t, f.Snapshot())
	lost := f.write(create("/lost"), 1)

	f.State = load(t, backup)
	f.must(admin, &StartEpoch{8})
	fresh := f.write(create("/fresh"), 1, 1, 1)
	f.must(alice, &Delete{"/fresh", false})
	for id, want := range map[block.ID]bool{deleted.ID: true, lost.ID: false, fresh.ID: true, fresh.ID + 1: false, block.NewID(9, 0): false} {
		same(t, "WasDeleted "+id.String(), f.WasDeleted(id), want)
	}
}
