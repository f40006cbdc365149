package disk

import (
	"crypto/rand"
	"encoding/binary"

	"github.com/sluice/sluice/blockstore/direct"
)

const (
	// logSlack is how much a log holds beyond twice its checkpoint.
	logSlack = 2 << 20

	// logStride is the step in which a log is reserved and zeroed, and the
	// size of a checkpoint's batches.
	logStride = 256 << 10
)

// A journal writes the log. Every batch is flushed before the next is written,
// which is what lets recovery tell a torn batch from a rotten one.
type journal struct {
	device direct.Device
	super  superblock
	end    int64 // of the log, within its region

	weight   int64    // of a checkpoint of everything admitted
	reserved int64    // of each region
	written  [2]int64 // how far each region is known not to be a hole

	payload, frame []byte
}

func newLogID() uint64 {
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	return binary.BigEndian.Uint64(id[:])
}

// wantedLimit spaces checkpoints so that they at most double what is written.
func (j *journal) wantedLimit(weight int64) int64 {
	return min(j.super.RegionSize, 2*weight/logStride*logStride+logSlack)
}

// reserve takes space for both regions up to limit.
func (j *journal) reserve(limit int64) error {
	for region := range uint32(2) {
		if err := j.device.Reserve(j.super.regionOffset(region)+j.reserved, limit-j.reserved); err != nil {
			return err
		}
	}
	j.reserved = limit
	return nil
}

// resume takes over the space that the journal reserved before a restart.
func (j *journal) resume() {
	held := max(j.super.LogLimit, min(j.super.RegionSize, direct.RoundUp(j.weight/3*4+4)))
	_ = j.reserve(held) // needed only by a copy of an image; a full file system may refuse it regardless
	j.reserved = held
	j.written[j.super.Region] = j.end
}

// admit accounts for a change in a record's weight. It refuses growth unless a
// checkpoint would leave a quarter of the reserved space free, so that deletes
// can always be logged.
func (j *journal) admit(growth int64) bool {
	if weight := j.weight + growth; growth > 0 {
		if limit := j.wantedLimit(weight); limit > j.reserved {
			_ = j.reserve(limit) // what is reserved already may do
		}
		if weight > j.reserved/4*3 {
			return false
		}
	}
	j.weight += growth
	return true
}

// crowded reports whether the room that is left should go to existing replicas.
func (j *journal) crowded() bool { return j.weight > j.super.RegionSize/16*11 }

// write logs changes to current, to be durable after the next flush. If the log
// is full, it starts the other with a checkpoint that includes them.
func (j *journal) write(current index, changes []entry) (err error) {
	j.payload = j.payload[:0]
	for _, e := range changes {
		j.payload = appendEntry(j.payload, e)
	}
	if j.end+batchSize(int64(len(j.payload))) <= j.super.LogLimit {
		err = j.writeBatch()
	} else {
		err = j.checkpoint(current, changes)
	}
	if len(j.frame) > logStride/4 {
		j.payload, j.frame = nil, nil
	}
	return err
}

func (j *journal) writeBatch() error {
	size := batchSize(int64(len(j.payload)))
	span := size
	if written := &j.written[j.super.Region]; j.end+size > *written && j.device.Sparse() {
		// Zeros now spare the file system a commit of its own for each later batch.
		span = min(max(size, logStride), j.super.LogLimit-j.end)
		*written = j.end + span
	}
	if int64(len(j.frame)) < span {
		j.frame = direct.Make(int(span))
	}
	batchName{j.super.LogID, j.end}.frame(j.frame[:span], j.payload)
	_, err := j.device.WriteAt(j.frame[:span], j.super.regionOffset(j.super.Region)+j.end)
	j.end, j.payload = j.end+size, j.payload[:0]
	return err
}

func (j *journal) checkpoint(current index, changes []entry) (err error) {
	j.super.Region, j.super.LogID = 1-j.super.Region, newLogID()
	j.super.LogLimit, j.super.Replicas = min(j.wantedLimit(j.weight), j.reserved), 0
	j.end, j.payload = 0, j.payload[:0]
	add := func(e entry) {
		if e.record != "" && err == nil {
			j.super.Replicas++
			if j.payload = appendEntry(j.payload, e); len(j.payload) >= logStride {
				err = j.writeBatch()
			}
		}
	}
	changed := make(index, len(changes))
	for _, e := range changes {
		changed[e.id] = e.record
		add(e)
	}
	for id, record := range current {
		if _, isChanged := changed[id]; !isChanged {
			add(entry{id, record})
		}
	}
	if err == nil {
		err = j.writeBatch()
	}
	if err == nil {
		err = j.device.Sync()
	}
	if err != nil {
		return err
	}
	j.super.CheckpointEnd = j.end
	return j.writeSuperblock()
}

func (j *journal) writeSuperblock() error {
	j.super.Sequence++
	return j.super.write(j.device, superblockOffsets[:])
}

// vouch logs an empty batch, as proof that those before it were flushed.
func (j *journal) vouch(current index) error {
	if err := j.write(current, nil); err != nil {
		return err
	}
	return j.device.Sync()
}
