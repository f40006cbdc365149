package namenode

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/monitor"
	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/blockstore/placement"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
)

// system is the NameNode acting on its own.
var system = namespace.Caller{Superuser: true}

// A NameNode is one term of a [Server]'s leadership. It starts from what the log
// holds, and whatever else it learns ends with it.
type NameNode struct {
	*ledger
	server *Server
	term   uint64 // Raft's

	blockKey  auth.BlockKey
	superuser string
	clusterID string
	pool      string // the block pool's ID, on the wire
	extension Extension

	protocols *hadoop.Server
	services  services

	halted context.Context // ends with the reason why the term is over
	halt   context.CancelCauseFunc
	calls  sync.RWMutex // is held for reading by each call in progress
	loops  sync.WaitGroup

	reconfiguring sync.Mutex               // is taken before mu
	former        atomic.Pointer[[]string] // the IDs of those whose removal is committed
	alone         atomic.Bool              // no other member votes
	nextRound     atomic.Pointer[chan struct{}]

	// These are guarded by mu. The state stays the term's even if the member is
	// then sent another, so that it always fits the map.
	state     *namespace.State
	blocks    *placement.Map
	datanodes map[string]*datanode

	rosterMu   sync.Mutex // is taken before mu
	retiring   sync.Mutex // orders the draining and removing of nodes, and is taken before mu
	balancing  balancing  // guarded by mu
	safeMode   safeMode
	groups     groupCache
	leases     leases
	tokens     tokenBook
	recoveries recoveries
	arrivals   arrivals
	hold       hold
	backups    backups
	batcher    batcher
	walking    chan struct{} // is full while a large tree is being summarized
	monitor    monitor.Monitor
	observing  chan struct{} // is full while a view is being made

	planDue, roundDue, membersDue signal
}

func newNameNode(s *Server, term uint64) *NameNode {
	n := &NameNode{
		ledger:     s.ledger,
		server:     s,
		term:       term,
		blockKey:   s.options.Authority.BlockKey(),
		datanodes:  map[string]*datanode{},
		groups:     groupCache{resolve: s.options.Groups},
		leases:     leases{renewed: map[string]time.Time{}},
		recoveries: recoveries{files: map[namespace.FileID]*recovery{}, due: newSignal()},
		walking:    make(chan struct{}, 1),
		observing:  make(chan struct{}, 1),
		planDue:    newSignal(),
		roundDue:   newSignal(),
		membersDue: newSignal(),
	}
	n.halted, n.halt = context.WithCancelCause(s.stopped)
	n.nextRound.Store(new(make(chan struct{})))
	return n
}

// load takes up what the log holds, all of which has been applied.
func (n *NameNode) load() {
	n.noteMembers()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.state, n.watcher = n.applied, n
	n.superuser, n.clusterID, n.pool = n.state.Superuser(), n.state.ClusterID(), "BP-"+n.state.ClusterID()
	n.blocks = placement.New(n.state)
	n.loadHold()
	n.loadRoster()
	n.followMarks()
	n.recoveries.resume(n.state)
	counts := n.state.Counts()
	n.startSafeMode()
	n.log.Info("leading", "cluster", n.clusterID, "member", n.server.card.ID, "term", n.term, "files", counts.Files, "blocks", counts.Blocks)
}

// start makes the handlers and runs the loops, once the companion has had its say.
func (n *NameNode) start() {
	n.protocols, n.services = n.clientServer(), n.controlServices()
	for _, loop := range []func(context.Context){
		n.confirmRounds, n.keepMembers, n.keepTime, n.repair, n.recoverFiles, n.emptyTrash, n.leaveMarks, n.forgetTokens,
	} {
		n.loops.Go(func() { loop(n.halted) })
	}
}

// tick is the pace of everything that goes by the clock: a second, unless a
// timeout is so short that this would be coarse.
func (n *NameNode) tick() time.Duration {
	t := n.options.Timeouts
	return max(min(time.Second, t.Repair/4, t.HardLease/4, t.SafeMode/4), time.Millisecond)
}

func (n *NameNode) keepTime(ctx context.Context) {
	for clock.AwaitBeat(ctx, n.tick()) {
		n.loseAbsentNodes()
		n.reviewSafeMode()
		n.planDue.raise()
		n.recoveries.due.raise()
	}
}
