package transfer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// A loop is a connection that reads back what was written to it.
type loop struct {
	net.Conn
	bytes.Buffer
}

func (l *loop) Read(p []byte) (int, error)  { return l.Buffer.Read(p) }
func (l *loop) Write(p []byte) (int, error) { return l.Buffer.Write(p) }

func holding(data []byte) *Conn { return NewConn(&loop{Buffer: *bytes.NewBuffer(data)}) }

func TestHeaderIsTheProtobufAndHasAFixedLength(t *testing.T) {
	got := Packet{Offset: 512, Seqno: Heartbeat, Length: 3}.AppendHeader(nil, 4)
	want, _ := proto.Marshal(&hadooppb.PacketHeader{Offset: new(int64(512)), Seqno: new(int64(-1)), Last: new(false), Length: new(int32(3))})
	if !bytes.Equal(got, append([]byte{0, 0, 0, 11, 0, 25}, want...)) {
		t.Errorf("header = %x", got)
	}
	if n := len(Packet{Sync: true}.AppendHeader(nil, 0)); n != MaxHeader {
		t.Errorf("the longest header has %d bytes", n)
	}
}

func TestReadPacket(t *testing.T) {
	good := Packet{Offset: 1024, Seqno: 7, Length: 513, Sync: true}
	got, sums, err := holding(append(good.AppendHeader(nil, 8), "checksum"...)).ReadPacket(512)
	if got != good || string(sums) != "checksum" || err != nil {
		t.Errorf("ReadPacket = %+v, %q, %v", got, sums, err)
	}
	for name, wire := range map[string][]byte{
		"too few checksums": append(good.AppendHeader(nil, 4), "checksum"...),
		"cut short":         append(good.AppendHeader(nil, 8), "check"...),
		"over the limit":    Packet{Length: MaxPacket}.AppendHeader(nil, MaxPacket/128),
		"negative offset":   Packet{Offset: -1}.AppendHeader(nil, 0),
		"negative length":   Packet{Length: -4}.AppendHeader(nil, 0),
	} {
		if _, _, err := holding(wire).ReadPacket(512); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("%s: ReadPacket = %v", name, err)
		}
	}
}

func TestWholeBlockNeedsEveryByte(t *testing.T) {
	packets := append(Packet{Length: 3}.AppendHeader(nil, 4), "sumsabc"...)
	packets = Packet{Offset: 3, Seqno: 1, Last: true}.AppendHeader(packets, 0)
	for size := range len(packets) + 3 {
		conn := holding(nil)
		conn.Hold()
		_ = errors.Join(conn.SendAck(Ack{}), conn.Flush(append(bytes.Clone(packets), "next"...)[:size]))
		if _, err := conn.ReadAck(); err != nil {
			t.Fatal(err)
		}
		if got := conn.WholeBlock(); size < len(packets) && got != nil || size >= len(packets) && !bytes.Equal(got, packets) {
			t.Errorf("with %d of %d bytes, WholeBlock = %x", size, len(packets), got)
		}
	}
}

func TestAnswers(t *testing.T) {
	conn := holding(nil)
	refusal := &Refusal{Status: hadooppb.Status_ERROR_TOKEN, Message: "no", BadLink: "10.0.0.1:9866"}
	ack := Ack{Seqno: NoPacket, Replies: []hadooppb.Status{hadooppb.Status_OK, hadooppb.Status_ERROR}, Reason: "full"}
	if err := errors.Join(conn.Accept(&hadooppb.OpResponse{}), conn.Refuse(fmt.Errorf("%w", refusal)), conn.SendAck(ack)); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Response(); err != nil {
		t.Errorf("success reads as %v", err)
	}
	if _, err := conn.Response(); !reflect.DeepEqual(err, refusal) {
		t.Errorf("the refusal reads as %+v", err)
	}
	if got, err := conn.ReadAck(); !reflect.DeepEqual(got, ack) || got.Failed() != 1 || err != nil {
		t.Errorf("ReadAck = %+v, %v", got, err)
	}
}

func FuzzConn(f *testing.F) {
	f.Add([]byte("\x00\x1c\x50\xff\xff\xff\xff\x0f"), 512)
	f.Add(Packet{Length: 1}.AppendHeader(nil, 4), 1)
	f.Fuzz(func(t *testing.T, wire []byte, chunk int) {
		conn := holding(wire)
		if _, err := conn.ReadOp(); err == nil {
			_ = conn.Receive(&hadooppb.WriteBlock{})
			_ = conn.WholeBlock()
		}
		_, _ = holding(wire).Response()
		_, _ = holding(wire).ReadAck()
		p, sums, err := holding(wire).ReadPacket(int(int32(chunk)))
		if err == nil && (p.Length < 0 || p.Length+len(sums) > MaxPacket) || cap(conn.received) > 2*MaxMessage {
			t.Fatalf("accepted %+v with %d bytes of checksums", p, len(sums))
		}
	})
}
