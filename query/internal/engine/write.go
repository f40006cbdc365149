package engine

import (
	"bytes"
	"context"
	"fmt"
	"iter"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/scheduler/staging"
)

// MaxPartitions is the most partitions that one statement writes.
const MaxPartitions = 10_000

var errPartitions = fmt.Errorf("the rows belong to over %d partitions; partition by columns with fewer values, or insert a range of them at a time", MaxPartitions)

// Written is what [Engine.Write] has put in its directory, beside an empty _SUCCESS.
type Written struct {
	Rows  int64
	Files []File // in the order of the rows; none is empty
}

// A File is one that has been written.
type File struct {
	Name      string         // within the directory
	Partition []column.Value // of the partition fields, which the file does not hold
}

// Write runs a plan and puts its rows in files. dir must not exist, and appears whole and
// durable or not at all. The last partitionFields columns choose each row's file.
func (e *Engine) Write(ctx context.Context, n plan.Node, f format.Format, dir string, partitionFields int) (written Written, err error) {
	err = e.optimized(ctx, n, func(best plan.Node) error {
		written, err = e.write(ctx, query{Plan: best, Format: f, PartitionFields: partitionFields}, dir)
		return err
	})
	return written, err
}

func (e *Engine) write(ctx context.Context, q query, dir string) (Written, error) {
	target, err := e.Resolver.Reach(ctx, dir)
	if err != nil {
		return Written{}, err
	}
	staged, err := staging.Begin(ctx, target)
	if err != nil {
		return Written{}, err
	}
	defer staged.Close() //nolint:errcheck // the next statement sweeps what is left
	drafts, err := staged.Beside(ctx)
	if err != nil {
		return Written{}, err
	}
	defer drafts.Close() //nolint:errcheck // as above

	q.Dir = drafts.Path.URI()
	outcome, results, err := e.run(ctx, q)
	if err != nil {
		return Written{}, err
	}
	files := listFiles(results, q)
	if q.PartitionFields > 0 && len(files) > MaxPartitions {
		return Written{}, errPartitions
	}
	const renamesAtOnce = 32
	var renames errgroup.Group
	renames.SetLimit(renamesAtOnce)
	for i, draft := range files {
		// Names of one width sort as their numbers do.
		name := fmt.Sprintf("part-%0*d", max(5, len(fmt.Sprint(len(files)-1))), i)
		if q.Format.Kind == format.Parquet {
			name += ".parquet"
		}
		files[i].Name = name
		renames.Go(func() error {
			return target.FS.Rename(ctx, drafts.Path.Join(draft.Name).Name, staged.Path.Join(name).Name, false)
		})
	}
	if err := renames.Wait(); err != nil {
		return Written{}, fmt.Errorf("gather the files of %s: %w", target, err)
	}
	if err := staged.Publish(ctx); err != nil {
		return Written{}, err
	}
	e.Listener.Ran(outcome)
	return Written{outcome.Rows, files}, nil
}

// split returns the fields that the files hold, and those that choose the file.
func (q query) split() (stored, partition []column.Field) {
	fields := q.Plan.Fields()
	return fields[:len(fields)-q.PartitionFields], fields[len(fields)-q.PartitionFields:]
}

// A task's result is the encoded name and partition of each of its files.
func listFiles(results [][]byte, q query) (files []File) {
	_, partition := q.split()
	listed := column.NewBatch(append([]column.Type{column.Of(column.String)}, column.Types(partition)...))
	for _, rest := range results {
		for len(rest) > 0 {
			listed.Clear()
			rest = listed.Decode(rest)
			file := File{Name: string(listed.Columns[0].Bytes[0])}
			for _, v := range listed.Columns[1:] {
				file.Partition = append(file.Partition, v.Value(0))
			}
			files = append(files, file)
		}
	}
	return files
}

func writeJob(in rows, q query) *mapreduce.Job {
	stored, _ := q.split()
	return mapreduce.WriteFiles(byPartition(in, q), q.Dir, func(batches iter.Seq2[[]byte, *column.Batch], out *mapreduce.Files) error {
		var w format.Writer
		var current []byte
		files := 0
		for partition, b := range batches {
			if files == 0 || !bytes.Equal(partition, current) {
				if files++; files > MaxPartitions {
					return mapreduce.Permanent(errPartitions)
				} else if files > 1 {
					if err := w.Close(); err != nil {
						return err
					}
				}
				name := column.Vector{Bytes: [][]byte{[]byte(out.Next())}}
				out.Result = append(name.Encode(out.Result, 0, column.Order{}), partition...)
				w, current = format.NewWriter(q.Format, stored, out, out.Attempt().Memory), append(current[:0], partition...)
			}
			if err := w.Write(b); err != nil {
				return err
			}
			out.Records += int64(b.Rows)
		}
		if files == 0 {
			return nil
		}
		return w.Close()
	})
}

// byPartition returns batches of the stored columns, each with its encoded partition.
// Those of one partition come to one task, one after another.
func byPartition(in rows, q query) mapreduce.Dataset[[]byte, *column.Batch] {
	type batchesOut = mapreduce.Emitter[[]byte, *column.Batch]
	stored, _ := q.split()
	if q.PartitionFields == 0 {
		return mapreduce.Map(in, func(_ mapreduce.None, b *column.Batch, out *batchesOut) error {
			out.Emit(nil, b)
			return nil
		})
	}
	keyed := step(in, func(batches iter.Seq2[mapreduce.None, *column.Batch], out *recordsOut) error {
		var key, value []byte
		for _, b := range batches {
			values, keys := column.Batch{Columns: b.Columns[:len(stored)]}, column.Batch{Columns: b.Columns[len(stored):]}
			for row := range b.Rows {
				key, value = keys.Encode(key[:0], row), values.Encode(value[:0], row)
				out.Emit(key, value)
			}
		}
		return nil
	})
	return step(mapreduce.Shuffled(keyed, shuffle{}), func(all iter.Seq2[[]byte, []byte], out *batchesOut) error {
		batch := newDecoder(column.Types(stored))
		var current []byte
		flush := func() {
			if batch.Rows > 0 {
				out.Emit(current, batch.Batch)
			}
			batch.clear()
		}
		for partition, row := range all {
			if batch.full() || !bytes.Equal(partition, current) {
				flush()
				current = append(current[:0], partition...)
			}
			batch.add(row)
		}
		flush()
		return nil
	})
}
