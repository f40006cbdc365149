package mapreduce

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/scheduler/budget"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/embedded"
	"github.com/sluice/sluice/scheduler/task"
	"github.com/sluice/sluice/shuffle"
)

// A producer passes an attempt's records to emit.
type producer[K, V any] func(a *attempt, emit func(K, V))

// A pipeline is a stage that still lacks its last step.
type pipeline[K, V any] struct {
	stage
	each producer[K, V]
}

type stage struct {
	dag.Stage
	filePrefix string

	// bytes estimates the size of the records, and exact says it is no estimate.
	bytes int64
	exact bool

	// memory returns how much of a task's arena the source of the records needs.
	memory func(task.Env) int
}

// A demand is what the last step of a stage asks of its first.
type demand struct {
	// fewTasks says that each task has a high fixed cost.
	fewTasks bool
}

// A planner turns datasets into a graph, from the output backwards.
type planner struct {
	ctx      context.Context
	resolver *vfs.Resolver
	options  Options
	budget   budget.Budget
	job      embedded.Job
	sources  []int // the stages that read the input
	reuse

	holderNumbers map[string]int32 // the inverse of the graph's Holders

	survey       *survey
	replanning   bool // for a cluster, from the survey alone
	listed       int  // how many of the survey's listings have been used
	splitByFile  bool
	severalDisks bool // on some node of the cluster
	window       int  // of an output on a cluster

	// What has been set aside of the Go heap.
	heapOnce, heapPerTask, heapPerReader int64

	allowance     allowance
	broadcastHeap int64 // what a worker is expected to hold of broadcasts

	// The most of any shuffle.
	shuffled   int64
	partitions int
}

// add appends a finished stage to the graph, and returns its index.
func (p *planner) add(s dag.Stage, operator task.Operator) int {
	index := len(p.job.Operators)
	if s.Name == mapStage {
		p.sources = append(p.sources, index)
	}
	s.Name = p.numbered(s.Name)
	p.job.Graph.Stages = append(p.job.Graph.Stages, s)
	p.job.Operators = append(p.job.Operators, operator)
	return index
}

func (p *planner) addShuffle(from int, spec shuffle.Spec) {
	p.job.Shuffles[from] = spec
	p.shuffled, p.partitions = max(p.shuffled, spec.Bytes), max(p.partitions, spec.Partitions)
}

func (p *planner) reserveHeap(once, perTask int64) error {
	p.heapOnce, p.heapPerTask = p.heapOnce+once, p.heapPerTask+perTask
	if p.replanning {
		return nil // each container pays for its own
	}
	return p.budget.ReserveHeap(p.heapOnce, p.heapPerTask)
}

// reserveReader is reserveHeap for one of the job's inputs. A task reads only
// one at a time.
func (p *planner) reserveReader(once, perTask int64) error {
	more := max(perTask-p.heapPerReader, 0)
	p.heapPerReader += more
	return p.reserveHeap(once, more)
}

const mapStage = "map"

func (p *planner) tasks(bytes, least int64, waves int, d demand) int {
	return p.budget.Tasks(bytes, least, waves, d.fewTasks)
}

// reducers chooses how many tasks read a shuffle of the given size.
func (p *planner) reducers(bytes int64, d demand) int {
	return cmp.Or(p.options.Reducers, p.budget.Reducers(bytes, d.fewTasks))
}

func ceilDiv(a, b int64) int64 { return a/b + min(a%b, 1) }
