package datanode

import (
	"errors"
	"fmt"
	"net"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop/checksum"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// This file is a client that sends exactly what a test tells it to.

func (n *node) address() string { return fmt.Sprint("127.0.0.1:", n.location.TransferPort) }

func described(nodes []*node) (targets []*hadooppb.Node) {
	for _, n := range nodes {
		at := n.location
		targets = append(targets, &hadooppb.Node{Id: &hadooppb.NodeID{
			Uuid: &n.name, Ip: &at.Ip, HostName: &at.HostName, TransferPort: &at.TransferPort, IpcPort: &at.IpcPort, HttpPort: new(uint32(0)),
		}})
	}
	return targets
}

func (r *rig) header(id block.ID, generation uint64, length int64, access auth.Access) *hadooppb.ClientHeader {
	return &hadooppb.ClientHeader{Client: new("test"), Base: &hadooppb.BlockHeader{
		Block: &hadooppb.Block{Pool: new("pool"), Id: new(uint64(id)), Generation: &generation, Length: &length},
		Token: r.authority.BlockKey().Issue("user", uint64(id), access, time.Now()).Proto(),
	}}
}

func (r *rig) ask(n *node, op transfer.Op, request proto.Message) (*transfer.Conn, *hadooppb.OpResponse, error) {
	conn := transfer.NewConn(must(net.Dial("tcp", n.address())))
	r.t.Cleanup(func() { _ = conn.Close() })
	check(conn.SetDeadline(time.Now().Add(time.Minute)))
	check(conn.SendOp(op, request))
	response, err := conn.Response()
	return conn, response, err
}

// A setup is what a writer asks for. Its zero kind is CRC32C over 512 bytes.
type setup struct {
	stage              hadooppb.WriteBlock_Stage
	id                 block.ID
	generation, newGen uint64
	length             int64
	kind               checksum.Kind
	chunk              int
}

func creation(id block.ID) setup {
	return setup{stage: hadooppb.WriteBlock_CREATE, id: id, generation: 1}
}

type pipeline struct {
	*transfer.Conn
	setup
	seqno int64
}

func (r *rig) writeRequest(s *setup, targets []*node) *hadooppb.WriteBlock {
	if s.chunk == 0 {
		s.kind, s.chunk = checksum.CRC32C, checksum.ChunkSize
	}
	return &hadooppb.WriteBlock{
		Header: r.header(s.id, s.generation, s.length, auth.Write), Targets: described(targets), Stage: &s.stage,
		PipelineSize: new(uint32(0)), MinLength: &s.length, MaxLength: &s.length, NewGeneration: &s.newGen,
		Checksum: &hadooppb.Checksum{Kind: hadooppb.ChecksumKind(s.kind).Enum(), ChunkSize: new(uint32(s.chunk))},
	}
}

func (r *rig) open(s setup, nodes ...*node) (*pipeline, error) {
	request := r.writeRequest(&s, nodes[1:])
	conn, _, err := r.ask(nodes[0], transfer.WriteBlock, request)
	return &pipeline{Conn: conn, setup: s}, err
}

func (p *pipeline) wire(packet transfer.Packet, data []byte) []byte {
	var sums []byte
	if p.kind != checksum.None {
		sums = p.kind.Append(nil, data, p.chunk)
	}
	if packet.Length = len(data); packet.Seqno == 0 {
		p.seqno++
		packet.Seqno = p.seqno
	}
	return append(append(packet.AppendHeader(nil, len(sums)), sums...), data...)
}

func (p *pipeline) exchange(wire []byte) transfer.Ack {
	_, _ = p.Write(wire)
	ack, err := p.ReadAck()
	if err != nil {
		return transfer.Ack{Replies: []hadooppb.Status{hadooppb.Status_ERROR}, Reason: err.Error()}
	}
	return ack
}

func (p *pipeline) send(packet transfer.Packet, data []byte) error {
	if ack := p.exchange(p.wire(packet, data)); ack.Failed() >= 0 {
		return fmt.Errorf("member %d: %s", ack.Failed(), ack.Reason)
	} else if ack.Seqno != p.seqno && ack.Seqno != packet.Seqno {
		return fmt.Errorf("packet %d was acknowledged", ack.Seqno)
	}
	return nil
}

func (p *pipeline) write(offset int, data []byte) error {
	return p.send(transfer.Packet{Offset: int64(offset)}, data)
}

func (p *pipeline) end(length int) error {
	return p.send(transfer.Packet{Offset: int64(length), Last: true}, nil)
}

func (r *rig) put(id block.ID, data []byte, nodes ...*node) {
	p := must(r.open(creation(id), nodes...))
	check(errors.Join(p.write(0, data), p.end(len(data)), p.Close()))
}

// read returns a verified range of a replica.
func (r *rig) read(n *node, id block.ID, generation uint64, offset, length int) ([]byte, error) {
	conn, response, err := r.ask(n, transfer.ReadBlock, &hadooppb.ReadBlock{
		Header: r.header(id, generation, 0, auth.Read), Offset: new(int64(offset)), Length: new(int64(length)),
	})
	defer func() { _ = conn.Close() }()
	if err != nil {
		return nil, err
	}
	kind, start := checksum.Kind(response.ReadInfo.Checksum.GetKind()), int(response.ReadInfo.GetOffset())
	var got []byte
	for seqno := int64(0); ; seqno++ {
		packet, sums, err := conn.ReadPacket(checksum.ChunkSize)
		data := make([]byte, packet.Length)
		switch {
		case errors.Join(err, conn.ReadFull(data)) != nil:
			return nil, errors.New("the read was cut short")
		case packet.Seqno != seqno || packet.Last != (len(data) == 0) || int(packet.Offset) != start+len(got):
			return nil, fmt.Errorf("packet %d is %+v", seqno, packet)
		case kind.Verify(sums, data, checksum.ChunkSize) < len(data):
			return nil, errors.New("a checksum does not match")
		case packet.Last:
			return got[offset-start:][:length], nil
		}
		got = append(got, data...)
	}
}
