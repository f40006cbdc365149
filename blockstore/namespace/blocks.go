package namespace

import (
	"iter"

	"github.com/sluice/sluice/blockstore/block"
)

// A storedBlock is a link in a file's list, which runs from its last block to its
// first. It has where it ends, not its length, so a file's length is one step away.
type storedBlock struct {
	id         block.ID
	generation uint64
	end        int64
	file       node
	previous   Slot
}

func (s *contents) stored(slot Slot) *storedBlock    { return s.blocks.Get(uint32(slot)) }
func (s *contents) editBlock(slot Slot) *storedBlock { return s.blocks.Edit(uint32(slot)) }

func (s *contents) endOf(slot Slot) int64 {
	if slot == 0 {
		return 0
	}
	return s.stored(slot).end
}

func (s *contents) slotsBackward(file node) iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for slot := s.inodes.Get(file).lastBlock(); slot != 0 && yield(slot); {
			slot = s.stored(slot).previous
		}
	}
}

// hashID suits block reports, which come in order of ID.
func (s *State) hashID(id block.ID) uint64 { return s.mixRuns(uint64(id)) }

func (s *State) hashBlock(slot uint32) uint64 { return s.hashID(s.blocks.Get(slot).id) }

func (s *State) slotOf(id block.ID) Slot {
	slot := s.blocksByID.First(s.hashID(id))
	for slot != 0 && s.blocks.Get(slot).id != id {
		slot = s.blocksByID.Next(slot)
	}
	return Slot(slot)
}

// Block is BlockAt for the block with that ID, if a file or a directory snapshot has it.
func (s *State) Block(id block.ID) (Block, bool) { return s.BlockAt(s.slotOf(id)) }

// BlockAt returns the block that has the slot now, if any, as its replicas should be.
// With directory snapshots about, it may be longer and more wanted than its file says.
func (s *State) BlockAt(slot Slot) (Block, bool) {
	if slot == 0 || slot >= s.SlotLimit() || s.stored(slot).id == 0 {
		return Block{}, false
	}
	b := s.blockAt(slot)
	if s.savedBlocks.Len()+len(s.tails) > 0 {
		b.Length, b.Replication = b.Length+s.tailOf(slot), s.wantedReplicas(slot)
	}
	return b, true
}

// blockAt returns a block as its file has it.
func (s *State) blockAt(slot Slot) Block {
	stored := s.stored(slot)
	in := s.inodes.Get(stored.file)
	offset := s.endOf(stored.previous)
	b := Block{
		ID: stored.id, Generation: stored.generation, Offset: offset, Length: stored.end - offset,
		File: in.fileID(), Slot: slot, Replication: s.attributes.Get(in.attributes).replication,
	}
	if in.isOpen() && in.lastBlock() == slot {
		l := s.open[b.File]
		b.State, b.NextGeneration, b.ReopenedAt = l.state, l.nextGeneration, l.reopenedAt
	}
	return b
}

func (s *State) blockOrNone(slot Slot) Block {
	if slot == 0 {
		return Block{}
	}
	return s.blockAt(slot)
}

func (s *State) lastBlock(file node) Block { return s.blockOrNone(s.inodes.Get(file).lastBlock()) }

// SlotLimit is greater than every slot in use.
func (s *State) SlotLimit() Slot { return Slot(s.blocks.Highest() + 1) }

// AllBlocks yields the blocks in the order of their slots. To let commands run
// in between, count up to SlotLimit with BlockAt instead.
func (s *State) AllBlocks() iter.Seq[Block] {
	return func(yield func(Block) bool) {
		for slot := range s.SlotLimit() {
			if b, ok := s.BlockAt(slot); ok && !yield(b) {
				return
			}
		}
	}
}

// PathOf returns the path of the file that has the block, else one in a directory
// snapshot, or "".
func (s *State) PathOf(id block.ID) string {
	switch slot := s.slotOf(id); {
	case slot == 0:
		return ""
	case s.isRemnant(s.stored(slot).file):
		return s.remnantPath(slot)
	default:
		return s.pathOf(s.stored(slot).file)
	}
}

// WasDeleted says whether this namespace allocated the block and no longer has
// it. Any other unknown block may belong to a history that a restored backup
// has lost, and must be kept.
func (s *State) WasDeleted(id block.ID) bool { return s.allocated(id) && s.slotOf(id) == 0 }

func (s *State) allocated(id block.ID) bool { return id.Sequence() < s.watermarks[id.Epoch()] }

func (t *transaction) newGeneration() uint64 {
	t.lastGeneration++
	return t.lastGeneration
}

func (t *transaction) report(kind ChangeKind, slot Slot) {
	b := t.stored(slot)
	t.result.Changes = append(t.result.Changes, Change{ID: b.id, Generation: b.generation, Slot: slot, Kind: kind})
}

// appendBlock leaves blocksByID to the caller.
func (s *State) appendBlock(file node, b BlockRef) Slot {
	in := s.inodes.Edit(file)
	last := in.lastBlock()
	in.content = s.blocks.Add(storedBlock{id: b.ID, generation: b.Generation, end: s.endOf(last) + b.Length, file: file, previous: last})
	return in.lastBlock()
}

func (t *transaction) dropLastBlock(file node) {
	in := t.inodes.Edit(file)
	slot := in.lastBlock()
	t.report(BlockRemoved, slot)
	in.content = uint32(t.stored(slot).previous)
	t.blocksByID.Remove(uint32(slot))
	t.blocks.Remove(uint32(slot))
}

// updateLast gives a file's last block a generation and a length.
func (t *transaction) updateLast(last *Block, generation uint64, length int64) {
	t.editBlock(last.Slot).generation = generation
	t.setEnd(last.Slot, last.Offset+length)
	t.report(BlockUpdated, last.Slot)
}

// finishLast is updateLast for good. An empty block has no use, and is dropped.
func (t *transaction) finishLast(last *Block, generation uint64, length int64) {
	if length == 0 {
		t.dropLastBlock(t.stored(last.Slot).file)
	} else {
		t.updateLast(last, generation, length)
	}
}

func checkLength(b *Block, length, least int64) error {
	if most := MaxFileLength - b.Offset; length < least || length > most {
		return ErrRefused.with("The length %d of %v is not between %d and %d", length, b.ID, least, most)
	}
	return nil
}
