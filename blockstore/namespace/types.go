package namespace

import "github.com/sluice/sluice/blockstore/block"

// A Caller is the user on whose behalf a command or query runs.
type Caller struct {
	User   string
	Groups []string

	// Superuser passes every permission check. No name does so by itself, not
	// even [State.Superuser]: the leader decides.
	Superuser bool
}

// Mode holds the nine permission bits and [Sticky]. Commands ignore other bits.
type Mode uint16

// Sticky lets only their owners, and the directory's, remove its entries.
const Sticky Mode = 0o1000

// Access is a set of rights, with the values of HDFS's FsAction.
type Access uint8

const (
	Execute Access = 1 << iota
	Write
	Read
)

// A FileID names a file or directory wherever it moves. It is never zero and
// never used again.
type FileID uint64

// Status describes a file or directory. Times are milliseconds since 1970.
type Status struct {
	ID            FileID
	IsDir         bool
	Open          bool // a file that has a writer or is in recovery
	HasACL        bool // one that says more than the mode
	Snapshottable bool
	Mode          Mode
	Owner, Group  string
	ModTime       int64
	AccessTime    int64
	Length        int64 // with as much of an unfinished block as its writer has reported
	BlockSize     int64
	Replication   int
	Children      int
}

// A Slot is a small number, from 1 up, that a block has while it lives, so that
// callers can keep facts about blocks in a flat array. Slots are used again,
// and [Load] assigns them afresh: they must never enter the log.
type Slot uint32

// BlockState says whether a block may still change. Only the last block of an
// open file can be other than BlockComplete.
type BlockState uint8

const (
	// BlockComplete has its final length, which is not zero, and generation.
	BlockComplete BlockState = iota
	// BlockUnderConstruction is being written. Its length is a lower bound.
	BlockUnderConstruction
	// BlockRecovering has lost its writer and awaits [FinishRecovery].
	BlockRecovering
	// BlockTruncating awaits [FinishRecovery] too. Its length is already the one
	// that its replicas must be cut to.
	BlockTruncating
)

// A Block describes one block of a file. The zero Block stands for none.
type Block struct {
	ID          block.ID
	Generation  uint64
	Offset      int64 // in the file
	Length      int64
	File        FileID
	Slot        Slot
	Replication int // how many replicas are wanted
	State       BlockState

	// NextGeneration is the latest generation that was reserved for an
	// unfinished block, by its writer or for its recovery. Zero if none was.
	NextGeneration uint64

	// ReopenedAt is the length that an unfinished block had before it was
	// appended to. No writer and no recovery may end it with less.
	ReopenedAt int64
}

// ChangeKind says what a command did to a block.
type ChangeKind uint8

const (
	BlockAdded         ChangeKind = iota + 1
	BlockRemoved                  // its slot is free from now on
	BlockUpdated                  // its state or generation changed, and perhaps its length
	ReplicationChanged            // another number of replicas is wanted
)

// A Change tells of one block that a command touched.
type Change struct {
	ID         block.ID
	Generation uint64 // after the change
	Slot       Slot
	Kind       ChangeKind
}

// A Result is the answer to a command. Each command says which fields it sets.
type Result struct {
	// OK is the boolean that HDFS answers with. It is true after every command
	// that succeeds and does not say otherwise.
	OK bool

	Status Status
	Block  Block
	Name   string // of a directory snapshot

	// Changes are in the order in which they happened: one command may free a
	// slot and use it again. A repeated command has none.
	Changes []Change
}

// A Listing is one page of a directory, in HDFS's order: by signed bytes.
type Listing struct {
	Entries []DirEntry
	More    bool
	Next    string // if there is more, the name to start after
}

// A DirEntry is one line of a [Listing].
type DirEntry struct {
	Name string // empty if the listed path is a file
	Status
	Blocks []Block // only if asked for
}

// FileBlocks is the part of a file's block list that a reader asked for.
type FileBlocks struct {
	Status Status
	Blocks []Block
	Last   Block // the file's last block, whatever the range
}

// A Summary totals a subtree, its top and its snapshots included.
type Summary struct {
	Files, Directories int64
	Length             int64
	SpaceConsumed      int64 // with all replicas; an unfinished block counts as full
	Quota              Quota

	// InSnapshots is the part of the above that only snapshots have.
	InSnapshots struct{ Files, Directories, Length, SpaceConsumed int64 }
}

// QuotaUsage is a directory's quota, and what counts against it.
type QuotaUsage struct {
	Quota        Quota
	Names, Bytes int64
}

// An OpenFile is a file that has a writer or is in recovery.
type OpenFile struct {
	ID     FileID
	Holder string // empty while in recovery
	Last   Block
}

// Counts sizes the namespace. The root counts as a directory.
type Counts struct {
	Files, Directories, Blocks, OpenFiles int64
}
