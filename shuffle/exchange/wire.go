package exchange

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/net/zerocopy"
	"github.com/sluice/sluice/shuffle"
)

// A connection starts with a greeting, and then carries messages:
//
//	| kind (1) | length (4) | body |
//
// Integers are little-endian, and a body is made of 8-byte ones. A client need
// not wait for a reply before its next request: they are answered in order.
type kind byte

// The requests, with their bodies and those of their replies.
const (
	opAllocate kind = iota + 1 // depot, need → ID, spilled, pressure
	opAppend                   // ID, size, and then as many bytes; no reply
	opFinish                   // ID →
	opDiscard                  // ID; no reply
	opOffer                    // depot, attempt, runs →
	opBorrow                   // depot → runs
	opSettle                   // used, one run or none →
	opList                     // query → segments
	opRead                     // ID, start, end → those bytes, or the blocks that hold them
	opRelease                  // no reply
	opOrders                   // orders →
	opDisks                    // blocks → a byte for each
)

// The replies. The body of any but the first is an error's text.
const (
	replyOK kind = iota
	replyFailed
	replyNoScratch
	replyStale
)

const (
	headerSize = 5
	wordSize   = 8

	// maxBody has room for an offer of two million segments.
	maxBody = 64 << 20

	// maxRead bounds the blocks of one read. It is 254 pages, because a pipe's
	// are scattered and many disks take no more pieces in a request.
	maxRead = zerocopy.PipeSize - 2*direct.Align

	maxAppend = 1 << 20
)

var errMalformed = errors.New("malformed message")

// A message is being encoded.
type message []byte

func newMessage(k kind) message { return append(make(message, 0, 64), byte(k), 0, 0, 0, 0) }

// sealed fills in the length.
func (m message) sealed() []byte { return m.announce(len(m) - headerSize) }

func (m message) announce(length int) []byte {
	binary.LittleEndian.PutUint32(m[1:], uint32(length))
	return m
}

func (m message) id(v uint64) message  { return binary.LittleEndian.AppendUint64(m, v) }
func (m message) size(v int64) message { return m.id(uint64(v)) }
func (m message) number(v int) message { return m.id(uint64(v)) }

func (m message) flag(v bool) message {
	if v {
		return m.id(1)
	}
	return m.id(0)
}

func readHeader(r io.Reader) (k kind, length int, err error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, 0, err
	}
	size := binary.LittleEndian.Uint32(header[1:])
	if size > maxBody {
		return 0, 0, fmt.Errorf("%w of %d bytes", errMalformed, size)
	}
	return kind(header[0]), int(size), nil
}

// A body is being decoded. Once it is found malformed it yields only zeros.
type body struct {
	rest      []byte
	malformed bool
}

// end reports whether the body was well formed, and no longer than expected.
func (b *body) end() error {
	if b.malformed || len(b.rest) > 0 {
		return errMalformed
	}
	return nil
}

func (b *body) id() uint64 {
	if b.malformed = b.malformed || len(b.rest) < wordSize; b.malformed {
		return 0
	}
	v := binary.LittleEndian.Uint64(b.rest)
	b.rest = b.rest[wordSize:]
	return v
}

func (b *body) upTo(limit uint64) uint64 {
	v := b.id()
	if v > limit {
		b.malformed, v = true, 0
	}
	return v
}

// size is small enough that thousands can be added up.
func (b *body) size() int64 { return int64(b.upTo(1 << 50)) }
func (b *body) number() int { return int(b.upTo(math.MaxInt32)) }
func (b *body) flag() bool  { return b.upTo(1) == 1 }

func putAll[T any](m message, items []T, put func(message, T) message) message {
	m = m.number(len(items))
	for _, item := range items {
		m = put(m, item)
	}
	return m
}

// getAll allocates for no more items, of at least the given words, than b holds.
func getAll[T any](b *body, words int, get func(*body) T) []T {
	items := make([]T, b.upTo(uint64(len(b.rest)/(words*wordSize))))
	for i := range items {
		if items[i] = get(b); b.malformed {
			return nil
		}
	}
	return items
}

func (m message) depot(k depotKey) message { return m.number(k.stage).id(uint64(k.generation)) }
func (b *body) depot() depotKey            { return depotKey{b.number(), uint32(b.upTo(math.MaxUint32))} }

func (m message) attempt(k attemptKey) message { return m.number(k.task).number(k.number) }
func (b *body) attempt() attemptKey            { return attemptKey{b.number(), b.number()} }

func (m message) need(n shuffle.Need) message {
	return m.size(n.Size).size(n.Fresh).size(min(max(n.Total, 0), 1<<50)).flag(n.Certain)
}

func (b *body) need() shuffle.Need {
	return shuffle.Need{Size: b.size(), Fresh: b.size(), Total: b.size(), Certain: b.flag()}
}

func (m message) query(q query) message {
	return m.depot(q.depot).number(q.partition).number(q.skip).number(q.tasks).flag(q.complete)
}

func (b *body) query() query { return query{b.depot(), b.number(), b.number(), b.number(), b.flag()} }

func (m message) runs(runs []*shuffle.Run) message {
	return putAll(m, runs, func(m message, r *shuffle.Run) message {
		m = m.id(r.ID).flag(r.Spilled).number(r.LargestRecord).flag(r.Compressed).number(r.Merges)
		return putAll(m, r.Index, func(m message, b shuffle.Boundary) message {
			return m.number(b.Partition).size(b.End).size(b.RawEnd)
		})
	})
}

// runs returns runs that have no space.
func (b *body) runs() []*shuffle.Run {
	return getAll(b, 6, func(b *body) *shuffle.Run {
		return &shuffle.Run{
			ID: b.id(), Spilled: b.flag(), LargestRecord: b.number(), Compressed: b.flag(), Merges: b.number(),
			Index: getAll(b, 3, func(b *body) shuffle.Boundary {
				return shuffle.Boundary{Partition: b.number(), End: b.size(), RawEnd: b.size()}
			}),
		}
	})
}

func (m message) segments(segments []shuffle.Segment) message {
	return putAll(m, segments, func(m message, s shuffle.Segment) message {
		return m.id(s.Run).size(s.Start).size(s.End).size(s.RawSize).number(s.LargestRecord).flag(s.Compressed).flag(s.Spilled)
	})
}

// segments returns segments that have no source.
func (b *body) segments() []shuffle.Segment {
	return getAll(b, 7, func(b *body) shuffle.Segment {
		return shuffle.Segment{
			Run: b.id(), Start: b.size(), End: b.size(), RawSize: b.size(), LargestRecord: b.number(), Compressed: b.flag(), Spilled: b.flag(),
		}
	})
}

func (m message) orders(orders []order) message {
	return putAll(m, orders, func(m message, o order) message {
		return m.number(int(o.verb)).depot(o.depot).attempt(o.attempt)
	})
}

func (b *body) orders() []order {
	return getAll(b, 5, func(b *body) order { return order{verb(b.upTo(uint64(free))), b.depot(), b.attempt()} })
}

// sentinels are the errors that keep their identity across a connection.
var sentinels = map[kind]error{replyNoScratch: shuffle.ErrNoScratch, replyStale: errStale}

func errorMessage(err error) message {
	k := replyFailed
	for reply, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			k = reply
		}
	}
	return append(newMessage(k), err.Error()...)
}

// A replyError is an error that a server sent.
type replyError struct {
	kind kind
	text string
}

func (e *replyError) Error() string { return e.text }
func (e *replyError) Unwrap() error { return sentinels[e.kind] }
