package datanode

import (
	"errors"
	"net"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/direct/fake"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// putWhole sends a block with its request, and returns the first failed
// acknowledgement or else the last. spoil may change the data's packet.
func (r *rig) putWhole(id block.ID, data []byte, spoil func([]byte), nodes ...*node) (ack transfer.Ack, err error) {
	p := &pipeline{Conn: transfer.NewConn(must(net.Dial("tcp", nodes[0].address()))), setup: creation(id)}
	defer func() { _ = p.Close() }()
	check(p.SetDeadline(time.Now().Add(time.Minute)))
	p.Hold()
	check(p.SendOp(transfer.WriteBlock, r.writeRequest(&p.setup, nodes[1:])))
	wire := p.wire(transfer.Packet{}, data)
	spoil(wire)
	check(p.Flush(append(wire, p.wire(transfer.Packet{Offset: int64(len(data)), Last: true}, nil)...)))
	for _, err = p.Response(); err == nil && ack.Failed() < 0 && ack.Seqno != p.seqno; {
		ack, err = p.ReadAck()
	}
	return ack, err
}

func intact([]byte) {}

func TestABlockThatComesWithItsRequest(t *testing.T) {
	eachCarrier(t, func(t *testing.T, r *rig) {
		nodes, data := r.startAll(3), random(20_000, 8)
		for _, size := range []int{1, 4096, 7800, len(data)} { // the last is more than a node reads ahead
			if ack, err := r.putWhole(block.ID(size), data[:size], intact, nodes...); err != nil || ack.Failed() >= 0 || len(ack.Replies) != 3 {
				t.Fatalf("%d bytes: %+v, %v", size, ack, err)
			}
			r.expect(block.ID(size), 1, data[:size], nodes...)
		}

		ack, err := r.putWhole(2, data[:100], func(wire []byte) { wire[len(wire)-1] ^= 1 }, nodes...)
		if err != nil || ack.Replies[0] != hadooppb.Status_ERROR_CHECKSUM {
			t.Errorf("a flipped bit: %+v, %v", ack, err)
		}
		for _, n := range nodes {
			if state, _ := n.fence(2, 2); state.GetLength() != 0 || state.GetFinalized() {
				t.Errorf("%s has %v of a damaged block", n.name, state)
			}
		}

		nodes[2].fake().FailAfter(fake.Sync, 0)
		if ack, err := r.putWhole(3, data[:100], intact, nodes...); err != nil || ack.Failed() != 2 {
			t.Errorf("a disk that fails: %+v, %v", ack, err)
		}
		_ = nodes[2].stop()
		_, err = r.putWhole(4, data[:100], intact, nodes...)
		if refusal, ok := errors.AsType[*transfer.Refusal](err); !ok || refusal.BadLink != nodes[2].address() {
			t.Errorf("a member that has stopped: %#v", err)
		}
	})
}

func TestASpareConnectionThatHasClosedIsNobodysFault(t *testing.T) {
	eachCarrier(t, func(t *testing.T, r *rig) {
		nodes, id := r.startAll(2), block.ID(0)
		spares := &nodes[0].daemon.peers.spares
		eventually(t, "a connection was kept", func() bool {
			id++
			r.put(id, []byte("first"), nodes...)
			spares.mu.Lock()
			defer spares.mu.Unlock()
			for _, conn := range spares.idle[nodes[1].name] {
				_ = conn.Close()
			}
			return len(spares.idle) > 0
		})
		if ack, err := r.putWhole(id+1, []byte("second"), intact, nodes...); err != nil || ack.Failed() >= 0 {
			t.Fatalf("%+v, %v", ack, err)
		}
		r.expect(id+1, 1, []byte("second"), nodes...)
	})
}
