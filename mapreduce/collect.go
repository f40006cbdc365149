package mapreduce

import (
	"context"
	"errors"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/mapreduce/internal/codec"
)

// A Record is a key and its value.
type Record[K, V any] struct {
	Key   K
	Value V
}

// Collect runs a job that returns the records of in, task after task. They are
// held beside the job's memory, and may take up to 128 MiB. The job runs in this
// process; see [DefineCollect] for a cluster.
func Collect[K, V any](ctx context.Context, in Dataset[K, V], options Options) ([]Record[K, V], Summary, error) {
	return runCollect[K, V](ctx, collectJob(in), options)
}

func collectJob[K, V any](in Dataset[K, V]) *Job {
	return &Job{plan: func(p *planner) error {
		if err := errors.Join(codec.Check[K](), codec.Check[V]()); err != nil {
			return err
		}
		return planOutput(p, in, func(each producer[K, V]) func(*attempt, direct.Arena) {
			return gather(each, "collect", "write it to files instead")
		})
	}}
}

func runCollect[K, V any](ctx context.Context, job *Job, options Options) (records []Record[K, V], _ Summary, _ error) {
	if options.Detach {
		return nil, Summary{}, errors.New("cannot leave the job running, as it returns its records to this process; write them to files instead")
	}
	summary, payloads, err := job.Results(ctx, options)
	for key, value := range gathered[K, V](payloads) {
		records = append(records, Record[K, V]{key, value})
	}
	return records, summary, err
}
