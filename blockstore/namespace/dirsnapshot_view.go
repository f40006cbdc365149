package namespace

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// A view is a file or directory in a snapshot. The first inode describes it. If that
// is a partial directory, the others are those behind it, up to a whole or live one.
// An empty view is a missing path.
type view []node

// viewFrom returns the root of a snapshot of dir or, past the last, dir itself.
func (h *history) viewFrom(i int, dir node) view {
	v := make(view, 0, len(h.taken)-i+1)
	for _, t := range h.taken[i:] {
		v = append(v, t.root)
	}
	return append(v, dir)
}

// then puts the next inode for a path behind those that were found before it.
func (s *contents) then(v view, n node) view {
	if s.inodes.Get(n).isAbsent() {
		return v
	}
	return append(v, n)
}

// below returns the entry of a directory with that name.
func (s *State) below(dir view, name []byte) (entry view) {
	for _, layer := range dir {
		if n := s.child(layer, string(name)); n != 0 {
			if entry = s.then(entry, n); !s.inodes.Get(n).isPartial() {
				break
			}
		}
	}
	return entry
}

// entriesOf yields the entries of a directory that follow a name, by merging its
// layers. Each view is good until the next. That of a name which came later is empty:
// there may be millions in a row, and the caller may have to stop among them.
func (s *contents) entriesOf(dir view, after []byte) iter.Seq2[[]byte, view] {
	return func(yield func([]byte, view) bool) {
		cursors := make([]cursor, len(dir))
		for i, layer := range dir {
			cursors[i] = s.cursorAfter(nil, layer, after)
		}
		head := func(c cursor) []byte { return s.nameOf(c[len(c)-1]) }
		for entry := view(nil); ; entry = entry[:0] {
			if cursors = slices.DeleteFunc(cursors, func(c cursor) bool { return len(c) == 0 }); len(cursors) == 0 {
				return
			}
			least := head(cursors[0])
			for _, c := range cursors[1:] {
				if before(head(c), least) {
					least = head(c)
				}
			}
			partial := true
			for i, c := range cursors {
				if !bytes.Equal(head(c), least) {
					continue
				}
				var n node
				if n, cursors[i] = s.pop(c); partial {
					entry, partial = s.then(entry, n), s.inodes.Get(n).isPartial()
				}
			}
			if !yield(least, entry) {
				return
			}
		}
	}
}

// entersSnapshots says whether a path left the live tree at a SnapshotFolder.
func (s *State) entersSnapshots(p *place) bool {
	if p.node != 0 || s.inodes.Get(p.ancestor).mode&isSnapshottable == 0 {
		return false
	}
	name, _, _ := strings.Cut(p.rest, "/")
	return name == SnapshotFolder
}

// walkSnapshots goes on from where entersSnapshots is true.
func (s *State) walkSnapshots(c *Caller, p *place) error {
	dir, h := p.ancestor, s.histories[p.ancestor]
	p.view = view{h.folder}
	for _, rest, more := strings.Cut(p.rest, "/"); more; {
		p.ancestor = p.view[0]
		if p.underFile = !s.inodes.Get(p.ancestor).isDir(); p.underFile {
			return nil
		}
		if err := s.require(c, p.ancestor, Execute); err != nil {
			return err
		}
		var name string
		name, rest, more = strings.Cut(rest, "/")
		if p.view = s.below(p.view, []byte(name)); len(p.view) == 0 {
			return nil
		}
		if p.ancestor == h.folder {
			p.view = h.viewFrom(h.indexOf(p.view[0]), dir)
		}
	}
	p.node = p.view[0]
	return nil
}

// locateToRead is locate for a query, which may look into snapshots.
func (s *State) locateToRead(c *Caller, path string) (place, error) {
	p, err := s.walkLive(c, path)
	if err == nil && s.entersSnapshots(&p) {
		err = s.walkSnapshots(c, &p)
	}
	if err == nil {
		err = s.checkUnderFile(c, &p)
	}
	return p, err
}

// findToRead is find for a query.
func (s *State) findToRead(c *Caller, path string, want Access) (place, error) {
	p, err := s.locateToRead(c, path)
	if err == nil {
		err = s.checkFound(c, &p, want)
	}
	return p, err
}

// The next three describe the inode at p, or one of its entries, as p shows it.

func (s *State) statusAt(p *place, n node) Status {
	st := s.status(n)
	if p.view != nil && st.Open {
		st.Open, st.Length = false, s.settledLength(n)
	}
	return st
}

// entriesAt yields 0 for the names that a snapshot hides.
func (s *State) entriesAt(p *place, after []byte) iter.Seq2[[]byte, node] {
	dir, layers := p.node, p.view
	return func(yield func([]byte, node) bool) {
		if layers == nil {
			s.childrenAfter(dir, after)(func(n node) bool { return yield(s.nameOf(n), n) })
			return
		}
		s.entriesOf(layers, after)(func(name []byte, entry view) bool {
			if len(entry) == 0 {
				return yield(name, 0)
			}
			return yield(name, entry[0])
		})
	}
}

func (s *State) blocksAt(p *place, file node, start, end int64) (blocks []Block) {
	if p.view == nil {
		return s.blocksIn(file, start, end)
	}
	for e := range s.extentsBackward(file) {
		if e.end <= start {
			break
		}
		if b := s.stored(e.slot); e.offset < end {
			blocks = append(blocks, Block{
				ID: b.id, Generation: b.generation, Offset: e.offset, Length: e.end - e.offset,
				File: s.inodes.Get(file).fileID(), Slot: e.slot, Replication: s.attributesOf(file).replication,
			})
		}
	}
	slices.Reverse(blocks)
	return blocks
}

func (s *State) lastBlockAt(p *place) Block {
	if p.view == nil {
		return s.lastBlock(p.node)
	}
	if length := s.settledLength(p.node); length > 0 {
		return s.blocksAt(p, p.node, length-1, length)[0]
	}
	return Block{}
}
