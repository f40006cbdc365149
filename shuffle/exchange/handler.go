package exchange

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/sluice/sluice/blockstore/direct"
)

// A handler serves the requests of one connection, one after another. It answers
// one that fails with the error, and hangs up on one that no client would send.
type handler struct {
	server  *Server
	session *session
	in      *bufio.Reader
	out     io.Writer

	reads []read // that have not been answered yet
	small [16 * wordSize]byte
}

// run returns why the connection has ended, and frees what it left behind.
func (c *handler) run(ctx context.Context) error {
	defer c.session.release()
	for {
		op, length, err := readHeader(c.in)
		if err == nil && op != opRead {
			err = c.sendReads()
		}
		if err == nil {
			err = c.serve(ctx, op, length)
		}
		if err == nil && (c.in.Buffered() == 0 || len(c.reads) == maxBatch) {
			err = c.sendReads()
		}
		if err != nil {
			return err
		}
	}
}

func (c *handler) serve(ctx context.Context, op kind, length int) error {
	b := body{rest: c.small[:min(length, len(c.small))]}
	if length > len(c.small) {
		cost := 4 * int64(length) // with what it is decoded into
		if err := c.session.charge(cost); err != nil {
			return c.refuse(length, err)
		}
		defer c.session.heap.Return(cost)
		b.rest = make([]byte, length)
	}
	if _, err := io.ReadFull(c.in, b.rest); err != nil {
		return err
	}
	work := c.parse(op, &b)
	if work == nil || b.end() != nil {
		return fmt.Errorf("%w of kind %d", errMalformed, op)
	}
	return work(ctx)
}

// refuse skips a request's body and answers it with an error.
func (c *handler) refuse(length int, why error) error {
	if _, err := c.in.Discard(length); err != nil {
		return err
	}
	return c.reply(nil, why)
}

func (c *handler) reply(m message, failure error) error {
	if failure != nil {
		m = errorMessage(failure)
	}
	_, err := c.out.Write(m.sealed())
	return err
}

// parse decodes a request, and returns the work to do if it is well formed.
func (c *handler) parse(op kind, b *body) func(context.Context) error {
	s := c.session
	switch op {
	case opAllocate:
		depot, need := b.depot(), b.need()
		return func(ctx context.Context) error {
			r, pressure, err := s.allocate(ctx, depot, need)
			if err != nil {
				return c.reply(nil, err)
			}
			return c.reply(newMessage(replyOK).id(r.ID).flag(r.Spilled).number(int(pressure)), nil)
		}
	case opAppend:
		id, size := b.id(), int(b.upTo(maxAppend))
		return func(context.Context) error { return c.append(id, size) }
	case opFinish:
		id := b.id()
		return func(context.Context) error { return c.reply(newMessage(replyOK), c.finish(id)) }
	case opDiscard:
		id := b.id()
		return func(context.Context) error { s.discard(id); return nil }
	case opOffer:
		depot, attempt, runs := b.depot(), b.attempt(), b.runs()
		return func(ctx context.Context) error {
			return c.reply(newMessage(replyOK), s.offer(ctx, depot, attempt, runs))
		}
	case opBorrow:
		depot := b.depot()
		return func(ctx context.Context) error {
			runs, err := s.borrow(ctx, depot)
			return c.reply(newMessage(replyOK).runs(runs), err)
		}
	case opSettle:
		used, merged := b.number(), append(b.runs(), nil)[0]
		return func(ctx context.Context) error { return c.reply(newMessage(replyOK), s.settle(ctx, used, merged)) }
	case opList:
		q := b.query()
		return func(ctx context.Context) error {
			segments, err := s.list(ctx, q)
			return c.reply(newMessage(replyOK).segments(segments), err)
		}
	case opRead:
		id, start, end := b.id(), b.size(), b.size()
		return func(context.Context) error { return c.queueRead(id, start, end) }
	case opRelease:
		return func(context.Context) error { s.release(); return nil }
	case opOrders:
		orders := b.orders()
		return func(context.Context) error { return c.reply(newMessage(replyOK), s.obey(orders)) }
	case opDisks:
		blocks := b.blocks()
		return func(context.Context) error {
			return c.reply(append(newMessage(replyOK), c.server.disks(blocks)...), nil)
		}
	}
	return nil
}

// unfinished returns a run that the connection is writing, or nil.
func (c *handler) unfinished(id uint64) *held {
	if h := c.session.readable(id); h != nil && h.space.Len() == 0 {
		return h
	}
	return nil
}

// append receives the next bytes of a run. A run is written in order and read
// only as far as it is written, so no client sees what was there before. Only
// its last piece may end within a block.
func (c *handler) append(id uint64, size int) error {
	h := c.unfinished(id)
	if h == nil || h.appended%direct.Align != 0 || h.appended+int64(size) > h.space.Cap() {
		return fmt.Errorf("%w: an append has no place in its run", errMalformed)
	}
	off := h.appended
	h.appended += int64(size)
	if memory := h.space.Bytes(); memory != nil {
		_, err := io.ReadFull(c.in, memory[off:h.appended])
		return err
	}

	// The socket's own buffer lets the client work while the disk does.
	buffer := c.server.takeBuffer()
	if buffer == nil {
		buffer = takePiece()
	}
	defer c.server.putBuffer(buffer)
	for ; off < h.appended; off += int64(len(buffer)) {
		n, err := io.ReadFull(c.in, buffer[:min(int64(len(buffer)), h.appended-off)])
		if err != nil {
			return err
		}
		if clear(buffer[n:direct.RoundUp(n)]); h.failure == nil {
			_, h.failure = h.space.WriteAt(buffer[:direct.RoundUp(n)], off)
		}
	}
	return nil
}

func (c *handler) finish(id uint64) error {
	h := c.unfinished(id)
	if h == nil || h.appended == 0 {
		return errNoSuchRun
	}
	if h.failure == nil {
		h.space.Trim(h.appended)
	}
	return h.failure
}
