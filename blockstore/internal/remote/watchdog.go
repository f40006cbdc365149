package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/sluice/sluice/net/hadoop"
)

// A node that keeps someone waiting for the first is asked for a sign of life, and
// has the second to give it. Together they are as long as the NameNode waits.
// They are variables for the sake of tests.
var watchAfter, lifeSignTime = 2 * time.Second, 8 * time.Second

// ErrSilent means that a DataNode is paused or cut off, and not just slow.
var ErrSilent = fmt.Errorf("the DataNode shows no sign of life: %w", os.ErrDeadlineExceeded)

// A Watchdog tells a silent DataNode from a slow one, so that the waits for a slow
// one can be long. It asks the node's IPC port, which answers whatever the disks
// do. It watches one wait at a time.
type Watchdog struct {
	dial func(context.Context) (net.Conn, error)
	bite func()

	mu     sync.Mutex
	ctx    context.Context
	timer  *time.Timer // runs on from one wait to the next, as setting it may wake a thread
	armed  bool
	wait   uint64 // odd during one
	began  time.Time
	silent bool
}

// NewWatchdog returns one that reaches the IPC port with dial, and calls bite to
// end a wait for a silent node. It asks nothing once ctx has ended.
func NewWatchdog(ctx context.Context, dial func(context.Context) (net.Conn, error), bite func()) *Watchdog {
	return &Watchdog{ctx: ctx, dial: dial, bite: bite}
}

// adopt replaces the context, between two waits.
func (w *Watchdog) adopt(ctx context.Context) {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.ctx = ctx
	}
}

// Begin starts a wait. A nil Watchdog watches nothing.
func (w *Watchdog) Begin() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer == nil {
		w.timer = time.AfterFunc(watchAfter, w.check)
	} else if !w.armed {
		w.timer.Reset(watchAfter)
	}
	w.wait, w.began, w.armed = w.wait+1, time.Now(), true
}

// End takes the outcome of the wait, and returns it or [ErrSilent].
func (w *Watchdog) End(err error) error {
	if w == nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.wait++; err != nil && w.silent {
		return ErrSilent
	}
	return err
}

func (w *Watchdog) check() {
	w.mu.Lock()
	ctx, wait, due := w.ctx, w.wait, w.wait%2 == 1 && time.Since(w.began) >= watchAfter
	w.mu.Unlock()
	// It asks twice, so that a pause of this process is not held against the node.
	lives := !due || w.answers(ctx) || w.answers(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.wait%2 == 0 || w.ctx.Err() != nil:
		w.armed = false
	case w.wait != wait || !due:
		w.timer.Reset(watchAfter - time.Since(w.began))
	case lives:
		w.timer.Reset(watchAfter)
	default:
		w.silent, w.armed = true, false
		w.bite()
	}
}

// answers takes even a refusal for a sign of life: if the process is gone, the
// connection that is watched hears so itself.
func (w *Watchdog) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, lifeSignTime/2)
	defer cancel()
	conn, err := w.dial(ctx)
	if err == nil {
		hangUp := (&socket{Conn: conn}).close
		defer hangUp()
		defer context.AfterFunc(ctx, hangUp)()
		err = hadoop.Knock(conn)
	}
	timeout, _ := errors.AsType[net.Error](err)
	return err == nil || ctx.Err() == nil && (timeout == nil || !timeout.Timeout()) &&
		!errors.Is(err, syscall.EHOSTUNREACH) && !errors.Is(err, syscall.ENETUNREACH)
}
