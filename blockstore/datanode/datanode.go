// Package datanode serves the replicas on one machine's disks.
//
// Clients read and write blocks with HDFS's DataTransferProtocol over TCP. A
// written block is passed on to the next member of its pipeline in the same
// framing, over QUIC. The node holds one session with the NameNode, on which it
// reports its replicas and takes orders; it deletes nothing of its own accord
// but the remains of a copy that a newer one replaces, and a replica that it has
// on another disk too.
//
// A packet is acknowledged once every member has verified it and holds it in
// memory. A packet that asks for a sync, and a block's last, are acknowledged
// once every member has made the replica durable.
//
// Tasks in the node's own process reach its replicas through [DataNode.Local],
// without a socket or a copy, and spill to its disks through [DataNode.Scratch].
//
// A heartbeat a second carries a [DataNode.Sample] of the disks, links and cores.
package datanode

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/disk"
	"github.com/sluice/sluice/blockstore/internal/inproc"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/quic"
	"github.com/sluice/sluice/net/zerocopy"
)

// Options configures [New].
type Options struct {
	// Disks are formatted devices. The node closes them, even if New fails.
	Disks []direct.Device

	// Unopened says, by path, why other disks could not be opened. They count as failed.
	Unopened map[string]error

	// Draining names the disks that are being emptied.
	Draining []string

	// Settings are by the disk's path. One that has none gets the defaults.
	Settings map[string]DiskSettings

	// DiskList lets operators add, tune, drain and remove disks. Nil refuses that.
	DiskList DiskList

	// DiskPeriod is how often the disks are judged, and the unit of every limit on
	// their time. Zero means a second.
	DiskPeriod time.Duration

	// NameNode is the address of the NameNode's control port, or of several with
	// commas between them.
	NameNode string

	// NameNodesFile, unless it is empty, keeps the other NameNodes that the node
	// hears of, so that it finds them after a restart.
	NameNodesFile string

	// Gate holds the node's identity, and says who may connect in clear.
	Gate *auth.Gate

	// IP is the address that others reach this node at. Empty means that of the
	// transfer listener or, if that is a wildcard, the one the NameNode is reached from.
	IP string

	// HostName is what schedulers know the machine by. Empty means its IP.
	HostName string

	// Web is where the daemon's HTTP port listens, if it has one. WebHDFS sends clients there.
	Web netip.AddrPort

	// Rack is where the machine stands. Empty means "/default-rack".
	Rack string

	// Pipeline carries blocks to other DataNodes. The zero value is QUIC.
	Pipeline Carrier

	// ScrubInterval is the time from the start of one check of all of a disk's replicas
	// to the next. Zero means [DefaultScrubInterval], and a negative value never.
	ScrubInterval time.Duration

	// NotesFile keeps the scrubber's progress, and the NameNode's last mark, across
	// restarts. Empty means that they are forgotten.
	NotesFile string

	// Probe adds the kernel's view to the node's samples. It may be nil.
	Probe Probe

	// Logger receives failures and changes of state. Nil discards them.
	Logger *slog.Logger
}

// A DataNode is run once, by [DataNode.Run].
type DataNode struct {
	options   Options
	log       *slog.Logger
	replicas  *replicas
	notebook  *notebook
	peers     *peers
	nameNodes *control.NameNodes
	pipes     zerocopy.Pool
	sums      disk.SumsCache
	local     *inproc.Listener

	choosing   sync.Mutex // a disk for a new replica
	managing   sync.Mutex // an operator's change of a disk
	detours    detours
	key        atomic.Pointer[auth.BlockKey]
	welcomed   chan struct{} // closed once key is set
	transfers  atomic.Int32
	comparison comparison
	sampler    sampler
	repairs    repairPace

	leader   atomic.Pointer[grpc.ClientConn] // nil between sessions
	clients  atomic.Pointer[string]          // the latest leader's client port
	checking *semaphore.Weighted             // of tokens
}

