// Package node is the NodeManager: it runs containers for the ResourceManager,
// and keeps their map output and their logs.
//
// Containers and map output together stay within the node's memory. Users' code
// runs under its submitter's uid, with its limits enforced. Once a container's
// exit is reported, nothing is left of it but its logs, and the same holds soon
// after the daemon is killed; what a crash does leave, the next start removes.
//
// Each container has a goroutine, and one lock guards the tables of them.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/tcpstat"
	"github.com/sluice/sluice/scheduler/container"
	"github.com/sluice/sluice/scheduler/node/internal/keeper"
	"github.com/sluice/sluice/scheduler/node/internal/logs"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/shuffle"
	"github.com/sluice/sluice/shuffle/exchange"
)

var logLimits = logs.Limits{Segment: 8 << 20, Segments: 8, Total: 1 << 30, Age: 7 * 24 * time.Hour, Patience: time.Minute}

// Options configures [New].
type Options struct {
	// Dir is private to the node. It holds the logs, and the working directories
	// of the daemon's own user.
	Dir string

	// SharedDir gets the working directories of other users, who must be able to
	// reach it. Empty means /var/tmp.
	SharedDir string

	// NameNodes are where the ResourceManager is looked for.
	NameNodes *control.NameNodes

	// Gate holds the DataNode's identity, and guards the map output.
	Gate *auth.Gate

	// IP is where others reach this node. Empty means the address from which it
	// reaches the NameNode.
	IP, Rack string

	// Memory and Millicores are what it offers. Map output may take half of Memory.
	Memory, Millicores int64

	// Scratch takes the map output that does not stay in memory.
	Scratch shuffle.Scratch
	Blocks  blockstore.LocalNode

	// Disks counts the node's disks, and DiskOf numbers the one that has a block.
	// It may be nil.
	Disks  int
	DiskOf func(block.ID) int

	// Meter counts the traffic of the map output. It may be nil.
	Meter *tcpstat.Meter

	// RunWorker serves its own user's built-in job in this process, until its context ends.
	RunWorker func(context.Context, *container.Env) error

	// NoCgroups makes the node watch its containers' memory even where it could
	// have the kernel limit it.
	NoCgroups bool

	// Patience is how long containers outlive a session. Zero means a minute.
	Patience time.Duration

	// Logger receives the node's events. Nil discards them.
	Logger *slog.Logger
}

// A Manager is one node.
type Manager struct {
	options Options
	log     *slog.Logger
	ownUser string
	host    *host
	memory  *ledger
	logs    *logs.Store
	shuffle *exchange.Server
	busy    sync.WaitGroup // with containers and epochs

	mu          sync.Mutex
	incarnation uint64
	epochs      map[string]*epoch  // by name; an ended one stays until it is gone
	tenants     map[string]*tenant // by container
	exits       []pastExit         // oldest first
	outbox      []*protocol.NodeEvent
	joined      bool          // a session takes events from the outbox
	news        chan struct{} // the outbox has some
}

// Main must be the first call of a program that runs a [Manager]. In a process
// that was started as a container's keeper, it never returns.
func Main() { keeper.Main() }

// New checks the options, and touches nothing.
func New(options Options) (*Manager, error) {
	switch {
	case options.Dir == "" || options.NameNodes == nil || options.Gate == nil || options.Gate.Identity == nil:
		return nil, errors.New("a NodeManager needs a directory, a NameNode and an identity")
	case options.Memory <= 0 || options.Millicores <= 0:
		return nil, fmt.Errorf("a NodeManager cannot offer %d bytes and %d millicores", options.Memory, options.Millicores)
	}
	options.SharedDir, options.Patience = cmp.Or(options.SharedDir, "/var/tmp"), cmp.Or(options.Patience, time.Minute)
	for _, dir := range []*string{&options.Dir, &options.SharedDir} {
		var err error
		if *dir, err = filepath.Abs(*dir); err != nil {
			return nil, err
		}
	}
	m := &Manager{
		options: options, log: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)), ownUser: auth.ProcessUser(),
		host: newHost(options), memory: newLedger(options.Memory), logs: logs.New(filepath.Join(options.Dir, "logs"), logLimits),
		incarnation: newIncarnation(), epochs: map[string]*epoch{}, tenants: map[string]*tenant{}, news: make(chan struct{}, 1),
	}
	m.shuffle = exchange.NewServer(exchange.ServerOptions{
		Gate: options.Gate, Scratch: options.Scratch, Memory: m.memory, DiskOf: options.DiskOf, Meter: options.Meter, Logger: m.log,
	})
	return m, nil
}

func newIncarnation() uint64 { return rand.Uint64() | 1 }

// Run serves until ctx ends, stops every container, and returns nil. It closes
// the listener, on which it serves the map output. Call it once.
func (m *Manager) Run(ctx context.Context, shuffle net.Listener) error {
	defer func() { _ = shuffle.Close() }()
	leave, err := m.host.occupy(m.log)
	if err != nil {
		return err
	}
	defer leave()

	// The map output outlasts the workers that use it.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return m.shuffle.Serve(serving, shuffle) })
	group.Go(func() error { m.logs.Expire(ctx); return nil })
	group.Go(func() error {
		defer stopServing()
		defer m.busy.Wait()
		defer m.abandon()
		return m.stayJoined(ctx, shuffle.Addr())
	})
	return group.Wait()
}
