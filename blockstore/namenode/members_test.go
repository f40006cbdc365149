package namenode

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/namenode/internal/peers"
	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
	pb "github.com/sluice/sluice/net/hadoop/hadooppb"
)

// Digest is the same on members that have applied the same entries.
func (s *Server) Digest() [sha256.Size]byte {
	s.mu.Lock()
	snapshot := s.applied.Snapshot()
	s.mu.Unlock()
	hash := sha256.New()
	_, _ = snapshot.WriteTo(hash)
	return [sha256.Size]byte(hash.Sum(nil))
}

// sibling returns a rig with the same authority, and a directory that is yet to be formatted.
func (r *rig) sibling() *rig {
	other := &rig{client: &client{t: r.t}, options: r.options}
	other.options.Dir, other.options.Peers = filepath.Join(r.t.TempDir(), "namenode"), []string{r.control}
	return other
}

// A council is several members. Each start gives a member new ports.
type council []*rig

// grow adds members to a rig that runs, until there are so many.
func (r *rig) grow(size int) council {
	c := council{r}
	for len(c) < size {
		member := r.sibling()
		check(r.t, FormatMember(member.options.Dir))
		member.start()
		c = append(c, member)
	}
	for _, member := range c {
		await(r.t, "every member to vote", func() bool { return len(member.server.otherVoters()) == size-1 && !member.server.joining.Load() })
	}
	return c
}

func (c council) leader() (r *rig, n *NameNode) {
	await(c[0].t, "a leader", func() bool {
		return slices.ContainsFunc(c, func(member *rig) bool {
			r, n = member, member.server.leading.Load()
			return n != nil && n.halted.Err() == nil
		})
	})
	return r, n
}

func (c council) agree() {
	await(c[0].t, "equal namespaces", func() bool {
		return !slices.ContainsFunc(c, func(r *rig) bool {
			return r.server.raft.AppliedIndex() != c[0].server.raft.LastIndex() || r.server.Digest() != c[0].server.Digest()
		})
	})
}

// resign has the leader hand over, and returns when another leads.
func (c council) resign() {
	r, n := c.leader()
	n.halt(errResigned)
	await(r.t, "another leader", func() bool {
		next, again := c.leader()
		if next == r { // the heir was too slow
			again.halt(errResigned)
		}
		return next != r
	})
}

func (r *rig) removeMember(name string) error {
	address, token := r.clients, r.options.Authority.IssueUserToken("admin", time.Hour)
	ipc := hadoop.NewClient(hadoop.ClientOptions{
		Protocol: admin.Protocol, Token: &token,
		Dial: func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", address) },
	})
	defer func() { _ = ipc.Close() }()
	return ipc.Call(r.t.Context(), admin.RemoveMember, &admin.RemoveMemberRequest{Member: name}, new(control.Member))
}

func TestTheFirstFormatGrowsToThreeMembersThatAllMove(t *testing.T) {
	t.Parallel()
	r := prepare(t, Options{})
	check(t, os.CopyFS(r.options.Dir, os.DirFS("testdata/v1")))
	r.start()
	r.node.safeMode.set(false)
	c := r.grow(3)
	c[1].do("mkdirs", directory("/grown"))
	for _, member := range c {
		check(t, member.stop())
	}
	for i, member := range c { // the log knows none of the new ports
		member.options.Peers = nil
		for _, earlier := range c[:i] {
			member.options.Peers = append(member.options.Peers, earlier.control)
		}
		member.start()
	}
	leader, _ := c.leader()
	await(t, "the new addresses in the log", func() bool {
		return !slices.ContainsFunc(c, func(member *rig) bool {
			entry, _ := leader.server.entryOfMember(member.server.card.ID)
			return peers.Parse(entry.Address).Clients != member.clients
		})
	})
	same(t, "owner", c[2].stat("/d/renamed").GetOwner()+c[2].stat("/grown").GetOwner(), "aliceadmin")
	check(t, leader.stop())
	leader, _ = c.leader()
	same(t, "DataNodes that the next leader waits for", len(leader.status().Nodes), 2)
}

