package namenode

import (
	"context"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/net/hadoop"
)

const (
	// These bound the checks on one node that are under way or wait to be collected.
	// A node reads one at a time on each disk, so a user gets no more than by
	// reading the file. The last of a node's are kept for the superuser.
	maxChecks        = 4 * admin.MaxVerifyBlocks
	maxChecksOfUsers = maxChecks - 2*admin.MaxVerifyBlocks
	maxChecksOfUser  = 64

	// verifyHold is how long a call waits for checks, and findingLifetime how long
	// a finding waits for a call.
	verifyHold      = time.Second
	findingLifetime = 10 * time.Second
)

// checks holds what users have asked of one node. They outlast the calls, which
// are repeated, since a block may take longer to read than a call may last.
type checks struct {
	mu     sync.Mutex
	all    map[checkKey]*replicaCheck
	byUser map[string]int
}

type checkKey struct {
	user  string
	run   uint64
	block block.ID
}

type replicaCheck struct {
	done    chan struct{}
	finding *admin.Finding
}

func (n *NameNode) verify(ctx context.Context, call *hadoop.Call, r *admin.VerifyRequest) (*admin.VerifyResponse, error) {
	if len(r.Blocks) > admin.MaxVerifyBlocks {
		return nil, hadoop.Errorf(hadoop.IllegalArgument, "a call may name %d blocks, not %d", admin.MaxVerifyBlocks, len(r.Blocks))
	}
	n.awaitStartup(ctx)
	caller, reply := n.caller(call), &admin.VerifyResponse{}
	begun := map[checkKey]*replicaCheck{}
	var s *session
	n.mu.RLock()
	if d := n.datanodes[r.Node]; d != nil {
		s = d.session
	}
	for _, id := range r.Blocks {
		key, finding := checkKey{call.User, r.Run, block.ID(id)}, &admin.Finding{Block: id}
		switch _, exists := n.state.Block(key.block); {
		case !exists:
			finding.Kind = admin.Finding_GONE
		case !n.state.MayRead(caller, key.block):
			finding.Kind = admin.Finding_DENIED
		case s == nil:
			finding.Reason = errLeft.Error()
		default:
			if c := s.beginCheck(key, caller.Superuser); c != nil {
				begun[key] = c
			}
			continue
		}
		reply.Findings = append(reply.Findings, finding)
	}
	n.mu.RUnlock()

	ctx, cancel := context.WithTimeout(ctx, verifyHold)
	defer cancel()
	if len(begun)+len(reply.Findings) == 0 {
		<-ctx.Done() // others have all of the node's checks for now
	}
	for key, c := range begun {
		select {
		case <-c.done:
		case <-ctx.Done():
		}
		select {
		case <-c.done:
			reply.Findings = append(reply.Findings, c.finding)
			s.checks.forget(key, c)
		default:
		}
	}
	return reply, nil
}

// beginCheck returns the check, which may have begun before, or nil if it must wait.
func (s *session) beginCheck(key checkKey, superuser bool) *replicaCheck {
	cs := &s.checks
	cs.mu.Lock()
	defer cs.mu.Unlock()
	switch c := cs.all[key]; {
	case c != nil:
		return c
	case len(cs.all) >= maxChecks || !superuser && (len(cs.all) >= maxChecksOfUsers || cs.byUser[key.user] >= maxChecksOfUser):
		return nil
	case cs.all == nil:
		cs.all, cs.byUser = map[checkKey]*replicaCheck{}, map[string]int{}
	}
	c := &replicaCheck{done: make(chan struct{})}
	cs.all[key] = c
	cs.byUser[key.user]++
	go func() {
		c.finding = s.scrub(key.block)
		close(c.done)
		time.AfterFunc(findingLifetime, func() { cs.forget(key, c) })
	}()
	return c
}

func (cs *checks) forget(key checkKey, c *replicaCheck) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.all[key] != c {
		return
	}
	delete(cs.all, key)
	if cs.byUser[key.user]--; cs.byUser[key.user] == 0 {
		delete(cs.byUser, key.user)
	}
}

// scrub has no deadline, as the order waits its turn. The node gives up on a disk that hangs.
func (s *session) scrub(id block.ID) *admin.Finding {
	finding := &admin.Finding{Block: uint64(id)}
	switch state, err := s.ask(s.ctx, &control.Order{Body: &control.Order_Scrub{Scrub: &control.Scrub{Block: uint64(id)}}}); {
	case err != nil:
		finding.Reason = err.Error()
	case state == nil:
		finding.Kind = admin.Finding_GONE
	case state.Damage != "":
		finding.Kind, finding.Reason = admin.Finding_DAMAGED, state.Damage
	default:
		finding.Kind = admin.Finding_INTACT
	}
	return finding
}

// noticeDamage needs n.mu, and replicas that placement has just been told of.
func (n *NameNode) noticeDamage(replicas []control.Held) {
	for _, r := range replicas {
		if !r.Damaged {
			continue
		}
		if last := n.blocks.SuspectLast(r.ID); last != nil {
			n.datanodes[last.ID].session.suspects.raise()
		}
	}
}
