package datanode

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// watchDisks judges the disks until ctx ends. It never waits for one.
func (d *DataNode) watchDisks(ctx context.Context) {
	for clock.AwaitBeat(ctx, d.replicas.disks.period) {
		d.examineDisks()
	}
}

func (d *DataNode) examineDisks() {
	ds := d.replicas.disks
	var working []*volume
	var all []*health
	for _, v := range ds.watched() {
		sample := v.watcher.Sample()
		v.stuck.Store(sample.Age >= stuckPeriods)
		switch v.health.observe(sample, ds.period); {
		case sample.BadRegions >= direct.MaxBadRegions:
			_ = v.Fail(fmt.Errorf("reads have failed in %d places", sample.BadRegions))
		case v.health.hung >= hopelessPeriods:
			_ = v.Fail(errors.New(v.health.verdict.reason))
		case sample.ReadFailed:
			v.probe() // is it a bad sector, or the whole disk?
		}
		if v.Err() == nil {
			working, all = append(working, v), append(all, &v.health)
		} else if !v.retired {
			v.retired = true
			d.replicas.announceDisk(v)
		}
	}
	if len(working) == 1 {
		all = append(all, d.comparison.peers()...)
	}
	for _, v := range working {
		before := v.condition()
		v.health.alone = len(working) == 1
		v.health.judge(all, ds.period)
		if v.verdict.Store(v.health.verdict); v.condition() == before {
			continue
		} else if v.avoided() {
			d.log.Warn("a disk is "+v.condition()+", and is avoided until it recovers", "disk", v.Name(), "reason", v.health.verdict.reason)
		} else {
			d.log.Info("a disk has recovered", "disk", v.Name())
		}
	}
	d.comparison.publish(working, ds.period)
	for _, v := range working {
		if v.health.wantsProbe(all) {
			v.probe()
		}
	}
}

// Await returns what wait does, which uses the node's [Scratch] or replicas. Once ctx
// has ended, it gives up on that if a disk does not answer.
func (d *DataNode) Await(ctx context.Context, wait func() error) error {
	return d.replicas.disks.await(ctx, wait)
}

// probe starts one, unless the last is still under way.
func (v *volume) probe() {
	if v.probing.CompareAndSwap(false, true) {
		go func() {
			defer v.probing.Store(false)
			_ = v.Probe() // the watcher and the store have seen it
		}()
	}
}

const (
	// A reader that comes back within detourTime has found nothing better. Hadoop's
	// client waits a few seconds before it does.
	detourTime = time.Minute
	maxDetours = 1 << 16
)

// detours remembers the readers that were sent away from a slow disk. Only they
// know whether another replica can be reached.
type detours struct {
	mu         sync.Mutex
	young, old map[detour]bool
	turned     time.Time
}

type detour struct {
	block  block.ID
	client string
}

// insists notes a reader, and reports whether it has been here before.
func (t *detours) insists(id block.ID, client string) bool {
	key := detour{id, client[:min(len(client), 128)]}
	t.mu.Lock()
	defer t.mu.Unlock()
	if age := time.Since(t.turned); age > detourTime || len(t.young) >= maxDetours {
		if t.old, t.young, t.turned = t.young, map[detour]bool{}, time.Now(); age > 2*detourTime {
			t.old = nil
		}
	}
	known := t.young[key] || t.old[key]
	t.young[key] = true
	return known
}

// divert refuses a client's first attempt to read a block from a slow or hung disk.
func (d *DataNode) divert(header *hadooppb.ClientHeader) error {
	id := block.ID(header.GetBase().GetBlock().GetId())
	if _, home := d.replicas.disks.find(id); home != nil && home.avoided() && !d.detours.insists(id, header.GetClient()) {
		return transfer.Refusef(hadooppb.Status_ERROR, "the disk with %v is %s; try another replica, or ask again", id, home.condition())
	}
	return nil
}
