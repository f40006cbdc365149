// Package dag decides what one job runs next.
//
// A job is a [Graph] of stages, each a number of tasks. A [Job] hands out
// attempts at those tasks, retries the ones that fail, and accepts exactly one
// success for each. It does no I/O and reads no clock: its caller runs the
// attempts and reports how they ended. Its state grows with the number of
// tasks, never with their product. A Job is not safe for concurrent use.
package dag

import (
	"errors"
	"fmt"
)

// MaxTasks is the most tasks that a stage may have.
const MaxTasks = 1_000_000

// A Graph lists a job's stages, each after those that it reads.
type Graph struct {
	Stages []Stage `json:"stages"`
}

// A Stage is a set of tasks that run the same code on different data.
type Stage struct {
	Name   string `json:"name"`
	Tasks  int    `json:"tasks"`
	Inputs []Edge `json:"inputs,omitempty"`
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
	for i, stage := range g.Stages {
		if stage.Tasks < 1 || stage.Tasks > MaxTasks {
			return fmt.Errorf("stage %s has %d tasks; it must have 1 to %d", stage.Name, stage.Tasks, MaxTasks)
		}
		for _, edge := range stage.Inputs {
			if edge.From < 0 || edge.From >= i {
				return fmt.Errorf("stage %s reads stage %d, which does not come before it", stage.Name, edge.From)
			}
		}
	}
	return nil
}
