package datanode

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/disk"
	"github.com/sluice/sluice/net/hadoop/checksum"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// scratchSize is the piece in which a packet is copied when it cannot be read
// straight into a disk's buffer.
const scratchSize = 64 << 10

// A receiver stores one block's packets, and passes them down the pipeline.
type receiver struct {
	node     *DataNode
	request  *writeRequest
	upstream *transfer.Conn
	next     *downstream // nil at the end of the pipeline

	writer  *disk.Writer // nil once the replica has been let go
	home    *volume
	release func()
	pace    func(bytes int)
	acked   *atomic.Int64

	scratch []byte
	head    []byte // of the packet being forwarded, until its first piece takes it along
	cut     bool   // forwarding is done, or has failed, which the acknowledgements will tell
}

// accept answers the request, once the rest of the pipeline has.
func (r *receiver) accept(ctx context.Context) error {
	if err := r.next.awaitResponse(ctx); err != nil {
		return err
	}
	_ = r.upstream.SetWriteDeadline(time.Now().Add(packetTimeout))
	if r.upstream.Accept(&hadooppb.OpResponse{}) != nil {
		return errHangUp
	}
	return nil
}

// run returns nil once the last packet has been acknowledged.
func (r *receiver) run(ctx context.Context) error {
	if err := r.accept(ctx); err != nil {
		return err
	}
	acks := startAcks(r.upstream, r.next, r.acked)
	for {
		if got := r.receive(); !acks.add(got) || got.ends() {
			return r.ended(acks.wait())
		}
	}
}

// runWhole is run for a small block that came with its request, and has been passed
// on with it. Each member checks and stores it at once, and answers in one write.
func (r *receiver) runWhole(ctx context.Context) error {
	r.cut = true
	receipts := []receipt{r.receive()}
	for !receipts[len(receipts)-1].ends() {
		receipts = append(receipts, r.receive())
	}
	if err := r.next.awaitResponse(ctx); err != nil {
		return err
	}
	r.upstream.Hold()
	err, acks := r.upstream.Accept(&hadooppb.OpResponse{}), acks{upstream: r.upstream, next: r.next, acked: r.acked}
	for i := 0; err == nil && i < len(receipts); i++ {
		err = acks.answer(receipts[i])
	}
	return r.ended(errors.Join(err, r.upstream.Flush(nil)))
}

func (r *receiver) ended(err error) error {
	if err == nil {
		return nil
	}
	r.node.log.Info("a write ended early", "block", r.request.id, "peer", r.upstream.RemoteAddr(), "error", err)
	return errHangUp
}

// receive stores the next packet.
func (r *receiver) receive() receipt {
	_ = r.upstream.SetReadDeadline(time.Now().Add(packetTimeout))
	packet, sums, err := r.upstream.ReadPacket(r.request.chunk)
	if err != nil {
		packet.Seqno = transfer.NoPacket
	} else {
		r.pace(packet.Length)
		err = r.store(packet, sums)
	}
	if err != nil {
		r.abandon() // before the client comes back to recover it
	}
	return receipt{packet, err}
}

func (r *receiver) store(packet transfer.Packet, sums []byte) error {
	stored := r.writer.Len()
	if packet.Offset > stored && (packet.Length > 0 || packet.Last) || packet.Last && packet.Offset+int64(packet.Length) < stored {
		return fmt.Errorf("a packet at offset %d does not follow the %d bytes of %v that are here", packet.Offset, stored, r.request.id)
	}
	if err := r.makeRoom(packet); err != nil {
		return err
	}
	if r.next != nil {
		r.head = append(packet.AppendHeader(r.head[:0], len(sums)), sums...)
	}
	if packet.Length == 0 {
		r.forward(nil)
	} else if err := r.storeData(packet, sums); err != nil {
		return err
	}
	switch {
	case packet.Last:
		return r.finish()
	case packet.Sync:
		return r.writer.Sync()
	}
	return nil
}

// storeData reads, verifies, forwards and appends a packet's data, piece by piece.
func (r *receiver) storeData(packet transfer.Packet, sums []byte) error {
	kind, chunk := r.request.kind, r.request.chunk

	// The usual packet continues the replica at a chunk's edge, with the kind of
	// checksums that are stored. For any other, the disk computes its own.
	usual := kind == r.writer.Kind() && chunk == checksum.ChunkSize && packet.Offset == r.writer.Len() && packet.Offset%checksum.ChunkSize == 0
	buffer := r.scratchBuffer
	if usual {
		if data, giveBack := r.borrow(packet.Length); data != nil {
			r.forward(data) // the checksums were made of this very memory
			return r.writer.Adopt(data, sums, giveBack)
		}
		buffer = r.writer.Buffer
	}
	for offset, left := packet.Offset, packet.Length; left > 0; {
		piece, err := buffer(left)
		if err != nil {
			return err
		}
		if err := r.upstream.ReadFull(piece); err != nil {
			return err
		}
		var pieceSums []byte
		if chunk > 0 {
			if good := kind.Verify(sums, piece, chunk); good < len(piece) {
				return transfer.Refusef(hadooppb.Status_ERROR_CHECKSUM, "%v arrived damaged at offset %d", r.request.id, offset+int64(good))
			}
			pieceSums, sums = sums[:checksum.Len(len(piece), chunk)], sums[checksum.Len(len(piece), chunk):]
		}
		r.forward(piece)
		if usual {
			err = r.writer.Append(piece, pieceSums)
		} else if resent := r.writer.Len() - offset; resent < int64(len(piece)) {
			err = r.writer.Append(piece[resent:], nil)
		}
		if err != nil {
			return err
		}
		offset, left = offset+int64(len(piece)), left-len(piece)
	}
	return nil
}

// scratchBuffer returns room for whole chunks, or for all of limit.
func (r *receiver) scratchBuffer(limit int) ([]byte, error) {
	chunk := max(1, r.request.chunk)
	size := min(limit, max(chunk, scratchSize/chunk*chunk))
	if len(r.scratch) < size {
		r.scratch = make([]byte, size)
	}
	return r.scratch[:size], nil
}

func (r *receiver) forward(piece []byte) {
	if r.next == nil || r.cut {
		return
	}
	err := r.next.forward(net.Buffers{r.head, piece})
	r.head, r.cut = r.head[:0], err != nil
}

// finish makes the replica durable and lets it go, so that the NameNode hears of
// it no later than the client does.
func (r *receiver) finish() error {
	if r.request.GetStage() == hadooppb.WriteBlock_COPY_OPEN {
		return r.letGo(r.writer.Close())
	}
	return r.letGo(r.writer.Finalize())
}

// abandon leaves an unfinished replica for a recovery to find.
func (r *receiver) abandon() {
	if r.writer != nil {
		_ = r.letGo(errors.Join(errHangUp, r.writer.Close()))
	}
}

// letGo returns failure. Part of a copy is of use to nobody, and is deleted.
func (r *receiver) letGo(failure error) error {
	if failure != nil && r.request.copying() {
		_ = r.node.replicas.eraseFrom([]*volume{r.home}, block.Replica{ID: r.request.id, Generation: r.request.generation})
	}
	r.writer = nil
	r.home.writers.Add(-1)
	r.release()
	return failure
}
