package exchange

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/seats"
	"github.com/sluice/sluice/net/tcpstat"
	"github.com/sluice/sluice/net/zerocopy"
	"github.com/sluice/sluice/shuffle"
)

const (
	maxConnections = 8192

	// Reads and writes of the disks share these. One that finds none is slower.
	maxPipes   = 16
	maxBuffers = 16
)

// Memory is a node's budget for runs.
type Memory = shuffle.Memory

// ServerOptions configures [NewServer].
type ServerOptions struct {
	// Gate decides who may connect without TLS. Nil means this host alone.
	Gate *auth.Gate

	// Scratch takes the runs that Memory has no room for. If its extents have
	// Splice(pipeFD int, off int64, n int) (int, error), they are sent uncopied.
	// If it has For(job, user string) shuffle.Scratch, each epoch uses what that returns.
	Scratch shuffle.Scratch
	Memory  Memory

	// DiskOf numbers the disk that has a block. Nil means that there is only one.
	DiskOf func(block.ID) int

	// Meter counts the connections' traffic, by the clients' nodes. It may be nil.
	Meter *tcpstat.Meter

	// Logger hears of connections that are refused or fail. Nil discards that.
	Logger *slog.Logger
}

// A Server holds one node's map output.
type Server struct {
	options  ServerOptions
	patience time.Duration // for a depot to fill; it runs out before the client's
	heap     Memory
	buffers  Memory // counts them
	pipes    zerocopy.Pool

	mu     sync.Mutex
	epochs map[string]*epoch
}

// NewServer returns a server that has admitted no epoch.
func NewServer(options ServerOptions) *Server {
	options.Gate = cmp.Or(options.Gate, &auth.Gate{})
	options.Meter = cmp.Or(options.Meter, &tcpstat.Meter{})
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	return &Server{
		options: options, patience: silence * 4 / 5,
		heap: shuffle.NewQuota(serverHeap, nil), buffers: shuffle.NewQuota(maxBuffers, nil),
		pipes: zerocopy.Pool{Limit: maxPipes}, epochs: map[string]*epoch{},
	}
}

// An Owner is whose an epoch is.
type Owner struct{ Job, User string }

// An accountedScratch can tell whose each extent is.
type accountedScratch interface {
	For(job, user string) shuffle.Scratch
}

// Admit lets those who know secret keep an epoch's runs here, up to the given
// bytes of them in memory. It does nothing if the epoch is admitted already.
func (s *Server) Admit(name string, secret []byte, memory int64, owner Owner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.epochs[name] != nil {
		return
	}
	e := &epoch{
		secret: slices.Clone(secret), patience: s.patience,
		heap: shuffle.NewQuota(epochHeap, s.heap), depots: map[depotKey]*depot{},
	}
	e.pool = shuffle.Pool{
		Memory: shuffle.NewQuota(memory, s.options.Memory), Scratch: s.options.Scratch,
		Advice: "free space on the node's disks, add disks or nodes, or compress map output with --compress lz4",
	}
	if scratch, ok := s.options.Scratch.(accountedScratch); ok {
		e.pool.Scratch = scratch.For(owner.Job, owner.User)
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	s.epochs[name] = e
}

// Forget ends an epoch's connections and frees its runs, each as soon as no one
// is reading it.
func (s *Server) Forget(name string) {
	s.mu.Lock()
	e := s.epochs[name]
	delete(s.epochs, name)
	s.mu.Unlock()
	if e != nil {
		e.forget()
	}
}

func (s *Server) epoch(name string) *epoch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.epochs[name]
}

// Serve answers connections until ctx ends or l fails. It closes l and them.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	room := seats.NewRoom(seats.Options{Size: seats.Fit(maxConnections), Logger: s.options.Logger})
	return room.Serve(ctx, l, func(ctx context.Context, conn net.Conn, seat *seats.Seat) {
		s.serve(ctx, conn, seat)
		if seat.Leave(); room.Taken() == 0 {
			s.pipes.Trim()
		}
	})
}

func (s *Server) serve(ctx context.Context, socket net.Conn, seat *seats.Seat) {
	conn, refusal := s.options.Gate.Admit(socket)
	if conn == nil {
		return
	}
	_ = conn.SetDeadline(time.Now().Add(silence))
	e, node, err := s.greet(conn, refusal)
	if err != nil {
		s.options.Logger.Debug("refused a shuffle connection", "client", conn.RemoteAddr(), "error", err)
		_, _ = conn.Write(errorMessage(err).sealed())
		return
	}
	defer e.heap.Return(connectionCost)
	defer s.options.Meter.Follow(conn, node)()
	defer context.AfterFunc(e.ctx, func() { _ = socket.Close() })()
	seat.Authenticated()
	seat.Begin() // even a silent connection may hold runs that a task needs
	_ = conn.SetDeadline(time.Time{})

	c := &handler{server: s, session: newSession(e), in: bufio.NewReader(conn), out: conn}
	err = c.run(ctx)
	if _, gone := errors.AsType[*net.OpError](err); !gone && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		s.options.Logger.Warn("ended a shuffle connection", "client", conn.RemoteAddr(), "error", err)
	}
}
