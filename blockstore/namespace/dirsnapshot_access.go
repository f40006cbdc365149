package namespace

import (
	"slices"

	"github.com/sluice/sluice/blockstore/block"
)

// MayRead says whether the caller may read a file, live or in a directory
// snapshot, that has the block.
func (s *State) MayRead(c Caller, id block.ID) bool {
	slot := s.slotOf(id)
	if slot == 0 {
		return false
	}
	if b := s.stored(slot); !s.isRemnant(b.file) {
		if s.CheckAccess(c, s.pathOf(b.file), Read) == nil {
			return true
		}
		home := s.snapshottableOver(b.file)
		if home != 0 && s.endOf(b.previous) < s.settledLength(b.file) && s.mayReadInSnapshot(&c, b.file, home) {
			return true
		}
	}
	for b := range s.holdersOf(slot) {
		if s.mayReadInSnapshot(&c, b.file, b.home) {
			return true
		}
	}
	return false
}

// mayReadInSnapshot tries the snapshots of home that show a file, saved or live,
// newest first. Each may have other rights on the directories that lead to it.
func (s *State) mayReadInSnapshot(c *Caller, file, home node) bool {
	h := s.histories[home]
	if s.CheckAccess(*c, s.pathOf(home), Execute) != nil || s.require(c, h.folder, Execute) != nil || s.require(c, file, Read) != nil {
		return false
	}
	var names []string
	var dirs []node // dirs[i] has names[i], in the snapshot that is being tried
	for n := file; n != home && s.inodes.Get(n).parent != h.folder; n = s.inodes.Get(n).parent {
		names, dirs = append(names, string(s.nameOf(n))), append(dirs, s.inodes.Get(n).parent)
	}
	slices.Reverse(names)
	slices.Reverse(dirs)
	closed := func(dir node) bool { return s.require(c, dir, Execute) != nil }
	older := h.taken
	if dirs[0] != home {
		if !slices.ContainsFunc(dirs, closed) {
			return true
		}
		older = older[:h.indexOf(dirs[0])]
	}
	for _, snapshot := range slices.Backward(older) {
		for i, n := 0, snapshot.root; n != 0; i++ {
			if i == len(dirs) || !s.inodes.Get(n).isPartial() {
				return false // from here back, the path leads to another inode or to none
			}
			dirs[i], n = n, s.child(n, names[i])
		}
		if !slices.ContainsFunc(dirs, closed) {
			return true
		}
	}
	return false
}
