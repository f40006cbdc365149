package namenode

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/control"
)

// Not every change leaves a new block by which an old copy of the namespace could
// tell its age: raising a file's replication does not. So at each tick at which
// the log has grown, the leader commits one more step of its term, and then has
// the DataNodes remember it. A term's record is its last step, in decimal.
func markKey(term uint64) string { return fmt.Sprintf("%s%016x", markPrefix, term) }

const markPrefix = "history/v1/"

func (n *NameNode) putMark(term, step uint64) error {
	return n.PutRecord(markKey(term), strconv.AppendUint(nil, step, 10))
}

// leaveMarks writes nothing while the cluster is idle.
func (n *NameNode) leaveMarks(ctx context.Context) {
	term, step, marked := rand.Uint64(), uint64(0), n.raft.AppliedIndex()
	for clock.AwaitBeat(ctx, n.tick()) {
		// The hold goes first, since new marks replace the evidence for it.
		err := n.saveHold()
		if err == nil && step == 0 && n.raft.AppliedIndex() > marked {
			err = n.pruneMarks(term, maxTerms)
		}
		if applied := n.raft.AppliedIndex(); err == nil && applied > marked {
			if err = n.putMark(term, step+1); err == nil {
				step, marked = step+1, applied+1
				n.announceMark(&control.Mark{Term: term, Step: step})
			}
		}
		if err != nil && ctx.Err() == nil {
			n.log.Warn("cannot record how far the namespace has come", "error", err)
		}
	}
}

func (n *NameNode) announceMark(mark *control.Mark) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	n.hold.mark.Store(mark)
	for _, d := range n.datanodes {
		d.session.offerMark()
	}
}

// takeMark takes the one in the node's hello. It needs n.mu.
func (s *session) takeMark(mark *control.Mark) {
	n, key := s.n, markKey(mark.GetTerm())
	if reached, _ := strconv.ParseUint(string(n.state.Values(key)[key]), 10, 64); reached < mark.GetStep() {
		n.hold.lostTerms[mark.Term] = true
		n.holdBecause(s.id + " remembers changes that it lacks")
	}
	if s.keepsMarks = mark != nil; n.hold.mark.Load() != nil {
		s.offerMark()
	}
}

// offerMark needs n.mu.
func (s *session) offerMark() {
	if s != nil && s.keepsMarks && !s.n.hold.unsaved {
		s.marked.raise()
	}
}

// acceptLostTerms keeps the marks that an operator has been told of from holding
// deletions again, when a late node brings them.
func (n *NameNode) acceptLostTerms() error {
	n.mu.RLock()
	terms := slices.Collect(maps.Keys(n.hold.lostTerms))
	n.mu.RUnlock()
	for _, term := range terms {
		if err := n.putMark(term, math.MaxUint64); err != nil {
			return err
		}
	}
	return nil
}
