// Package fsck finds the files whose blocks are lost, damaged or short of replicas.
//
// [Check] asks only the NameNode, for listings with block locations, so it works
// on a real HDFS too. It reads no data: it knows of the damage that has been
// reported. [Verify] has the DataNodes read theirs. Neither changes a file, and the
// tree may change while they run.
package fsck

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/sluice/sluice/blockstore"
)

// A State is the health of a block.
type State string

// The states.
const (
	Healthy         State = "healthy"
	UnderReplicated State = "under-replicated" // readable, but with fewer replicas than it should have
	Corrupt         State = "corrupt"          // every replica is damaged
	Missing         State = "missing"          // no live node has a replica
	Open            State = "open"             // being written, and not judged
)

// Counts are numbers of blocks.
type Counts struct {
	Blocks          int64 `json:"blocks"`
	UnderReplicated int64 `json:"under_replicated"`
	Corrupt         int64 `json:"corrupt"`
	Missing         int64 `json:"missing"`
}

// Damaged reports whether any block cannot be read.
func (c Counts) Damaged() bool { return c.Corrupt+c.Missing > 0 }

func (c *Counts) add(state State) {
	c.Blocks++
	switch state {
	case UnderReplicated:
		c.UnderReplicated++
	case Corrupt:
		c.Corrupt++
	case Missing:
		c.Missing++
	}
}

// A File is the verdict on one file.
type File struct {
	Path        string `json:"path"`
	Bytes       int64  `json:"bytes"`
	Replication int    `json:"replication"`
	Counts
	BlockList []Block `json:"block_list,omitempty"`
}

// A Block is the verdict on one block.
type Block struct {
	ID       string    `json:"id"`
	Bytes    int64     `json:"bytes"`
	State    State     `json:"state"`
	Replicas []Replica `json:"replicas"`
}

// A Replica says where a copy of a block is.
type Replica struct {
	Address string `json:"address"`
	Rack    string `json:"rack"`
}

// A Report sums up a tree.
type Report struct {
	Path        string `json:"path"`
	Directories int64  `json:"directories"`
	Files       int64  `json:"files"`
	Bytes       int64  `json:"bytes"`
	Counts

	// Skipped names the directories that the user may not list.
	Skipped []string `json:"skipped_directories"`

	// Denied names the files that the user may not read, whose blocks are unknown.
	Denied []string `json:"skipped_files"`
}

// Check examines the files in a scope, and shows each to visit.
func Check(ctx context.Context, client *blockstore.Client, scope Scope, visit func(File)) (Report, error) {
	var c checker
	// Locations include nodes that have only just gone, in case they come back.
	if nodes, err := client.LiveNodes(ctx); err == nil {
		c.live = map[string]bool{}
		for _, node := range nodes {
			c.live[node.ID] = true
		}
	} else if !errors.Is(err, fs.ErrPermission) {
		return Report{}, err
	}
	report, err := walk(ctx, client, scope, func(info *blockstore.FileInfo, blocks []blockstore.Block) { visit(c.judge(info, blocks)) })
	report.Files, report.Bytes, report.Counts = c.files, c.bytes, c.counts
	return report, err
}

type checker struct {
	live         map[string]bool // nil if the NameNode does not say
	files, bytes int64
	counts       Counts
}

func (c *checker) judge(info *blockstore.FileInfo, blocks []blockstore.Block) File {
	file := File{Path: info.Path(), Bytes: info.Size(), Replication: info.Replication()}
	c.files++
	c.bytes += file.Bytes
	for _, b := range blocks {
		b.Nodes = slices.DeleteFunc(b.Nodes, func(node blockstore.Node) bool { return c.live != nil && !c.live[node.ID] })
		verdict := Block{ID: b.ID.String(), Bytes: b.Length, State: stateOf(b, file.Replication), Replicas: []Replica{}}
		for _, node := range b.Nodes {
			verdict.Replicas = append(verdict.Replicas, Replica{Address: node.Address, Rack: node.Rack})
		}
		file.BlockList = append(file.BlockList, verdict)
		file.add(verdict.State)
		c.counts.add(verdict.State)
	}
	return file
}

func stateOf(b blockstore.Block, replication int) State {
	switch {
	case b.Open:
		return Open
	case len(b.Nodes) == 0:
		return Missing
	case b.Corrupt:
		return Corrupt
	case len(b.Nodes) < replication:
		return UnderReplicated
	}
	return Healthy
}
