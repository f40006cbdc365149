package namespace

import (
	"math"
	"slices"
	"strings"
)

func (t *transaction) findToAllow(path string) (place, error) {
	if !t.caller.Superuser {
		return place{}, ErrPermission.with("Access denied for user %s. Superuser privilege is required to allow or disallow snapshots", t.caller.User)
	}
	return t.findDirectory(t.caller, path)
}

func (c *AllowSnapshots) run(t *transaction) error {
	p, err := t.findToAllow(c.Path)
	if err != nil {
		return err
	}
	const nested = "Nested snapshottable directories not allowed: path=%s, the %s %s is already a snapshottable directory."
	switch over := t.snapshottableOver(p.node); {
	case over == p.node:
	case over != 0:
		return ErrSnapshots.with(nested, p.path, "ancestor", t.pathOf(over))
	case t.snapshottableIn[p.node] > 0:
		return ErrSnapshots.with(nested, p.path, "subdirectory", t.pathOf(t.snapshottableUnder(p.node)[0]))
	case len(t.histories) >= MaxSnapshottable:
		return ErrSnapshots.with("Up to %d directories can allow snapshots: disallow some first", MaxSnapshottable)
	case t.proceed():
		t.allowSnapshots(p.node)
	}
	return nil
}

func (s *State) allowSnapshots(dir node) {
	owners := s.acquireAttributes(attributes{owner: s.superuser, group: "supergroup"})
	folder := s.addHidden(inode{mode: isSaved | isDirectory | 0o555, parent: dir, attributes: owners}, []byte(SnapshotFolder))
	s.histories[dir] = history{folder: folder}
	s.inodes.Edit(dir).mode |= isSnapshottable
	s.countSnapshottable(dir, 1)
}

func (c *DisallowSnapshots) run(t *transaction) error {
	p, err := t.findToAllow(c.Path)
	h, allowed := t.histories[p.node]
	switch {
	case err != nil || !allowed:
		return err
	case len(h.taken) > 0:
		return ErrSnapshots.with("The directory %s has snapshot(s). Please redo the operation after removing all the snapshots.", p.path)
	case t.proceed():
		t.disallowSnapshots(p.node)
	}
	return nil
}

func (s *State) disallowSnapshots(dir node) {
	s.removeHidden(s.histories[dir].folder)
	delete(s.histories, dir)
	s.inodes.Edit(dir).mode &^= isSnapshottable
	s.countSnapshottable(dir, -1)
}

// findHistory returns the snapshots of a directory that the caller owns.
func (t *transaction) findHistory(path string) (place, history, error) {
	p, err := t.findDirectory(t.caller, path)
	if err == nil {
		_, err = t.findOwned(path)
	}
	if err != nil {
		return p, history{}, err
	}
	h, err := t.historyAt(&p)
	return p, h, err
}

func checkSnapshotName(name string) error {
	if !validName(name) || strings.Contains(name, "/") || name == SnapshotFolder {
		return ErrInvalidPath.with("Invalid path name Invalid snapshot name: %s", name)
	}
	return checkNewPath("/" + name)
}

func (c *CreateDirSnapshot) run(t *transaction) error {
	p, h, err := t.findHistory(c.Path)
	if err != nil {
		return err
	}
	name := c.Name
	if name == "" {
		name = defaultSnapshotName(t.now)
	}
	if err := checkSnapshotName(name); err != nil {
		return err
	}
	switch {
	case t.child(h.folder, name) != 0:
		return ErrSnapshots.with(`Failed to add snapshot: there is already a snapshot with the same name "%s".`, name)
	case len(h.taken) >= MaxDirSnapshots:
		return ErrSnapshots.with("Failed to add snapshot: %s has %d, which is the limit. Delete some first", p.path, len(h.taken))
	case h.nextNumber == math.MaxInt32 || t.savedBlocks.Len() > MaxObjects:
		return ErrSnapshots.with("Failed to add snapshot: there is no room for another. Delete those of %s, then disallow and allow them", p.path)
	}
	if err := t.checkRoom(); err != nil || !t.proceed() {
		return err
	}
	t.touch(p.node)
	// The retry cache remembers the ID, by which repeat finds a name that was made up.
	t.result.Name, t.result.Status.ID = name, FileID(h.nextNumber)
	top := t.copyOf(p.node, p.node, []byte(name))
	t.attach(h.folder, top)
	h.taken = append(h.taken, taken{top, h.nextNumber})
	h.nextNumber++
	t.histories[p.node] = h
	return nil
}

func (c *CreateDirSnapshot) repeat(t *transaction, number uint32) error {
	if t.result.Name = c.Name; c.Name != "" {
		return nil
	}
	_, h, _ := t.findHistory(c.Path)
	for _, snapshot := range h.taken {
		if snapshot.number == number {
			t.result.Name = string(t.nameOf(snapshot.root))
			return nil
		}
	}
	return ErrSnapshots.with("The snapshot of %s was taken, and has been deleted since", c.Path)
}

func (c *RenameDirSnapshot) run(t *transaction) error {
	p, h, err := t.findHistory(c.Path)
	if err != nil {
		return err
	}
	if err := checkSnapshotName(c.NewName); err != nil {
		return err
	}
	switch top := t.child(h.folder, c.Name); {
	case c.Name == c.NewName:
	case top == 0:
		return ErrSnapshots.with("The snapshot %s does not exist for directory %s", c.Name, p.path)
	case t.child(h.folder, c.NewName) != 0:
		return ErrSnapshots.with("The snapshot %s already exists for directory %s", c.NewName, p.path)
	case t.proceed():
		t.relink(top, h.folder, c.NewName)
	}
	return nil
}

func (c *DeleteDirSnapshot) run(t *transaction) error {
	p, h, err := t.findHistory(c.Path)
	if err != nil {
		return err
	}
	i := h.indexOf(t.child(h.folder, c.Name))
	if i < 0 {
		return ErrSnapshots.with("Cannot delete snapshot %s from path %s: the snapshot does not exist.", c.Name, p.path)
	}
	if !t.proceed() {
		return nil
	}
	top := h.taken[i].root
	if i > 0 {
		t.inherit(h.taken[i-1].root, top, h.viewFrom(i+1, p.node))
	}
	t.discard(top)
	h = t.histories[p.node] // with what it keeps now
	h.taken = slices.Concat(h.taken[:i], h.taken[i+1:])
	t.histories[p.node] = h
	return nil
}

func (c *AllowSnapshots) fields(w *codec)    { w.text(&c.Path) }
func (c *DisallowSnapshots) fields(w *codec) { w.text(&c.Path) }

func (c *CreateDirSnapshot) fields(w *codec) {
	w.text(&c.Path)
	w.text(&c.Name)
}

func (c *RenameDirSnapshot) fields(w *codec) {
	w.text(&c.Path)
	w.text(&c.Name)
	w.text(&c.NewName)
}

func (c *DeleteDirSnapshot) fields(w *codec) {
	w.text(&c.Path)
	w.text(&c.Name)
}
