package datanode

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/checksum"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

func TestEveryOperationNeedsItsToken(t *testing.T) {
	r := newRig(t, QUIC)
	nodes := r.startAll(2)
	r.put(1, random(100, 1), nodes[0])
	key, now := r.authority.BlockKey(), time.Now()
	for op, need := range map[transfer.Op]auth.Access{transfer.ReadBlock: auth.Read, transfer.BlockChecksum: auth.Read, transfer.WriteBlock: auth.Write, transfer.TransferBlock: auth.Write} {
		for name, token := range map[string]hadoop.Token{
			"no token":          {},
			"another block's":   key.Issue("user", 2, need, now),
			"the other access":  key.Issue("user", 1, (auth.Read|auth.Write)^need, now),
			"an expired one":    key.Issue("user", 1, need, now.Add(-2*auth.BlockTokenLifetime)),
			"another cluster's": must(auth.NewAuthority()).BlockKey().Issue("user", 1, need, now),
		} {
			write := r.writeRequest(&setup{stage: hadooppb.WriteBlock_APPEND, id: 1, generation: 1, newGen: 2, length: 100}, nil)
			write.Header.Base.Token = token.Proto()
			_, _, err := r.ask(nodes[0], op, map[transfer.Op]proto.Message{
				transfer.WriteBlock:    write,
				transfer.ReadBlock:     &hadooppb.ReadBlock{Header: write.Header, Offset: new(int64(0)), Length: new(int64(1))},
				transfer.BlockChecksum: &hadooppb.BlockChecksum{Header: write.Header.Base},
				transfer.TransferBlock: &hadooppb.TransferBlock{Header: write.Header, Targets: described(nodes[1:])},
			}[op])
			if refusal, ok := errors.AsType[*transfer.Refusal](err); !ok || refusal.Status != hadooppb.Status_ERROR_TOKEN {
				t.Errorf("operation %d with %s: %v", op, name, err)
			}
		}
	}
}

func TestPipelinesReachOnlyRegisteredNodes(t *testing.T) {
	t.Parallel() // it waits for the roster
	r := newRig(t, TCP)
	nodes := r.startAll(2)
	bystander := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IP{127, 0, 0, 1}}))
	defer func() { _ = bystander.Close() }()
	request := r.writeRequest(new(creation(1)), nodes[1:])
	request.Targets[0].Id.TransferPort = new(uint32(bystander.Addr().(*net.TCPAddr).Port))
	if _, _, err := r.ask(nodes[0], transfer.WriteBlock, request); err == nil {
		t.Error("the pipeline formed")
	}
	check(bystander.SetDeadline(time.Now().Add(10 * time.Millisecond)))
	if _, err := bystander.Accept(); err == nil {
		t.Error("the node dialled the address that a client gave it")
	}
}

func TestReadsPastTheReplicaAreRefused(t *testing.T) {
	r := newRig(t, QUIC)
	n := r.startAll(1)[0]
	r.put(1, random(100, 2), n)
	for _, tt := range []struct{ generation, offset, length int }{{2, 0, 1}, {1, 0, 101}, {1, -1, 1}, {1, 50, -1}, {1, 1, 1<<63 - 1}} {
		if _, err := r.read(n, 1, uint64(tt.generation), tt.offset, tt.length); !errors.As(err, new(*transfer.Refusal)) {
			t.Errorf("%+v: %v", tt, err)
		}
	}
}

func TestStalledReadersDoNotStopOthers(t *testing.T) {
	r := newRig(t, QUIC)
	n, data := r.start("a", imageDisk(t)), random(15<<20, 3)
	r.put(1, data, n)
	for range 20 { // they want more pipes than there are
		_, _, err := r.ask(n, transfer.ReadBlock, &hadooppb.ReadBlock{Header: r.header(1, 1, 0, auth.Read), Offset: new(int64(0)), Length: new(int64(len(data)))})
		check(err)
	}
	r.expect(1, 1, data, n)
	check(n.delete(1, 1))
}