func TestAFollowerForwardsWhoIsCallingAndOutlastsTheLeader(t *testing.T) {
	var epoch atomic.Uint32
	polls, news := make(chan hadoop.Call, 8), make(chan struct{})
	c := newRig(t, 0, Options{Companion: func(n *NameNode, _ net.Addr) (func(context.Context) error, error) {
		n.Extend(Extension{
			JobTokenValid: func(_ string, e uint32) bool { return e == epoch.Load() },
			Clients: func(s *hadoop.Server) {
				hadoop.Handle(s, pb.NameNodeProtocol, "poll", func(ctx context.Context, call *hadoop.Call, _ *pb.Empty) (*pb.Empty, error) {
					polls <- *call
					awaitFor(ctx, news, time.Minute)
					return empty, ctx.Err()
				})
			},
		})
		return func(context.Context) error { return nil }, nil
	}}).grow(3)
	token := c[0].options.Authority.IssueJobToken("alice", "j", 0)
	job, answered := c[2].withToken("alice", token), make(chan error)
	go func() { answered <- job.try("poll", empty) }()
	first := <-polls
	same(t, "the caller", first.User == "alice" && bytes.Equal(first.TokenID, token.Identifier) && first.Remote.Addr().IsLoopback(), true)
	check(t, c[0].stop())
	again := <-polls
	first.Resent = true
	same(t, "the same call", fmt.Sprint(again), fmt.Sprint(first))
	close(news)
	check(t, <-answered)

	epoch.Store(1)
	for _, member := range c[1:] {
		mentions(t, member.withToken("alice", token).refused(hadoop.InvalidToken, "getFileInfo", at("/")), "has ended")
		_ = member.as("bob").refused(hadoop.AccessDenied, "mkdirs", directory("/d"))
		_ = member.refused(hadoop.NoSuchMethod, "unheardOf", empty)
		same(t, "state", call[pb.ServiceStateResponse](member.client, "getHAServiceState", empty).GetState(), pb.ServiceStateResponse_ACTIVE)
	}
}

func TestAFollowerSendsDaemonsToTheLeader(t *testing.T) {
	c := newRig(t, 0, Options{}).grow(3)
	_, err := control.NewControlClient(c[1].dialControl(auth.Operator, "operator")).Status(t.Context(), &control.StatusRequest{})
	leader, members, _ := control.AsNotLeader(err)
	same(t, "the leader", leader, c[0].control)
	same(t, "members", len(members), 3)
}

func TestAnEndedTermLogsNothingThoughItsMemberLeadsAgain(t *testing.T) {
	c := newRig(t, 0, Options{}).grow(2)
	c[0].asks("setSafeMode", safeModeAction(pb.SafeModeRequest_ENTER))
	c.resign()
	same(t, "safe mode after a failover", c[0].inSafeMode(), true)
	c.resign()
	leader, n := c.leader()
	same(t, "the first member leads again", leader, c[0])
	unaware := newNameNode(leader.server, leader.node.term)
	_, err := unaware.commit(&namespace.Entry{Caller: system, Command: &namespace.PutValue{Key: "stale", Value: "decision"}})
	same(t, "deposed", errors.Is(err, errDeposed), true)
	same(t, "records", len(n.Records("stale")), 0)
	c.agree()
}

func TestFiveMembersSurviveTheLossOfTwo(t *testing.T) {
	c := newRig(t, 0, Options{}).grow(5)
	c[4].do("mkdirs", directory("/before"))
	for _, lost := range c[:2] {
		lost.server.network.Close() // so that nothing is handed over
		check(t, lost.stop())
	}
	for i, member := range c[2:] {
		member.do("mkdirs", directory(fmt.Sprint("/before/", i)))
		same(t, "entries", c[4].stat("/before").GetChildren(), int32(i+1))
	}
	c[2:].agree()
}

func TestALeaderWhoseDiskHangsIsReplaced(t *testing.T) {
	c := newRig(t, 0, Options{}).grow(3)
	await(t, "another leader", func() bool {
		c[0].server.writing.Store(new(time.Now().Add(-hungTime)))
		return c[1].server.leading.Load() != nil || c[2].server.leading.Load() != nil
	})
	c[1].do("mkdirs", directory("/d"))
}

