package namenode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/namenode/internal/raftlog"
	"github.com/sluice/sluice/blockstore/namespace"
)

const (
	voterID = "namenode"

	// A sole voter has nobody to hear from, so Raft's timers can be slow.
	raftTimeout = 10 * time.Second

	// The older snapshot, with the log since, stands in if the newer is damaged.
	keptSnapshots = 2
)

func raftConfig(logger hclog.Logger) *raft.Config {
	c := raft.DefaultConfig()
	c.LocalID, c.Logger, c.NoLegacyTelemetry = voterID, logger, true
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = 2*raftTimeout, 2*raftTimeout, raftTimeout
	c.BatchApplyCh, c.MaxAppendEntries = true, 128
	c.SnapshotInterval, c.SnapshotThreshold, c.TrailingLogs = time.Hour, math.MaxUint64, 0 // see takeSnapshots
	return c
}

// raftLogger passes on Raft's errors. Its warnings are about elections, which are routine.
func raftLogger(logger *slog.Logger) hclog.Logger {
	output := slog.NewLogLogger(logger.Handler(), slog.LevelError).Writer()
	return hclog.New(&hclog.LoggerOptions{Name: "raft", Level: hclog.Error, Output: output, DisableTime: true})
}

// startRaft loads the newest intact snapshot, and checks the log after it.
func (n *NameNode) startRaft() (err error) {
	dir, logger := n.options.Dir, raftLogger(n.log)
	if err := removeDrafts(dir); err != nil { // first, as they may have filled the disk
		return err
	}
	if n.editLog, err = raftlog.Open(filepath.Join(dir, logDir)); err != nil {
		return err
	}
	vote, err := raftlog.OpenStable(filepath.Join(dir, voteFile))
	if err != nil {
		return err
	}
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir, keptSnapshots, logger)
	if err != nil {
		return err
	}
	if err := checkSnapshots(dir, snapshots, n.editLog); err != nil {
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
	_, transport := raft.NewInmemTransport(voterID)
	n.raft, err = raft.NewRaft(raftConfig(logger), machine{n}, logStore{n.editLog, snapshots, n.halt}, vote, snapshots, transport)
	return err
}

// checkSnapshots refuses a log that has lost its end.
func checkSnapshots(dir string, snapshots raft.SnapshotStore, log raft.LogStore) error {
	kept, err := snapshots.List()
	if err != nil {
		return err
	}
	if last, _ := log.LastIndex(); last == 0 || len(kept) > 0 && kept[0].Index > last {
		return fmt.Errorf("%w: its newest files are missing from %s", raftlog.ErrCorrupt, filepath.Join(dir, logDir))
	}
	return nil
}

// removeDrafts removes the snapshots that a crash or an error interrupted. Raft
// leaves one that it could not write, and leaves it open, so it is emptied too.
func removeDrafts(dir string) error {
	dir = filepath.Join(dir, "snapshots")
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if draft := filepath.Join(dir, file.Name()); filepath.Ext(draft) == ".tmp" {
			_ = os.Truncate(filepath.Join(draft, "state.bin"), 0)
			err = errors.Join(err, os.RemoveAll(draft))
		}
	}
	return err
}

// lead wins the election, replays the log and starts an epoch.
func (n *NameNode) lead() error {
	// A follower whose timeout is shortened looks at it at once.
	config := n.raft.ReloadableConfig()
	config.HeartbeatTimeout = raftTimeout
	if err := n.raft.ReloadConfig(config); err != nil {
		return err
	}
	select {
	case <-n.raft.LeaderCh():
	case <-time.After(6 * raftTimeout):
		return errors.New("the log does not name this NameNode as its only voter")
	}
	if err := n.raft.Barrier(0).Error(); err != nil || n.halted.Err() != nil {
		return cmp.Or(context.Cause(n.halted), err)
	}
	for {
		_, err := n.execute(&namespace.Entry{Caller: system, Command: &namespace.StartEpoch{Epoch: 1 + rand.Uint32N(block.MaxEpoch)}})
		if !errors.Is(err, namespace.ErrExists) {
			return err
		}
	}
}

// execute stamps an entry with the time, and returns when it is durable and
// applied. One that would fail or change nothing never reaches the log.
func (n *NameNode) execute(e *namespace.Entry) (namespace.Result, error) {
	if result, settled, err := n.precheck(e); settled {
		return result, err
	}
	return n.commit(e)
}

func (n *NameNode) precheck(e *namespace.Entry) (result namespace.Result, settled bool, err error) {
	e.Time = time.Now().UnixMilli()
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.state.Precheck(e)
}

func (n *NameNode) commit(e *namespace.Entry) (namespace.Result, error) {
	command, err := e.AppendBinary(make([]byte, 0, 192))
	if err != nil {
		return namespace.Result{}, err
	}
	future := n.raft.Apply(command, 0)
	if err := future.Error(); err != nil {
		return namespace.Result{}, fmt.Errorf("the NameNode could not log the change, and is stopping: %w", err)
	}
	answer := future.Response().(*answer)
	return answer.Result, answer.err
}

// logStore stops the NameNode when the log fails, and keeps the entries since
// the oldest snapshot.
type logStore struct {
	*raftlog.Log
	snapshots raft.SnapshotStore
	halt      context.CancelCauseFunc
}

func (s logStore) StoreLogs(entries []*raft.Log) error {
	err := s.Log.StoreLogs(entries)
	if err != nil {
		s.halt(fmt.Errorf("write the log: %w", err))
	}
	return err
}

func (s logStore) DeleteRange(from, through uint64) error {
	kept, err := s.snapshots.List()
	if len(kept) < keptSnapshots {
		return err
	}
	return s.Log.DeleteRange(from, min(through, kept[len(kept)-1].Index))
}

// snapshotWriter is a [raft.FSMSnapshot].
type snapshotWriter struct{ io.WriterTo }

func (s snapshotWriter) Persist(sink raft.SnapshotSink) error {
	_, err := s.WriteTo(sink)
	return err
}

func (snapshotWriter) Release() {}
