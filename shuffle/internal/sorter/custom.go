package sorter

import (
	"slices"

	"github.com/sluice/sluice/shuffle/internal/slots"
)

// sortCustom sorts entries in an order that only comparisons reveal. It sorts
// blocks that fit in the cache and merges them, so it loads each key twice.
func (b *Buffer) sortCustom(entries, spare []Entry, keys slots.Slots) {
	var blocks [][]Entry
	for block := range slices.Chunk(entries, cachedRecords) {
		for i, e := range block {
			b.Prefetch(block, i)
			keys.Load(i, b.key(e))
			block[i].word = uint64(i)
		}
		slices.SortFunc(block, func(x, y Entry) int { return keys.Compare(int(x.word), int(y.word)) })
		blocks = append(blocks, block)
	}
	if len(blocks) > 1 {
		b.mergeBlocks(spare[:len(entries)], blocks, keys)
		copy(entries, spare)
	}
}

// mergeBlocks plays a tournament in the shape of a binary heap, whose leaves are
// the blocks. A block's slot holds its first key.
func (b *Buffer) mergeBlocks(dst []Entry, blocks [][]Entry, keys slots.Slots) {
	winners := make([]int, 2*len(blocks))
	play := func(node int) {
		x, y := winners[2*node], winners[2*node+1]
		if len(blocks[x]) == 0 || len(blocks[y]) > 0 && keys.Compare(x, y) > 0 {
			x = y
		}
		winners[node] = x
	}
	for i, block := range blocks {
		keys.Load(i, b.key(block[0]))
		winners[len(blocks)+i] = i
	}
	for node := len(blocks) - 1; node > 0; node-- {
		play(node)
	}
	for i := range dst {
		winner := winners[1]
		rest := blocks[winner][1:]
		dst[i], blocks[winner] = blocks[winner][0], rest
		if len(rest) > 0 {
			b.prefetchKey(rest[min(1, len(rest)-1)], 0)
			keys.Load(winner, b.key(rest[0]))
		}
		for node := (len(blocks) + winner) / 2; node > 0; node /= 2 {
			play(node)
		}
	}
}
