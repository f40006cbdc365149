package exchange

import (
	"bytes"
	"testing"

	"github.com/sluice/sluice/blockstore/block"
)

func TestAWorkerLearnsItsNodesDisks(t *testing.T) {
	n := newNode(t, 0, func(s *Server) { s.options.DiskOf = func(id block.ID) int { return int(id % 3) } })
	for _, server := range []*Server{n.Server, nil} {
		c := NewClient(ClientOptions{Credentials: credentials, Home: n.address, Server: server})
		disks, err := c.Disks(t.Context(), []block.ID{4, 5, 6, 1 << 63})
		if c.Close(); err != nil || !bytes.Equal(disks, []byte{1, 2, 0, 2}) {
			t.Errorf("Disks = %v, %v", disks, err)
		}
	}
}
