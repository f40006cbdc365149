package namespace

import "github.com/sluice/sluice/blockstore/namespace/internal/paged"

// A node is an inode's place in memory. Zero is none.
type node = uint32

const root node = 1

// An inode is a file or directory, in 44 bytes.
type inode struct {
	id, modTime, accessTime int48
	mode                    Mode // with the flags below
	parent                  node
	left, right             node // siblings; see directory
	name                    paged.Name
	attributes              uint32
	content                 uint32 // a file's last Slot, a saved file's last savedBlock, or a directory's number
}

const (
	modeBits        Mode = Sticky | 0o777
	isSnapshottable Mode = 1 << 10
	isAbsent        Mode = 1 << 11 // this and the next two are for directory snapshots; see dirsnapshot_save.go
	isPartial       Mode = 1 << 12
	isSaved         Mode = 1 << 13
	isOpen          Mode = 1 << 14
	isDirectory     Mode = 1 << 15
)

func (in *inode) isDir() bool     { return in.mode&isDirectory != 0 }
func (in *inode) isOpen() bool    { return in.mode&isOpen != 0 }
func (in *inode) fileID() FileID  { return FileID(in.id.value()) }
func (in *inode) lastBlock() Slot { return Slot(in.content) }

type int48 [3]uint16

const maxInt48 = 1<<47 - 1

func packInt48(v int64) int48 { return int48{uint16(v), uint16(v >> 16), uint16(v >> 32)} }
func (p int48) value() int64  { return int64(p[0]) | int64(p[1])<<16 | int64(int16(p[2]))<<32 }

// attributes are what most inodes have in common with many others. Each
// combination is stored once.
type attributes struct {
	owner, group string
	blockSize    int64
	replication  int
	acl          packedACL
	xattrs       packedXAttrs
}

func (s *State) acquireAttributes(a attributes) uint32 {
	number := s.attributeNumbers[a]
	if number == 0 {
		number = s.attributes.Add(a)
		s.attributeNumbers[a] = number
	}
	return s.shareAttributes(number)
}

// shareAttributes is acquireAttributes for those that are stored, and hashes nothing.
func (s *State) shareAttributes(number uint32) uint32 {
	a, users := s.attributes.Get(number), s.attributeUsers.Edit(number)
	s.extraBytes += a.extraBytes(*users+1) - a.extraBytes(*users)
	*users++
	return number
}

func (s *State) releaseAttributes(number uint32) {
	a, users := s.attributes.Get(number), s.attributeUsers.Edit(number)
	s.extraBytes -= a.extraBytes(*users) - a.extraBytes(*users-1)
	if *users--; *users == 0 {
		delete(s.attributeNumbers, *a)
		s.attributes.Remove(number)
	}
}

func (s *contents) attributesOf(n node) *attributes {
	return s.attributes.Get(s.inodes.Get(n).attributes)
}

func (s *State) setAttributes(n node, a attributes) {
	in := s.edit(n)
	s.releaseAttributes(in.attributes)
	in.attributes = s.acquireAttributes(a)
}

func (s *contents) nameOf(n node) []byte { return s.names.Get(s.inodes.Get(n).name) }

// newInode makes an inode that is in no directory yet.
func (t *transaction) newInode(name string, mode Mode, a attributes) node {
	t.lastFile++
	in := inode{
		id:         packInt48(int64(t.lastFile)),
		modTime:    packInt48(t.now),
		mode:       mode,
		name:       t.names.Add([]byte(name)),
		attributes: t.acquireAttributes(a),
	}
	if in.isDir() {
		in.content = t.directories.Add(directory{})
	} else {
		in.accessTime = in.modTime
	}
	return t.inodes.Add(in)
}

func (t *transaction) touch(n node) { t.edit(n).modTime = packInt48(t.now) }

// free undoes newInode.
func (s *State) free(n node) {
	in := *s.inodes.Get(n)
	if in.isDir() {
		s.directories.Remove(in.content)
	}
	s.names.Remove(in.name)
	s.releaseAttributes(in.attributes)
	s.inodes.Remove(n)
}

func (s *contents) status(n node) Status {
	in := s.inodes.Get(n)
	a := s.attributes.Get(in.attributes)
	st := Status{
		ID: in.fileID(), IsDir: in.isDir(), Open: in.isOpen(), Mode: in.mode & modeBits, HasACL: a.acl != "",
		Owner: a.owner, Group: a.group, BlockSize: a.blockSize, Replication: a.replication,
		ModTime: in.modTime.value(), AccessTime: in.accessTime.value(),
	}
	switch {
	case in.isPartial():
		st.Children = int(*s.formerChildren.Get(in.content))
	case st.IsDir:
		st.Children, st.Snapshottable = int(s.directories.Get(in.content).children), in.mode&isSnapshottable != 0
	case in.isSaved():
		st.Length = s.savedEnd(in.content)
	default:
		st.Length = s.endOf(in.lastBlock())
	}
	return st
}
