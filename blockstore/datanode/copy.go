package datanode

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/disk"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// transferBlock gives a writer's replica to the member that joins its pipeline.
func (d *DataNode) transferBlock(ctx context.Context, conn *transfer.Conn) error {
	var request hadooppb.TransferBlock
	if err := conn.Receive(&request); err != nil {
		return err
	}
	base := request.GetHeader().GetBase()
	if err := d.authorize(base, auth.Write); err != nil {
		return err
	}
	reader, err := d.openReplica(block.ID(base.GetBlock().GetId()), base.GetBlock().GetGeneration(), base.GetBlock().GetLength())
	if err == nil {
		err = d.copyReplica(ctx, reader, request.Targets, d.options.Gate.Identity.Name)
	}
	if err != nil {
		return err
	}
	_ = conn.SetWriteDeadline(time.Now().Add(opTimeout))
	return conn.Accept(&hadooppb.OpResponse{})
}

// repairClient is the client's name in a copy that the NameNode has ordered. HDFS
// leaves it empty too.
const repairClient = ""

func isRepair(request *hadooppb.WriteBlock) bool {
	return request.GetStage() == hadooppb.WriteBlock_COPY_FINALIZED && request.GetHeader().GetClient() == repairClient
}

// copyReplica returns once the replica is durable on all the targets.
func (d *DataNode) copyReplica(ctx context.Context, reader *disk.Reader, targets []*hadooppb.Node, client string) error {
	if len(targets) == 0 {
		return transfer.Refusef(hadooppb.Status_ERROR_INVALID, "a copy needs a target")
	}
	request := d.copyRequest(reader, targets, client)
	next, err := d.dialPipeline(ctx, request, nil)
	if err != nil {
		return err
	}
	defer next.close()
	if err := next.awaitResponse(ctx); err != nil {
		return err
	}
	out := next.Conn
	if isRepair(request) {
		out = transfer.NewConn(pacedConn{out.Conn, func(bytes int) error { return d.repairs.sending.wait(ctx, bytes) }})
	}
	sent := make(chan error, 1)
	go func() {
		err := d.send(out, wholeOf(reader), 0, reader.Replica().Length, true)
		if err != nil {
			time.AfterFunc(time.Second, next.close) // a target's reason may be on its way
		}
		sent <- err
	}()
	var ack transfer.Ack
	for seqno := range packetsFor(reader.Replica().Length) {
		if ack = next.awaitAck(seqno); ack.Failed() >= 0 {
			break
		}
	}
	next.close()
	if err := <-sent; ack.Failed() >= 0 {
		if ack.Replies[ack.Failed()] == hadooppb.Status_ERROR_CHECKSUM {
			err = d.verify(reader) // the fault may as well lie on the way
		}
		return errors.Join(fmt.Errorf("copy %v to %s: %s", reader.Replica().ID, next.address(), ack.Reason), err)
	}
	return nil
}

func (d *DataNode) copyRequest(reader *disk.Reader, targets []*hadooppb.Node, client string) *hadooppb.WriteBlock {
	replica, name := reader.Replica(), d.options.Gate.Identity.Name
	stage := hadooppb.WriteBlock_COPY_OPEN
	if replica.Finalized {
		stage = hadooppb.WriteBlock_COPY_FINALIZED
	}
	return &hadooppb.WriteBlock{
		Header: &hadooppb.ClientHeader{Client: &client, Base: &hadooppb.BlockHeader{
			Block: &hadooppb.Block{Pool: new(""), Id: new(uint64(replica.ID)), Generation: &replica.Generation, Length: &replica.Length},
			Token: d.blockKey().Issue(name, uint64(replica.ID), auth.Write, time.Now()).Proto(),
		}},
		Targets:       targets,
		Stage:         &stage,
		PipelineSize:  new(uint32(len(targets))),
		MinLength:     new(int64(0)),
		MaxLength:     &replica.Length,
		NewGeneration: &replica.Generation,
		Checksum:      transfer.Checksum(reader.Kind()),
	}
}

// verify reads a whole replica, and reports it if it is damaged.
func (d *DataNode) verify(reader *disk.Reader) error {
	buffer := direct.Borrow(copySize)
	defer buffer.Return()
	replica := reader.Replica()
	for off := int64(0); off < replica.Length; off += copySize {
		if err := readVerified(reader, buffer.Bytes[:min(copySize, replica.Length-off)], off); err != nil {
			return d.noteDamage(replica.ID, err)
		}
	}
	return nil
}
