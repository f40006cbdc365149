package namespace

import "slices"

// tally adds a block to what snapshots keep, or with sign -1 takes it off. It counts
// once for each snapshottable directory that holds it, with the whole of its replicas,
// however little of them is shown. In the one, home, in which a live file has it too,
// only the replicas count that the file does not ask for.
func (s *State) tally(slot Slot, home node, sign int64) {
	type claim struct {
		dir         node
		length      int64
		replication int
	}
	claims := make([]claim, 0, 2)
	for b := range s.holdersOf(slot) {
		i := slices.IndexFunc(claims, func(c claim) bool { return c.dir == b.home })
		if i < 0 {
			i, claims = len(claims), append(claims, claim{dir: b.home})
		}
		c := &claims[i]
		c.length, c.replication = max(c.length, b.end-s.savedEnd(b.previous)), max(c.replication, s.attributesOf(b.file).replication)
	}
	for _, c := range claims {
		b := s.blockAt(slot)
		if c.dir == home {
			if c.length, c.replication = 0, c.replication-b.Replication; c.replication <= 0 {
				continue
			}
		}
		change := usage{bytes: fileUsage(b.Length+s.tailOf(slot), c.replication).bytes}
		if sign < 0 {
			change = usage{}.minus(change)
		}
		h := s.histories[c.dir]
		h.keptLength, h.kept = h.keptLength+sign*c.length, h.kept.plus(change)
		s.histories[c.dir] = h
		s.charge(span{dir: c.dir}, change)
	}
}

// tallyFile is tally for all blocks of a live file, whose replication is to change or has changed.
func (s *State) tallyFile(file node, sign int64) {
	if s.savedBlocks.Len() == 0 {
		return
	}
	home := s.snapshottableOver(file)
	for slot := range s.slotsBackward(file) {
		s.tally(slot, home, sign)
	}
}

// setEnd gives a file's last block, and its replicas, another length.
func (s *State) setEnd(slot Slot, end int64) {
	if s.isHeld(slot) {
		home := s.snapshottableOver(s.stored(slot).file)
		s.tally(slot, home, -1)
		defer s.tally(slot, home, 1)
	}
	s.editBlock(slot).end = end
}

// prepareMove does what snapshots need before a subtree goes into dir under a name.
func (t *transaction) prepareMove(top, dir node, name string) {
	if len(t.histories) == 0 {
		return
	}
	t.saveWhole(top)
	t.saveVacancy(dir, name)
	parent, held := t.inodes.Get(top).parent, t.snapshottableIn[top]
	t.countSnapshottable(parent, -held)
	t.countSnapshottable(dir, held)
	from, to := t.snapshottableOver(parent), t.snapshottableOver(dir)
	if from == to || len(t.histories[from].taken)+len(t.histories[to].taken) == 0 {
		return
	}
	for n := range t.subtree(top) {
		if !t.inodes.Get(n).isDir() {
			for slot := range t.slotsBackward(n) {
				t.tally(slot, from, -1)
				t.tally(slot, to, 1)
			}
		}
	}
}

// summarizeHistory adds what a directory's snapshots have and it has not, while there
// is room to visit them.
func (s *contents) summarizeHistory(dir node, sum *Summary, used *usage, room *int64) {
	h, gone := s.histories[dir], map[FileID]bool{} // true for a directory
	for n := range s.subtree(h.folder) {
		if *room--; *room < 0 {
			return
		}
		if in := s.inodes.Get(n); n != h.folder && !in.isAbsent() {
			gone[in.fileID()] = in.isDir()
		}
	}
	for n := range s.subtree(dir) {
		if delete(gone, s.inodes.Get(n).fileID()); len(gone) == 0 {
			break
		}
	}
	part := &sum.InSnapshots
	for _, isDir := range gone {
		if isDir {
			sum.Directories, part.Directories = sum.Directories+1, part.Directories+1
		} else {
			sum.Files, part.Files = sum.Files+1, part.Files+1
		}
	}
	sum.Length, part.Length = sum.Length+h.keptLength, part.Length+h.keptLength
	*used, part.SpaceConsumed = used.plus(h.kept), fileUsage(part.SpaceConsumed, 1).plus(h.kept).bytes.clamped()
}

// summarizeView totals a subtree of a snapshot, unless there is no room to visit it all.
func (s *contents) summarizeView(c *Caller, v view, sum *Summary, used *usage, room *int64) error {
	if *room--; len(v) == 0 {
		return nil
	}
	if !s.inodes.Get(v[0]).isDir() {
		length := s.settledLength(v[0])
		sum.Files, sum.Length, *used = sum.Files+1, sum.Length+length, used.plus(fileUsage(length, s.attributesOf(v[0]).replication))
		return nil
	}
	if err := s.require(c, v[0], Read|Execute); err != nil {
		return err
	}
	sum.Directories++
	for _, entry := range s.entriesOf(v, nil) {
		if err := s.summarizeView(c, entry, sum, used, room); err != nil || *room < 0 {
			return err
		}
	}
	return nil
}
