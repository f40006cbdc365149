package namespace

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/sluice/sluice/blockstore/block"
)

// hiddenModes gives the flags of each shape that a hiddenRecord can have.
var hiddenModes = [...]Mode{isSaved, isSaved | isAbsent, isSaved | isDirectory | isPartial, isSaved | isDirectory, remnantShape: 0}

const remnantShape = 4

func (c *recordCodec) history(position, nextNumber *uint32) {
	unsigned(&c.codec, position)
	unsigned(&c.codec, nextNumber)
}

func (c *recordCodec) hidden(shape *uint8, f *inodeFields, formerChildren *uint32) {
	unsigned(&c.codec, shape)
	c.inode(directoryRecord, f)
	unsigned(&c.codec, formerChildren)
}

func (c *recordCodec) savedBlock(id *block.ID, length *int64) {
	delta(&c.codec, id, &c.lastBlock.ID)
	signed(&c.codec, length)
}

func (c *recordCodec) taken(name *[]byte, number *uint32) {
	c.bytes(name)
	unsigned(&c.codec, number)
}

// A placedHistory has the position of its directory among the live inodes, from 1.
type placedHistory struct {
	history
	position uint32
}

func (w *snapshotWriter) writeHistories(all []placedHistory) {
	s := w.from
	var remnants []Slot
	for _, h := range all {
		w.start(historyRecord).history(&h.position, &h.nextNumber)
		for n := range s.subtree(h.folder) {
			if w.writeHidden(n); s.inodes.Get(n).isDir() {
				continue
			}
			for _, e := range slices.Backward(slices.Collect(s.extentsBackward(n))) {
				b, length := s.stored(e.slot), e.end-e.offset
				if w.start(savedBlockRecord).savedBlock(&b.id, &length); s.isRemnant(b.file) {
					remnants = append(remnants, e.slot)
				}
			}
		}
		for _, t := range h.taken {
			name := s.nameOf(t.root)
			w.start(takenRecord).taken(&name, &t.number)
		}
	}
	slices.SortFunc(remnants, func(a, b Slot) int { return cmp.Compare(s.stored(a).id, s.stored(b).id) })
	for _, slot := range slices.Compact(remnants) {
		w.writeHidden(s.stored(slot).file)
		w.writeContents(s.stored(slot).file)
	}
}

func (w *snapshotWriter) writeHidden(n node) {
	in, f := w.from.inodes.Get(n), w.fieldsOf(n)
	shape, formerChildren := uint8(slices.Index(hiddenModes[:], in.mode&^(modeBits|isOpen))), uint32(0)
	if in.isPartial() {
		formerChildren = *w.from.formerChildren.Get(in.content)
	}
	w.start(hiddenRecord).hidden(&shape, &f, &formerChildren)
}

// loadedHistories is what a loader keeps until blocks and names can be looked up.
type loadedHistories struct {
	liveInodes node
	home       node // of the history that is being read
	savedFile  node // the one that saved blocks would belong to
	savedIDs   []block.ID
	snapshots  []loadedSnapshot
}

type loadedSnapshot struct {
	home   node
	name   string
	number uint32
}

func (l *loader) readHistory() {
	s := l.s
	var dir node
	var h history
	l.history(&dir, &h.nextNumber)
	l.liveInodes = cmp.Or(l.liveInodes, s.inodes.Highest())
	inRange := dir > l.home && dir <= l.liveInodes && h.nextNumber <= math.MaxInt32 && len(s.histories) < MaxSnapshottable
	if l.expect(inRange && len(l.unfilled) == 0, "a history in range, after a whole tree") &&
		l.expect(s.inodes.Get(dir).isDir() && s.snapshottableOver(dir) == 0, "a directory for the history, in no other") {
		l.home, l.file, l.savedFile, s.histories[dir] = dir, 0, 0, h
		s.inodes.Edit(dir).mode |= isSnapshottable
		s.countSnapshottable(dir, 1)
	}
}

