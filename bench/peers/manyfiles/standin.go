package main

import (
	"context"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore/control"
)

// A session is a stand-in's stream to the NameNode. It ignores all orders.
type session struct {
	mu     sync.Mutex
	stream control.Control_JoinClient
}

func (s *session) send(m *control.NodeMessage) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stream.Send(m)
}

func (s *session) report(r *control.Report) error {
	return s.send(&control.NodeMessage{Body: &control.NodeMessage_Report{Report: r}})
}

// join registers stand-in i and reports the inventory. Heartbeats go on until
// the connection is closed.
func (c *cluster) join(ctx context.Context, i int) (err error) {
	if err := c.dial(i); err != nil {
		return err
	}
	s := new(session)
	if s.stream, err = control.NewControlClient(c.conns[i]).Join(ctx); err != nil {
		return err
	}
	c.sessions[i] = s
	disks := []*control.DiskStatus{{Path: "none", CapacityBytes: 1 << 55, FreeBytes: 1 << 55}}
	location := &control.Location{Ip: "127.0.0.1", HostName: "localhost", TransferPort: uint32(1 + i), IpcPort: uint32(1 + nodes + i), Rack: "/default-rack"}
	_ = s.send(&control.NodeMessage{Body: &control.NodeMessage_Hello{Hello: &control.Hello{Location: location, ClusterId: c.clusterID, Disks: disks}}})
	if _, err := s.stream.Recv(); err != nil { // it also tells why a send failed
		return err
	}
	go func() {
		for err := error(nil); err == nil; {
			_, err = s.stream.Recv()
		}
	}()
	go func() {
		for s.send(&control.NodeMessage{Body: &control.NodeMessage_Heartbeat{Heartbeat: &control.Heartbeat{Disks: disks}}}) == nil {
			time.Sleep(time.Second)
		}
	}()
	for _, report := range c.inventory {
		if err := s.report(report); err != nil {
			return err
		}
	}
	return s.report(&control.Report{CompletesInventory: true})
}
