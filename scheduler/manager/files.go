package manager

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/namenode"
	"github.com/sluice/sluice/scheduler/protocol"
)

const (
	// A user's uploads are swept once in sweepPeriod, of those older than abandonedAfter.
	sweepPeriod    = time.Hour
	abandonedAfter = 24 * time.Hour
)

// uploads returns the directory of the files that did not fit the job's messages.
func (j *job) uploads() string { return path.Join(protocol.JobsDir(j.user), j.id) }

// outsideSafeMode repeats a change for as long as safe mode refuses it.
func outsideSafeMode(ctx context.Context, change func() error) error {
	for {
		if err := change(); !errors.Is(err, namenode.ErrSafeMode) || !clock.Sleep(ctx, 100*time.Millisecond) {
			return err
		}
	}
}

// stage makes an epoch's staging directory.
func (m *Manager) stage(ctx context.Context, j *job, epoch uint32) error {
	if j.output == "" {
		return nil
	}
	dir := protocol.StagingDir(j.output, j.id, epoch)
	if err := outsideSafeMode(ctx, func() error { return m.nameNode.As(j.user).MkdirAll(dir, 0o777) }); err != nil {
		return fmt.Errorf("cannot write the output %s: %w", j.output, err)
	}
	return nil
}

func (m *Manager) remove(user, path string) error {
	return outsideSafeMode(m.life, func() error { return m.nameNode.As(user).RemoveAll(path) })
}

// discard is remove for what does no harm if it stays.
func (m *Manager) discard(user, path string) {
	if err := m.remove(user, path); err != nil && m.life.Err() == nil {
		m.log.Warn("cannot remove a job's files", "path", path, "error", err)
	}
}

// leftovers returns what exists of the files of a job that has ended, but for its result.
func (m *Manager) leftovers(j *job) (paths []string) {
	tree := m.nameNode.As(j.user)
	note := func(path string) {
		if _, err := tree.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	if j.output != "" {
		note(protocol.StagingRoot(j.output, j.id))
	}
	result := j.record.Status.Result.GetPath()
	if result == "" {
		note(j.uploads())
		return paths
	}
	entries, _ := tree.List(j.uploads()) // the sweep finds what this misses
	for _, entry := range entries {
		if entry.Name != path.Base(result) {
			paths = append(paths, path.Join(j.uploads(), entry.Name))
		}
	}
	return paths
}

// sweep now and then removes what a user uploaded for jobs that were never submitted.
func (m *Manager) sweep(user string) {
	m.mu.Lock()
	due := time.Since(m.swept[user]) > sweepPeriod
	if due {
		m.swept[user] = time.Now()
	}
	m.mu.Unlock()
	if !due {
		return
	}
	entries, _ := m.nameNode.As(user).List(protocol.JobsDir(user)) // most users have none
	for _, entry := range entries {
		m.mu.Lock()
		known := m.jobs[entry.Name] != nil
		m.mu.Unlock()
		if !known && time.Since(entry.ModTime) > abandonedAfter {
			m.discard(user, path.Join(protocol.JobsDir(user), entry.Name))
		}
	}
}
