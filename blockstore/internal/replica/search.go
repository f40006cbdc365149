package replica

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/internal/remote"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// pauses precede each return to the NameNode, in thousandths of the timeout.
// They give a DataNode that is restarting the time to do so.
var pauses = [...]int{0, 2, 10, 30}

// A search looks for a replica that works. It tries each once, and then asks the
// NameNode again, which also cures an expired token.
type search struct {
	block    *Block
	failures remote.NodeErrors // the latest of each node
	tried    []*hadooppb.Node  // in this round
	hopeless []*hadooppb.Node
	round    int
}

// try calls use with one replica after another, until it returns nil.
func (s *search) try(ctx context.Context, use func(*hadooppb.LocatedBlock, *hadooppb.Node) error) error {
	for ctx.Err() == nil {
		located, node := s.next()
		if node == nil {
			if err := s.nextRound(ctx); err != nil && ctx.Err() == nil {
				return err
			}
			continue
		}
		started := time.Now()
		err := use(located, node)
		if err == nil {
			return nil
		}
		s.fail(ctx, located, node, err, started)
	}
	return context.Cause(ctx)
}

// next keeps to the NameNode's order, which is by distance, but starts with the
// client's own node and leaves those that have failed before until last.
func (s *search) next() (located *hadooppb.LocatedBlock, doubtful *hadooppb.Node) {
	located = s.block.known()
	nodes := located.Nodes
	if i := slices.IndexFunc(nodes, s.block.cluster.IsNear); i > 0 {
		nodes = slices.Concat(nodes[i:i+1], nodes[:i], nodes[i+1:])
	}
	for _, node := range nodes {
		switch {
		case remote.Contains(s.tried, node) || remote.Contains(s.hopeless, node):
		case !s.block.inDoubt(node):
			return located, node
		case doubtful == nil:
			doubtful = node
		}
	}
	return located, doubtful
}

func (s *search) fail(ctx context.Context, located *hadooppb.LocatedBlock, node *hadooppb.Node, err error, started time.Time) {
	if ctx.Err() != nil {
		return // not the node's fault
	}
	refusal, refused := errors.AsType[*transfer.Refusal](err)
	if refused && refusal.Status == hadooppb.Status_ERROR_CHECKSUM {
		err = fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	corrupt := errors.Is(err, ErrCorrupt)
	switch {
	case corrupt:
		s.block.report(ctx, located, node)
	case errors.Is(err, errSluggish):
		s.block.cluster.Sluggish(node, haste)
	case !refused:
		s.block.cluster.Suspect(node, started)
	case refusal.Status != hadooppb.Status_ERROR_TOKEN:
		s.block.noteRefusal(node)
	}
	if corrupt || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errors.ErrUnsupported) {
		s.hopeless = append(s.hopeless, node)
	}
	s.tried = append(s.tried, node)
	s.failures = slices.DeleteFunc(s.failures, func(old remote.NodeError) bool { return remote.Same(old.Node, node) })
	s.failures = append(s.failures, remote.NodeError{Node: node, Err: err})
}

func (s *search) nextRound(ctx context.Context) error {
	if s.round == len(pauses) || s.round > 0 && len(s.tried) == 0 && len(s.hopeless) > 0 {
		return s.giveUp()
	}
	if !clock.Sleep(ctx, s.block.cluster.Timeout/1000*time.Duration(pauses[s.round])) {
		return context.Cause(ctx)
	}
	s.round, s.tried = s.round+1, nil
	if err := s.block.refresh(ctx); err != nil {
		return fmt.Errorf("%w (%w)", err, s.giveUp())
	}
	return nil
}

func (s *search) giveUp() error {
	if len(s.failures) == 0 {
		return fmt.Errorf("no live DataNode holds %v; 'sluice fsck' lists what is missing", s.block.id())
	}
	return fmt.Errorf("no replica of %v can be read: %w", s.block.id(), s.failures)
}
