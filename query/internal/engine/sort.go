package engine

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/plan"
)

// A record that is sorted has its place in the order and then its row as the key, and the
// length of the first as the value. So rows that tie come in one order however the work is
// divided, and need not all go to one reducer.

// sorted puts all the rows in order. Its ranges come from a sample, for which the steps
// since the last shuffle run on a little of their input, unless those must run only once.
func sorted(in rows, n *plan.Sort, once bool) rows {
	all := sortRecords(in, n, math.MaxInt64)
	if once {
		all = mapreduce.Shuffled(all, shuffle{})
	}
	return decodeSorted(mapreduce.Sort(all, nil), n, 0, math.MaxInt64)
}

// end returns how many rows a limit needs of its input.
func end(n *plan.Limit) int64 { return n.Offset + min(n.Count, math.MaxInt64-n.Offset) }

// top sends one reducer the least rows of each task.
func top(in rows, order *plan.Sort, n *plan.Limit) rows {
	return decodeSorted(mapreduce.Shuffled(sortRecords(in, order, end(n)), shuffle{Reducers: 1}), n, n.Offset, end(n))
}

// limit sends one reducer the first rows of each task, which then reads no more.
func limit(in rows, n *plan.Limit) rows {
	first := step(in, func(batches iter.Seq2[mapreduce.None, *column.Batch], out *recordsOut) error {
		const place = 4 + 8
		key, sent := binary.BigEndian.AppendUint32(nil, uint32(out.Task())), int64(0)
		value := binary.AppendUvarint(nil, place)
		for _, b := range batches {
			for row := 0; row < b.Rows && sent < end(n); row, sent = row+1, sent+1 {
				key = b.Encode(binary.BigEndian.AppendUint64(key[:4], uint64(sent)), row)
				out.Emit(key, value)
			}
			if sent == end(n) {
				break
			}
		}
		return nil
	})
	return decodeSorted(mapreduce.Shuffled(first, shuffle{Reducers: 1}), n, n.Offset, end(n))
}

// sortRecords leaves out rows that it finds are not among their task's least.
func sortRecords(in rows, n *plan.Sort, least int64) records {
	return evaluate(in, plan.Exprs(n), func(batches evaluated, out *recordsOut) error {
		best := shortlist{out: out, wanted: least, room: min(out.Attempt().Memory, maxTableBytes)}
		var key []byte
		for b, keys := range batches {
			for row := range b.Rows {
				key = key[:0]
				for i, v := range keys.Columns {
					key = v.Encode(key, row, n.Keys[i].Order)
				}
				if place := len(key); best.admits(key) {
					key = b.Encode(key, row)
					best.add(key, place)
				}
			}
		}
		best.trim()
		best.flush()
		return nil
	})
}

// A shortlist keeps the least records that it is given, or passes them on if those are too many.
type shortlist struct {
	out    *recordsOut
	wanted int64
	room   int

	held  []entry
	size  int
	worst []byte // no key from this one on is wanted, unless it is nil
	value []byte
}

type entry struct {
	key   []byte
	place int
}

const entrySize = 48 // with what its key is rounded up by

// admits reports whether a key that starts as given may be wanted.
func (s *shortlist) admits(key []byte) bool { return s.worst == nil || bytes.Compare(key, s.worst) < 0 }

func (s *shortlist) add(key []byte, place int) {
	if s.wanted > int64(s.room/entrySize/2) {
		s.send(entry{key, place})
		return
	} else if !s.admits(key) {
		return
	}
	s.held, s.size = append(s.held, entry{slices.Clone(key), place}), s.size+entrySize+len(key)
	if len(s.held) >= max(2*int(s.wanted), 64) {
		s.trim()
	}
	if s.size > s.room {
		s.flush()
	}
}

func (s *shortlist) trim() {
	if int64(len(s.held)) <= s.wanted {
		return
	}
	slices.SortFunc(s.held, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	s.worst = s.held[s.wanted].key
	for _, dropped := range s.held[s.wanted:] {
		s.size -= entrySize + len(dropped.key)
	}
	s.held = slices.Delete(s.held, int(s.wanted), len(s.held))
}

func (s *shortlist) flush() {
	for _, e := range s.held {
		s.send(e)
	}
	s.held, s.size = nil, 0
}

func (s *shortlist) send(e entry) {
	s.value = binary.AppendUvarint(s.value[:0], uint64(e.place))
	s.out.Emit(e.key, s.value)
}

// decodeSorted keeps each task's rows from first up to end.
func decodeSorted(in records, n plan.Node, first, end int64) rows {
	types := column.Types(n.Fields())
	return step(in, func(all iter.Seq2[[]byte, []byte], out *rowsOut) error {
		kept, seen := newDecoder(types), int64(0)
		for key, value := range all {
			if seen++; seen > end {
				break
			} else if seen > first {
				place, _ := binary.Uvarint(value)
				if kept.add(key[place:]); kept.full() {
					kept.flush(out)
				}
			}
		}
		kept.flush(out)
		return nil
	})
}
