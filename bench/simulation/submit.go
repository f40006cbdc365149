package main

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/scheduler/budget"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/resources"
)

// The stages of a sort.
const (
	sampling = iota
	mapping
	reducing
)

func (c config) bytes() int64 { return int64(c.nodes) * c.bytesPerNode }

// part returns the size of one of the input's files, and of the output's.
func (s *simulation) part(i int) int64 {
	return (s.bytes() + int64(i)) / int64(s.reducers)
}

// submit sizes the job for the cluster, writes its input and starts its master.
func (s *simulation) submit() error {
	node := &protocol.Node{Capacity: &protocol.Resources{Memory: memory, Millicores: 1000 * cores}}
	containers, err := budget.Share(slices.Repeat([]*protocol.Node{node}, s.nodes), budget.Wish{})
	if err != nil {
		return err
	}
	s.reducers = containers.Whole.Reducers(s.bytes(), false)
	if s.master, err = newMaster(s, s.generate()); err != nil {
		return err
	}
	s.manager.decide(func() {
		s.manager.job = s.manager.cluster.AddJob(resources.Request{
			Queue: "default", Master: budget.MasterMemory + 512*int64(s.maps+s.reducers), PerNode: containers.PerNode,
			Worker: resources.Amount{Memory: containers.Memory, Millicores: budget.TaskMillicores},
		})
	})
	s.placing.second, s.placing.busiest = 0, 0 // the input was written in no time
	return nil
}

// generate writes the input from all nodes in turn, as TeraGen does, and returns its blocks.
func (s *simulation) generate() (blocks []namespace.BlockRef) {
	for i := range s.reducers {
		f := s.nameNode.create(fmt.Sprint("/in/part-", i), s.machines[i%s.nodes], 3)
		for rest := s.part(i); rest > 0; rest -= blockSize {
			f.addBlock(min(rest, blockSize))
			f.endBlock()
			for _, m := range f.pipeline {
				m.unshelved = append(m.unshelved, int32(len(blocks)))
			}
			blocks = append(blocks, f.last)
		}
		f.close()
	}
	s.maps = len(blocks)
	return blocks
}

// plan returns a job that has a map for each block.
func (s *simulation) plan(blocks []namespace.BlockRef) (*dag.Job, error) {
	var holders []string
	numbers, near := map[*machine]int32{}, make([][]int32, len(blocks))
	for i, m := range s.machines {
		numbers[m], holders = int32(i), append(holders, m.id)
	}
	for i, b := range blocks {
		for _, m := range *s.nameNode.holders(b.ID) {
			near[i] = append(near[i], numbers[m])
		}
	}
	return dag.Start(dag.Graph{Holders: holders, Stages: []dag.Stage{
		sampling: {Name: "sample", Tasks: 1},
		mapping:  {Name: "map", Tasks: len(blocks), Near: near, Inputs: []dag.Edge{{From: sampling, Kind: dag.Broadcast}}},
		reducing: {Name: "reduce", Tasks: s.reducers, Inputs: []dag.Edge{{From: mapping, Kind: dag.Shuffle}}},
	}}, dag.Options{Speculate: true, SlowStart: true, FragileOutput: s.replication == 1})
}
