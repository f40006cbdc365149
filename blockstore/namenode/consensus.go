package namenode

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/blockstore/namenode/internal/raftlog"
	"github.com/sluice/sluice/blockstore/namespace"
)

const (
	// raftTimeout is the last resort against a silent leader: see leaderSilence.
	raftTimeout = 4 * time.Second

	// leaderLease is how long a leader goes on without hearing from a majority.
	leaderLease = 3 * time.Second

	// fenced starts an entry that names the term of the leader who proposed it. No
	// version of a namespace's entry has that number.
	fenced = 0
)

// A ledger is a member's copy of the log, and the namespace that this has led to.
type ledger struct {
	options Options
	log     *slog.Logger

	lock      *os.File
	editLog   *raftlog.Log
	vote      *raftlog.Stable
	snapshots raft.SnapshotStore
	raft      *raft.Raft

	writing atomic.Pointer[time.Time] // since when the log has been writing, or nil

	stopped context.Context // ends with the reason why the member cannot go on
	stop    context.CancelCauseFunc

	mu         sync.RWMutex
	applied    *namespace.State
	watcher    *NameNode       // the term whose map follows the entries, or nil
	entry      namespace.Entry // the one being applied
	unreadable error           // why no more entries can be applied
	unsaved    int64           // entries since the last snapshot

	snapshotDue signal
}

func raftConfig(id string, logger hclog.Logger) *raft.Config {
	c := raft.DefaultConfig()
	c.LocalID, c.Logger, c.NoLegacyTelemetry = raft.ServerID(id), logger, true
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = raftTimeout, raftTimeout, leaderLease
	c.CommitTimeout, c.ShutdownOnRemove = 500*time.Millisecond, false // nobody reads from a follower, so it may lag
	c.BatchApplyCh, c.MaxAppendEntries = true, 128
	c.SnapshotInterval, c.SnapshotThreshold, c.TrailingLogs = time.Hour, math.MaxUint64, 0 // see takeSnapshots
	return c
}

// raftLogger passes on Raft's errors, except those that the survey and logStore
// report better. Its warnings are about elections, which are routine.
func raftLogger(logger *slog.Logger) hclog.Logger {
	output := slog.NewLogLogger(logger.Handler(), slog.LevelError).Writer()
	routine := hclog.ExcludeByMessage{}
	for _, message := range []string{
		"failed to make requestVote RPC", "failed to heartbeat to", "failed to appendEntries to", "failed to get log", "peer has newer term, stopping replication",
	} {
		routine.Add(message)
	}
	return hclog.New(&hclog.LoggerOptions{Name: "raft", Level: hclog.Error, Output: output, DisableTime: true, Exclude: routine.Exclude})
}

// startRaft loads the newest intact snapshot, and checks the log after it.
func (l *ledger) startRaft(self card, transport raft.Transport) (err error) {
	dir, logger := l.options.Dir, raftLogger(l.log)
	if err := removeDrafts(dir); err != nil { // first, as they may have filled the disk
		return err
	}
	if l.editLog, err = raftlog.Open(filepath.Join(dir, logDir)); err != nil {
		return err
	}
	if l.vote, err = raftlog.OpenStable(filepath.Join(dir, voteFile)); err != nil {
		return err
	}
	if l.snapshots, err = raft.NewFileSnapshotStoreWithLogger(dir, keptSnapshots, logger); err != nil {
		return err
	}
	if err := l.alignLog(); err != nil {
		return err
	}
	if err := l.checkLog(self.Joining); err != nil {
		return err
	}
	defer func() {
		// Raft panics if it cannot read an entry, before it has started anything.
		switch cause := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("replay the log: %w", cause)
		default:
			panic(cause)
		}
	}()
	l.raft, err = raft.NewRaft(raftConfig(self.ID, logger), machine{l}, logStore{l.editLog, l}, l.vote, snapshotStore{l.snapshots, l}, transport)
	return err
}
