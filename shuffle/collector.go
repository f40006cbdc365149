package shuffle

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/frame"
	"github.com/sluice/sluice/shuffle/internal/sorter"
)

// A Collector turns the records of one attempt at a task into runs. Consumers
// see all of them after Commit, and none of them otherwise.
type Collector struct {
	// AroundSort, if it is set, is given each sorting and storing of a full buffer to
	// run, so that it can time them.
	AroundSort func(sort func() error) error

	ctx         context.Context
	store       *Store
	partitioner Partitioner
	maxRecord   int
	writer      *runWriter
	buffer      *sorter.Buffer
	work        direct.Arena // holds the buffer, and merges while that is empty
	runs        runSet

	records, bytes int64
}

// NewCollector starts an attempt's output. It uses arena until Close, and
// begins by merging the store's small runs in it, if there are many.
func (s *Store) NewCollector(ctx context.Context, partitioner Partitioner, order Order, arena direct.Arena) (*Collector, error) {
	config := s.node.config
	c := &Collector{ctx: ctx, store: s, partitioner: partitioner, maxRecord: config.MaxRecord}
	c.writer = s.node.newRunWriter(s.keeper, order, &arena)
	c.work = arena
	size := min(arena.Len(), sorter.MaxMemory)
	if config.SortBuffer > 0 {
		size = min(size, config.SortBuffer)
	}
	c.buffer = sorter.New(arena.Take(size))
	if err := c.writer.compact(ctx, s.keeper, c.work); err != nil {
		return nil, err
	}
	return c, nil
}

// Add copies a record.
func (c *Collector) Add(key, value []byte) error {
	if size := len(key) + len(value); size > c.maxRecord {
		return TooLarge("a record of "+humanize.IBytes(uint64(size)), c.maxRecord)
	}
	partition := sorter.Unassigned
	if !c.partitioner.Monotonic {
		if partition = c.partitioner.Of(key); uint(partition) >= uint(c.store.spec.Partitions) {
			return fmt.Errorf("the partition function returned %d; it must return 0 to %d", partition, c.store.spec.Partitions-1)
		}
	}
	c.records++
	if c.buffer.Add(partition, key, value) {
		return nil
	}
	if err := c.flush(); err != nil || c.buffer.Add(partition, key, value) {
		return err
	}

	// A record larger than the sort buffer is a run by itself.
	size := frame.RecordSize(len(key), len(value))
	return c.writeRun(contents{int64(size), size, 1}, func() error {
		c.writer.append(key, value)
		return c.writer.endPartition(c.partitioner.Of(key))
	})
}

// flush turns the buffer into a run.
func (c *Collector) flush() error {
	if c.buffer.Len() == 0 {
		return nil
	} else if c.AroundSort != nil {
		return c.AroundSort(c.sort)
	}
	return c.sort()
}

func (c *Collector) sort() error {
	defer c.buffer.Reset()
	w := c.writer
	order := w.order.slots()
	sorted := c.buffer.SortByPartition(order)
	if c.partitioner.Monotonic {
		sorted = c.buffer.SortByKey(order, c.partitioner.Of)
	}
	total, largest := c.buffer.Size()
	bound := contents{int64(total), largest, min(c.buffer.Len(), c.store.spec.Partitions)}
	return c.writeRun(bound, func() error {
		for partition, entries := range sorted {
			if w.order.Combine == nil {
				c.buffer.WriteTo(w.frames, entries)
			} else {
				for i, e := range entries {
					c.buffer.Prefetch(entries, i)
					w.append(frame.SplitRecord(c.buffer.Record(e)))
				}
			}
			if err := w.endPartition(partition); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Collector) writeRun(bound contents, fill func() error) error {
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	r, err := c.writer.write(c.ctx, bound, c.store.need(bound.rawSize), fill)
	if err != nil {
		return err
	}
	c.bytes += bound.rawSize
	c.runs.add(r)
	return c.writer.compact(c.ctx, &c.runs, c.work)
}

// Commit hands the records to the store as the output of task. Its [Keeper]
// keeps those of only one attempt at each task.
func (c *Collector) Commit(task int) error {
	if err := c.flush(); err != nil {
		return err
	}
	return c.store.keeper.Commit(c.ctx, task, c.runs.takeAll())
}

// Added returns, after Commit, the number of records and their encoded size.
func (c *Collector) Added() (records, bytes int64) { return c.records, c.bytes }

// Close frees whatever was not committed.
func (c *Collector) Close() { release(c.runs.takeAll()) }
