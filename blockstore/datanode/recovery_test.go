package datanode

import (
	"errors"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// From Hadoop 3.4.1 on, a writer may drop the member that kept a new block's
// pipeline from forming, and create the block again under a new generation.
func TestCreatingAgainUnderANewGeneration(t *testing.T) {
	r := newRig(t, QUIC)
	nodes, data := r.startAll(2), random(1000, 1)
	must(r.open(creation(1), nodes[0]))
	again := creation(1)
	again.newGen = 2
	p := must(r.open(again, nodes...))
	check(errors.Join(p.write(0, data), p.end(len(data))))
	for _, n := range nodes {
		r.awaitReport(n, finalized(1, 2, len(data)))
	}

	check(must(r.open(creation(2), nodes[0])).write(0, data))
	again.id = 2
	if _, err := r.open(again, nodes[0]); err == nil {
		t.Error("a replica with bytes in it was replaced")
	}
	r.expect(2, 1, data, nodes[0])
}

func TestAPauseWithinAPacketIsNotBlamedOnTheNextMember(t *testing.T) {
	usual := hopTimeout
	t.Cleanup(func() { hopTimeout = usual })
	hopTimeout = 150 * time.Millisecond
	r := newRig(t, TCP)
	p := must(r.open(creation(1), r.startAll(2)...))
	wire := p.wire(transfer.Packet{}, random(2000, 2))
	must(p.Write(wire[:1000]))
	time.Sleep(timeoutFor(1) + hopTimeout)
	if ack := p.exchange(wire[1000:]); ack.Failed() >= 0 {
		t.Errorf("the answer is %+v", ack)
	}
}

func TestWritersDoNotCrowdANearlyFullDisk(t *testing.T) {
	const size = 8 << 20
	r := newRig(t, QUIC)
	n, data := r.start("a", fakeDisk(2*size), fakeDisk(32*size)), random(size, 3)
	var writers []*pipeline
	for id := range block.ID(8) {
		s := creation(id + 1)
		s.length = size
		writers = append(writers, must(r.open(s, n)))
	}
	for _, p := range writers {
		if err := errors.Join(p.write(0, data), p.end(size)); err != nil {
			t.Fatal(err)
		}
	}
}

// A replica can fall short of what was acknowledged without a restart: when its
// disk's log has no room for its record.
func TestAReplicaThatLostBytesIsNotVouchedFor(t *testing.T) {
	replicas := newReplicas(nil)
	replicas.opened(1, 1000)
	for length, want := range map[int64]bool{999: true, 1000: false, 1001: false} {
		if _, doubtful := replicas.visible(block.Replica{ID: 1, Length: length}); doubtful != want {
			t.Errorf("with %d of 1000 bytes, doubtful is %v", length, doubtful)
		}
	}
}
