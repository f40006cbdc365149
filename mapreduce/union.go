package mapreduce

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/scheduler/task"
)

// Union returns the records of all the datasets, duplicates included, without
// a shuffle. Each task does the work of the same task of each dataset in turn.
func Union[K, V any](datasets ...Dataset[K, V]) Dataset[K, V] {
	if len(datasets) == 0 {
		return refused[K, V](errors.New("a union needs at least one dataset"))
	}
	datasets = slices.Clone(datasets)
	return newDataset(func(p *planner, d demand) (none pipeline[K, V], err error) {
		parts, stages := make([]pipeline[K, V], len(datasets)), make([]stage, len(datasets))
		for i, in := range datasets {
			if parts[i], err = in.plan(p, d); err != nil {
				return none, err
			}
			stages[i] = parts[i].stage
		}
		united := unite(stages)
		return pipeline[K, V]{united, func(a *attempt, emit func(K, V)) {
			arena := a.Arena
			for _, part := range parts {
				if a.samples == 0 && a.Attempt.Task >= part.Tasks {
					continue
				}
				records, bytes := a.InputRecords, a.InputBytes
				a.Arena, a.InputBytes, a.file = arena, 0, ""
				part.each(a, emit)
				if a.InputBytes += bytes; united.Name == mapStage && part.Name != mapStage {
					a.InputRecords = records // they are not the job's input
				}
				a.stop.Store(a.refusals > 0) // a function that has had enough of its own part says nothing of the next
				if a.confirm(); a.refusals > 0 {
					return
				}
			}
		}}, nil
	})
}

// unite returns a stage that can stand for any of the given ones.
func unite(parts []stage) stage {
	united := slices.MaxFunc(parts, func(a, b stage) int { return a.Tasks - b.Tasks })
	united.bytes = 0
	for _, part := range parts {
		united.addInputs(part.Inputs...)
		united.bytes, united.exact = addSizes(united.bytes, part.bytes), united.exact && part.exact
		if part.Name == mapStage {
			united.Name = mapStage
		}
	}
	united.memory = func(env task.Env) (most int) {
		for _, part := range parts {
			most = max(most, part.memory(env))
		}
		return most
	}
	return united
}