func TestBlockChecksum(t *testing.T) {
	r := newRig(t, QUIC)
	n, data := r.startAll(1)[0], random(100_000, 4)
	r.put(1, data, n)
	for _, length := range []int{len(data), len(data) - 1, 1024, 1} {
		md5Sum := md5.Sum(checksum.CRC32C.Append(nil, data[:length], 512))
		for mode, want := range map[hadooppb.DigestOptions_Mode][]byte{
			hadooppb.DigestOptions_MD5_OF_CRCS:   md5Sum[:],
			hadooppb.DigestOptions_COMPOSITE_CRC: binary.BigEndian.AppendUint32(nil, crc32.Checksum(data[:length], crc32.MakeTable(crc32.Castagnoli))),
		} {
			_, response, err := r.ask(n, transfer.BlockChecksum, &hadooppb.BlockChecksum{Header: r.header(1, 1, int64(length), auth.Read).Base, Options: &hadooppb.DigestOptions{Mode: &mode}})
			if got := response.GetDigest(); err != nil || !bytes.Equal(got.Digest, want) || got.GetChunks() != int64(length+511)/512 {
				t.Errorf("%v of %d bytes: %v, %v", mode, length, got, err)
			}
		}
	}
}

func TestVisibleLength(t *testing.T) {
	r := newRig(t, QUIC)
	n := r.startAll(1)[0]
	check(must(r.open(creation(1), n)).write(0, random(777, 5)))
	ask := func(id, tokenFor block.ID, limit int64) (int64, error) {
		client := hadoop.NewClient(hadoop.ClientOptions{
			Dial: func(context.Context) (net.Conn, error) {
				return net.Dial("tcp", fmt.Sprint("127.0.0.1:", n.location.IpcPort))
			},
			Protocol: hadooppb.DataNodeProtocol,
			Token:    new(r.authority.BlockKey().IssueRead("user", uint64(tokenFor), limit, time.Now())),
		})
		defer func() { _ = client.Close() }()
		var response hadooppb.LengthResponse
		err := client.Call(t.Context(), "getReplicaVisibleLength", &hadooppb.VisibleLengthRequest{Block: r.header(id, 1, 0, auth.Read).Base.Block}, &response)
		return response.GetLength(), err
	}
	if length, err := ask(1, 1, 100); length != 100 || err != nil {
		t.Errorf("with a token for 100 bytes: %d, %v", length, err)
	}
	if length, err := ask(1, 1, auth.NoLimit); length != 777 || err != nil {
		t.Errorf("an open replica: %d, %v", length, err)
	}
	if _, err := ask(2, 2, auth.NoLimit); hadoop.ClassOf(err) != hadoop.ReplicaNotFound {
		t.Errorf("no replica: %v", err)
	}
	if _, err := ask(1, 2, auth.NoLimit); hadoop.ClassOf(err) != hadoop.InvalidToken {
		t.Errorf("another block's token: %v", err)
	}
}

// FuzzPackets sends any bytes where a writer's packets belong. Whatever the node
// then holds must read back with good checksums.
func FuzzPackets(f *testing.F) {
	r := newRig(f, QUIC)
	n, id := r.startAll(1)[0], block.ID(0)
	p := &pipeline{setup: setup{kind: checksum.CRC32C, chunk: 512}}
	f.Add(append(p.wire(transfer.Packet{}, random(600, 1)), p.wire(transfer.Packet{Offset: 512, Last: true}, random(100, 1))...))
	f.Add(protowire.AppendVarint([]byte{0, 28, 81}, 1<<40))
	f.Fuzz(func(t *testing.T, wire []byte) {
		id, r.t = id+1, t
		p := must(r.open(creation(id), n))
		defer func() { _ = p.Close() }()
		_, _ = p.Write(wire)
		_ = p.Conn.Conn.(*net.TCPConn).CloseWrite()
		_, _ = io.Copy(io.Discard, p)
		if _, err := r.read(n, id, 1, 0, int(must(n.fence(id, 2)).Length)); err != nil {
			t.Fatal(err)
		}
		check(n.delete(id, 1))
	})
}
