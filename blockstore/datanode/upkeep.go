package datanode

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/disk"
)

const (
	// Disks are balanced once the shares of them that replicas fill have differed by
	// startGap for patiencePeriods, and until they are within stopGap.
	startGap, stopGap = 0.2, 0.05
	patiencePeriods   = 30

	// These are the bytes that a node moves in a period.
	balanceBytes = 32 << 20
	drainBytes   = 128 << 20
)

// keepDisks moves replicas between the node's disks, one at a time, until ctx ends.
func (d *DataNode) keepDisks(ctx context.Context) {
	ds := d.replicas.disks
	var balancing, draining pacer
	balancing.setRate(int64(balanceBytes / ds.period.Seconds()))
	draining.setRate(int64(drainBytes / ds.period.Seconds()))
	uneven := 0 // periods
	for clock.AwaitBeat(ctx, ds.period) {
		if ds.twins.Swap(false) {
			d.dropTwins(ctx)
		}
		for _, v := range ds.working() {
			if v.draining.Load() {
				d.drainRound(ctx, v, &draining)
			}
		}
		_, _, gap := ds.extremes()
		if uneven++; gap < stopGap || gap < startGap && uneven <= patiencePeriods {
			uneven = 0
		} else if uneven > patiencePeriods && !d.balanceRound(ctx, &balancing) {
			uneven = 0
		}
	}
}

// share leaves out scratch, which is soon gone.
func (v *volume) share() float64 {
	usage := v.Usage()
	return float64(usage.Used-v.ScratchBytes()) / float64(usage.Capacity)
}

// extremes returns the fullest and the emptiest of the healthy disks.
func (ds *diskSet) extremes() (fullest, emptiest *volume, gap float64) {
	healthy := slices.DeleteFunc(ds.working(), func(v *volume) bool { return v.draining.Load() || v.avoided() })
	if len(healthy) < 2 {
		return nil, nil, 0
	}
	byShare := func(a, b *volume) int { return cmp.Compare(a.share(), b.share()) }
	fullest, emptiest = slices.MaxFunc(healthy, byShare), slices.MinFunc(healthy, byShare)
	return fullest, emptiest, fullest.share() - emptiest.share()
}

// roundPeriods bounds a round of moves, so that other disks get their turn.
const roundPeriods = 10

// balanceRound moves replicas off the fullest disk, and reports whether it moved any.
func (d *DataNode) balanceRound(ctx context.Context, pace *pacer) (moved bool) {
	ds := d.replicas.disks
	from, _, _ := ds.extremes()
	if from == nil {
		return false
	}
	deadline := time.Now().Add(roundPeriods * ds.period)
	for _, replica := range from.Replicas() {
		_, to, _ := ds.extremes()
		if to == nil || from.avoided() || from.share()-to.share() < stopGap || ctx.Err() != nil || moved && time.Now().After(deadline) {
			break
		}
		size, room := footprint(replica.Length), to.Usage()
		narrows := float64(size)/float64(from.Usage().Capacity)+float64(size)/float64(room.Capacity) <= from.share()-to.share()
		if narrows && room.Free >= 2*size && replica.Finalized && d.replicas.movable(replica.ID, from) {
			to.writers.Add(1)
			moved = d.noteMove(ctx, replica.ID, d.moveReplica(ctx, replica.ID, from, to, pace)) || moved
		}
	}
	return moved
}

// movable reports whether the block's replica is on v, sound as far as is known, and at rest.
func (r *replicas) movable(id block.ID, v *volume) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, damaged := r.damaged[id]
	_, home := r.disks.find(id)
	return home == v && !damaged && r.holds[id] == nil
}

// noteMove reports whether a move has succeeded.
func (d *DataNode) noteMove(ctx context.Context, id block.ID, err error) bool {
	if err != nil && ctx.Err() == nil && !errors.Is(err, errOvertaken) && !errors.Is(err, errStuck) && !errors.Is(err, fs.ErrNotExist) {
		d.log.Warn("cannot move a replica to another disk", "block", id, "error", err)
	}
	return err == nil
}

// dropTwins deletes what a crash left of a move, and what an added disk has in common
// with the others. A replica of another generation stays, as only the NameNode can
// tell which is wanted.
func (d *DataNode) dropTwins(ctx context.Context) {
	ds := d.replicas.disks
	for _, v := range ds.working() {
		for _, replica := range v.Replicas() {
			if ctx.Err() != nil || !d.spare(v, replica) {
				continue
			}
			_, home := ds.find(replica.ID)
			stuck := func() bool { return v.stuck.Load() || home != nil && (home.stuck.Load() || home.avoided()) }
			if stuck() || d.replicas.isHeld(replica.ID) || ds.unlessStuck(stuck, func() error { return d.dropTwin(v, replica) }) != nil {
				ds.twins.Store(true)
			}
		}
	}
}

// spare reports whether a replica on v has nothing that the one that counts lacks.
func (d *DataNode) spare(v *volume, replica block.Replica) bool {
	best, home := d.replicas.disks.find(replica.ID)
	return disk.IsRemnant(replica) || home != nil && home != v &&
		(replica == best || replica.Generation == best.Generation && !replica.Finalized && replica.Length <= best.Length)
}

// dropTwin keeps whichever of two equal replicas is sound. An error asks for another try.
func (d *DataNode) dropTwin(v *volume, twin block.Replica) error {
	r, ds, id := d.replicas, d.replicas.disks, twin.ID
	best, home := ds.find(id)
	loser, winner := v, home
	if !disk.IsRemnant(twin) {
		if home == nil || home == v {
			return nil
		}
		if err := home.verify(id); errors.Is(err, disk.ErrCorrupt) && twin == best && v.verify(id) == nil {
			loser, winner = home, v
		} else if err != nil {
			_ = d.noteDamage(id, err) // so that both are replaced
			return nil
		}
	}
	r.mu.Lock()
	ds.mu.Lock()
	now, nowHome := ds.findLocked(id)
	still, _ := v.Stat(id)
	settled := now == best && nowHome == home && still == twin && !v.hidden[id] && v.Err() == nil && r.holds[id] == nil
	if settled {
		loser.hidden[id] = true
	}
	if settled && winner == v {
		delete(r.damaged, id)
		r.announce(id)
	}
	ds.mu.Unlock()
	r.mu.Unlock()
	if !settled {
		return errOvertaken
	}
	return ds.purge(loser, id)
}
