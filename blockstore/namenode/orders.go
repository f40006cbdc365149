package namenode

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/blockstore/control"
)

func (s *session) send() error {
	order := &control.Order{Body: &control.Order_Welcome{Welcome: &control.Welcome{ClusterId: s.n.clusterID, BlockTokenKey: s.n.blockKey}}}
	for {
		if err := s.stream.Send(order); err != nil {
			return err
		}
		select {
		case order = <-s.orders:
		case <-s.peersChanged:
			order = &control.Order{Body: &control.Order_Peers{Peers: s.n.peers()}}
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		}
	}
}

// peers includes the nodes that are away: a pipeline that names one should fail
// at once on dialling it, and not wait to hear of it.
func (n *NameNode) peers() *control.Peers {
	n.mu.RLock()
	defer n.mu.RUnlock()
	peers := &control.Peers{Nodes: map[string]*control.Location{}}
	for id, d := range n.datanodes {
		peers.Nodes[id] = d.location
	}
	return peers
}

var errLeft = errors.New("it is not connected")

// ask gives the node an order, and waits for its outcome. The session may be nil.
func (s *session) ask(ctx context.Context, order *control.Order) (*control.ReplicaState, error) {
	if s == nil {
		return nil, errLeft
	}
	answered := make(chan *control.Outcome, 1)
	s.mu.Lock()
	s.lastOrder++
	order.Id = s.lastOrder
	s.pending[order.Id] = answered
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.pending, order.Id)
	}()
	for unsent := s.orders; ; {
		select {
		case unsent <- order:
			unsent = nil
		case outcome := <-answered:
			if outcome.Error != "" {
				return nil, errors.New(outcome.Error)
			}
			return outcome.Replica, nil
		case <-s.ctx.Done():
			return nil, errLeft
		case <-ctx.Done():
			return nil, fmt.Errorf("it has not answered: %w", context.Cause(ctx))
		}
	}
}
