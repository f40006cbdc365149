package datanode

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// maxUnacked is how many packets may wait for the rest of the pipeline. Hadoop's
// clients keep no more than a hundred in flight.
const maxUnacked = 128

// A receipt says how a packet fared on this node.
type receipt struct {
	packet transfer.Packet
	err    error
}

func (r receipt) ends() bool { return r.err != nil || r.packet.Last }

// acks answers a writer's packets in order, each with this node's verdict and
// then those of the members after it. The first failure is the last answer.
type acks struct {
	upstream *transfer.Conn
	next     *downstream
	acked    *atomic.Int64

	waiting chan receipt  // nil at the end of a pipeline, which answers at once
	done    chan struct{} // closed when the relaying has ended
	err     error
}

func startAcks(upstream *transfer.Conn, next *downstream, acked *atomic.Int64) *acks {
	a := &acks{upstream: upstream, next: next, acked: acked}
	if next != nil {
		a.waiting, a.done = make(chan receipt, maxUnacked), make(chan struct{})
		go a.relay()
	}
	return a
}

// add reports false if a failure has been answered.
func (a *acks) add(r receipt) bool {
	if a.next == nil {
		a.err = a.answer(r)
		return a.err == nil
	}
	select {
	case a.waiting <- r:
		return true
	case <-a.done:
		return false
	}
}

// wait returns the failure, once everything that was added has been answered.
func (a *acks) wait() error {
	if a.next != nil {
		close(a.waiting)
		<-a.done
	}
	return a.err
}

func (a *acks) relay() {
	defer close(a.done)
	for r := range a.waiting {
		if a.err = a.answer(r); a.err != nil {
			_ = a.next.Close()
			return
		}
	}
}

func (a *acks) answer(r receipt) error {
	ack := transfer.Ack{Seqno: r.packet.Seqno, Replies: []hadooppb.Status{hadooppb.Status_OK}}
	if r.err != nil {
		ack.Replies[0], ack.Reason = hadooppb.Status_ERROR, r.err.Error()
		if refusal, ok := errors.AsType[*transfer.Refusal](r.err); ok {
			ack.Replies[0] = refusal.Status
		}
	} else if a.next != nil {
		rest := a.next.awaitAck(r.packet.Seqno)
		ack.Replies, ack.Reason = append(ack.Replies, rest.Replies...), rest.Reason
	}
	var failure error
	if member := ack.Failed(); member >= 0 {
		failure = fmt.Errorf("member %d of the pipeline from here failed: %s", member, ack.Reason)
	} else if end := r.packet.Offset + int64(r.packet.Length); r.packet.Length > 0 && end > a.acked.Load() {
		a.acked.Store(end) // first, so that whoever the writer tells can read it
	}
	_ = a.upstream.SetWriteDeadline(time.Now().Add(packetTimeout))
	return errors.Join(failure, a.upstream.SendAck(ack))
}