func TestChangesGoOnAfterAFailoverWhileBlocksWaitForReports(t *testing.T) {
	r := newRig(t, 2, Options{Timeouts: Timeouts{SafeMode: time.Hour}})
	r.write("/f", 2)
	c := r.grow(2)
	c.resign()
	c[1].do("mkdirs", directory("/d"))
	same(t, "safe mode", c[1].inSafeMode(), false)
	located := make(chan *pb.LocationsResponse)
	go func() {
		reply := new(pb.LocationsResponse)
		_ = c[1].ipc.Call(t.Context(), "getBlockLocations", whole("/f"), reply)
		located <- reply
	}()
	r.control, r.client = c[1].control, c[1].client
	r.nodes[0].join()
	same(t, "replicas", len((<-located).GetLocations().GetLastBlock().GetNodes()), 1)
}

func TestAFollowerThatIsFarBehindIsSentASnapshot(t *testing.T) {
	c := newRig(t, 0, Options{}).grow(3)
	check(t, c[2].stop())
	for i := range 3 {
		for _, key := range []string{"a", "b"} {
			check(t, c[0].node.PutRecord(key, bytes.Repeat([]byte{byte(i)}, namespace.MaxValueBytes)))
		}
		check(t, c[0].server.saveSnapshot())
	}
	for _, name := range []string{"/after the snapshot", "/after a restart"} {
		c[2].start()
		c[2].do("mkdirs", directory(name))
		c.agree()
		first, _ := c[2].server.editLog.FirstIndex()
		same(t, "its log starts late", first > 1, true)
		check(t, c[2].stop())
	}
}

func TestASnapshotStandsInForOldEntriesThatHaveRotted(t *testing.T) {
	r := newRig(t, 0, Options{})
	for _, key := range []string{"a", "b", "c"} {
		check(t, r.node.PutRecord(key, make([]byte, namespace.MaxValueBytes)))
	}
	check(t, r.server.saveSnapshot())
	r.restart()
	flipByte(t, r.files("log/*")[0], 2*4096+30)
	r.grow(2).agree()
}

// The log that a crash finds is from before the snapshot, or was being replaced.
func TestACrashWhileASnapshotIsInstalled(t *testing.T) {
	t.Parallel()
	for name, lastStale := range map[string]uint64{"no log": 0, "a shorter log": 5, "a longer log of another term": 12} {
		r := prepare(t, Options{Peers: []string{"127.0.0.1:1"}})
		check(t, FormatMember(r.options.Dir))
		s, err := Open(r.options)
		check(t, err)
		for index := range lastStale {
			check(t, s.editLog.StoreLog(&raft.Log{Index: index + 1, Term: 1, Type: raft.LogNoop}))
		}
		sink, err := snapshotStore{s.snapshots, s.ledger}.Create(raft.SnapshotVersionMax, 10, 2, raft.Configuration{}, 1, s.transport)
		check(t, err)
		state := namespace.New()
		_, err = state.Apply(&namespace.Entry{Caller: system, Command: &namespace.Initialize{ClusterID: "c", Superuser: "admin"}})
		check(t, errors.Join(err, snapshotWriter{state.Snapshot()}.Persist(sink), sink.Close(), s.Close()))

		s, err = Open(r.options)
		check(t, err)
		first, _ := s.editLog.FirstIndex()
		same(t, name, fmt.Sprintf("%d %v %d %s", first, s.logHolds(10, 2), s.raft.LastIndex(), s.applied.ClusterID()), fmt.Sprintf("10 true %d c", max(lastStale, 10)))
		check(t, s.Close())
	}
}

func TestMembersAreRemovedOnlyWhileAMajorityStays(t *testing.T) {
	c := newRig(t, 0, Options{}).grow(3)
	mentions(t, c[1].removeMember("127.0.0.1"), "names 3 NameNodes")
	check(t, c[2].stop())
	mentions(t, c[0].removeMember(c[1].clients), "no majority")
	check(t, c[1].removeMember(c[2].server.card.ID))
	check(t, c[1].removeMember(c[0].control))
	c[2].options.Peers = []string{c[1].control}
	c[2].start()
	for _, removed := range []*rig{c[0], c[2]} {
		await(t, "the removed member to stop", func() bool { return removed.server.stopped.Err() != nil })
		mentions(t, removed.stop(), "has been removed")
	}
	mentions(t, c[1].removeMember(c[1].clients), "the only NameNode")
	c[1].restart()
	c[1].do("mkdirs", directory("/alone"))
}

