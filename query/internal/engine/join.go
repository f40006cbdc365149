package engine

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
)

// A join is a [plan.Join] whose batches lack the columns that the next step does not use.
type join struct {
	left, right *side
	on          *expr.Expr
	width       int
}

// A side is one input of a join.
type side struct {
	in    rows
	keys  []*expr.Expr
	kept  bool // are its rows that match nothing
	first int  // of its columns among the join's

	// The columns that are used.
	columns []int
	types   []column.Type
}

func newJoin(n *plan.Join, left, right rows, uses []*expr.Expr) *join {
	fields := n.Fields()
	j := &join{
		left:  &side{in: left, keys: n.LeftKeys, kept: n.Kind&plan.LeftOuter != 0},
		right: &side{in: right, keys: n.RightKeys, kept: n.Kind&plan.RightOuter != 0, first: len(n.Left.Fields())},
		on:    n.On, width: len(fields),
	}
	used := make([]bool, len(fields))
	if n.On != nil {
		uses = append(slices.Clip(uses), n.On)
	}
	for _, e := range uses {
		e.Refs(func(i int) { used[i] = true })
	}
	for i, field := range fields {
		s := j.left
		if i >= j.right.first {
			s = j.right
		}
		if used[i] {
			s.columns, s.types = append(s.columns, i-s.first), append(s.types, field.Type)
		}
	}
	return j
}

// pick makes to the columns of b that are used.
func (s *side) pick(to, b *column.Batch) *column.Batch {
	to.Rows, to.Columns = b.Rows, to.Columns[:0]
	for _, i := range s.columns {
		to.Columns = append(to.Columns, b.Columns[i])
	}
	return to
}

// place puts the columns that are used in their places among the join's.
func (s *side) place(picked, joined *column.Batch) {
	for i, v := range picked.Columns {
		joined.Columns[s.first+s.columns[i]] = v
	}
}

// records returns the side's rows by key. One with a NULL in its key is dropped, unless it
// is kept: then it gets a key that the other side lacks, and that spreads such rows evenly.
func (s *side) records(tag byte) records {
	return evaluate(s.in, s.keys, func(batches evaluated, out *recordsOut) error {
		var picked column.Batch
		var key, value []byte
		for b, keys := range batches {
			s.pick(&picked, b)
			for row := range b.Rows {
				null := slices.ContainsFunc(keys.Columns, func(v *column.Vector) bool { return v.IsNull(row) })
				if null && !s.kept {
					continue
				}
				if key, value = keys.Encode(key[:0], row), picked.Encode(value[:0], row); null {
					key = binary.BigEndian.AppendUint32(append(key, tag), crc32.ChecksumIEEE(value)+uint32(out.Task()))
				}
				out.Emit(key, value)
			}
		}
		return nil
	})
}

// matching is both sides' rows for one key.
type matching struct{ left, right mapreduce.Values[[]byte] }

// byShuffle brings the sides together by key. A task holds the right's rows for a batch
// of keys at a time, while the left's stream past.
func (j *join) byShuffle() rows {
	keys := mapreduce.CoGroup(j.left.records('l'), j.right.records('r'),
		func(_ []byte, left, right mapreduce.Values[[]byte], out *mapreduce.Emitter[mapreduce.None, matching]) error {
			out.Emit(mapreduce.None{}, matching{left, right})
			return nil
		})
	return step(keys, func(all iter.Seq2[mapreduce.None, matching], out *rowsOut) error {
		m := merger{
			byRight: j.newPairer(out, j.left, j.right, new(heldRows)), byLeft: j.newPairer(out, j.right, j.left, new(heldRows)),
			limit: min(max(out.Attempt().Memory/2, 2*batchBytes), maxHeldBytes),
		}
		for _, key := range all {
			if err := m.add(key); err != nil {
				return err
			}
		}
		m.byRight.finish(len(m.byRight.held.rows))
		return m.byRight.err
	})
}

// A merger joins one key after another. Its pairers are named for the side that they hold.
type merger struct {
	byRight, byLeft *pairer
	limit           int // of what each holds
}

func (m *merger) add(key matching) error {
	p, first, last := m.byRight, len(m.byRight.held.rows), int32(none)
	for row := range key.right.All() {
		if p == m.byRight && p.held.size() > m.limit {
			if p, last = m.byLeft, m.swap(key.left, first); p.held.size() > m.limit {
				return fmt.Errorf("both sides of a join have over %s of rows that match each other; "+
					"join on more columns with =, leave the commonest key out, or give the job more memory", humanize.IBytes(uint64(m.limit)))
			}
		}
		if p == m.byRight {
			last = p.held.add(row, last)
		} else {
			p.probe(row, last)
		}
	}
	if p == m.byRight && (last != none || p.keepsProbes) {
		probed := false
		for row := range key.left.All() {
			p.probe(row, last)
			probed = true
		}
		if !probed && !p.keepsHeld {
			p.held.truncate(first)
		}
	}
	if p == m.byLeft || p.held.size() > batchBytes {
		p.finish(len(p.held.rows))
		p.held.truncate(0)
	}
	return cmp.Or(m.byRight.err, m.byLeft.err)
}

// swap holds the left's rows for a key that has too many on the right. Those so far, from
// first on, become probes. It returns the last of the left's, unless they are too many as well.
func (m *merger) swap(lefts mapreduce.Values[[]byte], first int) int32 {
	m.byRight.finish(first)
	last, rights := int32(none), m.byRight.held
	for row := range lefts.All() {
		if last = m.byLeft.held.add(row, last); m.byLeft.held.size() > m.limit {
			return none
		}
	}
	for row := first; row < len(rights.rows); row++ {
		m.byLeft.probe(rights.from(row), last)
	}
	rights.truncate(0)
	return last
}
