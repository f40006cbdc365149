// Package fsck finds the files whose blocks are lost, damaged or short of replicas.
//
// It asks only the NameNode, for listings with block locations, so it works on a
// real HDFS too. It reads no data: it knows of the damage that has been reported.
// It changes nothing, and the tree may change while it runs.
package fsck

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"slices"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/vfs"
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
}

// Check examines a file, or the tree under a directory, and shows each file to visit.
func Check(ctx context.Context, client *blockstore.Client, path string, visit func(File)) (Report, error) {
	root, err := client.Stat(ctx, path)
	if err != nil {
		return Report{}, err
	}
	c := checker{client: client, visit: visit, report: Report{Path: root.Path(), Skipped: []string{}}}
	// Locations include nodes that have only just gone, in case they come back.
	if nodes, err := client.LiveNodes(ctx); err == nil {
		c.live = map[string]bool{}
		for _, node := range nodes {
			c.live[node.ID] = true
		}
	} else if !errors.Is(err, fs.ErrPermission) {
		return Report{}, err
	}
	err = c.walk(ctx, root, client.ListBlocks(ctx, root.Path()))
	return c.report, err
}

type listing = iter.Seq2[*blockstore.FileInfo, error]

type checker struct {
	client *blockstore.Client
	visit  func(File)
	live   map[string]bool // nil if the NameNode does not say
	report Report
}

func (c *checker) walk(ctx context.Context, root *blockstore.FileInfo, entries listing) error {
	if root.IsDir() {
		c.report.Directories++
	}
	below := func(info *blockstore.FileInfo) listing {
		if !info.IsDir() {
			return nil
		}
		return c.client.ListBlocks(ctx, info.Path())
	}
	for branch, err := range vfs.Branches(entries, below) {
		switch info := branch.Entry; {
		case errors.Is(err, fs.ErrNotExist): // removed meanwhile
		case errors.Is(err, fs.ErrPermission):
			c.report.Skipped = append(c.report.Skipped, root.Path())
		case err != nil:
			return err
		case info.IsDir():
			if err := c.walk(ctx, info, branch.Below); err != nil {
				return err
			}
		default:
			c.visit(c.judge(info))
		}
	}
	return nil
}

func (c *checker) judge(info *blockstore.FileInfo) File {
	file := File{Path: info.Path(), Bytes: info.Size(), Replication: info.Replication()}
	c.report.Files++
	c.report.Bytes += file.Bytes
	for _, b := range info.Blocks() {
		b.Nodes = slices.DeleteFunc(b.Nodes, func(node blockstore.Node) bool { return c.live != nil && !c.live[node.ID] })
		verdict := Block{ID: b.ID.String(), Bytes: b.Length, State: stateOf(b, file.Replication), Replicas: []Replica{}}
		for _, node := range b.Nodes {
			verdict.Replicas = append(verdict.Replicas, Replica{Address: node.Address, Rack: node.Rack})
		}
		file.BlockList = append(file.BlockList, verdict)
		file.add(verdict.State)
		c.report.add(verdict.State)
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