func (l *loader) readHidden() {
	s := l.s
	var shape uint8
	var f inodeFields
	var formerChildren uint32
	l.hidden(&shape, &f, &formerChildren)
	if !l.expect(l.home != 0 && int(shape) < len(hiddenModes), "a history for the hidden inode") {
		return
	}
	n := l.addInode(&f, hiddenModes[shape])
	if n == 0 {
		return
	}
	in, h := s.inodes.Edit(n), s.histories[l.home]
	s.countHidden(in, 1)
	switch l.file, l.savedFile = 0, 0; {
	case h.folder == 0:
		l.expect(in.isDir() && !in.isPartial(), "the folder of snapshots first")
		in.parent, h.folder = l.home, n
		s.histories[l.home] = h
	case shape == remnantShape:
		l.expect(len(l.unfilled) == 0, "remnants after the snapshots")
		l.file = n
	default:
		l.place(n, f.name)
		if hiddenModes[shape] == isSaved {
			l.savedFile = n
		}
	}
	if in.isPartial() {
		*s.formerChildren.Edit(in.content) = formerChildren
	}
	if f.children > 0 && l.expect(in.isDir(), "entries only in a directory") {
		l.unfilled = append(l.unfilled, unfilledDirectory{dir: n, missing: f.children})
	}
}

func (l *loader) readSavedBlock() {
	var id block.ID
	var length int64
	if l.savedBlock(&id, &length); !l.expect(l.savedFile != 0, "a saved file for the block") {
		return
	}
	if offset := l.s.settledLength(l.savedFile); l.expect(length > 0 && length <= MaxFileLength-offset, "a saved block's length in range") {
		file := l.s.inodes.Edit(l.savedFile)
		file.content = l.s.savedBlocks.Add(savedBlock{end: offset + length, previous: file.content, file: l.savedFile, home: l.home})
		l.savedIDs = append(l.savedIDs, id)
	}
}

func (l *loader) readTaken() {
	var name []byte
	var number uint32
	l.taken(&name, &number)
	l.snapshots = append(l.snapshots, loadedSnapshot{l.home, string(name), number})
	l.expect(l.home != 0, "a history for the snapshot")
}

func (l *loader) readTail(previous recordKind) {
	var length int64
	signed(&l.codec, &length)
	if l.expect(previous == blockRecord && length > 0 && length <= MaxFileLength, "a tail in range, after its block") {
		l.s.setTail(l.s.inodes.Get(l.file).lastBlock(), length)
	}
}

// isListed is false of the root, of remnants and of the folders of snapshots.
func (s *contents) isListed(n node) bool {
	in := s.inodes.Get(n)
	return in.parent != 0 && (!in.isSaved() || s.inodes.Get(in.parent).isSaved())
}

// linkHistories needs the indexes.
func (l *loader) linkHistories() error {
	s := l.s
	for _, snapshot := range l.snapshots {
		h := s.histories[snapshot.home]
		top := s.child(h.folder, snapshot.name)
		rises := snapshot.number < h.nextNumber && (len(h.taken) == 0 || snapshot.number > h.taken[len(h.taken)-1].number)
		if !rises || top == 0 || !s.inodes.Get(top).isPartial() {
			return errors.New("a directory snapshot is out of order, or has no root")
		}
		h.taken = append(h.taken, taken{top, snapshot.number})
		s.histories[snapshot.home] = h
	}
	for _, h := range s.histories {
		if h.folder == 0 || int(s.directoryOf(h.folder).children) != len(h.taken) {
			return errors.New("a history does not list its snapshots")
		}
	}
	var held []Slot
	for i, id := range l.savedIDs {
		link := uint32(i + 1)
		saved := s.savedBlocks.Edit(link)
		b, _ := s.Block(id)
		if b.Length < saved.end-s.savedEnd(saved.previous) {
			return errors.New("a directory snapshot has bytes that no block holds")
		}
		if !s.isHeld(b.Slot) {
			held = append(held, b.Slot)
		}
		saved.slot = b.Slot
		s.savedBySlot.Add(link)
	}
	for _, slot := range held {
		s.tally(slot, s.snapshottableOver(s.stored(slot).file), 1)
	}
	return nil
}
