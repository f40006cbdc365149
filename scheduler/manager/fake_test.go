package manager

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/scheduler/protocol"
)

// A fakeNode has room for two workers. It obeys at once, and runs nothing.
type fakeNode struct {
	r        *rig
	id       string
	launches chan *protocol.Launch
	hangUp   func()

	mu          sync.Mutex
	stream      protocol.Nodes_JoinClient
	incarnation uint64
	silent      bool
	running     map[string]*protocol.Started
	exits       []*protocol.Exit
	forgotten   []string // jobs
}

func (r *rig) node(id string) *fakeNode {
	r.t.Helper()
	n := &fakeNode{r: r, id: id, launches: make(chan *protocol.Launch, 100), incarnation: 1, running: map[string]*protocol.Started{}}
	n.join()
	r.t.Cleanup(func() { n.hangUp() })
	return n
}

// join starts a new session, and returns once the Manager has taken it up.
func (n *fakeNode) join() {
	r := n.r
	r.t.Helper()
	if n.hangUp != nil {
		n.hangUp()
	}
	m := r.manager.Load()
	current := func() *session {
		m.mu.Lock()
		defer m.mu.Unlock()
		if known := m.nodes[n.id]; known != nil && m.roster[n.id] != nil {
			return known.session
		}
		return nil
	}
	before := current()
	identity, err := r.Authority.Issue(auth.DataNode, n.id)
	r.check(err)
	conn, err := grpc.NewClient("passthrough:///"+r.ControlAddress(), grpc.WithTransportCredentials(credentials.NewTLS(identity.ClientTLS(auth.NameNode, ""))))
	r.check(err)
	ctx, cancel := context.WithCancel(r.ctx)
	stream, err := protocol.NewNodesClient(conn).Join(ctx)
	r.check(err)
	n.locked(func() {
		hello := &protocol.Hello{Exits: n.exits, Running: slices.Collect(maps.Values(n.running)), Node: &protocol.Node{
			Incarnation: n.incarnation, Build: "b", Capacity: &protocol.Resources{Memory: 250 * mib, Millicores: 1000},
		}}
		for _, s := range hello.Running {
			hello.Epochs = append(hello.Epochs, s.Epoch)
		}
		n.stream, n.silent = stream, false
		n.send(&protocol.NodeEvent{Body: &protocol.NodeEvent_Hello{Hello: hello}})
	})
	var loops sync.WaitGroup
	loops.Go(func() {
		for order, err := stream.Recv(); err == nil; order, err = stream.Recv() {
			n.locked(func() { n.obey(order) })
		}
	})
	loops.Go(func() {
		for clock.Sleep(ctx, 10*time.Millisecond) {
			n.locked(func() { n.send(&protocol.NodeEvent{Body: &protocol.NodeEvent_Heartbeat{}}) })
		}
	})
	n.hangUp = func() {
		cancel()
		loops.Wait()
		_ = conn.Close()
	}
	r.eventually("the node has joined", func() bool { s := current(); return s != nil && s != before })
}

func (n *fakeNode) locked(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
}

func (n *fakeNode) send(event *protocol.NodeEvent) {
	if !n.silent {
		_ = n.stream.Send(event) // the next Hello makes up for it
	}
}

func (n *fakeNode) obey(order *protocol.NodeOrder) {
	switch body := order.Body.(type) {
	case *protocol.NodeOrder_Launch:
		l := body.Launch
		n.running[l.Container] = &protocol.Started{
			Epoch: &protocol.Epoch{Job: l.Job.Id, Number: l.Epoch}, Index: l.Index,
			Container: &protocol.Container{Id: l.Container, Role: l.Role, Resources: l.Resources, Pid: 42},
		}
		n.send(&protocol.NodeEvent{Body: &protocol.NodeEvent_Started{Started: n.running[l.Container]}})
		n.launches <- l
	case *protocol.NodeOrder_Stop:
		n.report(&protocol.Exit{Container: body.Stop.Container, Cause: body.Stop.Cause})
	case *protocol.NodeOrder_End:
		for id, s := range n.running {
			if s.Epoch.Job == body.End.Job && s.Epoch.Number == body.End.Number {
				n.report(&protocol.Exit{Container: id, Cause: protocol.Exit_CAUSE_STOPPED})
			}
		}
	case *protocol.NodeOrder_Logs:
		if body.Logs.Forget { // it keeps them, as a node would that was away
			n.forgotten = append(n.forgotten, body.Logs.Request.Job)
			return
		}
		logs := new(protocol.Logs)
		for _, exit := range n.exits {
			if strings.HasPrefix(exit.Container, body.Logs.Request.Job+".") && body.Logs.Request.Offsets[protocol.LogKey(body.Logs.Request.Job, exit.Container, "stdout")] == 0 {
				logs.Pieces = append(logs.Pieces, &protocol.Logs_Piece{Container: exit.Container, Stream: "stdout", Text: []byte(exit.Message + ";")})
			}
		}
		n.send(&protocol.NodeEvent{Body: &protocol.NodeEvent_Logs{Logs: &protocol.LogReply{Id: body.Logs.Id, Logs: logs}}})
	}
}

func (n *fakeNode) report(exit *protocol.Exit) {
	delete(n.running, exit.Container)
	n.exits = append(n.exits, exit)
	n.send(&protocol.NodeEvent{Body: &protocol.NodeEvent_Exit{Exit: exit}})
}

func (n *fakeNode) exit(l *protocol.Launch, status int32, message string) {
	n.locked(func() {
		n.report(&protocol.Exit{Container: l.Container, Cause: protocol.Exit_CAUSE_EXITED, Status: status, Message: message})
	})
}

func (n *fakeNode) next() *protocol.Launch {
	n.r.t.Helper()
	select {
	case l := <-n.launches:
		return l
	case <-time.After(patience):
		n.r.t.Fatalf("nothing was launched on %s", n.id)
		return nil
	}
}

func (n *fakeNode) becomesIdle() {
	n.r.t.Helper()
	n.r.eventually(n.id+" is idle", func() (idle bool) {
		n.locked(func() { idle = len(n.running) == 0 })
		return idle
	})
}
