package remote

import (
	"context"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

func TestMain(m *testing.M) {
	watchAfter, lifeSignTime = 10*time.Millisecond, 3*time.Second
	os.Exit(m.Run())
}

// readFrom asks a node whose transfer port never answers.
func readFrom(ctx context.Context, t *testing.T, ipc net.Listener) error {
	port := func(l net.Listener) *uint32 { return new(uint32(l.Addr().(*net.TCPAddr).Port)) }
	node := &hadooppb.Node{Id: &hadooppb.NodeID{Ip: new("127.0.0.1"), TransferPort: port(listen(t)), IpcPort: port(ipc)}}
	_, _, err := connect(t).Ask(ctx, node, transfer.ReadBlock, new(hadooppb.Empty), time.Minute)
	return err
}

func TestASilentNodeIsGivenUp(t *testing.T) {
	t.Parallel()
	if err := readFrom(t.Context(), t, listen(t)); !errors.Is(err, ErrSilent) {
		t.Fatalf("got %v", err)
	}
}

func TestASlowNodeIsWaitedFor(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var knocks atomic.Int32
	ipc := listen(t)
	serve(t, hadoop.NewServer(hadoop.ServerOptions{Admit: func(conn net.Conn) (net.Conn, error) {
		if knocks.Add(1) == 10 {
			cancel()
		}
		return conn, nil
	}}), ipc)
	if err := readFrom(ctx, t, ipc); errors.Is(err, ErrSilent) || ctx.Err() == nil {
		t.Fatalf("got %v after %d signs of life", err, knocks.Load())
	}
}

func TestAWatchdogTimesEachWaitByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var bitten atomic.Bool
		w := NewWatchdog(t.Context(), func(context.Context) (net.Conn, error) { return nil, os.ErrDeadlineExceeded }, func() { bitten.Store(true) })
		wait := func(d time.Duration) error {
			w.Begin()
			time.Sleep(d)
			return w.End(net.ErrClosed)
		}
		for i := range 10 {
			if _ = wait(watchAfter - 1); bitten.Load() {
				t.Fatal("a short wait was ended")
			}
			time.Sleep(watchAfter * time.Duration(i%3))
		}
		if err := wait(watchAfter + 1); !errors.Is(err, ErrSilent) || !bitten.Load() {
			t.Errorf("a long wait gave %v", err)
		}
	})
}
