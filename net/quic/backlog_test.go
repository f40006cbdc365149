package quic

import (
	"testing"
	"time"
)

func TestBacklogWaitsForASlowConnection(t *testing.T) {
	var processed uint64
	b := &backlog{processed: func() uint64 { return processed }}
	b.admit(maxBacklog)
	looks := 0
	b.processed = func() uint64 {
		if looks++; looks == 2 {
			processed = 40
		}
		return processed
	}
	if b.admit(40); looks != 2 || b.dealt != maxBacklog+40 {
		t.Errorf("after %d looks, %d packets have been dealt", looks, b.dealt)
	}
}

func TestBacklogForgetsPacketsThatAreNeverProcessed(t *testing.T) {
	b := &backlog{processed: func() uint64 { return 7 }}
	b.admit(maxBacklog)
	started := time.Now()
	if b.admit(1); time.Since(started) < patience || b.dealt != 8 {
		t.Errorf("after %v, %d packets have been dealt", time.Since(started), b.dealt)
	}
}
