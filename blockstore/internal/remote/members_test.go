package remote

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// A fakeMember answers "who" with its address, once its work is done.
type fakeMember struct {
	address string
	kill    func()

	paused, distrusts, cutOff atomic.Bool
	asked                     atomic.Int32 // who the members are
	work                      atomic.Pointer[func(context.Context, *hadoop.Call) error]
}

func (m *fakeMember) does(f func(context.Context, *hadoop.Call) error) { m.work.Store(&f) }

// startMembers returns servers that all name the first as their leader.
func startMembers(t *testing.T, count int) []*fakeMember {
	all, answer := make([]*fakeMember, count), new(admin.Members)
	listeners := make([]net.Listener, count)
	for i := range all {
		listeners[i] = listen(t)
		all[i] = &fakeMember{address: listeners[i].Addr().String()}
		answer.Members = append(answer.Members, &control.Member{Clients: all[i].address, Leader: i == 0})
	}
	for i, m := range all {
		m.does(func(context.Context, *hadoop.Call) error { return nil })
		server := hadoop.NewServer(hadoop.ServerOptions{VerifyClaim: func(net.Conn, string) error {
			if m.distrusts.Load() {
				return errors.New("it needs a token")
			}
			return nil
		}})
		hadoop.Handle(server, admin.Protocol, admin.ListMembers, func(ctx context.Context, _ *hadoop.Call, _ *admin.Empty) (*admin.Members, error) {
			if m.asked.Add(1); m.paused.Load() {
				<-ctx.Done()
			}
			if m.cutOff.Load() {
				return &admin.Members{Members: []*control.Member{{Clients: all[0].address}, {Clients: m.address}}}, nil
			}
			return answer, ctx.Err()
		})
		hadoop.Handle(server, hadooppb.NameNodeProtocol, "who", func(ctx context.Context, call *hadoop.Call, _ *hadooppb.Empty) (*hadooppb.PathRequest, error) {
			return &hadooppb.PathRequest{Path: &m.address}, (*m.work.Load())(ctx, call)
		})
		m.kill = serve(t, server, listeners[i])
	}
	return all
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func serve(t *testing.T, server *hadoop.Server, listener net.Listener) (stop func()) {
	var serving sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	serving.Go(func() { _ = server.Serve(ctx, listener) })
	t.Cleanup(serving.Wait)
	return stop
}

func connect(t *testing.T, given ...*fakeMember) *Cluster {
	var addresses []string
	for _, m := range given {
		addresses = append(addresses, m.address)
	}
	c := New(Options{NameNode: strings.Join(addresses, ","), User: "ann", Timeout: time.Minute})
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func who(t *testing.T, c *Cluster) string {
	t.Helper()
	var answer hadooppb.PathRequest
	if err := c.Call(t.Context(), "who", new(hadooppb.Empty), &answer); err != nil {
		t.Fatal(err)
	}
	return answer.GetPath()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestOneMemberLeadsToTheLeader(t *testing.T) {
	t.Parallel()
	all := startMembers(t, 3)
	c := connect(t, all[2])
	eventually(t, "the client is on the leader", func() bool { return who(t, c) == all[0].address })
	all[0].kill()
	all[2].kill()
	eventually(t, "the client is on the last", func() bool { return who(t, c) == all[1].address })
}

func TestACallKeepsItsKeyOnAnotherMember(t *testing.T) {
	t.Parallel()
	for name, mishap := range map[string]func(context.Context, *fakeMember) error{
		"killed":  func(ctx context.Context, m *fakeMember) error { m.kill(); <-ctx.Done(); return ctx.Err() },
		"paused":  func(ctx context.Context, m *fakeMember) error { m.paused.Store(true); <-ctx.Done(); return ctx.Err() },
		"standby": func(context.Context, *fakeMember) error { return hadoop.Errorf(hadoop.Standby, "no leader") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := startMembers(t, 2)
			c := connect(t, all[0])
			eventually(t, "both are known", func() bool { who(t, c); return len(c.members.inOrder("")) == 2 })
			var first, second atomic.Pointer[hadoop.Call]
			all[0].does(func(ctx context.Context, call *hadoop.Call) error {
				first.Store(new(*call))
				return mishap(ctx, all[0])
			})
			all[1].does(func(_ context.Context, call *hadoop.Call) error { second.Store(new(*call)); return nil })
			if got := who(t, c); got != all[1].address {
				t.Fatalf("%s answered", got)
			}
			if a, b := first.Load(), second.Load(); a.ID != b.ID || a.ClientID != b.ClientID {
				t.Fatalf("the call %+v became %+v", a, b)
			}
		})
	}
}

func TestACallLeavesAMemberThatIsCutOffFromTheLeader(t *testing.T) {
	t.Parallel()
	all := startMembers(t, 2)
	all[1].cutOff.Store(true)
	all[1].does(func(ctx context.Context, _ *hadoop.Call) error { <-ctx.Done(); return ctx.Err() })
	if got := who(t, connect(t, all[1])); got != all[0].address {
		t.Fatalf("%s answered", got)
	}
}

func TestALongPollIsNoSilence(t *testing.T) {
	t.Parallel()
	all := startMembers(t, 3)
	all[0].does(func(ctx context.Context, _ *hadoop.Call) error {
		return Poll(ctx, func() (bool, error) { return all[0].asked.Load() > 3, nil })
	})
	if got := who(t, connect(t, all[0])); got != all[0].address {
		t.Fatalf("%s answered", got)
	}
}

func TestTheFirstCallPassesOverMembersOfNoUse(t *testing.T) {
	t.Parallel()
	all := startMembers(t, 4)
	all[0].distrusts.Store(true)
	all[1].paused.Store(true)
	all[2].kill()
	if got := who(t, connect(t, all...)); got != all[3].address {
		t.Fatalf("%s answered", got)
	}
	if err := connect(t, all[0], all[2]).Call(t.Context(), "who", new(hadooppb.Empty), new(hadooppb.Empty)); !errors.Is(err, fs.ErrPermission) {
		t.Fatalf("got %v, want the refusal", err)
	}
}
