package namespace

import (
	"iter"
	"slices"
)

// Snapshots share blocks with live files, and the bytes that they hold never change:
//
//	an open file         is saved only as far as no writer and no recovery can undo
//	an append            starts a new block, and does not reopen one that is held
//	a cut in a block     leaves the replicas as they are, and the file a [tail]
//	a block's last file  hands it to a remnant: a hidden file of one block, in no directory

// A savedBlock is a link in a saved file's list, as a storedBlock is in a live one's.
type savedBlock struct {
	end      int64
	slot     Slot
	previous uint32
	file     node
	home     node // the snapshottable directory
}

// A tail is what the replicas of a block have beyond the end that its file reads to.
type tail struct {
	slot   Slot
	length int64
}

// An extent is the part of a file that a block holds.
type extent struct {
	slot        Slot
	offset, end int64
}

func (s *contents) savedEnd(link uint32) int64 {
	if link == 0 {
		return 0
	}
	return s.savedBlocks.Get(link).end
}

// settledLength is how much of a file, saved or live, a snapshot shows.
func (s *contents) settledLength(file node) int64 {
	in := s.inodes.Get(file)
	if in.isSaved() {
		return s.savedEnd(in.content)
	}
	if in.isOpen() {
		if l := s.open[in.fileID()]; l.state == BlockUnderConstruction || l.state == BlockRecovering {
			return s.endOf(s.stored(in.lastBlock()).previous) + l.reopenedAt
		}
	}
	return s.endOf(in.lastBlock())
}

// extentsBackward yields what a snapshot shows of a file, saved or live.
func (s *contents) extentsBackward(file node) iter.Seq[extent] {
	return func(yield func(extent) bool) {
		if in := s.inodes.Get(file); in.isSaved() {
			for link := in.content; link != 0; {
				b := s.savedBlocks.Get(link)
				if link = b.previous; !yield(extent{b.slot, s.savedEnd(link), b.end}) {
					return
				}
			}
			return
		}
		end := s.settledLength(file)
		for slot := range s.slotsBackward(file) {
			offset := s.endOf(s.stored(slot).previous)
			if offset < end && !yield(extent{slot, offset, end}) {
				return
			}
			end = offset
		}
	}
}

// saveBlocks lists what a snapshot shows of a live file, and returns the last link,
// which is to be the content of saved.
func (s *State) saveBlocks(live, saved, home node) (last uint32) {
	for _, e := range slices.Backward(slices.AppendSeq(make([]extent, 0, 4), s.extentsBackward(live))) {
		last = s.savedBlocks.Add(savedBlock{end: e.end, slot: e.slot, previous: last, file: saved, home: home})
		s.savedBySlot.Add(last)
	}
	return last
}

func (s *State) hashSavedBlock(link uint32) uint64 {
	return s.mixRuns(uint64(s.savedBlocks.Get(link).slot))
}

// holdersOf yields the links of saved files to a block, in no order.
func (s *State) holdersOf(slot Slot) iter.Seq[*savedBlock] {
	return func(yield func(*savedBlock) bool) {
		if s.savedBlocks.Len() == 0 {
			return
		}
		for link := s.savedBySlot.First(s.mixRuns(uint64(slot))); link != 0; link = s.savedBySlot.Next(link) {
			if b := s.savedBlocks.Get(link); b.slot == slot && !yield(b) {
				return
			}
		}
	}
}

func (s *State) isHeld(slot Slot) bool {
	for range s.holdersOf(slot) {
		return true
	}
	return false
}

// isSealed says whether a block of a closed file must not be reopened.
func (s *State) isSealed(slot Slot) bool {
	return s.isHeld(slot) || s.tailOf(slot) > 0 || s.wouldSave(s.stored(slot).file)
}

func (s *contents) isRemnant(file node) bool { return s.inodes.Get(file).parent == 0 }

// wantedReplicas is the most that a block's file, or any snapshot of it, asks for.
func (s *State) wantedReplicas(slot Slot) int {
	wanted := s.attributesOf(s.stored(slot).file).replication
	for b := range s.holdersOf(slot) {
		wanted = max(wanted, s.attributesOf(b.file).replication)
	}
	return wanted
}

