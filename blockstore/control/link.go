package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/net/auth"
)

const (
	// The wait between attempts to join grows from the least to the most.
	leastRetry, mostRetry = 10 * time.Millisecond, 250 * time.Millisecond

	// pulseTime is how often a leader that has rivals is asked whether it still leads,
	// and how long its answer may take before they are asked too.
	pulseTime = 500 * time.Millisecond
)

// A Link holds one session after another on the leading NameNode's control port.
type Link struct {
	NameNodes *NameNodes
	Identity  *auth.Identity

	// Peer names the service in the log.
	Peer   string
	Logger *slog.Logger

	// Session lasts as long as it can. The NameNode sees it come from localIP, and
	// [Address] tells which one it is.
	Session func(ctx context.Context, conn *grpc.ClientConn, localIP string) error

	// Retry is asked after each session, and each failure to start one.
	Retry func(error) bool
}

// Run returns nil when ctx ends, or else the error that Retry refused.
func (l Link) Run(ctx context.Context) error {
	var logged string
	var hints []string
	for wait := leastRetry; ; wait = min(2*wait, mostRetry) {
		started := time.Now()
		err := l.join(ctx, merge(l.NameNodes.Addresses(), hints))
		if ctx.Err() != nil {
			return nil
		} else if !l.Retry(err) {
			return err
		}
		if leader, members, ok := AsNotLeader(err); ok {
			hints = merge(members, []string{leader})
		}
		if time.Since(started) > time.Second {
			wait = leastRetry
		}
		if time.Since(started) > 2*searchTime {
			logged = ""
		}
		if reason := status.Convert(err).Message(); reason != logged {
			l.Logger.Warn("no session with the "+l.Peer+"; trying again", "error", reason)
			logged = reason
		}
		if !clock.Sleep(ctx, wait) {
			return nil
		}
	}
}

func (l Link) join(ctx context.Context, addresses []string) (err error) {
	var leader *line
	if len(addresses) == 1 {
		leader, err = dial(ctx, l.Identity, addresses[0])
	} else {
		leader, err = findLeader(ctx, l.Identity, addresses)
	}
	if err != nil {
		return err
	}
	defer leader.close()
	var watcher sync.WaitGroup
	var deposed error
	ctx, end := context.WithCancel(ctx)
	watcher.Go(func() {
		defer end()
		deposed = l.watch(ctx, leader, addresses)
	})
	err = l.Session(ctx, leader.ClientConn, leader.socket.LocalAddr().(*net.TCPAddr).IP.String())
	end()
	watcher.Wait()
	return cmp.Or(deposed, err)
}

// watch returns why the leader is to be left, or nil when ctx ends. Silence is no
// reason as long as no other member leads, so a busy leader keeps its nodes.
func (l Link) watch(ctx context.Context, leader *line, addresses []string) error {
	for clock.AwaitBeat(ctx, pulseTime) {
		others := slices.DeleteFunc(merge(l.NameNodes.Addresses(), addresses), func(a string) bool { return a == leader.address })
		if len(others) == 0 {
			continue
		}
		if err := l.takePulse(ctx, leader, others); err != nil {
			return err
		}
	}
	return nil
}

var errSucceeded = errors.New("another NameNode leads")

func (l Link) takePulse(ctx context.Context, leader *line, others []string) error {
	var searcher sync.WaitGroup
	defer searcher.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	searcher.Go(func() {
		for wait := pulseTime; clock.Sleep(ctx, wait); wait = 0 {
			if successor, err := findLeader(ctx, l.Identity, others); err == nil {
				if successor.close(); successor.address != leader.address {
					end(errSucceeded)
				}
				return
			}
		}
	})
	err := leader.ping(ctx)
	if _, _, deposed := AsNotLeader(err); deposed {
		return err
	} else if errors.Is(context.Cause(ctx), errSucceeded) {
		return fmt.Errorf("%s is silent, and %w", leader.address, errSucceeded)
	}
	return nil // the session notices a broken connection
}
