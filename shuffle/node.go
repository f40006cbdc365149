package shuffle

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/blockstore/direct"
)

// Config configures [NewNode].
type Config struct {
	// Memory is how many bytes of runs stay in memory. Zero spills them all.
	Memory int64

	// SortBuffer bounds the memory in which a collector sorts. Zero means all
	// of its arena.
	SortBuffer int

	// MaxRecord is the largest key plus value. A collector's arena holds at
	// least 256 KiB, and a merger's at least five times MaxRecord more.
	MaxRecord int

	Compression Compression
	Scratch     Scratch
	Queue       *direct.Queue
}

// Stats counts a node's work, that of failed attempts included.
type Stats struct {
	Runs            int64
	RawBytes        int64 // records put into runs
	CompressedBytes int64 // the part of RawBytes that LZ4 shrank
	SpilledBytes    int64 // written to scratch
	FetchedBytes    int64 // pulled by consumers, as stored
}

// A Node is the memory and scratch space that a machine's shuffles share.
type Node struct {
	config Config

	runs, raw, compressed, spilled, fetched atomic.Int64

	mu      sync.Mutex
	free    int64 // of config.Memory
	regions int
}

// NewNode returns a node that holds no runs.
func NewNode(config Config) *Node {
	return &Node{config: config, free: config.Memory}
}

// Stats returns the counts so far.
func (n *Node) Stats() Stats {
	return Stats{n.runs.Load(), n.raw.Load(), n.compressed.Load(), n.spilled.Load(), n.fetched.Load()}
}

// TooLarge returns the error for a record that is over limit. what names it.
func TooLarge(what string, limit int) error {
	return fmt.Errorf("%w: %s is over the limit of %s, a sixteenth of a task's memory; "+
		"give the job more memory or fewer workers", ErrRecordTooLarge, what, humanize.IBytes(uint64(limit)))
}

// reserve returns size bytes of the node's memory, or nil if they do not fit.
func (n *Node) reserve(size int64) *direct.Region {
	const maxRegions = 16384 // the kernel allows a process 65,530 mappings
	n.mu.Lock()
	defer n.mu.Unlock()
	if size > n.free || n.regions == maxRegions {
		return nil
	}
	region, err := direct.NewRegion(int(size))
	if err != nil {
		return nil // scratch will do
	}
	n.free -= size
	n.regions++
	return region
}

// trim shrinks a reserved region, and frees it at size zero.
func (n *Node) trim(region *direct.Region, size int64) {
	freed := int64(len(region.Bytes())) - size
	if size == 0 {
		region.Free()
	} else {
		region.Shrink(int(size))
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.free += freed
	if size == 0 {
		n.regions--
	}
}

// overflow returns how many of the coming bytes will not fit in memory.
func (n *Node) overflow(coming int64) int64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return max(0, coming-n.free)
}

// A forecast is what a store knows of the records it has yet to keep.
type forecast struct {
	bytes int64
	exact bool
}

// allocate returns size bytes of scratch. It refuses at once if the rest of
// the spills are certain not to fit.
func (n *Node) allocate(size int64, coming forecast) (Extent, error) {
	scratch := n.config.Scratch
	free, needed := scratch.Free(), max(size, n.overflow(coming.bytes))
	certain := coming.exact && n.config.Compression == CompressNone
	if size <= free && (needed <= free || !certain) {
		extent, err := scratch.Allocate(size)
		if !errors.Is(err, syscall.ENOSPC) {
			return extent, err
		}
		free = min(free, scratch.Free())
	}
	return nil, fmt.Errorf("%w in %s: about %s more is needed and %s is free; "+
		"free some space, choose another scratch directory or give the job more memory",
		ErrNoScratch, scratch, humanize.Bytes(uint64(needed)), humanize.Bytes(uint64(free)))
}
