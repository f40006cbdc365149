package namespace

import "slices"

// A directory snapshot is a hidden tree of saved inodes, which says how it differs,
// path by path, from the next snapshot or, if it is the latest, from the live tree:
//
//	a saved file         the file as it was
//	an absent entry      there was nothing of this name
//	a partial directory  the directory as it was; for names that it lacks, see the next
//	a whole directory    the directory as it was, with all that it held
//
// It starts as one partial directory. Before a command changes a live inode, it
// saves that in the latest snapshot, unless something there already speaks for its
// path. What is deleted or moved away is saved whole. So no snapshot depends on
// where an inode goes, and a partial directory always has the same directory behind it.

func (in *inode) isPartial() bool { return in.mode&isPartial != 0 }
func (in *inode) isAbsent() bool  { return in.mode&isAbsent != 0 }
func (in *inode) isSaved() bool   { return in.mode&isSaved != 0 }

// addHidden makes an inode that is no part of the live tree. It has acquired its attributes.
func (s *State) addHidden(in inode, name []byte) node {
	in.name = s.names.Add(name)
	if in.isDir() {
		in.content = s.directories.Add(directory{})
	}
	s.countHidden(&in, 1)
	return s.inodes.Add(in)
}

func (s *State) removeHidden(n node) {
	s.countHidden(s.inodes.Get(n), -1)
	s.free(n)
}

func (s *State) countHidden(in *inode, more int64) {
	if in.isDir() {
		s.hidden.Directories += more
	} else {
		s.hidden.Files += more
	}
}

// edit returns a live inode for writing, once snapshots have what they need of it.
func (s *State) edit(n node) *inode {
	s.save(n)
	return s.inodes.Edit(n)
}

// save lets n change in place. If the latest snapshot then has a partial directory
// for it, it returns that.
func (s *State) save(n node) node {
	if len(s.histories) == 0 || n == 0 {
		return 0
	}
	in := s.inodes.Get(n)
	if in.mode&isSnapshottable != 0 {
		if taken := s.histories[n].taken; len(taken) > 0 {
			return taken[len(taken)-1].root
		}
		return 0
	}
	dir := s.save(in.parent)
	if dir == 0 {
		return 0
	}
	saved := s.child(dir, string(s.nameOf(n)))
	if saved == 0 {
		saved = s.copyOf(n, s.snapshottableOver(n), s.nameOf(n))
		s.attach(dir, saved)
	}
	if !s.inodes.Get(saved).isPartial() {
		return 0
	}
	return saved
}

// copyOf makes a saved file, or an empty partial directory, for a snapshot of home.
func (s *State) copyOf(n, home node, name []byte) node {
	live := s.inodes.Get(n)
	in := inode{id: live.id, modTime: live.modTime, accessTime: live.accessTime, mode: live.mode&(modeBits|isDirectory) | isSaved}
	if in.isDir() {
		in.mode |= isPartial
	}
	in.attributes = s.shareAttributes(live.attributes)
	saved := s.addHidden(in, name)
	if in.isDir() {
		*s.formerChildren.Edit(s.inodes.Get(saved).content) = s.directoryOf(n).children
		return saved
	}
	s.inodes.Edit(saved).content = s.saveBlocks(n, saved, home)
	return saved
}

// saveVacancy lets dir gain an entry.
func (s *State) saveVacancy(dir node, name string) {
	if saved := s.save(dir); saved != 0 && s.child(saved, name) == 0 {
		s.attach(saved, s.addHidden(inode{mode: isSaved | isAbsent, attributes: s.acquireAttributes(attributes{})}, []byte(name)))
	}
}

// saveWhole lets n, and all below it, leave its place.
func (t *transaction) saveWhole(n node) {
	if dir := t.save(t.inodes.Get(n).parent); dir != 0 {
		t.saveWholeIn(dir, n, t.snapshottableOver(n))
	}
}

// saveWholeIn is given the partial directory for n's parent.
func (t *transaction) saveWholeIn(dir, n, home node) {
	switch saved := t.child(dir, string(t.nameOf(n))); {
	case saved == 0:
		t.attach(dir, t.wholeCopyOf(n, home))
	case t.inodes.Get(saved).isAbsent():
		t.discard(saved) // so that names that come and go leave nothing behind
	case t.inodes.Get(saved).isPartial():
		for entry := range t.childrenAfter(n, nil) {
			t.saveWholeIn(saved, entry, home)
		}
		t.inodes.Edit(saved).mode &^= isPartial
	}
}

// wholeCopyOf meets names in order, and so need not compare any.
func (s *State) wholeCopyOf(n, home node) node {
	saved := s.copyOf(n, home, s.nameOf(n))
	if s.inodes.Get(n).isDir() {
		for entry := range s.childrenAfter(n, nil) {
			last := s.wholeCopyOf(entry, home)
			s.attachLast(saved, last)
			s.inodesByName.Add(last)
		}
		s.inodes.Edit(saved).mode &^= isPartial
	}
	return saved
}

// wouldSave says whether a snapshot still relies on the live inode.
func (s *State) wouldSave(n node) bool {
	var path []node
	for home := s.snapshottableOver(n); home != 0; n = s.inodes.Get(n).parent {
		if n != home {
			path = append(path, n)
			continue
		}
		saved := s.save(home) // which only looks it up
		for _, step := range slices.Backward(path) {
			if saved == 0 || !s.inodes.Get(saved).isPartial() {
				return false
			}
			if saved = s.child(saved, string(s.nameOf(step))); saved == 0 {
				return true
			}
		}
		break
	}
	return false
}

// inherit gives a partial directory what it has been reading from gone, which is the
// same directory in the next snapshot. That is being deleted, and next comes after it.
func (t *transaction) inherit(older, gone node, next view) {
	whole := !t.inodes.Get(gone).isPartial()
	for _, n := range slices.Collect(t.childrenAfter(gone, nil)) {
		name := slices.Clone(t.nameOf(n))
		switch own := t.child(older, string(name)); {
		case own == 0:
			t.detach(n)
			t.attach(older, n)
		case t.inodes.Get(own).isPartial():
			t.inherit(own, n, t.below(next, name))
		case t.inodes.Get(own).isAbsent() && (whole || len(t.below(next, name)) == 0):
			t.discard(own)
		}
	}
	if whole {
		t.inodes.Edit(older).mode &^= isPartial
	}
}

// discard frees a saved inode and all below it.
func (t *transaction) discard(top node) {
	t.detach(top)
	t.dismantle(top, func(n node) {
		if !t.inodes.Get(n).isDir() {
			t.releaseBlocks(n)
		}
		t.removeHidden(n)
	})
}