// remnantPath returns the least of the paths under which snapshots have a block.
func (s *State) remnantPath(slot Slot) (least string) {
	for b := range s.holdersOf(slot) {
		if path := s.pathOf(b.file); least == "" || path < least {
			least = path
		}
	}
	return least
}

func (s *contents) tailOf(slot Slot) int64 {
	for _, t := range s.tails[s.stored(slot).file] {
		if t.slot == slot {
			return t.length
		}
	}
	return 0
}

func (s *contents) tailsOf(file node) int64 { return s.tailsAfter(file, 0) }

// tailsAfter totals the tails of the blocks that end after an offset.
func (s *contents) tailsAfter(file node, offset int64) (length int64) {
	for _, t := range s.tails[file] {
		if s.endOf(t.slot) > offset {
			length += t.length
		}
	}
	return length
}

func (s *State) setTail(slot Slot, length int64) {
	file := s.stored(slot).file
	tails := slices.DeleteFunc(slices.Clone(s.tails[file]), func(t tail) bool { return t.slot == slot })
	if length > 0 {
		tails = append(tails, tail{slot, length})
	}
	if s.tails[file] = tails; len(tails) == 0 {
		delete(s.tails, file)
	}
}

// shedLastBlock takes a block from a closed file in the snapshottable directory
// home, or in none. If snapshots hold it, it returns the remnant that has it now.
func (t *transaction) shedLastBlock(file, home node) (remnant node) {
	in := *t.inodes.Get(file)
	slot := in.lastBlock()
	t.tally(slot, home, -1)
	beyond := t.tailOf(slot)
	if beyond > 0 {
		t.setTail(slot, 0)
	}
	if !t.isHeld(slot) {
		t.dropLastBlock(file)
		return 0
	}
	wanted := t.wantedReplicas(slot)
	remnant = t.addHidden(inode{id: in.id, content: uint32(slot), attributes: t.acquireAttributes(attributes{})}, nil)
	b := t.editBlock(slot)
	t.inodes.Edit(file).content = uint32(b.previous)
	b.end, b.file, b.previous = b.end-t.endOf(b.previous)+beyond, remnant, 0
	t.tally(slot, 0, 1)
	if t.wantedReplicas(slot) != wanted {
		t.report(ReplicationChanged, slot)
	}
	return remnant
}

// shedAll ends a file's lease and takes its blocks. An unfinished one that snapshots
// hold is recovered, under the file's ID, or it would never be repaired.
func (t *transaction) shedAll(file, home node) {
	if t.inodes.Get(file).isOpen() {
		l := t.open[t.inodes.Get(file).fileID()]
		if t.endLease(file); l.state != BlockComplete {
			if l.file = t.shedLastBlock(file, home); l.file != 0 {
				t.recoverRemnant(l)
			}
		}
	}
	for t.inodes.Get(file).lastBlock() != 0 {
		t.shedLastBlock(file, home)
	}
}

func (t *transaction) recoverRemnant(l lease) {
	if l.state == BlockUnderConstruction {
		l = lease{file: l.file, state: BlockRecovering, nextGeneration: t.newGeneration(), reopenedAt: l.reopenedAt}
	}
	t.putLease(l)
	t.report(BlockUpdated, t.inodes.Get(l.file).lastBlock())
}

// releaseBlocks empties a saved file, and deletes the blocks that nothing else has.
func (t *transaction) releaseBlocks(saved node) {
	for link := t.inodes.Get(saved).content; link != 0; {
		b := *t.savedBlocks.Get(link)
		file, wanted := t.stored(b.slot).file, t.wantedReplicas(b.slot)
		home := t.snapshottableOver(file)
		t.tally(b.slot, home, -1)
		t.savedBySlot.Remove(link)
		t.savedBlocks.Remove(link)
		t.tally(b.slot, home, 1)
		switch link = b.previous; {
		case t.isRemnant(file) && !t.isHeld(b.slot):
			t.endLease(file)
			t.dropLastBlock(file)
			t.removeHidden(file)
		case t.wantedReplicas(b.slot) != wanted:
			t.report(ReplicationChanged, b.slot)
		}
	}
}
