package manager

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/scheduler/manager/internal/record"
)

// JobRecords is the prefix of the NameNode's records that hold jobs.
const JobRecords = record.JobKey

const maxHistoryBytes = 64 << 20

// history holds the jobs that have ended, in that order.
type history struct {
	jobs  []*job
	bytes int
}

// load starts a new term with what the last one recorded.
func (m *Manager) load() error {
	term := &record.Term{Version: record.Version}
	if value, ok := m.nameNode.Records(record.TermKey)[record.TermKey]; ok {
		if err := record.Decode(record.TermKey, value, term); err != nil {
			return err
		}
	}
	term.Number++
	m.term, m.versions, m.launches = term.Number, term.Number<<termShift, term.Number<<termShift

	for key, value := range m.nameNode.Records(record.NodeKey) {
		id := strings.TrimPrefix(key, record.NodeKey)
		m.roster[id], m.expected[id] = new(record.Node), true
		if err := record.Decode(key, value, m.roster[id]); err != nil {
			return err
		}
	}
	for key, value := range m.nameNode.Records(record.JobKey) {
		r := new(record.Job)
		if err := record.Decode(key, value, r); err != nil {
			return err
		}
		if key != record.JobKey+r.Status.GetId() || r.Submission == nil && !r.Status.GetState().Ended() {
			return fmt.Errorf("the record %s is not a job's", key)
		}
		m.jobs[r.Status.Id] = newJob(r)
	}
	for _, j := range slices.SortedFunc(maps.Values(m.jobs), func(a, b *job) int {
		return cmp.Compare(a.record.Status.FinishedUnixNano, b.record.Status.FinishedUnixNano)
	}) {
		if err := m.restore(j); err != nil {
			return err
		}
	}
	return m.put(record.TermKey, term)
}

func (m *Manager) restore(j *job) error {
	j.restored, j.accepted, j.settled = true, true, j.hasOutcome() && j.record.Staged == 0
	m.unfinished[j.id] = j
	if j.hasOutcome() {
		if m.touch(j); j.settled && len(m.leftovers(j)) == 0 {
			m.tell(j)
		}
		return nil
	}
	status := j.record.Status
	if m.cluster.CheckQueue(status.Queue) != nil {
		m.log.Warn("moved a job to the default queue, as its own is gone", "job", j.id, "queue", status.Queue)
		status.Queue = DefaultQueue
	}
	c, err := m.issue(j, status.Epoch)
	m.openEpoch(j, c)
	j.epoch.inherited, m.recovering = true, true
	return err
}

func (m *Manager) put(key string, r record.Record) error {
	value, err := proto.Marshal(r)
	if err != nil {
		return err
	}
	return m.nameNode.PutRecord(key, value)
}

// snapshot returns what may be stored of a job now.
func (j *job) snapshot() *record.Job {
	r := proto.CloneOf(j.record)
	if !j.hasOutcome() {
		r.Status.Report = nil
	}
	return r
}

func (m *Manager) saveOnce(j *job) error {
	m.mu.Lock()
	r := j.snapshot()
	// Success is stored first with the directory that it depends on.
	premature := j.committing() && r.Staged == 0
	j.unsaved, j.size = false, proto.Size(r)
	m.mu.Unlock()
	if premature {
		return nil
	}
	return m.put(record.JobKey+j.id, r)
}

// save returns once a job's record is durable, or with false if the Manager stops
// first. It is about to, as a write fails only when the NameNode is deposed or exits.
func (m *Manager) save(j *job) bool {
	for {
		err := m.saveOnce(j)
		if err == nil {
			return true
		}
		if !clock.Sleep(m.life, time.Second) {
			return false
		}
		m.log.Error("cannot record a job", "job", j.id, "error", err)
	}
}

// tell shows a job's outcome, and moves the job to the history.
func (m *Manager) tell(j *job) {
	j.told = true
	m.touch(j)
	delete(m.unfinished, j.id)
	m.history.jobs = append(m.history.jobs, j)
	m.history.bytes += j.size
}

// trimHistory forgets the oldest jobs, with their results and their logs.
func (m *Manager) trimHistory() {
	for m.life.Err() == nil {
		m.mu.Lock()
		h := &m.history
		if len(h.jobs) <= m.options.History && h.bytes <= maxHistoryBytes {
			m.mu.Unlock()
			return
		}
		j := h.jobs[0]
		h.jobs, h.bytes = slices.Delete(h.jobs, 0, 1), h.bytes-j.size
		m.mu.Unlock()

		if j.record.Status.Result.GetPath() != "" {
			m.discard(j.user, j.uploads())
		}
		if err := m.nameNode.PutRecord(record.JobKey+j.id, nil); err != nil {
			m.log.Error("cannot forget a job", "job", j.id, "error", err)
		}
		m.mu.Lock()
		m.forgetLogs(j)
		delete(m.jobs, j.id)
		m.mu.Unlock()
	}
}

// saveNode brings the record of a node up to date.
func (m *Manager) saveNode(id string) error {
	m.rosterMu.Lock()
	defer m.rosterMu.Unlock()
	m.mu.Lock()
	var r *record.Node
	if n := m.nodes[id]; n != nil {
		r = &record.Node{Version: record.Version, Incarnation: n.ownIncarnation, Granted: n.Incarnation}
	}
	same := proto.Equal(r, m.roster[id])
	if m.roster[id] = r; r == nil {
		delete(m.roster, id)
	}
	m.mu.Unlock()
	switch {
	case same:
		return nil
	case r == nil:
		return m.nameNode.PutRecord(record.NodeKey+id, nil)
	}
	return m.put(record.NodeKey+id, r)
}
