package namenode

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/namenode/internal/peers"
)

// maxMembers leaves room to replace members of a cluster of five, two at a time.
const maxMembers = 7

// reconfigure makes one change to the members, and returns when it is committed.
// The caller holds n.reconfiguring.
func (n *NameNode) reconfigure(change func(raft.ServerID, raft.ServerAddress) raft.IndexFuture, member peers.Address) error {
	n.alone.Store(false) // before another has a vote
	if err := n.outcome(change(raft.ServerID(member.ID), member.Raft())); err != nil {
		n.halt(fmt.Errorf("%w: %w", errDeposed, err))
		return err
	}
	n.noteMembers()
	n.server.surveyDue.raise()
	n.server.doubt.raise()
	n.mu.RLock()
	defer n.mu.RUnlock()
	for _, d := range n.datanodes {
		if d.session != nil {
			d.session.membersChanged.raise()
		}
	}
	return nil
}

// list adds a member without a vote, or changes only the address of one that is there.
func (n *NameNode) list(id raft.ServerID, at raft.ServerAddress) raft.IndexFuture {
	return n.raft.AddNonvoter(id, at, 0, 0)
}

func (n *NameNode) promote(id raft.ServerID, at raft.ServerAddress) raft.IndexFuture {
	return n.raft.AddVoter(id, at, 0, 0)
}

// noteMembers is called when the latest configuration is known to be committed.
func (n *NameNode) noteMembers() {
	n.former.Store(new(n.server.formerMembers()))
	n.alone.Store(n.server.isOnlyVoter())
}

// Enlist adds an empty member. One that was wiped has forgotten its votes, so it
// has a new ID, and displaces its former self.
func (p peerServer) Enlist(ctx context.Context, r *peers.EnlistRequest) (*peers.EnlistReply, error) {
	s, recruit := p.s, peers.Parse(r.Member)
	n := s.enterSoon(ctx)
	if n == nil {
		return nil, errDeposed
	}
	defer n.leave()
	self := s.network.Self()
	if self.Control == "" || self.Clients == "" || recruit.Clients == "" {
		return nil, errors.New("the leader or the new member listens on every address; give it the key advertise")
	}
	if _, _, err := s.network.Hail(ctx, recruit); err != nil {
		return nil, fmt.Errorf("the leader cannot reach the new member; check its control_listen and advertise: %w", err)
	}
	n.reconfiguring.Lock()
	defer n.reconfiguring.Unlock()
	if _, listed := s.entryOfMember(recruit.ID); listed {
		return &peers.EnlistReply{}, nil
	}
	for _, former := range s.others(func(entry raft.Server) bool { return s.locate(entry).Control == recruit.Control }) {
		s.log.Info("removing a member, as a new one has its address", "member", former.ID, "address", former.Control)
		if err := n.strike(former.ID); err != nil {
			return nil, err
		}
	}
	if len(s.configuration()) >= maxMembers {
		return nil, fmt.Errorf("a cluster has at most %d NameNodes; see 'sluice cluster remove-namenode'", maxMembers)
	}
	if err := n.recordAddresses(); err != nil {
		return nil, err
	}
	s.log.Info("adding a member, which votes once it has caught up", "member", recruit.ID, "address", recruit.Control)
	defer n.membersDue.raise()
	return &peers.EnlistReply{}, n.reconfigure(n.list, recruit)
}

// recordAddresses logs where members have moved to. The caller holds n.reconfiguring.
func (n *NameNode) recordAddresses() error {
	for _, entry := range n.server.configuration() {
		if at := n.server.locate(entry); at.Raft() != entry.Address && at.Control != "" {
			if err := n.recordAddress(at); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *NameNode) recordAddress(member peers.Address) error {
	if member.ID != n.server.card.ID {
		done, err := n.server.transport.PrepareMove(n.halted, member)
		if err != nil {
			return err
		}
		defer done()
	}
	return n.reconfigure(n.list, member)
}

// keepMembers follows the members that move, and gives votes to those that catch up.
// A change that fails ends the term.
func (n *NameNode) keepMembers(ctx context.Context) {
	s := n.server
	for n.membersDue.await(ctx) {
		n.reconfiguring.Lock()
		_ = n.recordAddresses()
		n.reconfiguring.Unlock()
		learners, goal := s.others(func(entry raft.Server) bool { return entry.Suffrage != raft.Voter }), n.raft.LastIndex()
		if len(learners) == 0 || !clock.Sleep(ctx, retryPause/2) {
			continue
		}
		soon, cancel := impatient(ctx, answerTime)
		opinions := s.poll(soon, learners, false)
		for range learners {
			if o := <-opinions; o.GetLastIndex() >= goal {
				n.giveVote(o.member)
			} else if o.Standing != nil {
				n.membersDue.raise()
			}
		}
		cancel()
	}
}

func (n *NameNode) giveVote(member peers.Address) {
	n.reconfiguring.Lock()
	defer n.reconfiguring.Unlock()
	if entry, listed := n.server.entryOfMember(member.ID); listed && n.reconfigure(n.promote, peers.Parse(entry.Address)) == nil {
		n.log.Info("a member has caught up, and votes", "member", member.ID, "voters", len(n.server.otherVoters())+1)
	}
}

func (n *NameNode) removeMember(ctx context.Context, r *admin.RemoveMemberRequest) (*control.Member, error) {
	n.reconfiguring.Lock()
	defer n.reconfiguring.Unlock()
	n.server.survey(ctx)
	members := n.Members()
	leaving, err := findMember(members, r.Member)
	if err != nil {
		return nil, err
	}
	var voters, running int
	for _, m := range members {
		if m.Voter && m.ID != leaving.ID {
			if voters++; m.Reachable {
				running++
			}
		}
	}
	switch {
	case voters == 0:
		return nil, fmt.Errorf("%s is the only NameNode that votes; add another first", leaving.ID)
	case running < majority(voters):
		return nil, fmt.Errorf("without %s only %d of %d NameNodes would answer, which is no majority; start or remove those that are down first", leaving.ID, running, voters)
	case leaving.ID == n.server.card.ID:
		n.halt(errResigned) // the call goes on to the next leader
		return nil, errResigned
	}
	n.log.Info("removing a member", "member", leaving.ID, "address", leaving.Control)
	return leaving.message(), n.strike(leaving.ID)
}

func findMember(members []Member, name string) (Member, error) {
	var found []Member
	var all []string
	for _, m := range members {
		host, _, _ := net.SplitHostPort(m.Control)
		if name != "" && slices.Contains([]string{m.ID, m.Clients, m.Control, host}, name) {
			found = append(found, m)
		}
		all = append(all, strings.TrimSpace(m.ID+" "+m.Clients))
	}
	if len(found) != 1 {
		return Member{}, fmt.Errorf("%.255q names %d NameNodes; give the ID of one of these: %s", name, len(found), strings.Join(all, ", "))
	}
	return found[0], nil
}
