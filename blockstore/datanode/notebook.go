package datanode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/net/auth"
)

const (
	notesVersion = 1

	// notesPause is the least time between two writes, and so what a crash loses.
	notesPause = 10 * time.Second
)

// A notebook is the little that a node remembers apart from its disks. To lose it
// does no harm to any replica, so no failure here stops the node.
type notebook struct {
	path    string // empty if nothing is stored
	log     *slog.Logger
	changed chan struct{}

	mu    sync.Mutex
	notes notes
}

type notes struct {
	Version int `json:"version"`

	// These are the last [control.Mark].
	Term uint64 `json:"mark_term,string"`
	Step uint64 `json:"mark_step"`

	Scrubs map[string]scrubProgress `json:"scrubs"` // by the disk's ID
}

func openNotebook(path string, log *slog.Logger) *notebook {
	b := &notebook{path: path, log: log, changed: make(chan struct{}, 1)}
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &b.notes)
	}
	if err == nil && b.notes.Version != notesVersion {
		err = fmt.Errorf("it has version %d, and this sluice reads version %d", b.notes.Version, notesVersion)
	}
	if err != nil {
		b.notes = notes{Version: notesVersion}
		if !errors.Is(err, fs.ErrNotExist) {
			log.Warn("cannot read the node's notes, so scrubbing starts afresh", "file", path, "error", err)
		}
	}
	if b.notes.Scrubs == nil {
		b.notes.Scrubs = map[string]scrubProgress{}
	}
	return b
}

func (b *notebook) edit(change func(*notes)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.notes)
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

func (b *notebook) mark() *control.Mark {
	b.mu.Lock()
	defer b.mu.Unlock()
	return &control.Mark{Term: b.notes.Term, Step: b.notes.Step}
}

func (b *notebook) setMark(mark *control.Mark) {
	b.edit(func(n *notes) { n.Term, n.Step = mark.Term, mark.Step })
}

func (b *notebook) progress(diskID string) scrubProgress {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.notes.Scrubs[diskID]
}

// keep writes what changes, until ctx ends. Call [notebook.close] after it.
func (b *notebook) keep(ctx context.Context) {
	for failing := false; ; {
		select {
		case <-b.changed:
		case <-ctx.Done():
			return
		}
		err := b.save()
		if err != nil && !failing {
			b.log.Warn("cannot save the node's notes, so a restart will repeat some scrubbing", "file", b.path, "error", err)
		}
		failing = err != nil
		clock.Sleep(ctx, notesPause)
	}
}

func (b *notebook) close() {
	if len(b.changed) > 0 {
		_ = b.save() // keep has told of any lasting failure
	}
}

func (b *notebook) save() error {
	if b.path == "" {
		return nil
	}
	b.mu.Lock()
	content, err := json.Marshal(b.notes)
	b.mu.Unlock()
	if err != nil {
		return err
	}
	// Its parents are not made, as they would bring back a cluster that is being removed.
	if err := os.Mkdir(filepath.Dir(b.path), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return auth.WritePrivate(b.path, content)
}
