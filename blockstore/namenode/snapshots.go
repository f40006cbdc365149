package namenode

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/sys/unix"
)

// Raft's layout: a snapshot is a directory, which has a suffix until it is whole.
const (
	snapshotDir = "snapshots"
	draftSuffix = ".tmp"
	stateFile   = "state.bin"
)

// snapshotStride is how much of a snapshot may await a flush. The log's flushes
// queue behind that much, and a disk of 200 MB/s takes 10 ms for it.
const snapshotStride = 2 << 20

// snapshotDistance returns how many entries lead to a snapshot. It grows with a
// large namespace, so that replaying takes about as long as loading.
func (l *ledger) snapshotDistance() int64 {
	return max(int64(l.options.SnapshotEvery), l.applied.Counts().Files/8)
}

// takeSnapshots keeps the log short, in entries and in bytes: a lone client
// spends a whole page on each entry.
func (l *ledger) takeSnapshots(ctx context.Context) {
	var saved int64
	for ctx.Err() == nil {
		awaitFor(ctx, l.snapshotDue, time.Second)
		l.mu.RLock()
		due, room := l.unsaved >= l.snapshotDistance(), max(32<<20, 100*l.applied.Counts().Files, l.applied.ValueBytes())
		l.mu.RUnlock()
		if !due && l.editLog.Written()-saved < room || ctx.Err() != nil {
			continue
		}
		started := time.Now()
		saved = l.editLog.Written()
		if err := l.saveSnapshot(); err != nil {
			l.log.Error("cannot save a snapshot, so the log keeps growing", "error", err)
		} else {
			l.log.Debug("saved a snapshot", "took", time.Since(started))
		}
	}
}

func (l *ledger) saveSnapshot() error {
	if err := l.raft.Snapshot().Error(); err != nil {
		return errors.Join(err, removeDrafts(l.options.Dir))
	}
	return nil
}

// snapshotWriter is a [raft.FSMSnapshot].
type snapshotWriter struct{ io.WriterTo }

func (s snapshotWriter) Persist(sink raft.SnapshotSink) error {
	_, err := s.WriteTo(sink)
	return err
}

func (snapshotWriter) Release() {}

// A steadySink flushes a snapshot as it is written, and keeps it out of the page cache.
type steadySink struct {
	raft.SnapshotSink
	file      *os.File // the one that Raft writes, which it does not lend
	unflushed int
}

func (l *ledger) steady(sink raft.SnapshotSink) (raft.SnapshotSink, error) {
	file, err := os.Open(filepath.Join(l.options.Dir, snapshotDir, sink.ID()+draftSuffix, stateFile))
	if err != nil {
		return nil, errors.Join(err, sink.Cancel())
	}
	return &steadySink{SnapshotSink: sink, file: file}, nil
}

func (s *steadySink) Write(b []byte) (int, error) {
	n, err := s.SnapshotSink.Write(b)
	if s.unflushed += n; err == nil && s.unflushed >= snapshotStride {
		s.unflushed, err = 0, s.file.Sync()
		_ = unix.Fadvise(int(s.file.Fd()), 0, 0, unix.FADV_DONTNEED)
	}
	return n, err
}

func (s *steadySink) Close() error {
	_ = s.file.Close()
	return s.SnapshotSink.Close()
}

func (s *steadySink) Cancel() error {
	_ = s.file.Close()
	return s.SnapshotSink.Cancel()
}

// removeDrafts removes the snapshots that a crash or an error interrupted. Raft
// leaves one that it could not write, and leaves it open, so it is emptied too.
func removeDrafts(dir string) error {
	dir = filepath.Join(dir, snapshotDir)
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if draft := filepath.Join(dir, file.Name()); filepath.Ext(draft) == draftSuffix {
			_ = os.Truncate(filepath.Join(draft, stateFile), 0)
			err = errors.Join(err, os.RemoveAll(draft))
		}
	}
	return err
}
