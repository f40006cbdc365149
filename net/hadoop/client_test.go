package hadoop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// recite listens for one client, and sends it script whatever it says.
func recite(t *testing.T, script string) (address string) {
	l := listen(t)
	go func() {
		if conn, err := l.Accept(); err == nil {
			_, _ = io.WriteString(conn, script)
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	return l.Addr().String()
}

func TestEachCallerGetsItsOwnReply(t *testing.T) {
	address, _ := serve(t, newTestServer(testOptions()))
	c := connect(t, address, ClientOptions{})
	var callers sync.WaitGroup
	for caller := range MaxCalls + 100 {
		callers.Go(func() {
			for i := range 4 {
				want := fmt.Sprint(caller, "/", i)
				if caller%200 == 0 {
					want += strings.Repeat("x", readBufferSize<<i)
				}
				if got, err := ask(t.Context(), c, []string{"echo", "slowEcho"}[(caller+i)%2], want); got != want || err != nil {
					t.Errorf("echo of %.20q = %.20q, %v", want, got, err)
				}
			}
		})
	}
	callers.Wait()
}

// waitingServer has a method, wait, that tells of each call and then blocks until release is closed.
func waitingServer(started chan<- Call, release <-chan struct{}) *Server {
	s := newTestServer(testOptions())
	Handle(s, testProtocol, "wait", func(ctx context.Context, call *Call, _ *text) (*text, error) {
		started <- *call
		select {
		case <-release:
			return &text{Path: new("late")}, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})
	return s
}

func TestCancelledCallLeavesItsResultAlone(t *testing.T) {
	started, release := make(chan Call, 2), make(chan struct{})
	address, _ := serve(t, waitingServer(started, release))
	c := connect(t, address, ClientOptions{})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-started
		cancel()
	}()
	var result text
	if err := c.Call(ctx, "wait", &text{Path: new("")}, &result); !errors.Is(err, context.Canceled) {
		t.Fatalf("Call = %v", err)
	}
	conn := c.conn.Load()
	mustEcho(t, c) // overtakes the abandoned call
	close(release)
	for deadline := time.Now().Add(patience); len(conn.slots) > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the abandoned call kept its slot")
		}
	}
	mustEcho(t, c)
	if result.Path != nil || c.conn.Load() != conn {
		t.Errorf("the late reply set the result to %v, or broke the connection", &result)
	}
}

func TestCallOutlastsARestartAndKeepsItsIdentity(t *testing.T) {
	started, release := make(chan Call, 2), make(chan struct{})
	first, stop := serve(t, waitingServer(started, nil))
	second, _ := serve(t, waitingServer(started, release))
	var dials atomic.Int32
	c := connect(t, "", ClientOptions{Token: &testToken, Dial: func(ctx context.Context) (net.Conn, error) {
		switch dials.Add(1) {
		case 1:
			return dialer(first)(ctx)
		case 2, 3, 4:
			return nil, syscall.ECONNREFUSED
		}
		return dialer(second)(ctx)
	}})
	mustEcho(t, c)
	done := askLater(t.Context(), c, "wait")
	original := receive(t, started)
	stop()
	again := receive(t, started)
	close(release)
	if err := receive(t, done); err != nil {
		t.Fatal(err)
	}
	if again.ID != original.ID || again.ClientID != original.ClientID || !again.HasClientID || again.User != "carol" {
		t.Errorf("sent as %+v, then as %+v", original, again)
	}
}

