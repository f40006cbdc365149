package namenode

import (
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// ErrSafeMode means that a [Tree] cannot be changed now. Try again later.
var ErrSafeMode = errors.New("the NameNode is in safe mode")

// A Tree is the file system with one user's permissions, for an [Extension]. Its
// errors match [fs.ErrExist], [fs.ErrNotExist], [fs.ErrPermission] and
// [ErrSafeMode]. Like a client's, its changes wait for a few seconds for a
// NameNode that has just started.
type Tree struct {
	n    *NameNode
	call *hadoop.Call
}

// An Entry is a file or a directory. Its ID lasts through renames, and is never reused.
type Entry struct {
	Name    string
	ID      uint64
	ModTime time.Time
}

func entryNamed(name string, status namespace.Status) Entry {
	return Entry{name, uint64(status.ID), time.UnixMilli(status.ModTime)}
}

// As returns the tree as a user sees it.
func (n *NameNode) As(user string) Tree { return Tree{n, &hadoop.Call{User: user}} }

// MkdirAll makes a directory and its parents, unless it is there. The umask is 022,
// unless a default ACL overrules it.
func (t Tree) MkdirAll(path string, mode fs.FileMode) error {
	command := &namespace.Mkdirs{Path: path, Mode: namespace.Mode(mode.Perm() &^ 0o022), CreateParent: true}
	return treeError(t.n.makeDirectory(t.n.halted, t.call, command, &hadooppb.Permission{Mode: new(uint32(mode.Perm()))}))
}

// Rename never replaces anything.
func (t Tree) Rename(from, to string) error {
	return treeError(t.n.change(t.n.halted, t.call, &namespace.Rename2{Source: from, Target: to}))
}

// RemoveAll passes the trash by. A missing path is no error.
func (t Tree) RemoveAll(path string) error {
	return treeError(t.n.change(t.n.halted, t.call, &namespace.Delete{Path: path, Recursive: true}))
}

// Stat describes a path.
func (t Tree) Stat(name string) (Entry, error) {
	status, err := t.n.statusOf(t.call, name)
	return entryNamed(path.Base(name), status), err
}

// List returns the entries of a directory.
func (t Tree) List(dir string) (entries []Entry, err error) {
	caller := t.n.caller(t.call)
	for after := ""; ; {
		t.n.mu.RLock()
		page, err := t.n.state.List(caller, dir, after, listingPage, false)
		t.n.mu.RUnlock()
		for _, entry := range page.Entries {
			entries = append(entries, entryNamed(entry.Name, entry.Status))
		}
		if after = page.Next; !page.More {
			return entries, exception(err)
		}
	}
}

func treeError(_ namespace.Result, err error) error {
	if hadoop.ClassOf(err) == hadoop.SafeMode {
		return safeModeError{err}
	}
	return exception(err)
}

// A safeModeError keeps the message, which says what the NameNode waits for.
type safeModeError struct{ error }

func (e safeModeError) Unwrap() []error { return []error{ErrSafeMode, e.error} }
