package engine

import (
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
)

// heldRows are encoded rows of one side of a join, in which those of each key form a chain.
// They are decoded when they match, so that they are small, and hold no pointers.
type heldRows struct {
	encoded []byte
	rows    []heldRow
}

type heldRow struct {
	start    uint32
	previous int32 // of the same key, or none
}

// maxHeldBytes keeps a heldRow's fields within their range.
const maxHeldBytes = 1 << 30

// add returns the number of the new row.
func (h *heldRows) add(row []byte, previous int32) int32 {
	h.rows, h.encoded = append(h.rows, heldRow{uint32(len(h.encoded)), previous}), append(h.encoded, row...)
	return int32(len(h.rows) - 1)
}

func (h *heldRows) size() int { return len(h.encoded) + 8*len(h.rows) }

// from returns the encoding of a row and of those after it.
func (h *heldRows) from(row int) []byte { return h.encoded[h.rows[row].start:] }

// truncate keeps the first n rows.
func (h *heldRows) truncate(n int) {
	if n < len(h.rows) {
		h.encoded, h.rows = h.encoded[:h.rows[n].start], h.rows[:n]
	}
}

// A pairer joins rows of one side, the probes, with the held rows of the other.
// After an error it does nothing more.
type pairer struct {
	out  *rowsOut
	on   *expr.Filter // nil means true
	held *heldRows
	err  error

	keepsProbes, keepsHeld    bool
	probeMatched, heldMatched []bool

	// The next pairs: joined has the columns of both probes and matches.
	probeRows, heldRows []int32
	probes              *column.Batch
	matches             *decoder
	joined, kept        column.Batch

	// Probes that came encoded, and the last held row for each.
	waiting *decoder
	lasts   []int32
}

func (j *join) newPairer(out *rowsOut, probe, held *side, rows *heldRows) *pairer {
	p := &pairer{
		out: out, held: rows, keepsProbes: probe.kept, keepsHeld: held.kept,
		probes: column.NewBatch(probe.types), matches: newDecoder(held.types), waiting: newDecoder(probe.types),
	}
	p.joined.Columns = make([]*column.Vector, j.width)
	probe.place(p.probes, &p.joined)
	held.place(p.matches.Batch, &p.joined)
	if j.on != nil {
		if p.on, p.err = expr.NewFilter(j.on); p.err == nil {
			p.on.CountIn(out)
		}
	}
	return p
}

// pair joins each row of b with the chain that ends in its element of lasts.
func (p *pairer) pair(b *column.Batch, lasts []int32) {
	p.probeMatched = zeroed(p.probeMatched, b.Rows)
	for row, match := range lasts {
		for ; match != none && p.err == nil; match = p.held.rows[match].previous {
			p.probeRows, p.heldRows = append(p.probeRows, int32(row)), append(p.heldRows, match)
			if p.matches.add(p.held.from(int(match))); p.matches.full() {
				if p.emitPairs(b); !p.out.Wanted() {
					return
				}
			}
		}
	}
	if p.emitPairs(b); !p.keepsProbes || p.err != nil {
		return
	}
	for row, matched := range p.probeMatched {
		if !matched {
			p.probeRows = append(p.probeRows, int32(row))
		}
	}
	gather(p.probes, b, p.probeRows)
	nullRows(p.matches.Batch, len(p.probeRows))
	p.emit(nil)
}

func (p *pairer) emitPairs(b *column.Batch) {
	if len(p.probeRows) == 0 {
		return
	}
	gather(p.probes, b, p.probeRows)
	var picked []int32
	if p.joined.Rows = p.matches.Rows; p.on != nil {
		if picked, p.err = p.on.Select(&p.joined); p.err != nil || len(picked) == 0 {
			p.reset()
			return
		}
		for i, pair := range picked {
			p.probeRows[i], p.heldRows[i] = p.probeRows[pair], p.heldRows[pair]
		}
		p.probeRows, p.heldRows = p.probeRows[:len(picked)], p.heldRows[:len(picked)]
	}
	for i := 0; p.keepsProbes && i < len(p.probeRows); i++ {
		p.probeMatched[p.probeRows[i]] = true
	}
	for i := 0; p.keepsHeld && i < len(p.heldRows); i++ {
		p.heldMatched[p.heldRows[i]] = true
	}
	p.emit(picked)
}

// emit passes on the joined rows that are picked, or all if that is nil.
func (p *pairer) emit(picked []int32) {
	if p.joined.Rows = p.matches.Rows; picked != nil && len(picked) < p.joined.Rows {
		emit(p.out, gather(&p.kept, &p.joined, picked))
	} else {
		emit(p.out, &p.joined)
	}
	p.reset()
}

func (p *pairer) reset() {
	p.probeRows, p.heldRows = p.probeRows[:0], p.heldRows[:0]
	p.matches.clear()
}

// probe is pair for the one encoded row that src starts with. It waits for others.
func (p *pairer) probe(src []byte, last int32) {
	p.waiting.add(src)
	if p.lasts = append(p.lasts, last); p.waiting.full() {
		p.pairWaiting()
	}
}

func (p *pairer) pairWaiting() {
	p.heldMatched = append(p.heldMatched, make([]bool, max(len(p.held.rows)-len(p.heldMatched), 0))...)
	if p.out.Wanted() {
		p.pair(p.waiting.Batch, p.lasts)
	}
	p.waiting.clear()
	p.lasts = p.lasts[:0]
}

// finish is for when the first n held rows have met all their probes.
func (p *pairer) finish(n int) {
	p.pairWaiting()
	unmatched := func() {
		nullRows(p.probes, p.matches.Rows)
		p.emit(nil)
	}
	if p.keepsHeld && p.err == nil {
		for row, matched := range p.heldMatched[:n] {
			if !matched {
				if p.matches.add(p.held.from(row)); p.matches.full() {
					unmatched()
				}
			}
		}
		unmatched()
	}
	p.heldMatched = p.heldMatched[:0]
}
