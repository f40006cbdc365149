package namenode

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/namenode/internal/peers"
)

// join has an empty member added to its peers' cluster. One that has any entries
// never asks, as those may be of another history, from before a restore.
func (s *Server) join(ctx context.Context) {
	for logged := ""; s.joining.Load() && ctx.Err() == nil; clock.Sleep(ctx, retryPause) {
		if s.isVoter() {
			s.card.Joining = false
			if err := s.card.write(s.options.Dir); err != nil {
				s.stop(err)
			}
			s.joining.Store(false)
			s.log.Info("joined the cluster", "cluster", s.card.Cluster, "member", s.card.ID)
		} else if s.raft.LastIndex() == 0 {
			if err := s.enlist(ctx); err != nil && err.Error() != logged && ctx.Err() == nil {
				logged = err.Error()
				s.log.Warn("cannot join the cluster yet; trying again", "error", err)
			}
		}
	}
}

func (s *Server) enlist(ctx context.Context) (failures error) {
	for _, address := range s.options.Peers {
		if address == s.network.Self().Control {
			continue
		}
		err := s.enlistThrough(ctx, address)
		if err == nil {
			return nil
		}
		failures = errors.Join(failures, fmt.Errorf("%s: %s", address, status.Convert(err).Message()))
	}
	return failures
}

func (s *Server) enlistThrough(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	peer, cluster, err := s.network.Hail(ctx, peers.Address{Control: address})
	if err == nil && s.card.Cluster == "" {
		err = s.bind(cluster)
	}
	if err != nil {
		return err
	}
	standing, err := s.network.To(peer).Describe(ctx, &peers.Question{})
	if err != nil {
		return err
	} else if standing.Leader == "" {
		return errors.New("it knows of no leader")
	}
	_, err = s.network.To(peers.Parse(standing.Leader)).Enlist(ctx, &peers.EnlistRequest{Member: string(s.network.Self().Raft())})
	return err
}
