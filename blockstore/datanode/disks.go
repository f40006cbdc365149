package datanode

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/disk"
)

// A volume is one of a node's disks.
type volume struct {
	*disk.Store
	writers atomic.Int32
	retired bool // the session has reported its failure
}

type disks []*volume

// A node's write buffers keep a few streams at each disk's speed.
const baseBuffers, buffersPerDisk = 48 << 20, 16 << 20

func openDisks(devices []direct.Device, log *slog.Logger) (disks, error) {
	if len(devices) == 0 {
		return nil, errors.New("a DataNode needs a disk; format one with 'sluice disk format' and list it as a [[disk]]")
	}
	buffers := disk.NewPool(baseBuffers + int64(len(devices))*buffersPerDisk)
	stores, errs := make([]*disk.Store, len(devices)), make([]error, len(devices))
	var group sync.WaitGroup
	for i, device := range devices {
		group.Go(func() { stores[i], errs[i] = disk.Open(device, disk.Options{Buffers: buffers, Logger: log}) })
	}
	group.Wait()
	var opened disks
	for i, store := range stores {
		if errs[i] == nil {
			opened = append(opened, &volume{Store: store})
		} else {
			_ = devices[i].Close()
		}
	}
	if err := errors.Join(append(errs, opened.checkKinship())...); err != nil {
		return nil, errors.Join(err, opened.close())
	}
	return opened, nil
}

func (ds disks) checkKinship() error {
	for i, a := range ds {
		for _, b := range ds[:i] {
			if a.ID() == b.ID() {
				return fmt.Errorf("%s and %s are copies of one disk; leave one out, or erase it with 'sluice disk format'", b.Name(), a.Name())
			}
			if a.ClusterID() != b.ClusterID() && a.ClusterID() != "" && b.ClusterID() != "" {
				return fmt.Errorf("%s belongs to cluster %s, but %s to cluster %s; leave one out, or erase it with 'sluice disk format'",
					b.Name(), b.ClusterID(), a.Name(), a.ClusterID())
			}
		}
	}
	return nil
}

func (ds disks) close() error {
	var errs []error
	for _, d := range ds {
		errs = append(errs, d.Close())
	}
	return errors.Join(errs...)
}

// clusterID is empty if no disk has joined a cluster yet.
func (ds disks) clusterID() string {
	for _, d := range ds {
		if id := d.ClusterID(); id != "" {
			return id
		}
	}
	return ""
}

// claim marks the new disks as the cluster's, and refuses another cluster's.
func (ds disks) claim(clusterID string) error {
	if own := ds.clusterID(); own != "" && own != clusterID {
		return fmt.Errorf("this node's disks belong to cluster %s, but the NameNode serves cluster %s; start the NameNode from its old directory", own, clusterID)
	}
	for _, d := range ds {
		if d.ClusterID() == "" && d.Err() == nil {
			if err := d.Claim(clusterID); err != nil {
				return err
			}
		}
	}
	return nil
}

// find returns the replica and its disk, or a nil disk. A disk that was moved
// here may bring a second replica of a block, and then the newer one counts.
func (ds disks) find(id block.ID) (best block.Replica, home *volume) {
	for _, d := range ds {
		replica, ok := d.Stat(id)
		if ok && d.Err() == nil && (home == nil || replica.Generation > best.Generation || replica.Generation == best.Generation && replica.Length > best.Length) {
			best, home = replica, d
		}
	}
	return best, home
}

// doubt returns an error if a failed disk has the replica. A recovery must not
// take that for proof that nothing was written.
func (ds disks) doubt(id block.ID) error {
	for _, d := range ds {
		if _, ok := d.Stat(id); ok {
			return fmt.Errorf("the replica of %v here is on a failed disk: %w", id, d.Err())
		}
	}
	return nil
}

// choose returns the disk for a new replica that may grow to size bytes: of those
// with room, the least busy, and of those the emptiest. One that its writers may
// yet fill comes last.
func (ds disks) choose(size int64) (*volume, error) {
	var (
		best      *volume
		bestScore float64
		reasons   []string
	)
	for _, d := range ds {
		usage := d.Usage()
		if err := d.Err(); err != nil {
			reasons = append(reasons, fmt.Sprintf("%s has failed: %v", d.Name(), err))
		} else if usage.Free < size {
			reasons = append(reasons, fmt.Sprintf("%s has %s free", d.Name(), humanize.IBytes(uint64(usage.Free))))
		} else if score := d.score(usage, size); best == nil || score < bestScore {
			best, bestScore = d, score
		}
	}
	if best == nil {
		return nil, fmt.Errorf("no disk has room for a block of %s: %s", humanize.IBytes(uint64(size)), strings.Join(reasons, "; "))
	}
	return best, nil
}

func (d *volume) score(usage disk.Usage, size int64) float64 {
	writers := int64(d.writers.Load())
	busy := writers + int64(d.Load())
	if usage.Free/size <= writers {
		busy += math.MaxInt32
	}
	return float64(busy) + float64(usage.Used)/float64(usage.Used+usage.Free+1)
}

func (ds disks) status() []*control.DiskStatus {
	all := make([]*control.DiskStatus, len(ds))
	for i, d := range ds {
		usage := d.Usage()
		all[i] = &control.DiskStatus{Path: d.Name(), CapacityBytes: usage.Capacity, UsedBytes: usage.Used, FreeBytes: usage.Free}
		if err := d.Err(); err != nil {
			all[i].Failure = err.Error()
		}
	}
	return all
}
