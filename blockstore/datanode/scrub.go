package datanode

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/control"
)

// At the default rate, a pass over 20 TB takes half the default interval.
const (
	DefaultScrubInterval = 14 * 24 * time.Hour
	DefaultScrubRate     = 32 << 20
)

const (
	// scrubPiece is the most by which the scrubber holds up another read.
	scrubPiece = 1 << 20

	// leastScrubCost is what a smaller piece counts as, for the seek to it.
	leastScrubCost = 128 << 10

	// scrubYield is how long the scrubber leaves a busy disk before it looks again.
	scrubYield = 200 * time.Millisecond

	maxRecheck = 1024
)

// scrubProgress is what is remembered of a disk. A pass goes by rising block ID.
// It may miss a replica that arrives meanwhile, but that has just been verified.
type scrubProgress struct {
	Started  time.Time `json:"started,omitzero"`  // the latest pass
	Next     block.ID  `json:"next,omitzero"`     // where it goes on; zero once it has ended
	Finished time.Time `json:"finished,omitzero"` // the latest that ended
	Damaged  int64     `json:"damaged,omitzero"`  // replicas found so, ever

	// Recheck has the latest of those, as a restart forgets which are damaged. It is
	// replaced, never changed.
	Recheck []block.ID `json:"recheck,omitempty"`
}

// noteScrub changes a disk's progress, and what heartbeats say of it.
func (d *DataNode) noteScrub(v *volume, change func(*scrubProgress)) {
	d.notebook.edit(func(n *notes) {
		p := n.Scrubs[v.ID()]
		change(&p)
		n.Scrubs[v.ID()] = p
		v.scrubbing.show(p)
	})
}

func (s *scrubState) show(p scrubProgress) {
	s.status.Store(&control.ScrubStatus{FinishedUnix: max(p.Finished.Unix(), 0), Damaged: p.Damaged})
}

// A scrubber makes the passes over one disk.
type scrubber struct {
	*DataNode
	disk     *volume
	interval time.Duration

	// patience is how long each piece may wait for a busy disk, and still let the
	// pass end in time.
	patience time.Duration
}

// scrubDisks keeps a scrubber on each disk, as they come and go, until ctx ends.
func (d *DataNode) scrubDisks(ctx context.Context) {
	var scrubbers sync.WaitGroup
	defer scrubbers.Wait()
	ds, stops := d.replicas.disks, map[*volume]context.CancelFunc{}
	for going := true; going; going = clock.Sleep(ctx, 10*ds.period) {
		working := ds.working()
		for v, stop := range stops {
			if !slices.Contains(working, v) {
				stop()
				delete(stops, v)
			}
		}
		for _, v := range working {
			if stops[v] == nil {
				running, stop := context.WithCancel(ctx)
				stops[v] = stop
				scrubbers.Go(func() { d.scrub(running, v) })
			}
		}
	}
}

// scrub returns when ctx ends or the disk is out of service.
func (d *DataNode) scrub(ctx context.Context, v *volume) {
	s := &scrubber{DataNode: d, disk: v, interval: cmp.Or(d.options.ScrubInterval, DefaultScrubInterval)}
	p := d.notebook.progress(v.ID())
	v.scrubbing.show(p)
	if len(p.Recheck) > 0 {
		buffer := make([]byte, scrubPiece)
		for _, id := range p.Recheck {
			_, _ = d.checkReplica(v, id, buffer, func(bytes int) error { return s.awaitTurn(ctx, bytes) }) // the next pass tells of an error
		}
	}
	for s.interval > 0 && ctx.Err() == nil && v.Err() == nil {
		p = d.notebook.progress(v.ID())
		// A clock that has been set back must not put the pass off. The wait is short
		// because timers stand still while a host is suspended.
		if wait := s.interval - time.Since(p.Started); p.Next == 0 && wait > 0 && wait <= s.interval {
			clock.Sleep(ctx, min(wait, time.Hour))
		} else {
			s.pass(ctx, p)
		}
	}
}

func (s *scrubber) pass(ctx context.Context, p scrubProgress) {
	if p.Next == 0 {
		p.Started, p.Next = time.Now(), 1
	}
	var ids []block.ID
	var pieces int64
	for _, replica := range s.disk.Replicas() {
		if replica.Finalized && replica.ID >= p.Next {
			ids, pieces = append(ids, replica.ID), pieces+1+replica.Length/scrubPiece
		}
	}
	if len(ids) > 0 {
		slices.Sort(ids)
		left := s.interval - max(time.Since(p.Started), 0)
		s.patience = left / 2 / time.Duration(pieces)
		if !s.read(ctx, p.Started, ids) {
			return
		}
		s.log.Info("scrubbed a disk", "disk", s.disk.Name(), "took", time.Since(p.Started).Round(time.Second))
		if time.Since(p.Started) > s.interval {
			s.log.Warn("a disk was not scrubbed within scrub_interval; raise that, or the disk's scrub_rate", "disk", s.disk.Name())
		}
	}
	s.noteScrub(s.disk, func(now *scrubProgress) {
		now.Started, now.Next, now.Finished = p.Started, 0, time.Now()
		now.Recheck = slices.DeleteFunc(slices.Clone(now.Recheck), func(id block.ID) bool { return !s.replicas.isDamaged(id) })
	})
}

// read reports whether it got through.
func (s *scrubber) read(ctx context.Context, started time.Time, ids []block.ID) bool {
	buffer := make([]byte, scrubPiece)
	for _, id := range ids {
		_, err := s.checkReplica(s.disk, id, buffer, func(bytes int) error { return s.awaitTurn(ctx, bytes) })
		if ctx.Err() != nil || s.disk.Err() != nil {
			return false
		} else if err != nil {
			s.log.Warn("cannot scrub a replica", "block", id, "error", err)
		}
		s.noteScrub(s.disk, func(p *scrubProgress) { p.Started, p.Next = started, id+1 })
	}
	return true
}

func (s *scrubber) awaitTurn(ctx context.Context, bytes int) error {
	deadline := time.Now().Add(s.patience)
	err := s.disk.scrubPace.wait(ctx, max(bytes, leastScrubCost))
	for err == nil && (s.disk.Load() > 0 || s.disk.avoided()) && time.Now().Before(deadline) {
		clock.Sleep(ctx, min(scrubYield, time.Until(deadline)))
		err = ctx.Err()
	}
	return err
}
