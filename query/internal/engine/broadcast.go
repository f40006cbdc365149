package engine

import (
	"errors"
	"iter"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
)

var errBroadcast = errors.New("a side of a join is too large to hold in memory; join it without a broadcast")

// refusesBroadcast reports whether a job failed for the size of a broadcast, here or in
// package mapreduce. It goes by the words, which are all that a cluster returns.
func refusesBroadcast(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "without a broadcast") || strings.Contains(err.Error(), "join by a shuffle"))
}

// footprints adds up the memory of all of a job's broadcasts: those that this worker has
// sent, which tells early that they are too large, and those that it has received.
type footprints struct{ sent, received atomic.Int64 }

// footprint is what a record takes as it came, and again in a [lookup].
func footprint(key, row []byte) int { return 2*(len(key)+len(row)) + 48 }

func charge(total *atomic.Int64, bytes int, a mapreduce.Attempt) error {
	if total.Add(int64(bytes)) > int64(a.SharedMemory) {
		return errBroadcast
	}
	return nil
}

// A lookup is the right side of a join, by key. The first task that needs it builds it.
type lookup struct {
	all  iter.Seq2[[]byte, []byte]
	once sync.Once
	err  error

	keys  *keyTable
	lasts []int32 // the last row of each key
	heldRows
}

func (l *lookup) build(keyTypes []column.Type, total *atomic.Int64, a mapreduce.Attempt) error {
	var count, keyBytes, rowBytes, size int
	for key, row := range l.all {
		count, keyBytes, rowBytes, size = count+1, keyBytes+len(key), rowBytes+len(row), size+footprint(key, row)
	}
	if err := charge(total, size, a); err != nil {
		return err
	}
	l.keys, l.lasts = newKeyTable(count), make([]int32, 0, count)
	l.keys.encoded = make([]byte, 0, keyBytes)
	l.heldRows = heldRows{make([]byte, 0, rowBytes), make([]heldRow, 0, count)}

	keys, numbers := newDecoder(keyTypes), finder{table: l.keys, adds: true}
	chain := func() {
		first := len(l.rows) - keys.Rows
		for i, number := range numbers.find(keys.Batch) {
			if int(number) == len(l.lasts) {
				l.lasts = append(l.lasts, none)
			}
			l.rows[first+i].previous, l.lasts[number] = l.lasts[number], int32(first+i)
		}
		keys.clear()
	}
	for key, row := range l.all {
		l.add(row, none)
		if keys.add(key); keys.full() {
			chain()
		}
	}
	chain()
	return nil
}

// byBroadcast sends the right side to every task of the left, whose rows stay where they are.
func (j *join) byBroadcast(total *footprints) rows {
	counted := step(j.right.records('r'), func(all iter.Seq2[[]byte, []byte], out *recordsOut) error {
		size := 0
		for key, row := range all {
			out.Emit(key, row)
			if size += footprint(key, row); size > batchBytes {
				if err := charge(&total.sent, size, out.Attempt()); err != nil {
					return err
				}
				size = 0
			}
		}
		return nil
	})
	shared := mapreduce.Broadcast(counted, func(all iter.Seq2[[]byte, []byte]) (*lookup, error) { return &lookup{all: all}, nil })

	return evaluate(j.left.in, j.left.keys, func(batches evaluated, out *rowsOut) error {
		l := shared.Value(out)
		if l.once.Do(func() { l.err = l.build(typesOf(j.right.keys), &total.received, out.Attempt()) }); l.err != nil {
			return l.err
		}
		p, numbers := j.newPairer(out, j.left, j.right, &l.heldRows), finder{table: l.keys}
		var picked column.Batch
		for b, keys := range batches {
			lasts := numbers.find(keys)
			for row, number := range lasts {
				if number != none {
					lasts[row] = l.lasts[number]
				}
			}
			if p.pair(j.left.pick(&picked, b), lasts); p.err != nil {
				break
			}
		}
		return p.err
	}).With(shared)
}