// New opens the disks, which recovers them from any crash.
func New(options Options) (*DataNode, error) {
	log := cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	disks, err := openDisks(options, log)
	if err != nil {
		return nil, err
	}
	for path, settings := range options.Settings {
		if err := settings.Check(); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", path, err), disks.close())
		}
	}
	return &DataNode{
		options:   options,
		log:       log,
		replicas:  newReplicas(disks),
		notebook:  openNotebook(options.NotesFile, log),
		nameNodes: control.NewNameNodes(options.NameNode, options.NameNodesFile),
		peers:     newPeers(options.Pipeline, options.Gate),
		pipes:     zerocopy.Pool{Limit: (2 + 2*len(disks.all())) * readAhead},
		local:     inproc.Listen(),
		welcomed:  make(chan struct{}),
		sampler:   sampler{started: time.Now(), links: linkTable{}, kernel: kernelReader{probe: options.Probe, log: log, watched: map[*volume]bool{}}},
		checking:  semaphore.NewWeighted(4),
	}, nil
}

// Run serves until ctx ends or the NameNode refuses the node for good. It closes
// the listeners and the disks.
func (d *DataNode) Run(ctx context.Context, listeners Listeners) error {
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWatching() // only once the disks are closed, for one may hang then
	go d.watchDisks(watching)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return d.stayJoined(running, d.location(listeners)) })
	select {
	case <-d.welcomed: // no token can be checked before
		group.Go(func() error { return d.serveIPC(running, listeners.IPC) })
		group.Go(func() error { return d.serve(running, listeners.Transfer, d.options.Gate.Admit) })
		group.Go(func() error { return d.serveQUIC(running, listeners.QUIC) })
		group.Go(func() error { return d.serve(running, d.local, admitAll) })
		group.Go(func() error { d.scrubDisks(running); return nil })
		group.Go(func() error { d.notebook.keep(running); return nil })
		group.Go(func() error { d.keepDisks(running); return nil })
	case <-running.Done():
		listeners.Close()
		_ = d.local.Close()
	}
	err := d.replicas.disks.await(running, group.Wait)
	if ctx.Err() != nil {
		err = nil
	}
	d.notebook.close()
	d.peers.close()
	d.pipes.Trim()
	return errors.Join(err, d.replicas.disks.close())
}

func (d *DataNode) serveQUIC(ctx context.Context, conn *net.UDPConn) error {
	identity := d.options.Gate.Identity
	resetKey := sha256.Sum256(append([]byte("QUIC reset "+identity.Name), d.blockKey()...))
	listener, err := quic.Listen(conn, identity.ServerTLS(auth.DataNode), resetKey)
	if err != nil {
		return err
	}
	d.peers.meters.listener.Store(listener)
	return d.serve(ctx, listener, admitAll)
}

// admitAll suits a carrier that knows its peers already.
func admitAll(conn net.Conn) (net.Conn, error) { return conn, nil }

// NameNodes returns what the node knows of them, which it keeps up to date.
func (d *DataNode) NameNodes() *control.NameNodes { return d.nameNodes }

func (d *DataNode) blockKey() auth.BlockKey { return *d.key.Load() }

// location leaves the IP empty if only a route to the NameNode can tell it.
func (d *DataNode) location(listeners Listeners) *control.Location {
	transfer, ipc := listeners.Transfer.Addr().(*net.TCPAddr), listeners.IPC.Addr().(*net.TCPAddr)
	location := &control.Location{
		Ip:           d.options.IP,
		HostName:     d.options.HostName,
		TransferPort: uint32(transfer.Port),
		IpcPort:      uint32(ipc.Port),
		Rack:         cmp.Or(d.options.Rack, "/default-rack"),
		Pid:          int64(os.Getpid()),
	}
	if location.Ip == "" && !transfer.IP.IsUnspecified() {
		location.Ip = transfer.IP.String()
	}
	return location
}