// A leader whose term changed under it would log entries in its successor's name.
func TestAHeartbeatDoesNotChangeTheTerm(t *testing.T) {
	c := newRig(t, 0, Options{}).grow(2)
	for i, member := range c {
		from, to := c[1-i].server, member.server.network.Self()
		later := member.server.raft.CurrentTerm() + 100
		header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(from.card.ID), Addr: []byte(from.card.ID)}
		err := from.transport.NetworkTransport.AppendEntries(raft.ServerID(to.ID), to.Raft(),
			&raft.AppendEntriesRequest{RPCHeader: header, Term: later}, new(raft.AppendEntriesResponse))
		same(t, "it keeps its term", member.server.raft.CurrentTerm() < later, true)
		mentions(t, err, "does not follow")
	}
}

func TestAFounderThatIsCopiedBackStopsAndTheOthersGoOn(t *testing.T) {
	r := newRig(t, 0, Options{})
	check(t, r.stop())
	old := r.sibling()
	check(t, os.CopyFS(old.options.Dir, os.DirFS(r.options.Dir)))
	r.start()
	c := r.grow(3)
	r.do("mkdirs", directory("/newer"))
	for _, member := range c {
		member.server.network.Close() // so that the term stays the one that the copy will win
	}
	for _, member := range c {
		check(t, member.stop())
	}
	old.start()
	c[1].options.Peers = []string{old.control}
	c[1].start()
	await(t, "a survey", func() bool { return c[1].server.isReachable(old.server.card.ID) || old.server.stopped.Err() != nil })
	c[2].options.Peers = []string{old.control, c[1].control}
	c[2].start()
	await(t, "a member to stop", func() bool { return old.server.stopped.Err() != nil || c[1].server.stopped.Err() != nil })
	check(t, context.Cause(c[1].server.stopped))
	mentions(t, old.stop(), "is an old copy")
	c[1:].leader()
	same(t, "the directory", c[2].stat("/newer") != nil, true)
}

func TestAnEmptyMemberNeverLeads(t *testing.T) {
	r := newRig(t, 0, Options{})
	check(t, r.stop())
	member := r.sibling()
	check(t, FormatMember(member.options.Dir))
	member.options.Peers = nil
	member.refusesToOpen("never starts a cluster of its own")
	member.options.Peers = []string{r.control}
	member.start()
	_, err := member.greet(t.Context(), auth.DataNode, "a", member.addNode("a").hello())
	_, _, follows := control.AsNotLeader(err)
	same(t, "a DataNode is sent away", follows, true)
	same(t, "entries", member.server.raft.LastIndex(), 0)
}

func TestMembersSpeakOnlyToThoseTheyMean(t *testing.T) {
	r := newRig(t, 0, Options{})
	r.stat("/")
	self, cluster := r.server.network.Self(), r.node.clusterID
	for _, tt := range []struct {
		role              auth.Role
		cluster, to, want string
	}{
		{auth.NameNode, "another", self.ID, "belongs to cluster"},
		{auth.NameNode, "", self.ID, "belongs to cluster"},
		{auth.NameNode, cluster, "its predecessor", "it is the member"},
		{auth.DataNode, cluster, self.ID, "greet the NameNode"},
		{auth.Operator, cluster, self.ID, "greet the NameNode"},
	} {
		network := peers.New(r.identity(tt.role, "caller"), "caller", tt.cluster, func() {})
		_, err := network.To(peers.Address{ID: tt.to, Control: r.control}).Describe(t.Context(), &peers.Question{})
		mentions(t, err, tt.want)
		network.Close()
	}
}

func TestARestoredMemberSendsItsSnapshotToNewOnes(t *testing.T) {
	r := newRig(t, 0, Options{})
	r.do("mkdirs", directory("/kept"))
	check(t, r.stop())
	restored := r.sibling()
	check(t, FormatFrom(restored.options.Dir, r.node.state))
	restored.start()
	c := restored.grow(2)
	c.resign()
	same(t, "the directory", c[1].stat("/kept") != nil, true)
}
