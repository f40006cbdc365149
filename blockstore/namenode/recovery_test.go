package namenode

import (
	"testing"
	"time"

	"github.com/sluice/sluice/net/hadoop"
	pb "github.com/sluice/sluice/net/hadoop/hadooppb"
)

// abandoned leaves /f open, with replicas of the given lengths on the first nodes.
func (r *rig) abandoned(lengths ...int64) *pb.Block {
	b := r.begin("/f", uint32(len(r.nodes))).Block
	for i, length := range lengths {
		r.nodes[i].store(b, length, false)
	}
	return b
}

func (r *rig) awaitClosed(length int64) {
	r.t.Helper()
	await(r.t, "/f to be closed", func() bool { return r.asks("isFileClosed", at("/f")) })
	same(r.t, "length", r.stat("/f").GetLength(), length)
}

func (c *client) recovery() *pb.RecoverLeaseRequest {
	return &pb.RecoverLeaseRequest{Path: new("/f"), Client: c.name}
}

func TestRecoverLeaseSettlesEveryReplicaAndFencesTheWriter(t *testing.T) {
	r := newRig(t, 3, Options{})
	b := r.abandoned(70, 50, 60)
	r.as("other").do("recoverLease", r.recovery())
	r.awaitClosed(50)
	last := r.locate("/f").LastBlock
	same(t, "replicas", len(last.Nodes), 3)
	same(t, "a newer generation", last.Block.GetGeneration() > b.GetGeneration(), true)
	same(t, "closed already", r.asks("recoverLease", r.recovery()), true)
	_ = r.refused(hadoop.LeaseExpired, "complete", r.completion("/f", b))
}

func TestRecoveryDropsABlockThatWasNeverWritten(t *testing.T) {
	r := newRig(t, 2, Options{})
	r.abandoned()
	r.do("recoverLease", r.recovery())
	r.awaitClosed(0)
	same(t, "last block", r.locate("/f").LastBlock, nil)
}

func TestRecoveryIsRetriedAndOutlivesARestart(t *testing.T) {
	r := newRig(t, 1, Options{Timeouts: Timeouts{Replicas: 50 * time.Millisecond, Repair: 40 * time.Millisecond}})
	r.abandoned(70)
	r.nodes[0].leave()
	same(t, "closed without its only node", r.asks("recoverLease", r.recovery()), false)
	_ = r.refused(hadoop.RecoveryInProgress, "append", &pb.AppendRequest{Path: new("/f"), Client: r.name})
	r.restart()
	r.addNode("b").join()
	r.node.safeMode.set(false)
	time.Sleep(100 * time.Millisecond) // so that the node is lost
	r.nodes[0].with(func() { r.nodes[0].refusals = 2 })
	r.nodes[0].join()
	r.awaitClosed(70)
}

func TestAnotherWriterTakesOverOnlyAfterTheSoftLimit(t *testing.T) {
	r := newRig(t, 1, Options{})
	r.abandoned(70)
	other := r.as("other")
	request := &pb.AppendRequest{Path: new("/f"), Client: other.name}
	age := func() {
		r.node.leases.mu.Lock()
		defer r.node.leases.mu.Unlock()
		r.node.leases.renewed[*r.name] = time.Now().Add(-2 * time.Minute)
	}
	age()
	r.do("renewLease", &pb.RenewLeaseRequest{Client: r.name})
	_ = other.refused(hadoop.AlreadyBeingCreated, "append", request)
	age()
	await(t, "the append", func() bool { return other.try("append", request) == nil })
	same(t, "length", r.stat("/f").GetLength(), 70)
}

func TestTheHardLimitClosesAFile(t *testing.T) {
	r := newRig(t, 1, Options{})
	r.abandoned(70)
	r.options.Timeouts.HardLease = 50 * time.Millisecond
	r.restart()
	r.nodes[0].join()
	r.awaitClosed(70)
}

func TestTruncateCutsTheReplicas(t *testing.T) {
	r := newRig(t, 2, Options{Timeouts: Timeouts{Replicas: 5 * time.Second}})
	b := r.write("/f", 2).Block
	r.nodes[1].leave()
	same(t, "done at once", r.asks("truncate", &pb.TruncateRequest{Path: new("/f"), Length: new(int64(30)), Client: r.name}), false)
	r.awaitClosed(30)
	same(t, "replica", r.nodes[0].replica(b).Length, 30)
	r.nodes[1].join()
	await(t, "the absent node's repair", func() bool { return r.nodes[1].replica(b) == r.nodes[0].replica(b) })
}

func TestTruncateRefusesToCutABlockThatNobodyHas(t *testing.T) {
	r := newRig(t, 1, Options{})
	r.write("/f", 1)
	r.nodes[0].leave()
	mentions(t, r.try("truncate", &pb.TruncateRequest{Path: new("/f"), Length: new(int64(30)), Client: r.name}), "no live DataNode")
	r.awaitClosed(100)
	same(t, "cut at its start", r.asks("truncate", &pb.TruncateRequest{Path: new("/f"), Length: new(int64(0)), Client: r.name}), true)
}

func TestARestartedRecoveryTakesANewGeneration(t *testing.T) {
	r := newRig(t, 1, Options{Timeouts: Timeouts{Replicas: 10 * time.Millisecond}})
	b := r.abandoned(70)
	r.nodes[0].leave()
	r.do("recoverLease", r.recovery())
	r.restart()
	r.nodes[0].join()
	r.awaitClosed(70)
	same(t, "generations used", r.nodes[0].replica(b).Generation-b.GetGeneration(), 2)
}
