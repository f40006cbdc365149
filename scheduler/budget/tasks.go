package budget

import "github.com/sluice/sluice/scheduler/dag"

// Tasks chooses how many tasks share the given bytes, with no less than least for
// each. They come in whole waves of workers: several if the data allows, so that none
// finishes long after the rest. If few is set, each task has a high fixed cost.
func (b *Budget) Tasks(bytes, least int64, waves int, few bool) int {
	most, lanes := int64(1_000_000_000), int64(b.Workers)
	if few {
		most, lanes, waves = 4*most, min(lanes, int64(b.Cores)), 1
	}
	tasks := parts(bytes, least)
	if tasks > lanes {
		tasks = parts(max(min(tasks, lanes*int64(waves)), parts(bytes, most)), lanes) * lanes
	}
	return int(min(tasks, dag.MaxTasks))
}

// Reducers is [Budget.Tasks] for those that read a shuffle.
func (b *Budget) Reducers(bytes int64, few bool) int {
	const leastPartition, waves = 8 << 20, 2
	return b.Tasks(bytes, leastPartition, waves, few)
}

// parts returns into how many pieces of a size a total is cut: one at least.
func parts(total, size int64) int64 { return (max(total, 1)-1)/size + 1 }
