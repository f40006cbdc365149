package namenode

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/blockstore/namespace"
)

// machine is the ledger as a [raft.BatchingFSM].
type machine struct{ *ledger }

// An answer is what applying an entry gave.
type answer struct {
	namespace.Result
	err error
}

func (m machine) Apply(log *raft.Log) any { return m.ApplyBatch([]*raft.Log{log})[0] }

func (m machine) ApplyBatch(logs []*raft.Log) []any {
	answers, responses := make([]answer, len(logs)), make([]any, len(logs))
	m.mu.Lock()
	if m.watcher != nil {
		defer m.watcher.unlock()
	} else {
		defer m.mu.Unlock()
	}
	for i, log := range logs {
		if log.Type == raft.LogCommand {
			answers[i].Result, answers[i].err = m.apply(log)
		}
		responses[i] = &answers[i]
	}
	m.unsaved += int64(len(logs))
	if m.unsaved >= m.snapshotDistance() {
		m.snapshotDue.raise()
	}
	return responses
}

func (m machine) apply(log *raft.Log) (namespace.Result, error) {
	// To skip an entry and go on would make a different namespace.
	if m.unreadable != nil {
		return namespace.Result{}, m.unreadable
	}
	data := log.Data
	if len(data) > 0 && data[0] == fenced {
		term, size := binary.Uvarint(data[1:])
		if size > 0 && term != log.Term {
			return namespace.Result{}, errDeposed
		}
		data = data[1+max(size, 0):]
	}
	if err := m.entry.UnmarshalBinary(data); err != nil {
		m.unreadable = fmt.Errorf("read entry %d of the log: %w", log.Index, err)
		m.stop(m.unreadable)
		return namespace.Result{}, m.unreadable
	}
	result, err := m.applied.Apply(&m.entry)
	if m.watcher != nil {
		m.watcher.blocks.Follow(result.Changes)
	}
	return result, err
}

func (m machine) Snapshot() (raft.FSMSnapshot, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unsaved = 0
	return snapshotWriter{m.applied.Snapshot()}, m.unreadable
}

// Restore is called while the member opens, and when a leader has sent a snapshot.
func (m machine) Restore(snapshot io.ReadCloser) error {
	if err := m.check(m.alignLog()); err != nil {
		return err
	}
	state, err := namespace.Load(snapshot)
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.applied, m.watcher, m.unsaved = state, nil, 0
	}
	return err
}

// unlock releases the write lock, and wakes those that placement has work for.
func (n *NameNode) unlock() {
	for _, node := range n.blocks.TakeDeleters() {
		if s := n.datanodes[node.ID].session; s != nil {
			s.doomed.raise()
		}
	}
	if n.blocks.HasWork() {
		n.planDue.raise()
	}
	n.mu.Unlock()
}
