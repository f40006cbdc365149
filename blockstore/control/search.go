package control

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/net/auth"
)

const (
	// searchTime bounds a dial, and one search for the leader.
	searchTime = 5 * time.Second

	// electionPoll is how often each member is asked whether it has won.
	electionPoll = 50 * time.Millisecond

	// direct has gRPC take an address as it is.
	direct = "passthrough:///"
)

// A line is a connection to one member. It is never made again once it breaks.
type line struct {
	*grpc.ClientConn
	socket  net.Conn
	address string
}

func dial(ctx context.Context, identity *auth.Identity, address string) (*line, error) {
	// Dialling here keeps gRPC's own, slow retries out of it. The keep-alive timeout
	// also bounds unacknowledged heartbeats, which notices a host that has vanished.
	dialer := net.Dialer{Timeout: searchTime}
	socket, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient(direct+address,
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return socket, nil }),
		grpc.WithTransportCredentials(credentials.NewTLS(identity.ClientTLS(auth.NameNode, ""))),
		grpc.WithStaticStreamWindowSize(4<<20), grpc.WithStaticConnWindowSize(4<<20),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Minute, Timeout: 20 * time.Second}))
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return &line{conn, socket, address}, nil
}

// close takes the socket first, as gRPC would wait to say goodbye to a silent member.
func (l *line) close() {
	_ = l.socket.Close()
	_ = l.Close()
}

// ping returns nil if the member leads.
func (l *line) ping(ctx context.Context) error {
	_, err := NewControlClient(l).Ping(ctx, new(Pulse))
	return err
}

// A search asks all members at once, and those that they name, until one leads.
// So neither a silent member nor a stale hint holds it up.
type search struct {
	identity *auth.Identity
	end      context.CancelFunc
	askers   sync.WaitGroup

	mu        sync.Mutex
	addresses []string
	reasons   map[string]string // why each is not the one
	leader    *line
}

func findLeader(ctx context.Context, identity *auth.Identity, addresses []string) (*line, error) {
	ctx, end := context.WithTimeout(ctx, searchTime)
	defer end()
	s := &search{identity: identity, end: end, reasons: map[string]string{}}
	s.include(ctx, addresses)
	if s.askers.Wait(); s.leader != nil {
		return s.leader, nil
	}
	var reasons []string
	for _, address := range slices.Sorted(slices.Values(s.addresses)) {
		reasons = append(reasons, address+": "+s.reasons[address])
	}
	return nil, fmt.Errorf("no NameNode leads (%s)", strings.Join(reasons, "; "))
}

func (s *search) include(ctx context.Context, addresses []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := merge(s.addresses, addresses)
	for _, address := range all[len(s.addresses):] {
		s.reasons[address] = "it does not answer"
		s.askers.Go(func() {
			for ctx.Err() == nil {
				s.ask(ctx, address)
				clock.Sleep(ctx, mostRetry)
			}
		})
	}
	s.addresses = all
}

// ask polls a member for as long as one connection lasts, or until it leads.
func (s *search) ask(ctx context.Context, address string) {
	l, err := dial(ctx, s.identity, address)
	if err != nil {
		s.note(ctx, address, err)
		return
	}
	for {
		if err = l.ping(ctx); err == nil {
			s.found(l)
			return
		}
		s.note(ctx, address, err)
		leader, members, follows := AsNotLeader(err)
		if s.include(ctx, append(members, leader)); !follows || !clock.Sleep(ctx, electionPoll) {
			l.close()
			return
		}
	}
}

func (s *search) note(ctx context.Context, address string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		s.reasons[address] = status.Convert(err).Message()
	}
}

func (s *search) found(l *line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.end(); s.leader == nil {
		s.leader = l
	} else {
		l.close()
	}
}

// Address returns the HOST:PORT of the NameNode that a [Link] has connected to.
func Address(conn *grpc.ClientConn) string { return strings.TrimPrefix(conn.Target(), direct) }
