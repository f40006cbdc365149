// Package manager is the ResourceManager: it takes users' jobs, has the nodes run
// their containers as package resources decides, and publishes their output. It
// shares the NameNode's process, ports and log.
//
// A job that has been accepted outlasts a restart, as do its containers. Its
// output appears once or not at all, and it is reported to have succeeded only
// in the first case. When it is reported to have ended, its token is void and
// its staging directory is gone.
//
// One lock guards all state, and is never held during I/O. Each unfinished job
// has a goroutine that makes all its writes, in order, and each node has one that
// sends it its orders.
package manager

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/namenode"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/scheduler/manager/internal/record"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/resources"
)

// termShift puts the term above a count, so that no start repeats a number.
const termShift = 40

// A Manager is a cluster's ResourceManager.
type Manager struct {
	options  Options
	log      *slog.Logger
	nameNode *namenode.NameNode
	term     uint64
	began    time.Time

	life        context.Context // ends with Run, under mu
	stop        context.CancelFunc
	supervisors sync.WaitGroup
	rosterMu    sync.Mutex // orders the writes of nodes' records, and is taken before mu

	mu         sync.Mutex
	cluster    *resources.Cluster
	alarm      *time.Timer
	versions   uint64
	launches   uint64
	placed     map[*resources.Container]*container
	jobs       map[string]*job // all that are known
	unfinished map[string]*job
	history    history
	ended      map[Class]int
	swept      map[string]time.Time // by user

	nodes      map[string]*node
	roster     map[string]*record.Node // as it is stored; changed under rosterMu too
	expected   map[string]bool         // nodes of the term before that have not joined
	lost       map[string]uint64       // the incarnations that were given up
	membership news                    // of nodes, and of the two below
	ticks      int

	// Nothing is decided until the nodes have told what runs already.
	recovering bool
}

// New loads the jobs, and attaches a Manager to its NameNode.
func New(options Options) (*Manager, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	m := &Manager{
		options: options, log: options.Logger, nameNode: options.NameNode, began: time.Now(),
		cluster: resources.New(options.Queues, resources.Time(options.PreemptAfter)),
		placed:  map[*resources.Container]*container{}, jobs: map[string]*job{}, unfinished: map[string]*job{}, swept: map[string]time.Time{},
		nodes: map[string]*node{}, roster: map[string]*record.Node{}, expected: map[string]bool{}, lost: map[string]uint64{},
		ended: map[Class]int{},
	}
	if err := m.load(); err != nil {
		return nil, fmt.Errorf("load the scheduler's jobs: %w", err)
	}
	m.life, m.stop = context.WithCancel(context.Background())
	m.nameNode.Extend(namenode.Extension{
		Clients:       m.register,
		Control:       func(s grpc.ServiceRegistrar) { protocol.RegisterNodesServer(s, nodesServer{m: m}) },
		JobTokenValid: m.tokenValid,

		DrainingChanged: m.drainingChanged,
		Containers:      m.containersOn,
	})
	return m, nil
}

func (m *Manager) register(s *hadoop.Server) {
	hadoop.Handle(s, protocol.Jobs, protocol.Describe, m.describe)
	hadoop.Handle(s, protocol.Jobs, protocol.Submit, m.submit)
	hadoop.Handle(s, protocol.Jobs, protocol.Watch, m.watch)
	hadoop.Handle(s, protocol.Jobs, protocol.Kill, m.kill)
	hadoop.Handle(s, protocol.Jobs, protocol.List, m.list)
	hadoop.Handle(s, protocol.Jobs, protocol.ReadLogs, m.readLogs)
	hadoop.Handle(s, protocol.Jobs, protocol.Ask, m.ask)
	hadoop.Handle(s, protocol.Jobs, protocol.Await, m.awaitGrant)
	hadoop.Handle(s, protocol.Jobs, protocol.Finish, m.finish)
}

// Run looks after the jobs until ctx ends, and then returns nil. It leaves their
// containers running, for the next Manager.
func (m *Manager) Run(ctx context.Context) error {
	if census := m.options.Census; census != nil {
		census.running.Store(m)
		defer census.running.CompareAndSwap(m, nil)
	}
	m.mu.Lock()
	for _, j := range m.unfinished {
		if j.restored {
			m.supervisors.Go(func() { m.supervise(j) })
		}
	}
	m.reviewRecovery()
	m.unlock()

	for clock.AwaitBeat(ctx, max(m.options.Silence/silenceTicks, time.Millisecond)) {
		m.tick()
	}
	m.mu.Lock()
	m.stop()
	m.setAlarm(0)
	m.mu.Unlock()
	m.supervisors.Wait()
	return nil
}

// unlock first acts on what has changed.
func (m *Manager) unlock() {
	defer m.mu.Unlock()
	if m.recovering || m.life.Err() != nil {
		return
	}
	decided := m.cluster.Decide(resources.Time(time.Since(m.began)))
	for _, k := range decided.Launch {
		m.launch(k)
	}
	for _, k := range decided.Marked {
		m.regrant(m.placed[k].job)
	}
	for _, k := range decided.Preempt {
		m.placed[k].stop(protocol.Exit_CAUSE_PREEMPTED)
	}
	for _, j := range decided.Explained {
		m.touch(m.jobs[j.ID])
	}
	m.setAlarm(decided.Wake)
}

func (m *Manager) setAlarm(at resources.Time) {
	if m.alarm != nil {
		m.alarm.Stop()
	}
	if m.alarm = nil; at != 0 {
		m.alarm = time.AfterFunc(time.Duration(at)-time.Since(m.began), func() {
			m.mu.Lock()
			defer m.unlock()
		})
	}
}

// news wakes all who wait for something that mu guards.
type news struct{ c chan struct{} }

func (n *news) tell() {
	if n.c != nil {
		close(n.c)
		n.c = nil
	}
}

// await waits, with mu held but for the wait itself, until done or ctx has ended.
// It reports which.
func (m *Manager) await(ctx context.Context, n *news, done func() bool) bool {
	for !done() {
		if ctx.Err() != nil {
			return false
		}
		if n.c == nil {
			n.c = make(chan struct{})
		}
		c := n.c
		m.mu.Unlock()
		select {
		case <-c:
		case <-ctx.Done():
		}
		m.mu.Lock()
	}
	return true
}

// awaitFor is await for a limited time.
func (m *Manager) awaitFor(ctx context.Context, limit time.Duration, n *news, done func() bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	m.await(ctx, n, done)
}
