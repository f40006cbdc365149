package namenode

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/namespace"
)

// Why a term ends, while its member goes on.
var (
	errDeposed  = errors.New("this NameNode no longer leads")
	errResigned = errors.New("this NameNode is handing over to another")
)

// leadWhenElected runs one term after another until the member stops. Each has
// ended, with all its goroutines, before the next begins.
func (s *Server) leadWhenElected() {
	for n := s.first; n != nil || s.awaitElection(); n = nil {
		if n == nil {
			var err error
			if n, err = s.beginTerm(); err != nil {
				if clock.Sleep(s.stopped, retryPause) {
					s.log.Warn("won an election, but could not begin to lead", "error", err)
				}
				continue
			}
		}
		s.lead(n)
		switch cause := context.Cause(n.halted); {
		case errors.Is(cause, errResigned), errors.Is(cause, context.Canceled):
			s.handOver()
		case s.stopped.Err() == nil:
			s.log.Warn("stopped leading", "term", n.term, "reason", cause)
		}
	}
}

// awaitElection returns false if the member stops first.
func (s *Server) awaitElection() bool {
	for s.raft.State() != raft.Leader && s.stopped.Err() == nil {
		select {
		case <-s.raft.LeaderCh():
		case <-s.stopped.Done():
		}
	}
	return s.stopped.Err() == nil
}

// beginTerm applies all that earlier leaders logged, and starts an epoch. That
// the epoch is logged in the term proves that the term is this member's.
func (s *Server) beginTerm() (*NameNode, error) {
	n := newNameNode(s, s.raft.CurrentTerm())
	err := n.outcome(s.raft.Barrier(0))
	if err = cmp.Or(context.Cause(s.stopped), err); err == nil {
		n.load()
		for err = namespace.ErrExists; errors.Is(err, namespace.ErrExists); {
			_, err = n.execute(&namespace.Entry{Caller: system, Command: &namespace.StartEpoch{Epoch: 1 + rand.Uint32N(block.MaxEpoch)}})
		}
	}
	if err == nil {
		err = n.adoptRosterFile()
	}
	if err != nil {
		n.retire()
		return nil, cmp.Or(context.Cause(s.stopped), err)
	}
	return n, nil
}

// lead returns when the term is over.
func (s *Server) lead(n *NameNode) {
	defer n.retire()
	fail := func(err error) {
		if err != nil && n.halted.Err() == nil {
			s.stop(err)
		}
	}
	if companion := s.options.Companion; companion != nil {
		run, err := companion(n, s.clients)
		if fail(err); err != nil {
			return
		}
		n.loops.Go(func() { fail(run(n.halted)) })
	}
	n.start()
	s.leading.Store(n)
	s.turnEra()
	for n.halted.Err() == nil {
		era := s.era.Load()
		if !n.stillLeads() {
			n.halt(errDeposed)
		}
		select {
		case <-s.raft.LeaderCh():
		case <-era.Done(): // which comes even while Raft waits for the disk
		case <-n.halted.Done():
		}
	}
	s.leading.Store(nil)
}

func (n *NameNode) stillLeads() bool {
	_, leader := n.raft.LeaderWithID() // which Raft forgets before it changes its state
	return string(leader) == n.server.card.ID && n.raft.State() == raft.Leader && n.raft.CurrentTerm() == n.term
}

// retire ends the term, and waits for everything that works in its name.
func (n *NameNode) retire() {
	n.halt(errDeposed)
	n.calls.Lock() // for good
	n.loops.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.watcher = nil
}

// enter returns the NameNode that serves, or nil. Its term waits for [NameNode.leave].
func (s *Server) enter() *NameNode {
	if n := s.leading.Load(); n != nil && n.halted.Err() == nil && n.calls.TryRLock() {
		return n
	}
	return nil
}

func (n *NameNode) leave() { n.calls.RUnlock() }

// endingWith returns a context that ends with either of two, and has the values of the first.
func endingWith(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(other, cancel)
	return ctx, func() {
		release()
		cancel()
	}
}

// An era lasts while a member knows the same leader, or knows none.
type era struct {
	context.Context
	end context.CancelFunc
}

func (s *Server) turnEra() {
	next := new(era)
	next.Context, next.end = context.WithCancel(s.stopped)
	if last := s.era.Swap(next); last != nil {
		last.end()
	}
}

// followLeaders turns the era whenever Raft has news of the leader.
func (s *Server) followLeaders(ctx context.Context) {
	news := make(chan raft.Observation, 1)
	s.raft.RegisterObserver(raft.NewObserver(news, false, func(o *raft.Observation) bool {
		_, ok := o.Data.(raft.LeaderObservation)
		return ok
	}))
	for {
		s.turnEra()
		if leader := s.leader(); leader.ID != "" && leader.ID != s.card.ID {
			s.log.Info("following a leader", "leader", leader.ID, "address", leader.Control, "term", s.raft.CurrentTerm())
		}
		select {
		case <-news:
		case <-ctx.Done():
			return
		}
	}
}

// handOver passes leadership to the voter that is furthest on, if any answers.
// Should that fail, the others hold an election or this member leads again.
func (s *Server) handOver() {
	if s.raft.State() != raft.Leader || s.isOnlyVoter() {
		return
	}
	voters := s.canvass(context.Background(), false)
	if len(voters) == 0 {
		return
	}
	heir, done := fittest(voters).member, newSignal()
	s.log.Info("handing over leadership", "to", heir.ID)
	go func() {
		_ = s.raft.LeadershipTransferToServer(raft.ServerID(heir.ID), heir.Raft()).Error()
		done.raise()
	}()
	awaitFor(context.Background(), done, voteTime)
}
