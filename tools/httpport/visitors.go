package httpport

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/blockstore"
)

// A client that no request uses is kept for a while, if there are not too many.
const (
	visitorLinger = 30 * time.Second
	maxLingering  = 32
)

// An identity is a token, or else a name whose claim has been verified.
type identity struct{ token, user string }

// visitors holds a client for each identity in use.
type visitors struct {
	options func() blockstore.Options

	mu     sync.Mutex
	known  map[identity]*visitor
	closed bool
}

type visitor struct {
	client   *blockstore.Client
	requests int
	linger   *time.Timer
	issued   atomic.Pointer[issuedToken] // for the passes of a name
}

func newVisitors(options func() blockstore.Options) *visitors {
	return &visitors{options: options, known: map[identity]*visitor{}}
}

// borrow returns the identity's visitor, whose client stays open until release is called.
func (all *visitors) borrow(ctx context.Context, id identity) (v *visitor, release func(), err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if v = all.known[id]; v == nil {
		options := all.options()
		options.Token, options.User = id.token, id.user
		client, err := blockstore.Dial(ctx, options)
		if err != nil {
			return nil, nil, err
		}
		v = &visitor{client: client, linger: time.AfterFunc(visitorLinger, func() { all.dropIdle(id) })}
		all.known[id] = v
	}
	v.requests++
	return v, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		v.requests--
		if all.closed || len(all.known) > maxLingering {
			v.linger.Reset(0)
		} else {
			v.linger.Reset(visitorLinger)
		}
	}, nil
}

func (all *visitors) dropIdle(id identity) {
	all.mu.Lock()
	v := all.known[id]
	idle := v != nil && v.requests == 0
	if idle {
		delete(all.known, id)
	}
	all.mu.Unlock()
	if idle {
		_ = v.client.Close() // no call is in progress
	}
}

// check makes a call that only a bad token is refused.
func (all *visitors) check(ctx context.Context, token string) error {
	v, release, err := all.borrow(ctx, identity{token: token})
	if err != nil {
		return err
	}
	defer release()
	_, err = v.client.Stat(ctx, "/")
	return err
}

// close has each client closed as soon as its requests have ended.
func (all *visitors) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.closed = true
	for _, v := range all.known {
		v.linger.Reset(0)
	}
}
