package datanode

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/disk"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop/checksum"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// maxChunk bounds the bytes that a writer's checksum may cover.
const maxChunk = 1 << 20

// A writeRequest is a WriteBlock that has been checked.
type writeRequest struct {
	*hadooppb.WriteBlock
	id         block.ID
	generation uint64 // that the replica is to have
	kind       checksum.Kind
	chunk      int // zero if no checksums are sent
}

func (d *DataNode) readWriteRequest(conn *transfer.Conn) (*writeRequest, error) {
	request := &writeRequest{WriteBlock: new(hadooppb.WriteBlock)}
	if err := conn.Receive(request.WriteBlock); err != nil {
		return nil, err
	}
	base, sum := request.GetHeader().GetBase(), request.GetChecksum()
	request.id, request.generation = block.ID(base.GetBlock().GetId()), request.GetNewGeneration()
	if request.GetStage() == hadooppb.WriteBlock_CREATE || request.copying() { // only a second attempt has a new one
		request.generation = max(request.generation, base.GetBlock().GetGeneration())
	}
	if sum.GetKind() != hadooppb.ChecksumKind_CHECKSUM_NONE {
		request.kind, request.chunk = checksum.Kind(sum.GetKind()), int(sum.GetChunkSize())
		if !request.kind.IsCRC() || request.chunk == 0 || request.chunk > maxChunk {
			return nil, transfer.Refusef(hadooppb.Status_ERROR_INVALID, "cannot check %v over %d bytes; use CRC32 or CRC32C, over at most %d", request.kind, request.chunk, maxChunk)
		}
	}
	return request, d.authorize(base, auth.Write)
}

func (r *writeRequest) copying() bool {
	return r.GetStage() == hadooppb.WriteBlock_COPY_OPEN || r.GetStage() == hadooppb.WriteBlock_COPY_FINALIZED
}

// replaces reports whether a new replica may take the place of one that is here:
// a copy that of an outdated one, and a second attempt that of the first.
func (r *writeRequest) replaces(have block.Replica) bool {
	if r.copying() {
		return have.Generation < r.generation || have.Generation == r.generation && !have.Finalized
	}
	return have.Generation < r.generation && have.Length == 0
}

// writeBlock sets this node up as a member of a pipeline, and then receives.
func (d *DataNode) writeBlock(ctx context.Context, from *caller) (err error) {
	upstream := from.Conn
	request, err := d.readWriteRequest(upstream)
	if err != nil {
		return err
	}
	from.introduce(request.GetHeader(), request.GetSource())
	// The writer is hung up on before the next member is, or it might be told that one had failed.
	ending, stop := context.WithCancel(ctx)
	defer stop()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ending, func() { _ = upstream.Close(); cancel() })()
	release, err := d.replicas.acquire(ctx, request.id, hold{generation: request.generation, copying: request.copying(), stop: stop})
	if err != nil {
		return err
	}
	defer release()

	var whole []byte
	if request.GetStage() == hadooppb.WriteBlock_CREATE {
		whole = upstream.WholeBlock()
	}
	var next *downstream
	if len(request.Targets) > 0 {
		if next, err = d.dialPipeline(ctx, request.WriteBlock, whole); err != nil {
			return err
		}
		defer func() { next.leave(err == nil) }()
	}
	writer, home, err := d.openWriter(request) // while the request travels on
	if err != nil {
		return d.noteDamage(request.id, err)
	}
	if !request.copying() { // a copy's token is a node's
		writer.SetClient(clientOf(request.GetHeader()))
	}
	r := &receiver{node: d, request: request, upstream: upstream, next: next, writer: writer, home: home, release: release}
	r.pace = d.arrivalPace(ctx, request)
	defer r.abandon()
	if request.GetStage() == hadooppb.WriteBlock_CLOSE_RECOVERY {
		if err := r.finish(); err != nil {
			return err
		}
		return r.accept(ctx)
	}
	r.acked = d.replicas.opened(request.id, request.GetMinLength())
	if whole != nil {
		return r.runWhole(ctx)
	}
	return r.run(ctx)
}

// openWriter applies the rules of the request's stage, and counts the writer
// among its disk's. No stage cuts a replica: what a client sends again after a
// failure is the same bytes, and is skipped.
func (d *DataNode) openWriter(request *writeRequest) (writer *disk.Writer, home *volume, err error) {
	have, home := d.replicas.disks.find(request.id)
	switch stage := request.GetStage(); stage {
	case hadooppb.WriteBlock_CREATE, hadooppb.WriteBlock_COPY_OPEN, hadooppb.WriteBlock_COPY_FINALIZED:
		if home != nil {
			if !request.replaces(have) {
				return nil, nil, transfer.Refusef(hadooppb.Status_ERROR_EXISTS, "there is a replica of %v here already", request.id)
			}
			if err := d.replicas.erase(have); err != nil {
				return nil, nil, err
			}
		}
		return d.create(request)

	case hadooppb.WriteBlock_APPEND, hadooppb.WriteBlock_APPEND_RECOVERY, hadooppb.WriteBlock_STREAMING_RECOVERY, hadooppb.WriteBlock_CLOSE_RECOVERY:
		oldest, length := request.GetHeader().GetBase().GetBlock().GetGeneration(), request.GetMinLength()
		switch {
		case home == nil:
			return nil, nil, errNoReplica(request.id)
		case have.Generation < oldest || have.Generation > request.generation:
			return nil, nil, fmt.Errorf("the replica of %v here has generation %d, not one from %d to %d", request.id, have.Generation, oldest, request.generation)
		case have.Length < length || have.Length > length && stage != hadooppb.WriteBlock_STREAMING_RECOVERY:
			return nil, nil, fmt.Errorf("the replica of %v here has %d bytes, not %d", request.id, have.Length, length)
		case stage == hadooppb.WriteBlock_APPEND && !have.Finalized:
			return nil, nil, fmt.Errorf("the replica of %v here was never closed", request.id)
		}
		if writer, err = home.Reopen(request.id, request.generation, have.Length); err == nil {
			home.writers.Add(1)
		}
		return writer, home, err
	}
	return nil, nil, transfer.Refusef(hadooppb.Status_ERROR_INVALID, "a pipeline cannot start in stage %v", request.GetStage())
}

func (d *DataNode) create(request *writeRequest) (*disk.Writer, *volume, error) {
	kind := request.kind
	if kind == checksum.None {
		kind = checksum.CRC32C
	}
	d.choosing.Lock() // so that writers who arrive together see each other
	defer d.choosing.Unlock()
	least, size := request.room()
	home, err := d.replicas.disks.choose(request.id, least, size)
	if err != nil {
		return nil, nil, err
	}
	writer, err := home.Create(request.id, request.generation, kind)
	if err != nil {
		home.writers.Add(-1)
	}
	return writer, home, err
}
