package namenode

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/namenode/internal/peers"
	"github.com/sluice/sluice/net/hadoop"
)

// surveyPeriod is how often each member asks after the others.
const surveyPeriod = time.Second

// A Member is one of a cluster's NameNodes, as another sees it.
type Member struct {
	// Clients and Control are HOST:PORT, or empty for a lone member that listens
	// on every address and advertises none.
	ID, Clients, Control string

	Leader, Voter, Reachable bool
}

// Members returns all that share the log, in the order in which they joined.
func (n *NameNode) Members() []Member { return n.server.members() }

func (s *Server) members() (members []Member) {
	leader := s.leader()
	for _, entry := range s.configuration() {
		at := s.locate(entry)
		members = append(members, Member{at.ID, at.Clients, at.Control, at.ID == leader.ID, entry.Suffrage == raft.Voter, s.isReachable(at.ID)})
	}
	return members
}

func (m Member) message() *control.Member {
	return &control.Member{Id: m.ID, Clients: m.Clients, Control: m.Control, Leader: m.Leader, Voter: m.Voter, Reachable: m.Reachable}
}

func (s *Server) listMembers(context.Context, *hadoop.Call, *admin.Empty) (*admin.Members, error) {
	reply := &admin.Members{}
	for _, m := range s.members() {
		reply.Members = append(reply.Members, m.message())
	}
	return reply, nil
}

func (s *Server) controlAddresses() (addresses []string) {
	for _, m := range s.members() {
		if m.Control != "" {
			addresses = append(addresses, m.Control)
		}
	}
	return addresses
}

// configuration returns Raft's latest list of the members, which must not be changed.
func (s *Server) configuration() []raft.Server {
	return s.raft.GetConfiguration().Configuration().Servers
}

func (s *Server) entryOfMember(id string) (raft.Server, bool) {
	for _, entry := range s.configuration() {
		if string(entry.ID) == id {
			return entry, true
		}
	}
	return raft.Server{}, false
}

func (s *Server) locate(entry raft.Server) peers.Address {
	return s.network.Locate(peers.Parse(entry.Address))
}

// leader returns the zero address while none is known.
func (s *Server) leader() peers.Address {
	_, id := s.raft.LeaderWithID()
	if entry, ok := s.entryOfMember(string(id)); ok {
		return s.locate(entry)
	}
	return s.network.Locate(peers.Address{ID: string(id)})
}

func (s *Server) isVoter() bool {
	entry, ok := s.entryOfMember(s.card.ID)
	return ok && entry.Suffrage == raft.Voter
}

func (s *Server) others(which func(raft.Server) bool) (others []peers.Address) {
	for _, entry := range s.configuration() {
		if string(entry.ID) != s.card.ID && which(entry) {
			others = append(others, s.locate(entry))
		}
	}
	return others
}

func (s *Server) otherVoters() []peers.Address {
	return s.others(func(entry raft.Server) bool { return entry.Suffrage == raft.Voter })
}

func majority(voters int) int { return voters/2 + 1 }

func (s *Server) isReachable(id string) bool {
	_, ok := s.reachable.Load(id)
	return ok || id == s.card.ID
}

// peerServer answers the other members.
type peerServer struct {
	peers.UnimplementedPeerServer
	s *Server
}

func (p peerServer) Describe(ctx context.Context, q *peers.Question) (*peers.Standing, error) {
	leaderless := q.CheckLeader && p.s.isLeaderless(ctx, true)
	standing := p.s.standing()
	standing.Leaderless = leaderless
	return standing, nil
}

func (s *Server) standing() *peers.Standing {
	standing := &peers.Standing{
		Term: s.raft.CurrentTerm(), LastIndex: s.raft.LastIndex(), Candidate: s.raft.State() == raft.Candidate, Leader: string(s.leader().Raft()),
	}
	if n := s.leading.Load(); n != nil && n.term == standing.Term {
		standing.Former = *n.former.Load()
	}
	return standing
}

// An opinion has no standing if its member did not answer.
type opinion struct {
	member peers.Address
	*peers.Standing
}

// poll asks members at once. Each gives one opinion, no later than when ctx ends.
func (s *Server) poll(ctx context.Context, members []peers.Address, checkLeader bool) <-chan opinion {
	opinions := make(chan opinion, len(members))
	for _, member := range members {
		go func() {
			standing, _ := s.network.To(member).Describe(ctx, &peers.Question{CheckLeader: checkLeader})
			opinions <- opinion{member, standing}
		}()
	}
	return opinions
}

// surveyMembers costs a lone member nothing.
func (s *Server) surveyMembers(ctx context.Context) {
	for ctx.Err() == nil {
		if len(s.configuration()) < 2 && s.isVoter() {
			s.surveyDue.await(ctx)
			continue
		}
		s.survey(ctx)
		if n := s.leading.Load(); n != nil {
			n.membersDue.raise()
		}
		if clock.Sleep(ctx, retryPause) {
			awaitFor(ctx, s.surveyDue, surveyPeriod-retryPause)
		}
	}
}

// survey notes who answers. A connection that does not is made anew.
func (s *Server) survey(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leaderSilence)
	defer cancel()
	var greetings sync.WaitGroup
	defer greetings.Wait()
	if s.leader().ID == "" {
		for _, address := range s.options.Peers { // where members may have moved to
			greetings.Go(func() { _, _, _ = s.network.Hail(ctx, peers.Address{Control: address}) })
		}
	}
	others := s.others(func(raft.Server) bool { return true })
	opinions := s.poll(ctx, others, false)
	for range others {
		o := <-opinions
		if o.Standing == nil {
			if _, was := s.reachable.LoadAndDelete(o.member.ID); was && s.stopped.Err() == nil {
				s.log.Warn("a NameNode does not answer", "member", o.member.ID, "address", o.member.Control)
			}
			continue
		}
		s.reachable.Store(o.member.ID, true)
		if slices.Contains(o.Former, s.card.ID) && o.Term >= s.raft.CurrentTerm() && !s.joining.Load() {
			s.stop(fmt.Errorf("this NameNode has been removed from its cluster, so %s is of no further use; delete the NameNode's directory, and join the host anew if it is to come back", s.options.Dir))
		}
	}
}
