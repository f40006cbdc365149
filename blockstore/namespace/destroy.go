package namespace

import (
	"slices"

	"github.com/sluice/sluice/blockstore/namespace/internal/paged"
)

// destroy deletes a file or a subtree.
func (t *transaction) destroy(top node) {
	parent := t.inodes.Get(top).parent
	t.touch(parent)
	for _, dir := range t.snapshottableUnder(top) {
		t.disallowSnapshots(dir)
	}
	t.refund(top)
	t.detach(top)
	t.dispose(top, t.save(parent), t.snapshottableOver(parent))
}

// dispose is saveWholeIn for a subtree that has left its directory for good, so the
// snapshot takes the inodes themselves. If no snapshot needs them, dir is 0.
func (t *transaction) dispose(n, dir, home node) {
	if dir == 0 {
		t.freeSubtree(n, home)
		return
	}
	switch saved := t.child(dir, string(t.nameOf(n))); {
	case saved == 0:
		t.retireSubtree(n, home)
		t.attach(dir, n)
	case t.inodes.Get(saved).isAbsent():
		t.discard(saved)
		t.freeSubtree(n, home)
	case !t.inodes.Get(saved).isPartial():
		t.freeSubtree(n, home)
	// The last two come to the same. Each moves the entries that are fewer.
	case t.directoryOf(saved).children <= t.directoryOf(n).children/2:
		t.mergeIntoLive(n, saved, home)
	default:
		t.mergeIntoSaved(n, saved, home)
	}
}

// mergeIntoSaved makes a partial directory whole with the entries of the live one.
func (t *transaction) mergeIntoSaved(live, saved, home node) {
	for entry := range t.childrenAfter(live, nil) {
		t.inodesByName.Remove(entry)
		t.dispose(entry, saved, home)
	}
	t.inodes.Edit(saved).mode &^= isPartial
	delete(t.quotas, live)
	t.free(live)
}

// mergeIntoLive gives a live directory the entries, the looks and the place of the partial one.
func (t *transaction) mergeIntoLive(live, saved, home node) {
	for _, changed := range slices.Collect(t.childrenAfter(saved, nil)) {
		if entry := t.child(live, string(t.nameOf(changed))); entry != 0 {
			t.detach(entry)
			t.dispose(entry, saved, home)
		}
	}
	t.retireSubtree(live, home)
	for _, changed := range slices.Collect(t.childrenAfter(saved, nil)) {
		t.detach(changed)
		t.attach(live, changed)
	}
	now, then := t.inodes.Edit(live), t.inodes.Edit(saved)
	now.mode, now.modTime, now.accessTime = then.mode&^isPartial, then.modTime, then.accessTime
	now.attributes, then.attributes = then.attributes, now.attributes
	dir := then.parent
	t.discard(saved)
	t.attach(dir, live)
}

// dismantle takes a detached subtree out of inodesByName, and has each inode freed, in order.
func (s *State) dismantle(top node, free func(node)) {
	batch := make([]node, 0, paged.Batch)
	flush := func() {
		s.inodesByName.RemoveAll(batch)
		s.fetchBlocks(batch)
		for _, n := range batch {
			free(n)
		}
		batch = batch[:0]
	}
	for n := range s.subtree(top) {
		if n == top {
			free(n)
		} else if batch = append(batch, n); len(batch) == paged.Batch {
			flush()
		}
	}
	flush()
}

// fetchBlocks brings into the cache what it takes to free the last blocks of a batch.
//
//go:noinline
func (s *State) fetchBlocks(batch []node) (unused uint32) {
	slots, links := make([]uint32, 0, paged.Batch), make([]uint32, 0, paged.Batch)
	for _, n := range batch {
		switch in := s.inodes.Get(n); {
		case in.isDir() || in.content == 0:
		case in.isSaved():
			links = append(links, in.content)
		default:
			slots = append(slots, in.content)
		}
	}
	for _, link := range links {
		slots = append(slots, uint32(s.savedBlocks.Get(link).slot))
	}
	for _, slot := range slots {
		unused += s.inodes.Get(s.blocks.Get(slot).file).parent
	}
	s.savedBySlot.Fetch(links)
	s.blocksByID.Fetch(slots)
	return unused
}

func (t *transaction) freeSubtree(top, home node) {
	t.dismantle(top, func(n node) {
		if t.inodes.Get(n).isDir() {
			delete(t.quotas, n)
		} else {
			t.shedAll(n, home)
		}
		t.free(n)
	})
}

// retireSubtree turns live inodes into saved ones where they lie, which leaves
// their names, their order and their index as they are.
func (t *transaction) retireSubtree(top, home node) {
	for n := range t.subtree(top) {
		if t.inodes.Get(n).isDir() {
			delete(t.quotas, n)
		} else {
			last := t.saveBlocks(n, n, home)
			t.shedAll(n, home)
			t.inodes.Edit(n).content = last
		}
		in := t.inodes.Edit(n)
		in.mode |= isSaved
		t.countHidden(in, 1)
	}
}
