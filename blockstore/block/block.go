// Package block names the blocks that files are made of, and their replicas.
package block

import "strconv"

// An ID names a block for ever. It is an epoch and a sequence number within
// that epoch. The top bit is clear, because Hadoop's clients take a negative ID
// for an erasure-coded group.
//
// Each NameNode that comes to lead starts a new epoch, drawn at random. One that
// was restored from a backup therefore neither reuses the IDs that it has
// forgotten nor mistakes their blocks for deleted ones.
type ID uint64

const (
	sequenceBits = 36

	// MaxEpoch is the greatest epoch. The least is 1, so that no ID is zero.
	MaxEpoch = 1<<(63-sequenceBits) - 1

	// MaxSequence is the last sequence number of an epoch.
	MaxSequence = 1<<sequenceBits - 1
)

// NewID returns the ID with the given parts.
func NewID(epoch uint32, sequence uint64) ID { return ID(uint64(epoch)<<sequenceBits | sequence) }

// Epoch returns the epoch in which the block was allocated.
func (id ID) Epoch() uint32 { return uint32(id >> sequenceBits) }

// Sequence returns the block's number within its epoch.
func (id ID) Sequence() uint64 { return uint64(id) & MaxSequence }

// String spells the ID as HDFS does.
func (id ID) String() string { return "blk_" + strconv.FormatUint(uint64(id), 10) }

// A Replica is what one DataNode holds of a block.
type Replica struct {
	ID ID

	// Generation rises whenever a writer reopens the block, which exposes the
	// replicas that were left behind.
	Generation uint64

	Length int64

	// Finalized is false from when a writer opens the replica until it has
	// closed it, also across a crash.
	Finalized bool
}
