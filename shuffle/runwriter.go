package shuffle

import (
	"bytes"
	"context"
	"io"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle/internal/frame"
)

// A runWriter writes sorted records as runs, one run after another, and
// combines them on the way.
type runWriter struct {
	node        *Node
	allocator   Allocator
	order       Order
	frames      *frame.Writer
	writeBehind []byte
	run         *Run

	// The record that the next may be combined with.
	holding             bool
	key, value, operand []byte
}

func (n *Node) newRunWriter(allocator Allocator, order Order, arena *direct.Arena) *runWriter {
	const maxWriteBehind = 8 << 20
	w := &runWriter{node: n, allocator: allocator, order: order, frames: frame.NewWriter(arena.Take(frame.WriterMemory))}

	// Only a spill touches the write-behind, so it leaves the front of the arena
	// to what every task uses.
	front := arena.Split(arena.Len() - direct.RoundUp(min(maxWriteBehind, max(arena.Len()/16, 2*direct.Align))))
	w.writeBehind, *arena = arena.Take(arena.Len()), front
	return w
}

// contents bounds the records of a run that is to be written.
type contents struct {
	rawSize    int64
	largest    int
	partitions int
}

// write returns the run that fill produces, which has at least one record. It
// works out need's size itself.
func (w *runWriter) write(ctx context.Context, bound contents, need Need, fill func() error) (written *Run, err error) {
	need.Size = direct.RoundUp(frame.Bound(bound.rawSize, bound.partitions))
	r, pressure, err := w.allocator.Allocate(ctx, need)
	if err != nil {
		return nil, err
	}
	defer func() { // fill runs users' code, which may panic
		if written == nil {
			r.Space.Free()
		}
	}()

	r.LargestRecord = bound.largest
	w.run, w.holding = r, false
	err = r.Space.Fill(ctx, w.node.config.Queue, w.writeBehind, func(out io.Writer) error {
		w.frames.Start(out, r.ID, w.node.policy(pressure))
		return fill()
	})
	if err != nil {
		return nil, err
	}
	r.Compressed = w.frames.Compressed
	w.node.runs.Add(1)
	w.node.raw.Add(w.frames.RawSize)
	if r.Spilled {
		w.node.spilled.Add(r.Size())
	}
	return r, nil
}

// endPartition ends the records of a partition, which are at least one.
func (w *runWriter) endPartition(partition int) error {
	w.release()
	err := w.frames.Flush()
	w.run.Index = append(w.run.Index, Boundary{partition, w.frames.At.Offset, w.frames.RawSize})
	return err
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
	w.run.LargestRecord = max(w.run.LargestRecord, size)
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
