package namenode

import (
	"context"
	"slices"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/namenode/internal/peers"
)

// confirm returns nil if no other member had been elected when it was called.
// What is read after that is not stale. All who wait share one round of questions.
//
// Raft's own VerifyLeader would not do. It counts members that have no vote, and
// answers that were on their way before the call, such as those that a paused
// leader finds in its sockets.
func (n *NameNode) confirm(ctx context.Context) error {
	if n.alone.Load() {
		return nil
	}
	round := *n.nextRound.Load()
	n.roundDue.raise()
	select {
	case <-round:
		return nil
	case <-n.halted.Done():
		return context.Cause(n.halted)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// confirmRounds tries for as long as the term lasts. Raft ends one that has lost its majority.
func (n *NameNode) confirmRounds(ctx context.Context) {
	for n.roundDue.await(ctx) {
		round := *n.nextRound.Swap(new(make(chan struct{})))
		for everyone := false; !n.holdsMajority(ctx, everyone); everyone = true {
			if everyone && !clock.Sleep(ctx, retryPause) {
				return
			}
		}
		close(round)
	}
}

// holdsMajority asks the voters for their terms: nobody is elected until a
// majority is in a later one. It spares those that seem down, unless told not to.
func (n *NameNode) holdsMajority(ctx context.Context, everyone bool) bool {
	s := n.server
	others := s.otherVoters()
	needed := majority(len(others)+1) - 1
	if !everyone {
		others = slices.DeleteFunc(others, func(m peers.Address) bool { return !s.isReachable(m.ID) })
	}
	ctx, cancel := impatient(ctx, answerTime)
	defer cancel()
	opinions := s.poll(ctx, others, false)
	for range others {
		if needed == 0 {
			break
		}
		if o := <-opinions; o.Standing != nil && o.Term <= n.term {
			needed--
		}
	}
	return needed == 0 && n.stillLeads()
}

// confirmedBy reports whether a follower, which was in a term after a call had
// arrived, makes a majority with this member. Then the call needs no round.
func (n *NameNode) confirmedBy(follower string, term uint64) bool {
	others := n.server.otherVoters()
	votes := slices.ContainsFunc(others, func(m peers.Address) bool { return m.ID == follower })
	return votes && majority(len(others)+1) <= 2 && term <= n.term && n.stillLeads()
}
