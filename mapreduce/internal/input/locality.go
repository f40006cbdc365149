package input

import (
	"iter"
	"maps"
	"slices"
	"sort"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/block"
)

// A Locator knows which nodes hold the pieces of files on a cluster. It is
// quickest with pieces that come in order. The zero value is ready to use.
type Locator struct {
	// SeveralDisks says that blocks on the same nodes may be on different disks.
	SeveralDisks bool

	file   File
	blocks []blockstore.Block
}

// stretches cuts a piece at the ends of blocks, and yields each part's block.
func (l *Locator) stretches(piece Piece) iter.Seq2[Piece, blockstore.Block] {
	if l.file != piece.File {
		l.file, l.blocks = piece.File, piece.Blocks.List()
	}
	first := sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].Offset+l.blocks[i].Length > piece.Start })
	return func(yield func(Piece, blockstore.Block) bool) {
		for _, b := range l.blocks[first:] {
			if b.Offset >= piece.End || !yield(Piece{piece.File, max(piece.Start, b.Offset), min(piece.End, b.Offset+b.Length)}, b) {
				return
			}
		}
	}
}

// nodesOf returns the IDs of a block's nodes, in order.
func nodesOf(b blockstore.Block) []string {
	nodes := make([]string, len(b.Nodes))
	for i, node := range b.Nodes {
		nodes[i] = node.ID
	}
	slices.Sort(nodes)
	return nodes
}

// MainBlock returns the block that has the most of a split, or zero.
func (l *Locator) MainBlock(split Split) (id block.ID) {
	var most int64
	for _, piece := range split {
		for part, b := range l.stretches(piece) {
			if part.End-part.Start > most {
				id, most = b.ID, part.End-part.Start
			}
		}
	}
	return id
}

// Holders returns the IDs of the nodes that hold most of a split, in order.
func (l *Locator) Holders(split Split) []string {
	held, most := map[string]int64{}, int64(0)
	for _, piece := range split {
		for part, b := range l.stretches(piece) {
			for _, node := range b.Nodes {
				held[node.ID] += part.End - part.Start
				most = max(most, held[node.ID])
			}
		}
	}
	maps.DeleteFunc(held, func(_ string, bytes int64) bool { return bytes < most-most/10 })
	return slices.Sorted(maps.Keys(held))
}

// Divide cuts a split wherever its blocks' nodes change, so that each part can
// be read on any node that holds it. With several disks it also cuts before each
// large block, so that a part is on one of them. No part is smaller than least.
func (l *Locator) Divide(split Split, least int64) (parts []Split) {
	const leastForDisk = 16 << 20 // smaller ones are not worth a task each
	start, at, size := int64(0), int64(0), split.Size()
	var current []string
	for _, piece := range split {
		for part, b := range l.stretches(piece) {
			nodes, offset := nodesOf(b), at+part.Start-piece.Start
			moves := !slices.Equal(nodes, current) || l.SeveralDisks && b.Length >= leastForDisk
			whole := piece.Divisible() || part.Start == 0
			if moves && whole && offset-start >= least && size-offset >= least {
				parts, start = append(parts, split.slice(start, offset)), offset
			}
			current = nodes
		}
		at += piece.End - piece.Start
	}
	return append(parts, split.slice(start, size))
}

// slice returns the split's bytes from start up to end.
func (s Split) slice(start, end int64) (part Split) {
	for _, piece := range s {
		size := piece.End - piece.Start
		if start < size && end > 0 {
			part = append(part, Piece{piece.File, piece.Start + max(start, 0), piece.Start + min(end, size)})
		}
		start, end = start-size, end-size
	}
	return part
}
