package namespace

import (
	"hash/maphash"
)

// A directory keeps its children in order as a treap, linked through their
// inodes, with priorities hashed from their nodes. That costs the same eight
// bytes a child in a directory of one or of millions. Lookups by name do not
// descend it: they use State.inodesByName.
type directory struct {
	top      node
	children uint32
}

func (s *contents) directoryOf(n node) *directory { return s.directories.Get(s.inodes.Get(n).content) }

func (s *contents) priority(n node) uint64 { return s.mix(uint64(n)) }

// before orders names as HDFS does, by signed bytes.
func before(a, b []byte) bool {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return int8(a[i]) < int8(b[i])
		}
	}
	return len(a) < len(b)
}

func (s *State) hashInode(n node) uint64 {
	in := s.inodes.Get(n)
	return maphash.Bytes(s.seed, s.names.Get(in.name)) ^ s.mix(uint64(in.parent))
}

// child returns the entry of dir with that name, or 0.
func (s *State) child(dir node, name string) node {
	n := s.inodesByName.First(maphash.String(s.seed, name) ^ s.mix(uint64(dir)))
	for ; n != 0; n = s.inodesByName.Next(n) {
		if in := s.inodes.Get(n); in.parent == dir && string(s.names.Get(in.name)) == name {
			break
		}
	}
	return n
}

// towards returns the link of n under which name belongs.
func (s *State) towards(n node, name []byte) *node {
	in := s.inodes.Edit(n)
	if before(name, s.names.Get(in.name)) {
		return &in.left
	}
	return &in.right
}

// attach puts n into dir, which has nothing of its name.
func (s *State) attach(dir, n node) {
	d := s.directories.Edit(s.inodes.Get(dir).content)
	d.children++
	name, link := s.nameOf(n), &d.top
	for *link != 0 && s.priority(*link) > s.priority(n) {
		link = s.towards(*link, name)
	}
	// n takes this place, and what was here is split between its two sides.
	rest := *link
	*link = n
	in := s.inodes.Edit(n)
	lesser, greater := &in.left, &in.right
	for rest != 0 {
		if next := s.towards(rest, name); next == &s.inodes.Get(rest).left {
			*greater, greater, rest = rest, next, *next
		} else {
			*lesser, lesser, rest = rest, next, *next
		}
	}
	*lesser, *greater, in.parent = 0, 0, dir
	s.inodesByName.Add(n)
}

// attachLast is attach for a name that follows all others. It compares no names
// and leaves inodesByName to the caller.
func (s *State) attachLast(dir, n node) {
	d := s.directories.Edit(s.inodes.Get(dir).content)
	d.children++
	link := &d.top
	for priority := s.priority(n); *link != 0 && s.priority(*link) > priority; {
		link = &s.inodes.Edit(*link).right
	}
	in := s.inodes.Edit(n)
	in.parent, in.left, *link = dir, *link, n
}

// detach takes n out of its directory.
func (s *State) detach(n node) {
	s.inodesByName.Remove(n)
	in := s.inodes.Edit(n)
	d := s.directories.Edit(s.inodes.Get(in.parent).content)
	d.children--
	name, link := s.nameOf(n), &d.top
	for *link != n {
		link = s.towards(*link, name)
	}
	// Its two sides are merged in its place.
	lesser, greater := in.left, in.right
	for lesser != 0 && greater != 0 {
		if s.priority(lesser) > s.priority(greater) {
			*link, link = lesser, &s.inodes.Edit(lesser).right
			lesser = *link
		} else {
			*link, link = greater, &s.inodes.Edit(greater).left
			greater = *link
		}
	}
	*link = max(lesser, greater)
	in.parent, in.left, in.right = 0, 0, 0
}

// relink moves n into dir, under a name that is free there.
func (s *State) relink(n, dir node, name string) {
	s.detach(n)
	in := s.inodes.Edit(n)
	s.names.Remove(in.name)
	in.name = s.names.Add([]byte(name))
	s.attach(dir, n)
}
