package namenode

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/blockstore/namenode/internal/raftlog"
)

const (
	// The older snapshot, with the log since, stands in if the newer is damaged.
	keptSnapshots = 2

	// hungTime is how long one write of its log may take before a leader gives way.
	hungTime = 15 * time.Second
)

// installingKey holds, beside the vote, the index of a leader's snapshot while
// the log may not yet have been brought into line with it.
var installingKey = []byte("Installing")

// logStore stops the member when the log fails, and keeps the entries since the
// oldest snapshot.
type logStore struct {
	*raftlog.Log
	*ledger
}

func (s logStore) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s logStore) StoreLogs(entries []*raft.Log) error {
	s.writing.Store(new(time.Now()))
	defer s.writing.Store(nil)
	return s.check(s.Log.StoreLogs(entries))
}

func (l *ledger) isHung() bool {
	since := l.writing.Load()
	return since != nil && time.Since(*since) > hungTime
}

// GetLog takes a damaged entry for a trimmed one if a snapshot can be sent instead.
func (s logStore) GetLog(index uint64, entry *raft.Log) error {
	err := s.Log.GetLog(index, entry)
	if !errors.Is(err, raftlog.ErrCorrupt) {
		return err
	}
	if kept, _ := s.snapshots.List(); len(kept) > 0 && index <= kept[0].Index {
		s.log.Warn("an old part of the log is damaged; a snapshot stands in for it", "error", err)
		return raft.ErrLogNotFound
	}
	s.stop(err)
	return err
}

func (s logStore) DeleteRange(from, through uint64) error {
	if first, _ := s.FirstIndex(); from > first { // a conflict at the end
		return s.check(s.Log.DeleteRange(from, through))
	}
	kept, err := s.snapshots.List()
	if len(kept) < keptSnapshots {
		return err
	}
	return s.Log.DeleteRange(from, min(through, kept[len(kept)-1].Index))
}

func (l *ledger) check(writing error) error {
	if writing != nil {
		l.stop(fmt.Errorf("write the log: %w", writing))
	}
	return writing
}

// snapshotStore makes the log go on from a snapshot that a leader has sent.
type snapshotStore struct {
	raft.SnapshotStore
	*ledger
}

func (s snapshotStore) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, t raft.Transport) (raft.SnapshotSink, error) {
	if !s.logHolds(index, term) {
		if err := s.vote.SetUint64(installingKey, index); err != nil {
			return nil, err
		}
	}
	sink, err := s.SnapshotStore.Create(version, index, term, members, membersIndex, t)
	if err != nil {
		return nil, err
	}
	return s.steady(sink)
}

func (l *ledger) logHolds(index, term uint64) bool {
	var entry raft.Log
	return l.editLog.GetLog(index, &entry) == nil && entry.Term == term
}

// alignLog finishes the installing of a snapshot, also after a crash. The log then
// starts with a stand-in for the snapshot's last entry, by which Raft matches the
// next. Entries beyond it are void, but stay until Raft, which remembers them, finds that out.
func (l *ledger) alignLog() error {
	index, err := l.vote.GetUint64(installingKey)
	if err != nil || index == 0 {
		return err
	}
	kept, err := l.snapshots.List()
	if err != nil || len(kept) == 0 || kept[0].Index != index {
		return err
	}
	entries := []*raft.Log{{Index: index, Term: kept[0].Term, Type: raft.LogNoop}}
	for entry := new(raft.Log); l.editLog.GetLog(index+uint64(len(entries)), entry) == nil; entry = new(raft.Log) {
		entries = append(entries, entry)
	}
	if !l.logHolds(index, kept[0].Term) {
		if err := l.editLog.Reset(entries); err != nil {
			return err
		}
	}
	return l.vote.SetUint64(installingKey, 0)
}

// checkLog refuses a log that has lost its end. Only a new member has none at all.
func (l *ledger) checkLog(joining bool) error {
	kept, err := l.snapshots.List()
	if err != nil {
		return err
	}
	if last, _ := l.editLog.LastIndex(); last == 0 && !joining || len(kept) > 0 && kept[0].Index > last {
		return fmt.Errorf("%w: its newest files are missing from %s", raftlog.ErrCorrupt, filepath.Join(l.options.Dir, logDir))
	}
	return nil
}
