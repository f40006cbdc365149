package engine

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/plan"
)

const (
	// A larger table of groups misses the cache too often to gain on the shuffle.
	maxTableBytes = 64 << 20

	// A bag may take a task's memory, within these bounds.
	leastBagLimit, maxBagBytes = 1 << 20, 1 << 30
)

// group folds each task's rows into partial results, and merges those after a shuffle.
func group(in rows, n *plan.Aggregate) rows {
	var how shuffle
	if len(n.Keys) == 0 {
		how.Reducers = 1
	}
	partials := evaluate(in, plan.Exprs(n), func(batches evaluated, out *recordsOut) error {
		foldGroups(n, batches, out)
		return nil
	})
	return step(mapreduce.Shuffled(partials, how), func(all iter.Seq2[[]byte, []byte], out *rowsOut) error {
		return mergeGroups(n, all, out)
	})
}

func makesBags(n *plan.Aggregate) bool {
	return slices.ContainsFunc(n.Calls, func(c aggregate.Call) bool { return c.Name == aggregate.Bag })
}

// foldGroups emits its groups whenever they fill its memory.
func foldGroups(n *plan.Aggregate, batches evaluated, out *recordsOut) {
	table, groups := newKeyTable(0), aggregate.NewGroups(n.Calls)
	keys, limit := finder{table: table, adds: true}, min(out.Attempt().Memory, maxTableBytes)/2 // its slices grow by doubling
	var key, partial []byte
	send := func(key []byte, group int) {
		partial = groups.AppendPartial(partial[:0], group)
		out.Emit(key, partial)
	}
	flush := func() {
		for group := range table.len() {
			send(table.key(group), group)
		}
		table.clear()
		groups.Resize(0)
	}

	// Where folding saves next to nothing, each row is a group of its own.
	folds, folded := !makesBags(n), 0
	var each []int32
	for _, values := range batches {
		keyed, args := column.Batch{Rows: values.Rows, Columns: values.Columns[:len(n.Keys)]}, values.Columns[len(n.Keys):]
		if folds {
			numbers := keys.find(&keyed)
			groups.Resize(table.len())
			groups.Add(numbers, args)
			if folded += values.Rows; table.size()+groups.Size() > limit {
				folds, folded = table.len() < folded-folded/10, 0
				flush()
			}
			continue
		}
		for len(each) < values.Rows {
			each = append(each, int32(len(each)))
		}
		groups.Resize(values.Rows)
		groups.Add(each[:values.Rows], args)
		for row := range values.Rows {
			key = keyed.Encode(key[:0], row)
			send(key, row)
		}
		groups.Resize(0)
	}
	flush()
}

// mergeGroups takes partial results in the order of their keys, and so holds one batch of groups at a time.
func mergeGroups(n *plan.Aggregate, partials iter.Seq2[[]byte, []byte], out *rowsOut) error {
	keys, groups := newDecoder(typesOf(n.Keys)), aggregate.NewGroups(n.Calls)
	var merged column.Batch
	flush := func() error {
		groups.Resize(keys.Rows)
		results, err := groups.Results()
		if err == nil {
			merged = column.Batch{Rows: keys.Rows, Columns: append(append(merged.Columns[:0], keys.Columns...), results...)}
			emit(out, &merged)
		}
		keys.clear()
		groups.Resize(0)
		return err
	}

	bags, limit := makesBags(n), min(max(out.Attempt().Memory, leastBagLimit), maxBagBytes)
	var last []byte
	for key, partial := range partials {
		if keys.Rows == 0 || !bytes.Equal(key, last) {
			if keys.full() || groups.Size() > batchBytes {
				if err := flush(); err != nil {
					return err
				}
			}
			keys.add(key)
			groups.Resize(keys.Rows)
			last = append(last[:0], key...)
		}
		if groups.Merge(keys.Rows-1, partial); bags && groups.Size() > limit+batchBytes {
			return fmt.Errorf("the bag of one group takes over %s; use it only in aggregate functions, group by more fields, or give the job more memory",
				humanize.IBytes(uint64(limit)))
		}
	}
	if !out.Wanted() {
		return nil // the last group may lack some of its rows
	} else if len(n.Keys) == 0 {
		keys.Rows = 1
	}
	return flush()
}