func TestGivingUp(t *testing.T) {
	t.Run("at once if the server never answered", func(t *testing.T) {
		dials := 0
		c := connect(t, "", ClientOptions{Dial: func(context.Context) (net.Conn, error) { dials++; return nil, syscall.ECONNREFUSED }})
		if _, err := ask(t.Context(), c, "echo", ""); !errors.Is(err, syscall.ECONNREFUSED) || dials != 1 {
			t.Errorf("call = %v after %d dials", err, dials)
		}
	})
	t.Run("when the server stays away", func(t *testing.T) {
		address, stop := serve(t, newTestServer(testOptions()))
		dials := 0
		c := connect(t, "", ClientOptions{Reconnect: 30 * time.Millisecond, Dial: func(ctx context.Context) (net.Conn, error) {
			if dials++; dials > 1 {
				return nil, syscall.ECONNREFUSED
			}
			return dialer(address)(ctx)
		}})
		mustEcho(t, c)
		stop()
		if err := receive(t, askLater(t.Context(), c, "echo")); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("call = %v", err)
		}
	})
	t.Run("when the server is silent", func(t *testing.T) {
		c := connect(t, recite(t, ""), ClientOptions{Timeout: 30 * time.Millisecond})
		if err := receive(t, askLater(t.Context(), c, "echo")); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("call = %v", err)
		}
	})
	t.Run("when the context ends during the handshake", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		defer cancel()
		c := connect(t, recite(t, ""), ClientOptions{Token: &testToken})
		if err := receive(t, askLater(ctx, c, "echo")); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("call = %v", err)
		}
	})
	t.Run("on a web server", func(t *testing.T) {
		c := connect(t, recite(t, "HTTP/1.1 400 Bad Request\r\n\r\n"), ClientOptions{})
		if _, err := ask(t.Context(), c, "echo", ""); err == nil || !strings.Contains(err.Error(), "a Hadoop IPC port?") {
			t.Errorf("call = %v", err)
		}
	})
	t.Run("on Close", func(t *testing.T) {
		started := make(chan Call, 1)
		address, _ := serve(t, waitingServer(started, nil))
		c := connect(t, address, ClientOptions{})
		during := askLater(t.Context(), c, "wait")
		receive(t, started)
		_ = c.Close()
		for _, done := range []<-chan error{during, askLater(t.Context(), c, "echo")} {
			if err := receive(t, done); !errors.Is(err, ErrClientClosed) {
				t.Errorf("call = %v", err)
			}
		}
	})
}

// BenchmarkStat counts both ends of a call shaped like getFileInfo.
func BenchmarkStat(b *testing.B) {
	s := NewServer(testOptions())
	status := &hadooppb.StatusResponse{Status: &hadooppb.FileStatus{
		Type: hadooppb.FileStatus_FILE.Enum(), Name: []byte{}, Length: new(int64(4096)),
		Permission: &hadooppb.Permission{Mode: new(uint32(0o644))}, Owner: new("alice"), Group: new("staff"),
		Modified: new(int64(1 << 40)), Accessed: new(int64(1 << 40)), Replication: new(uint32(3)),
		BlockSize: new(int64(128 << 20)), FileId: new(uint64(20000)),
	}}
	stat := func(context.Context, *Call, *text) (*hadooppb.StatusResponse, error) { return status, nil }
	HandleQuick(s, testProtocol, "quick", stat)
	Handle(s, testProtocol, "blocking", stat)
	address, _ := serve(b, s)
	for _, method := range []string{"quick", "blocking"} {
		for _, threads := range []int{1, 16} {
			b.Run(fmt.Sprintf("%s/threads=%d", method, threads), func(b *testing.B) {
				b.ReportAllocs()
				c := connect(b, address, ClientOptions{})
				var calls atomic.Int64
				var callers sync.WaitGroup
				before := cpuTime()
				for range threads {
					callers.Go(func() {
						for calls.Add(1) <= int64(b.N) {
							if err := c.Call(b.Context(), method, &text{Path: new("/user/alice/d7/f1234")}, new(hadooppb.StatusResponse)); err != nil {
								b.Error(err)
								return
							}
						}
					})
				}
				callers.Wait()
				b.ReportMetric(float64(cpuTime()-before)/float64(b.N), "cpu-ns/op")
			})
		}
	}
}

func cpuTime() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}
