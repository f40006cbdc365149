package shuffle

import (
	"bytes"
	"fmt"
	"math/rand/v2"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/frame"
)

// A runWriter writes sorted records as runs, one run after another, and
// combines them on the way.
type runWriter struct {
	node        *Node
	order       Order
	frames      *frame.Writer
	writeBehind []byte
	run         *run

	// The record that the next may be combined with.
	holding             bool
	key, value, operand []byte
}

func (n *Node) newRunWriter(order Order, arena *direct.Arena) *runWriter {
	const maxWriteBehind = 8 << 20
	return &runWriter{
		node:        n,
		order:       order,
		frames:      frame.NewWriter(arena.Take(frame.WriterMemory)),
		writeBehind: arena.Take(min(maxWriteBehind, max(arena.Len()/16, 2*direct.Align))),
	}
}

// write returns the run that fill produces, which has at least one record.
func (w *runWriter) write(bound contents, coming forecast, fill func() error) (written *run, err error) {
	r := &run{node: w.node, id: rand.Uint64(), contents: bound}
	size := direct.RoundUp(frame.Bound(bound.rawSize, bound.partitions))
	if r.region = w.node.reserve(size); r.region == nil {
		if r.extent, err = w.node.allocate(size, coming); err != nil {
			return nil, err
		}
		r.allocated = size
	}
	defer func() { // fill runs users' code, which may panic
		if written == nil {
			r.trim(0)
		}
	}()

	w.run, w.holding = r, false
	policy := w.node.policy(r.region == nil, coming)
	if r.region != nil {
		w.frames.Start(bytes.NewBuffer(r.region.Bytes()[:0]), r.id, policy)
		err = fill()
	} else {
		err = w.spill(policy, fill)
	}
	if err != nil {
		return nil, err
	}
	r.contents.rawSize, r.contents.partitions = w.frames.RawSize, len(r.index)
	r.compressed = w.frames.Compressed
	r.trim(r.size())
	w.node.runs.Add(1)
	w.node.raw.Add(r.contents.rawSize)
	return r, nil
}

func (w *runWriter) spill(policy policy, fill func() error) error {
	out := direct.NewWriter(w.run.extent, w.node.config.Queue, w.writeBehind)
	defer out.Drain()
	w.frames.Start(out, w.run.id, policy)
	if err := fill(); err != nil {
		return err
	}
	w.node.spilled.Add(out.Len())
	return w.spillFailed(out.Finish())
}

func (w *runWriter) spillFailed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("spill map output to %s: %w", w.node.config.Scratch, err)
}

// endPartition ends the records of a partition, which are at least one.
func (w *runWriter) endPartition(partition int) error {
	w.release()
	err := w.frames.Flush()
	w.run.index = append(w.run.index, boundary{partition, w.frames.At.Offset, w.frames.RawSize})
	return w.spillFailed(err)
}

// Values are copied to be combined, so only small ones are.
const (
	maxCombined = 64 << 10
	maxGrowth   = 4 << 10 // beyond this a growing value, such as a list, is left alone
)

func (w *runWriter) append(key, value []byte) {
	if w.order.Combine == nil || len(key)+len(value) > maxCombined {
		w.release()
		w.frames.Append(key, value)
		return
	}
	if w.holding && w.order.equal(w.key, key) && w.combine(key, value) {
		return
	}
	w.release()
	w.key, w.value, w.holding = append(w.key[:0], key...), append(w.value[:0], value...), true
}

// combine folds a record into the held one, unless the result would outgrow
// the space that was reserved for the two.
func (w *runWriter) combine(key, value []byte) bool {
	w.operand = append(w.operand[:0], w.value...)
	combined := w.order.Combine(w.operand, value)
	size := frame.RecordSize(len(w.key), len(combined))
	if size > frame.RecordSize(len(w.key), len(w.value))+frame.RecordSize(len(key), len(value)) ||
		len(combined) > max(len(w.value), len(value), maxGrowth) {
		return false
	}
	w.value = append(w.value[:0], combined...)
	w.run.contents.largest = max(w.run.contents.largest, size)
	return true
}

func (w *runWriter) release() {
	if w.holding {
		w.frames.Append(w.key, w.value)
		w.holding = false
	}
}

func (o Order) equal(a, b []byte) bool {
	if o.Compare != nil {
		return o.Compare(a, b) == 0
	}
	return bytes.Equal(a, b)
}
