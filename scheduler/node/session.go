package node

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/scheduler/container"
	"github.com/sluice/sluice/scheduler/protocol"
)

const (
	heartbeatInterval = 500 * time.Millisecond

	// An exit that was sent may not have arrived, so each Hello repeats those since
	// longer before the last session's end than a dead connection goes unnoticed.
	// Their number is bounded by what one message holds.
	exitMemory, maxPastExits = time.Minute, 1024

	// maxQueries is how many log queries may wait.
	maxQueries = 1024
)

type pastExit struct {
	*protocol.Exit
	at time.Time
}

// A session is one connection with the ResourceManager. Only report sends.
type session struct {
	*Manager
	nameNode string // its control port
	node     *protocol.Node
	stream   protocol.Nodes_JoinClient
	queries  chan *protocol.LogQuery
	replies  chan *protocol.LogReply
}

func (m *Manager) stayJoined(ctx context.Context, shuffle net.Addr) error {
	lastJoined := time.Now()
	return control.Link{
		NameNodes: m.options.NameNodes, Identity: m.options.Gate.Identity, Peer: "ResourceManager", Logger: m.log,
		Session: func(ctx context.Context, conn *grpc.ClientConn, localIP string) error {
			s := &session{Manager: m, nameNode: control.Address(conn), node: m.describe(shuffle, localIP),
				queries: make(chan *protocol.LogQuery, maxQueries), replies: make(chan *protocol.LogReply)}
			accepted, err := s.run(ctx, conn)
			if accepted {
				lastJoined = time.Now()
			}
			return err
		},
		Retry: func(error) bool {
			if time.Since(lastJoined) > m.options.Patience && m.abandon() {
				m.log.Warn("stopped all containers, for lack of a ResourceManager", "after", m.options.Patience)
			}
			return true
		},
	}.Run(ctx)
}

func (m *Manager) describe(shuffle net.Addr, localIP string) *protocol.Node {
	bound, port, _ := net.SplitHostPort(shuffle.String())
	if net.ParseIP(bound).IsUnspecified() {
		bound = localIP
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	node := &protocol.Node{
		Id: m.options.Gate.Identity.Name, Incarnation: m.incarnation, Rack: m.options.Rack, Build: container.Build(),
		Pid: int64(os.Getpid()), ShuffleAddress: net.JoinHostPort(cmp.Or(m.options.IP, bound), port),
		Capacity: &protocol.Resources{Memory: m.options.Memory, Millicores: m.options.Millicores}, Disks: int32(m.options.Disks),
	}
	if os.Geteuid() != 0 {
		node.OnlyUser = m.ownUser
	}
	return node
}

// run reports whether the ResourceManager accepted the session, which shows in
// its giving an order or not hanging up at once.
func (s *session) run(ctx context.Context, conn *grpc.ClientConn) (accepted bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.stream, err = protocol.NewNodesClient(conn).Join(ctx); err != nil {
		return false, err
	}
	opened := time.Now()
	var group errgroup.Group
	hello := s.greeting()
	defer s.part()
	group.Go(func() error { s.answerQueries(ctx); return nil })
	group.Go(func() error {
		if err := s.report(ctx, hello); !errors.Is(err, io.EOF) { // of which Recv tells the reason
			cancel()
			return err
		}
		return nil
	})
	for {
		order, err := s.stream.Recv()
		if err != nil {
			cancel()
			return accepted || time.Since(opened) > heartbeatInterval, cmp.Or(group.Wait(), err)
		}
		accepted = true
		s.obey(order)
	}
}

// greeting returns the node's state, and from then on queues the changes to it.
func (s *session) greeting() *protocol.Hello {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.joined = true
	hello := &protocol.Hello{Node: s.node}
	for _, t := range s.tenants {
		hello.Running = append(hello.Running, t.describe())
	}
	for _, exit := range s.exits {
		hello.Exits = append(hello.Exits, exit.Exit)
	}
	for _, e := range s.epochs {
		if !e.ended() {
			hello.Epochs = append(hello.Epochs, e.id)
		}
	}
	return hello
}

func (s *session) part() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.joined, s.outbox = false, nil
}

// post needs the lock. The outbox holds at most two events for each order.
func (m *Manager) post(event *protocol.NodeEvent) {
	if m.joined {
		m.outbox = append(m.outbox, event)
		signal(m.news)
	}
}

// postExit needs the lock.
func (m *Manager) postExit(exit *protocol.Exit) {
	if m.joined {
		m.exits = slices.DeleteFunc(m.exits, func(past pastExit) bool { return time.Since(past.at) > exitMemory })
	}
	m.exits = append(m.exits[max(len(m.exits)+1-maxPastExits, 0):], pastExit{exit, time.Now()})
	m.post(&protocol.NodeEvent{Body: &protocol.NodeEvent_Exit{Exit: exit}})
}

func (s *session) report(ctx context.Context, hello *protocol.Hello) error {
	err := cmp.Or(s.stream.Send(&protocol.NodeEvent{Body: &protocol.NodeEvent_Hello{Hello: hello}}), s.heartbeat())
	for beat := clock.Beat(heartbeatInterval); err == nil; {
		select {
		case <-s.news:
			err = s.flush()
		case <-beat:
			beat, err = clock.Beat(heartbeatInterval), s.heartbeat()
		case <-s.memory.changed:
			err = s.heartbeat()
		case reply := <-s.replies:
			err = s.stream.Send(&protocol.NodeEvent{Body: &protocol.NodeEvent_Logs{Logs: reply}})
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

func (s *session) flush() error {
	s.mu.Lock()
	events := s.outbox
	s.outbox = nil
	s.mu.Unlock()
	for _, event := range events {
		if err := s.stream.Send(event); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) heartbeat() error {
	return s.stream.Send(&protocol.NodeEvent{Body: &protocol.NodeEvent_Heartbeat{Heartbeat: &protocol.Heartbeat{ShuffleMemory: s.memory.report()}}})
}
