// Package dag decides what one job runs next, and where.
//
// A job is a [Graph] of stages, each a number of tasks. A [Job] is told of nodes,
// workers, the ends of attempts and the passing of time, and answers with
// [Action]s. It does no I/O and reads no clock, so the embedded engine, a
// cluster's master and a simulation all drive the same decisions.
//
// It promises that
//   - at most one attempt's output stands for a task at any time;
//   - a complete [Job.View] holds each of its stage's tasks exactly once;
//   - a consumer that waits never keeps a producer from a worker;
//   - every task has a bounded number of attempts, so the job ends.
//
// Its state grows with the number of tasks, never with their product, and a
// task's start and end take constant time on average. A Job is not safe for
// concurrent use.
package dag

import (
	"errors"
	"fmt"
	"slices"
)

const (
	// MaxTasks is the most tasks that a stage may have.
	MaxTasks = 1_000_000
	// MaxStages is the most stages that a job may have.
	MaxStages = 2_000
)

// A Graph lists a job's stages, each after those that it reads.
type Graph struct {
	Stages []Stage `json:"stages"`

	// Holders names the nodes that hold the job's input.
	Holders []string `json:"holders,omitempty"`
}

// A Stage is a set of tasks that run the same code on different data.
type Stage struct {
	Name   string `json:"name"`
	Tasks  int    `json:"tasks"`
	Inputs []Edge `json:"inputs,omitempty"`

	// Near lists, by task, the nodes that hold its input, as indexes into
	// Graph.Holders. It is empty for a stage that reads no files on a cluster.
	Near [][]int32 `json:"near,omitempty"`
	// Blocks names, by task, the block that has the most of it. It may be empty.
	Blocks []uint64 `json:"blocks,omitempty"`
}

// Sources lists the stages that s reads by edges of one kind, each once.
func (s Stage) Sources(kind EdgeKind) (stages []int) {
	for _, edge := range s.Inputs {
		if edge.Kind == kind {
			stages = append(stages, edge.From)
		}
	}
	slices.Sort(stages)
	return slices.Compact(stages)
}

// An Edge brings a stage the output of an earlier one.
type Edge struct {
	From int      `json:"from"` // an index into Graph.Stages
	Kind EdgeKind `json:"kind"`
}

// EdgeKind says which of a stage's output each consuming task gets.
type EdgeKind string

const (
	// Shuffle gives a task a partition of every producer's records, sorted.
	Shuffle EdgeKind = "shuffle"
	// Broadcast gives every task the whole, small result of every producer.
	Broadcast EdgeKind = "broadcast"
)

// Validate reports why the graph cannot run, if it cannot.
func (g Graph) Validate() error {
	if len(g.Stages) == 0 {
		return errors.New("the job has no stages")
	}
	if len(g.Stages) > MaxStages {
		return fmt.Errorf("the job has %d stages; split it into jobs of at most %d", len(g.Stages), MaxStages)
	}
	for i, stage := range g.Stages {
		if stage.Tasks < 1 || stage.Tasks > MaxTasks {
			return fmt.Errorf("stage %s has %d tasks; it must have 1 to %d", stage.Name, stage.Tasks, MaxTasks)
		}
		for _, edge := range stage.Inputs {
			if edge.From < 0 || edge.From >= i {
				return fmt.Errorf("stage %s reads stage %d, which does not come before it", stage.Name, edge.From)
			}
			if edge.Kind != Shuffle && edge.Kind != Broadcast {
				return fmt.Errorf("stage %s reads stage %d by %q; an edge is a %s or a %s", stage.Name, edge.From, edge.Kind, Shuffle, Broadcast)
			}
		}
		if err := stage.validateNear(len(g.Holders)); err != nil {
			return err
		}
	}
	return nil
}

func (s Stage) validateNear(nodes int) error {
	if len(s.Near) != 0 && len(s.Near) != s.Tasks {
		return fmt.Errorf("stage %s has %d tasks, and places for %d", s.Name, s.Tasks, len(s.Near))
	}
	for task, holders := range s.Near {
		for _, holder := range holders {
			if holder < 0 || int(holder) >= nodes {
				return fmt.Errorf("the input of %s task %d is on node %d of %d", s.Name, task, holder, nodes)
			}
		}
	}
	return nil
}
