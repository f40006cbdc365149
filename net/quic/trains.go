package quic

import (
	"bytes"
	"encoding/binary"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// quic-go ends a train of packets at shortTrain bytes. The kernel takes
	// longTrain bytes in maxTrainPackets.
	shortTrain      = 20 << 10
	longTrain       = 65000
	maxTrainPackets = 64

	// maxHold is how long a train waits for a next one that does not come after all.
	maxHold = 200 * time.Microsecond
)

// A coupler sends on a connected socket. It joins quic-go's trains into longer
// ones, because each train costs both hosts a wake-up and an acknowledgement.
type coupler struct {
	mu      sync.Mutex
	out     *call
	held    []byte // whole packets
	control []byte // that they were to be sent with
	timer   *time.Timer
}

func (c *coupler) send(train, control []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.held) > 0 && !bytes.Equal(control, c.control) {
		if err := c.flush(); err != nil {
			return err
		}
	}
	// Only a train that was ended for want of room is likely to have a sequel.
	packet := packetSizeIn(control)
	full := packet > 0 && len(train)%packet == 0 && len(train)+packet > shortTrain
	if !full && len(c.held) == 0 {
		return c.out.send(train, control)
	}
	first := len(c.held) == 0
	c.held, c.control = append(c.held, train...), append(c.control[:0], control...)
	switch {
	case !full || len(c.held)+shortTrain > min(longTrain, maxTrainPackets*packet):
		return c.flush()
	case c.timer == nil:
		c.timer = time.AfterFunc(maxHold, c.flushLate)
	case first:
		c.timer.Reset(maxHold)
	}
	return nil
}

func (c *coupler) flush() error {
	err := c.out.send(c.held, c.control)
	c.held = c.held[:0]
	return err
}

func (c *coupler) flushLate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.held) > 0 {
		_ = c.flush() // the packets are lost, and the next send meets the cause
	}
}

// packetSizeIn returns where the kernel is asked to cut a train, or zero.
func packetSizeIn(control []byte) int {
	for len(control) > 0 {
		header, body, rest, err := unix.ParseOneSocketControlMessage(control)
		if err != nil {
			break
		}
		if header.Level == unix.IPPROTO_UDP && header.Type == unix.UDP_SEGMENT {
			return int(binary.NativeEndian.Uint16(body))
		}
		control = rest
	}
	return 0
}
