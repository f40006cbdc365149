package namespace

import (
	"iter"
	"maps"

	"github.com/sluice/sluice/blockstore/block"
)

// A lease is what only an open file has.
type lease struct {
	file node

	// Holders' names are no secret, so the user who opened the file is checked
	// too. Both are empty during recovery.
	holder, user string

	// These describe the last block.
	state          BlockState
	nextGeneration uint64
	reopenedAt     int64 // its length before an append, which no writer may undo
}

// putLease opens a file, or replaces its lease.
func (s *State) putLease(l lease) {
	in := s.inodes.Edit(l.file)
	id := in.fileID()
	if old := s.open[id].holder; old != l.holder {
		s.unlist(old, id)
		if l.holder != "" {
			if s.leases[l.holder] == nil {
				s.leases[l.holder] = map[FileID]struct{}{}
			}
			s.leases[l.holder][id] = struct{}{}
		}
	}
	in.mode |= isOpen
	s.open[id] = l
}

func (s *State) endLease(file node) {
	if in := s.inodes.Edit(file); in.isOpen() {
		in.mode &^= isOpen
		s.unlist(s.open[in.fileID()].holder, in.fileID())
		delete(s.open, in.fileID())
	}
}

func (s *State) unlist(holder string, id FileID) {
	files := s.leases[holder]
	if delete(files, id); len(files) == 0 {
		delete(s.leases, holder)
	}
}

func (t *transaction) closeFile(file node) {
	t.endLease(file)
	t.touch(file)
}

// leaseOn returns a file's lease, which is zero if the file is not open.
func (s *State) leaseOn(c *Caller, file FileRef, want Access) (lease, error) {
	if file.ID != 0 {
		if l, ok := s.open[file.ID]; ok {
			return l, s.require(c, l.file, want)
		}
		return lease{}, nil
	}
	p, err := s.findFile(c, file.Path, want)
	if err != nil {
		return lease{}, err
	}
	return s.open[s.inodes.Get(p.node).fileID()], nil
}

// held returns the lease, if the caller has it under the name holder.
func (s *State) held(c *Caller, file FileRef, holder string) (lease, error) {
	l, err := s.leaseOn(c, file, 0)
	var why string
	switch {
	case err != nil:
		return lease{}, err
	case l.file == 0:
		why = "it has been closed or deleted"
	case l.holder == "":
		why = "its lease is being recovered"
	case l.holder != holder || l.user != c.User && !c.Superuser:
		why = "another client has it"
	default:
		return l, nil
	}
	return lease{}, ErrNoLease.with("No lease on %s (inode %d) for %s: %s", file.Path, file.ID, holder, why)
}

// heldBlock is held for the file whose unfinished last block is id.
func (s *State) heldBlock(c *Caller, id block.ID, holder string) (lease, Block, error) {
	b, _ := s.Block(id)
	if b.State == BlockComplete {
		return lease{}, b, ErrRefused.with("%v does not exist or is not under construction", id)
	}
	l, err := s.held(c, FileRef{ID: b.File}, holder)
	if err != nil {
		err = ErrNoLease.with("No lease on the file of %v for %s", id, holder)
	}
	return l, b, err
}

func (s *State) requireClosed(p *place, action, holder string) error {
	id := s.inodes.Get(p.node).fileID()
	l, open := s.open[id]
	if !open {
		return nil
	}
	if holder != "" {
		holder = " for " + holder
	}
	err := ErrLeased.with("Failed to %s %s%s because this file lease is currently owned by %s", action, p.path, holder, l.holder)
	if l.holder == "" {
		err = ErrRecovering.with("Failed to %s %s%s because lease recovery is in progress. Try again later.", action, p.path, holder)
	}
	err.File, err.Holder = id, l.holder
	return err
}

// Leased returns a file that holder is writing, or else the error that
// [AddBlock] would give.
func (s *State) Leased(c Caller, file FileRef, holder string) (Status, OpenFile, error) {
	l, err := s.held(&c, file, holder)
	if err != nil {
		return Status{}, OpenFile{}, err
	}
	return s.status(l.file), s.openFile(l), nil
}

func (s *State) openFile(l lease) OpenFile {
	return OpenFile{ID: s.inodes.Get(l.file).fileID(), Holder: l.holder, Last: s.lastBlock(l.file)}
}

// OpenFile returns the file with that ID, if it is open.
func (s *State) OpenFile(id FileID) (OpenFile, bool) {
	if l, ok := s.open[id]; ok {
		return s.openFile(l), true
	}
	return OpenFile{}, false
}

// OpenFiles yields all open files, in no order.
func (s *State) OpenFiles() iter.Seq[OpenFile] { return s.openFiles(maps.Keys(s.open)) }

// FilesOf yields the files that holder is writing, in no order.
func (s *State) FilesOf(holder string) iter.Seq[OpenFile] {
	return s.openFiles(maps.Keys(s.leases[holder]))
}

func (s *State) openFiles(ids iter.Seq[FileID]) iter.Seq[OpenFile] {
	return func(yield func(OpenFile) bool) {
		for id := range ids {
			if !yield(s.openFile(s.open[id])) {
				return
			}
		}
	}
}

// Holders yields those who are writing a file, in no order.
func (s *State) Holders() iter.Seq[string] { return maps.Keys(s.leases) }

// HasLease says whether holder is writing a file.
func (s *State) HasLease(holder string) bool { return len(s.leases[holder]) > 0 }
