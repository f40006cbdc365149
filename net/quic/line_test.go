package quic

import (
	"bytes"
	"io"
	"net"
	"slices"
	"testing"
	"time"
)

// A recorder notes the size of each write, and the urgency that it had.
type recorder struct {
	got     []byte
	urgency int8
	writes  [][2]int
}

func (r *recorder) SetPriority(urgency int8, _ bool) { r.urgency = urgency }

func (r *recorder) Write(p []byte) (int, error) {
	r.got, r.writes = append(r.got, p...), append(r.writes, [2]int{len(p), int(r.urgency)})
	return len(p), nil
}

func TestLongWritesTakeTurns(t *testing.T) {
	var l line
	first, second, third := new(recorder), new(recorder), new(recorder)
	l.join(first)
	l.join(second)
	data := bytes.Repeat([]byte("0123456789"), maxTurn/8)
	must(l.send(third, net.Buffers{data[:10], nil, data[10:]}, len(data)))
	want := [][2]int{{10, lastUrgency}, {0, lastUrgency}, {maxTurn - 10, lastUrgency}, {len(data) - maxTurn, lastUrgency}}
	if !bytes.Equal(third.got, data) || !slices.Equal(third.writes, want) {
		t.Errorf("the third in line wrote %v, want %v", third.writes, want)
	}
	if l.leave(first); second.urgency != usualUrgency || third.urgency != usualUrgency {
		t.Errorf("the new first has urgency %d, and the one that left %d", second.urgency, third.urgency)
	}
}

func TestStreamsThatNobodyReadsHoldUpNoOthers(t *testing.T) {
	r := newRig(t, echo)
	var conns []net.Conn
	for range 4 { // while none is busy, so that they share a connection
		conn := must(r.dialer.Dial(t.Context(), r.peer))
		defer func() { _ = conn.Close() }()
		conns = append(conns, conn)
	}
	flood := make([]byte, 3*streamWindow)
	for _, conn := range conns[1:] {
		go func() { _, _ = conn.Write(flood) }()
	}
	_ = conns[0].SetDeadline(time.Now().Add(time.Minute))
	go func() { _, _ = conns[0].Write(flood) }()
	if _, err := io.ReadFull(conns[0], make([]byte, len(flood))); err != nil {
		t.Error(err)
	}
}
