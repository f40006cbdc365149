package datanode

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/disk"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// leastRoom is enough to start a block on, as many never reach their file's block size.
const leastRoom = 1 << 20

var errNoRoom = errors.New("no disk has room")

// rank orders lists of faults, the worst first.
func rank(faults ...bool) (sum int) {
	for _, fault := range faults {
		if sum *= 2; fault {
			sum++
		}
	}
	return sum
}

// choose returns the disk for a new replica that needs least bytes and may grow to
// size, and counts it among that disk's writers. The caller holds d.choosing.
func (ds *diskSet) choose(id block.ID, least, size int64) (*volume, error) {
	var (
		best      *volume
		bestScore float64
		reasons   []string
	)
	for _, v := range ds.all() {
		usage := v.Usage()
		switch {
		case v.Err() != nil:
			reasons = append(reasons, fmt.Sprintf("%s has failed: %v", v.Name(), v.Err()))
		case v.draining.Load():
			reasons = append(reasons, v.Name()+" is being drained")
		case usage.Free < least:
			reasons = append(reasons, fmt.Sprintf("%s has %s free", v.Name(), humanize.IBytes(uint64(usage.Free))))
		case ds.occupied(v, id):
			reasons = append(reasons, v.Name()+" has a replica of it")
		default:
			if score := v.score(usage, max(1, size)); best == nil || score < bestScore {
				best, bestScore = v, score
			}
		}
	}
	if best == nil {
		if len(reasons) == 0 {
			reasons = append(reasons, "none could be opened")
		}
		return nil, fmt.Errorf("%w for a block of %s: %s", errNoRoom, humanize.IBytes(uint64(size)), strings.Join(reasons, "; "))
	}
	best.writers.Add(1)
	return best, nil
}

// DiskOf numbers the disk that was chosen for a block, from zero, so that those who
// read many can keep all disks at work. It is zero too if the block is not here.
func (d *DataNode) DiskOf(id block.ID) int {
	_, home := d.replicas.disks.find(id)
	return max(slices.Index(d.replicas.disks.all(), home), 0)
}

func (ds *diskSet) occupied(v *volume, id block.ID) bool {
	ds.mu.RLock()
	defer ds.mu.RUnlock()
	_, has := v.Stat(id)
	return has || v.hidden[id]
}

// score is least for a healthy disk that has room for all its writers' blocks, of
// those for the least busy, and of those for the emptiest.
func (v *volume) score(usage disk.Usage, size int64) float64 {
	writers, short := int64(v.writers.Load()), usage.Free < size
	faults := rank(v.condition() == control.DiskHung, short, v.avoided() || v.stuck.Load(), usage.Free/size <= writers)
	if short {
		return float64(faults<<32+1) - float64(usage.Free)/float64(size*(writers+1))
	}
	return float64(faults<<32+int(writers)+v.Load()) + float64(usage.Used)/float64(usage.Used+usage.Free+1)
}

// room returns the bytes that a new replica needs, and those it may come to need.
// Most clients give the file's block size as a new block's length.
func (r *writeRequest) room() (least, size int64) {
	size = max(1, r.GetHeader().GetBase().GetBlock().GetLength())
	if r.GetStage() == hadooppb.WriteBlock_CREATE {
		return min(size, leastRoom), size
	}
	return size, size
}

// footprint is a little more than a replica takes with its checksums.
func footprint(length int64) int64 { return length + length/100 + 16<<10 }
