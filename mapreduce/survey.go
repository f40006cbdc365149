package mapreduce

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce/internal/input"
	"github.com/sluice/sluice/scheduler/dag"
)

// A survey is all that planning a job learns from file systems. A job that is
// planned again, for a cluster and then in each of its workers, keeps to it.
type survey struct {
	listings []input.Listing // in the order that the planner asks for them

	output      vfs.Path
	replication int

	// On a cluster: the others that the job uses, and where tasks write an [export].
	foreigners []foreigner
	drafts     vfs.Path

	// final says that the listings' splits are settled too.
	final bool
}

// list returns the files of a source.
func (p *planner) list(source Source) (*input.Listing, error) {
	if p.listed == len(p.survey.listings) {
		if p.replanning {
			return nil, errUnsteady
		}
		files, err := input.List(p.ctx, p.resolver, source.Paths)
		if err != nil {
			return nil, err
		}
		for i, file := range files {
			files[i].Whole = file.Size <= source.WholeUpTo
		}
		p.survey.listings = append(p.survey.listings, input.Listing{Files: files, Heap: input.HeapFor(p.ctx, files)})
	}
	p.listed++
	return &p.survey.listings[p.listed-1], nil
}

// split shares a listing's files, which have the given bytes, among tasks.
func (p *planner) split(listing *input.Listing, bytes int64, d demand) error {
	// Opening a file takes as long as reading this much of it.
	const openCost, leastSplit, waves = 32 << 10, 1 << 20, 4
	if p.survey.final {
		return nil
	}
	tasks := cmp.Or(p.options.Maps, p.tasks(bytes+openCost*int64(len(listing.Files)), leastSplit, waves, d))
	size := cmp.Or(p.options.SplitSize, max(ceilDiv(bytes, int64(tasks)), 1))
	if bytes/size > dag.MaxTasks {
		return fmt.Errorf("a split size of %d bytes makes over %d tasks; choose a larger one", size, dag.MaxTasks)
	}
	cut := input.Cut
	if p.splitByFile {
		cut = input.CutEach
	}
	listing.Splits = cut(listing.Files, size)
	if p.replanning && p.options.Maps == 0 && p.options.SplitSize == 0 {
		locator := input.Locator{SeveralDisks: p.severalDisks}
		var parts []input.Split
		for _, split := range listing.Splits {
			parts = append(parts, locator.Divide(split, max(leastSplit, size/32))...)
		}
		if len(parts) <= dag.MaxTasks { // beyond that, a map reads some blocks from other nodes
			listing.Splits = parts
		}
	}
	return nil
}

// near returns, for a cluster's master, the nodes that hold each split, and its
// main block if that may be on any of several disks.
func (p *planner) near(splits []input.Split) (nodes [][]int32, blocks []uint64) {
	if p.replanning && !p.survey.final {
		var locator input.Locator
		for _, split := range splits {
			if len(split) > 0 && p.survey.numberOf(split[0].Path.FS) > 0 {
				split = nil // no node is near
			}
			if nodes = append(nodes, p.holders(locator.Holders(split))); p.severalDisks {
				blocks = append(blocks, uint64(locator.MainBlock(split)))
			}
		}
	}
	return nodes, blocks
}

// holders returns the nodes' numbers in the graph, to which it adds those that are new.
func (p *planner) holders(nodes []string) (numbers []int32) {
	if p.holderNumbers == nil {
		p.holderNumbers = map[string]int32{}
	}
	for _, node := range nodes {
		if _, known := p.holderNumbers[node]; !known {
			p.holderNumbers[node], p.job.Graph.Holders = int32(len(p.job.Graph.Holders)), append(p.job.Graph.Holders, node)
		}
		numbers = append(numbers, p.holderNumbers[node])
	}
	return numbers
}

// output prepares for tasks to write to dir.
func (p *planner) output(dir string) error {
	if !p.replanning {
		if err := p.surveyOutput(dir); err != nil {
			return err
		}
	}
	if !p.survey.output.IsLocal() {
		p.window = int(min(max(p.budget.Memory/int64(p.budget.Workers)/32, 512<<10), 8<<20))
		if err := p.reserveHeap(0, 2*int64(p.window)); err != nil { // garbage may grow to as much
			return fmt.Errorf("write the output: %w", err)
		}
	}
	return nil
}

func (p *planner) surveyOutput(dir string) (err error) {
	if p.survey.output, err = p.resolver.Reach(p.ctx, dir); err != nil {
		return err
	}
	if cluster, ok := p.survey.output.FS.(vfs.Cluster); ok {
		defaults, err := cluster.Client.Defaults(p.ctx)
		if err != nil {
			return err
		}
		p.survey.replication = cmp.Or(p.options.Replication, defaults.Replication)
	}
	return nil
}

// outside returns a path of the job on each file system but one.
func (s *survey) outside(uri string) (paths []vfs.Path) {
	seen := map[string]bool{uri: true}
	note := func(path vfs.Path) {
		if path.FS != nil && !seen[path.FS.URI()] {
			paths, seen[path.FS.URI()] = append(paths, path), true
		}
	}
	for _, listing := range s.listings {
		for _, file := range listing.Files {
			note(file.Path)
		}
	}
	note(s.output)
	return paths
}
