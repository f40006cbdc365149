package namenode

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/namenode/internal/peers"
)

// Raft has one timeout for a leader that is dead and one that is only slow, so it
// is set for the slow one, as a last resort. Elections normally start here: when
// a majority agrees that there is no leader, which is a pre-vote, the one among
// them with the lowest ID tells the one with the longest log to stand. So there is
// one candidate, and no split vote. Who wins is still for Raft to say.
const (
	// leaderSilence is how long a leader that may still run is waited for.
	leaderSilence = 2500 * time.Millisecond

	// answerTime is how long a member may take over a question, and voteTime over
	// an election, in which it writes to its disk.
	answerTime, voteTime = 500 * time.Millisecond, time.Second

	retryPause = 100 * time.Millisecond
)

func (s *Server) isOnlyVoter() bool { return s.isVoter() && len(s.otherVoters()) == 0 }

// winAlone spares the only voter its wait for a leader.
func (s *Server) winAlone() error {
	// A follower whose timeout is shortened looks at it at once.
	config := s.raft.ReloadableConfig()
	for _, timeout := range []time.Duration{raftTimeout + 1, raftTimeout} {
		config.HeartbeatTimeout, config.ElectionTimeout = timeout, timeout
		if err := s.raft.ReloadConfig(config); err != nil {
			return err
		}
	}
	if !s.awaitElection() {
		return context.Cause(s.stopped)
	}
	return nil
}

func (s *Server) watchLeader(ctx context.Context) {
	for patience, doubted := voteTime, true; ctx.Err() == nil; {
		switch {
		case s.isOnlyVoter(): // whose term would end only by another's connecting
			doubted = s.doubt.await(ctx)
			continue
		case !s.isVoter() || !s.isLeaderless(ctx, doubted):
			if doubted = false; s.leader().ID != "" {
				patience = voteTime
			}
		case s.nominate(ctx):
			// A second candidate would spoil the vote.
			clock.Sleep(ctx, patience)
			patience = min(2*patience, raftTimeout)
		}
		doubted = awaitFor(ctx, s.doubt, retryPause) || doubted
	}
}

// isLeaderless reports whether this member would welcome an election. In doubt it
// asks after the leader, and does not wait for silence if that is plainly gone.
func (s *Server) isLeaderless(ctx context.Context, doubted bool) bool {
	leader, quiet := s.leader(), time.Since(s.raft.LastContact()) // a vote counts as contact
	switch {
	case s.raft.State() == raft.Leader:
		return false
	case leader.ID == "":
		return quiet > answerTime && !s.isVoting()
	case quiet > leaderSilence || !doubted:
		return quiet > leaderSilence
	}
	ctx, cancel := impatient(ctx, answerTime)
	defer cancel()
	if standing, err := s.network.To(leader).Describe(ctx, &peers.Question{}); err == nil {
		return standing.Leader == "" && standing.Term <= s.raft.CurrentTerm() // it has restarted, or stepped down
	}
	_, _, err := s.network.Hail(ctx, leader)
	return peers.IsGone(err)
}

// isVoting reports whether an election is under way, however slow the disk.
func (s *Server) isVoting() bool { return s.vote.ChangedWithin(answerTime) }

// nominate reports whether it has started an election.
func (s *Server) nominate(ctx context.Context) bool {
	era := s.era.Load()
	agreed := append(s.canvass(ctx, true), opinion{s.network.Self(), s.standing()})
	if era.Err() != nil || s.isVoting() { // one has begun meanwhile
		return false
	}
	if len(agreed) < majority(len(s.otherVoters())+1) || slices.ContainsFunc(agreed, func(o opinion) bool { return o.member.ID < s.card.ID }) {
		return false
	}
	best := fittest(agreed)
	if best.Candidate { // it would take no notice, and stands again by itself
		return false
	}
	s.log.Info("starting an election, as a majority has no leader", "candidate", best.member.ID)
	request := &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
	return s.transport.TimeoutNow(raft.ServerID(best.member.ID), best.member.Raft(), request, new(raft.TimeoutNowResponse)) == nil
}

// canvass returns the other voters that answer in good time: all of them, or only
// those that have no leader. Once they are a majority it hardly waits for more.
func (s *Server) canvass(ctx context.Context, leaderless bool) (voters []opinion) {
	ctx, cancel := impatient(ctx, 2*answerTime)
	defer cancel()
	others := s.otherVoters()
	opinions := s.poll(ctx, others, leaderless)
	for range others {
		if o := <-opinions; o.Standing != nil && o.Leaderless == leaderless {
			if voters = append(voters, o); len(voters)+1 == majority(len(others)+1) {
				time.AfterFunc(retryPause/2, cancel)
			}
		}
	}
	return voters
}

func fittest(voters []opinion) opinion {
	idle := func(o opinion) int {
		if o.Candidate {
			return 0
		}
		return 1
	}
	return slices.MaxFunc(voters, func(a, b opinion) int {
		return cmp.Or(cmp.Compare(a.LastIndex, b.LastIndex), idle(a)-idle(b), cmp.Compare(b.member.ID, a.member.ID))
	})
}

// replicatesTo returns what tells the transport when to give up on a follower.
func (s *Server) replicatesTo(started <-chan struct{}) func(raft.ServerID, uint64) bool {
	return func(id raft.ServerID, term uint64) bool {
		<-started
		_, listed := s.entryOfMember(string(id))
		return listed && s.raft.State() == raft.Leader && s.raft.CurrentTerm() == term
	}
}

func (s *Server) follows(term uint64) bool {
	return s.raft.CurrentTerm() == term && s.raft.State() == raft.Follower
}

// impatient is like [context.WithTimeout], but a call that it cuts short does not
// cost the connection, which forwarded calls share.
func impatient(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(limit, cancel)
	return ctx, func() {
		timer.Stop()
		cancel()
	}
}
