package mount

import (
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// A place is a name, and the file that had it. A file that takes the name of
// another is thus a new inode to the kernel, and a late answer of the NameNode's
// disturbs no other node.
type place struct {
	parent *node
	name   string
	fileID uint64
}

// A node is an inode that the kernel knows. The tree's lock guards all but id and fileID.
type node struct {
	place
	id      uint64
	lookups uint64
	found   time.Time // when its name was last known to lead to it
	changed time.Time // when this mount last changed it, or a directory's entries
	file    *file     // while it is open
}

// A tree is the part of the namespace that the kernel holds. It does no I/O.
type tree struct {
	mu      sync.Mutex
	byID    map[uint64]*node
	byPlace map[place]*node
	lastID  uint64
}

func newTree(root string) *tree {
	top := &node{place: place{name: root}, id: fuse.FUSE_ROOT_ID}
	return &tree{byID: map[uint64]*node{top.id: top}, byPlace: map[place]*node{}, lastID: top.id}
}

func (t *tree) node(id uint64) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID[id]
}

// find returns the node at a place, or nil.
func (t *tree) find(p place) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byPlace[p]
}

func (t *tree) path(n *node) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var names []string
	for ; n != nil; n = n.parent {
		names = append(names, n.name)
	}
	slices.Reverse(names)
	return path.Join(names...)
}

// remember returns the node at a place, and counts a reference of the kernel's to it.
func (t *tree) remember(p place, asked time.Time) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.byPlace[p]
	if n == nil {
		t.lastID++
		n = &node{place: p, id: t.lastID}
		t.byID[n.id], t.byPlace[p] = n, n
	}
	n.lookups++
	n.found = asked
	return n
}

// confirm notes that a node still had its name.
func (t *tree) confirm(n *node, asked time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n.found = asked
}

// isFresh reports whether a node's name can be trusted to lead to it.
func (t *tree) isFresh(n *node) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return n.parent == nil || time.Since(n.found) < staleness
}

func (t *tree) forget(id, lookups uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := t.byID[id]; n != nil && n.parent != nil {
		if n.lookups -= lookups; n.lookups == 0 {
			delete(t.byID, id)
			t.vacate(n)
		}
	}
}

func (t *tree) vacate(n *node) {
	if t.byPlace[n.place] == n {
		delete(t.byPlace, n.place)
	}
}

// move renames the node at a place, if there is one.
func (t *tree) move(from place, parent *node, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := t.byPlace[from]; n != nil {
		t.vacate(n)
		n.parent, n.name = parent, name
		t.byPlace[n.place] = n
	}
}

// touch notes a change, which outdates all that the NameNode was asked before.
func (t *tree) touch(n *node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n.changed = time.Now()
}

// state returns how much longer to trust an answer about a node, and its file if it is open.
func (t *tree) state(n *node, asked time.Time) (time.Duration, *file) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if asked.Before(n.changed) {
		return 0, n.file
	}
	return max(staleness-time.Since(asked), 0), n.file
}

// fileOf returns nil unless there is a node and it is open.
func (t *tree) fileOf(n *node) *file {
	if n == nil {
		return nil
	}
	_, f := t.state(n, time.Time{})
	return f
}

// open counts a handle of a node, and returns their file, which is fresh for the first.
func (t *tree) open(n *node, fresh *file) *file {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n.file == nil {
		n.file = fresh
	}
	n.file.handles++
	return n.file
}

func (t *tree) release(n *node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n.file.handles--; n.file.handles == 0 {
		n.file = nil
	}
}

// A table gives things the numbers by which the kernel names them.
type table[T any] struct {
	mu    sync.Mutex
	items map[uint64]*T
	last  uint64
}

func (t *table[T]) add(item *T) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.items == nil {
		t.items = map[uint64]*T{}
	}
	t.last++
	t.items[t.last] = item
	return t.last
}

func (t *table[T]) get(number uint64) *T {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.items[number]
}

func (t *table[T]) remove(number uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.items, number)
}

func (t *table[T]) all() []*T {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.items))
}
