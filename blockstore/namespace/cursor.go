package namespace

import "iter"

// A cursor is a stack of the nodes that are yet to be visited, each followed by
// its right side.
type cursor []node

// pushLeftEdge is told whether n may be outside of what has been fetched.
func (s *contents) pushLeftEdge(c cursor, n node, unfetched bool) cursor {
	for ; n != 0; n = s.inodes.Get(n).left {
		if unfetched && !s.isLandmark(n) {
			s.fetch(n)
			unfetched = false
		}
		c = append(c, n)
	}
	return c
}

func (s *contents) pop(c cursor) (node, cursor) {
	n := c[len(c)-1]
	return n, s.pushLeftEdge(c[:len(c)-1], s.inodes.Get(n).right, s.isLandmark(n))
}

// isLandmark is true of one node in 256, which lie above all the others in a treap.
// So they cut a large directory into subtrees that fit the processor's cache.
func (s *contents) isLandmark(n node) bool { return s.priority(n)>>56 == 0xff }

// fetch brings a part of a treap into the cache, with its names and last blocks.
// To go through it in order would wait for one miss after another, unless its files
// were made in that order. Level by level, the misses overlap.
//
//go:noinline
func (s *contents) fetch(top node) (unused uint32) {
	var queue [1024]node
	queue[0] = top
	length := 1
	for i := 0; i < length && length < len(queue)-1; i++ {
		in := s.inodes.Get(queue[i])
		queue[length] = in.left
		length += int((uint64(in.left) + 1<<32 - 1) >> 32) // a branch would wait for the miss
		queue[length] = in.right
		length += int((uint64(in.right) + 1<<32 - 1) >> 32)
	}
	for _, n := range queue[:length] {
		in := s.inodes.Get(n)
		if name := s.names.Get(in.name); len(name) > 0 {
			unused += uint32(name[0])
		}
		if in.content != 0 && in.mode&(isDirectory|isSaved) == 0 {
			unused += s.stored(in.lastBlock()).file
		}
	}
	return unused
}

// cursorAfter fills an empty cursor with the entries of dir that follow name.
func (s *contents) cursorAfter(c cursor, dir node, name []byte) cursor {
	for n := s.directoryOf(dir).top; n != 0; {
		if in := s.inodes.Get(n); len(name) == 0 || before(name, s.names.Get(in.name)) {
			c, n = append(c, n), in.left
		} else {
			n = in.right
		}
	}
	return c
}

// childrenAfter yields the entries of dir that follow name, or all if it is empty.
func (s *contents) childrenAfter(dir node, name []byte) iter.Seq[node] {
	return func(yield func(node) bool) {
		for c := s.cursorAfter(make(cursor, 0, 64), dir, name); len(c) > 0; {
			var n node
			if n, c = s.pop(c); !yield(n) {
				return
			}
		}
	}
}

// subtree yields top and all below it, each directory just before its entries,
// which are in order. The caller may free a node that it has been given.
func (s *contents) subtree(top node) iter.Seq[node] {
	return func(yield func(node) bool) {
		c := make(cursor, 0, 64)
		for n := top; ; n, c = s.pop(c) {
			if s.inodes.Get(n).isDir() {
				c = s.pushLeftEdge(c, s.directoryOf(n).top, s.directoryOf(n).children > 16)
			}
			if !yield(n) || len(c) == 0 {
				return
			}
		}
	}
}
